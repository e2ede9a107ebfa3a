// The parts of OpenClaw's plugin interface that this plugin uses.

declare namespace OpenClaw {
  type Params = Record<string, unknown>;

  interface Exec {
    mode?: string;
    security?: string;
    ask?: string;
    safeBins?: string[];
    safeBinProfiles?: object;
    pathPrepend?: string[];
    strictInlineEval?: boolean;
  }

  interface Approvals {
    agent: Exec;
    allowlist: object[];
  }

  /** One simple command of a command line. */
  interface Segment {
    raw: string;
    argv: string[];
    resolution?: { effectiveArgv?: string[] };
  }

  interface Docker {
    network?: string;
    memory?: string | number;
    pidsLimit?: number;
    cpus?: number;
    env?: Record<string, string>;
    binds?: string[];
    dangerouslyAllowExternalBindSources?: boolean;
    setupCommand?: string;
  }

  interface SkillEntry {
    enabled?: boolean;
    env?: Record<string, string>;
  }

  interface Sandbox {
    backend?: string;
    docker?: Docker;
  }

  interface Tools {
    exec?: Exec;
    codeMode?: { executor?: string };
    web?: { fetch?: { ssrfPolicy?: object } };
    fs?: { workspaceOnly?: boolean };
  }

  interface Agent {
    sandbox?: Sandbox;
    models?: Record<string, { alias?: string }>;
  }

  interface Config {
    tools?: Tools;
    agents?: { defaults?: Agent; entries?: Record<string, Agent>; list?: Agent[] };
    mcp?: { servers?: Record<string, { command?: string; args?: string[]; cwd?: string }> };
    browser?: {
      executablePath?: string;
      profiles?: Record<string, { cdpUrl?: string; attachOnly?: boolean }>;
    };
    commands?: { bash?: boolean; ownerAllowFrom?: (string | number)[] };
    session?: { identityLinks?: object };
    plugins?: {
      load?: { paths?: string[] };
      entries?: Record<
        string,
        {
          enabled?: boolean;
          hooks?: { allowConversationAccess?: boolean };
          config?: { policy?: string };
        }
      >;
    };
    channels?: { telegram?: { linkPreview?: boolean } };
    secrets?: { providers?: Record<string, { path?: string }> };
    skills?: {
      load?: { extraDirs?: string[]; allowSymlinkTargets?: string[] };
      entries?: Record<string, SkillEntry>;
    };
    hooks?: {
      internal?: {
        load?: { extraDirs?: string[] };
        entries?: Record<
          string,
          { enabled?: boolean; paths?: string[]; patterns?: string[]; files?: string[] }
        >;
      };
    };
  }

  interface Context {
    agentId?: string;
    sessionKey?: string;
    runId?: string;
  }

  interface RunContext extends Context {
    modelProviderId?: string;
    trigger?: string;
    inputProvenance?: { kind?: string; sourceSessionKey?: string; sourcePromptPrefix?: string };
    channel?: string;
    chatId?: string;
    senderId?: string;
    requester?: Requester;
  }

  interface ToolContext extends Context {
    sessionId?: string;
    channelId?: string;
    toolCallId?: string;
    abortSignal?: AbortSignal;
    requester?: Requester;
  }

  interface McpTool {
    serverName: string;
    safeServerName: string;
    toolName: string;
    codexAnnotations?: { readOnlyHint?: boolean; destructiveHint?: boolean };
  }

  interface McpManager {
    peekSession?(session: object): { peekCatalog?(): { tools: McpTool[] } | null } | undefined;
  }

  interface Requester {
    channel?: string;
    accountId?: string;
    senderId?: string;
    senderIsOwner?: boolean;
  }

  interface ToolEvent {
    toolName: string;
    params: Params;
    toolKind?: string;
    result?: {
      content?: { text?: string }[];
      details?: { status?: unknown; exitCode?: unknown; runId?: unknown };
    };
    error?: string;
    durationMs?: number;
  }

  interface Message {
    /** Empty where commands are switched off. */
    commandText: string;
    CommandAuthorized?: boolean;
    ChatType?: string;
    Provider?: string;
    AccountId?: string;
    SenderId?: string;
    GatewayClientScopes?: string[];
    OriginatingChannel?: string;
    OriginatingTo?: string;
    MessageThreadId?: string | number;
  }

  interface DispatchContext {
    dispatcher: { sendFinalReply(reply: { text: string }): boolean; getQueuedCounts(): object };
    recordProcessed(outcome: string, details: { reason: string }): void;
    markIdle(reason: string): void;
  }

  interface CommandContext {
    args?: string;
    channel: string;
    accountId?: string;
    senderId?: string;
    sessionKey?: string;
    gatewayClientScopes?: string[];
  }

  interface SandboxRequest {
    sessionKey: string;
    scopeKey: string;
    workspaceDir: string;
    agentWorkspaceDir: string;
    skillsWorkspaceDir?: string;
    readOnlyResourceMounts?: { hostPath: string; containerPath: string }[];
    cfg: {
      scope: "session" | "agent" | "shared";
      workspaceAccess: "none" | "ro" | "rw";
      docker: Docker;
    };
  }

  interface Api {
    config: Config;
    pluginConfig: Settings;
    registrationMode: string;
    logger: { info(text: string): void; warn(text: string): void };
    runtime: {
      config: { current(): Config };
      state: { resolveStateDir(env: NodeJS.ProcessEnv): string };
      system: {
        enqueueSystemEvent: (text: string, options: object) => boolean;
        requestHeartbeat: (options: object) => void;
      };
      agent: {
        resolveAgentWorkspaceDir(config: Config, agent: string): string;
        session: { getSessionEntry(session: Context): { permissionMode?: string; spawnedBy?: string } | undefined };
      };
    };
    on(hook: string, handler: (event: never, context: never) => unknown, options?: object): void;
    registerAgentToolResultMiddleware(
      handler: (event: never, context: never) => unknown,
      options: { runtimes: string[] },
    ): void;
    registerTextTransforms(transforms: { output: object[] }): void;
    registerService(service: { id: string; start(): unknown; stop(): void }): void;
  }

  /** plugins.entries.gatelatch.config */
  interface Settings {
    launcher: string;
    socket: string;
    policy?: string;
    gitName?: string;
    gitEmail?: string;
  }
}

declare module "openclaw/plugin-sdk/exec-approvals-runtime" {
  export function loadExecApprovals(): object;
  export function resolveExecApprovalsFromFile(from: {
    file: object;
    agentId: string;
  }): OpenClaw.Approvals;
}

declare module "openclaw/plugin-sdk/infra-runtime" {
  export function resolveSafeBins(names?: string[]): Set<string>;
  export function hasExactCommandDurableExecApproval(question: object): boolean;
  export function evaluateShellAllowlistWithAuthorization(question: object): Promise<{
    analysisOk: boolean;
    allowlistSatisfied: boolean;
    segments: OpenClaw.Segment[];
    authorizationPlan?: { groups?: { candidates: { transport: { kind: string } }[] }[] };
  }>;
}

declare module "openclaw/plugin-sdk/agent-harness-exec-review-runtime" {
  export function buildExecAutoReviewInputForShellCommand(
    question: object,
  ): Promise<{ analysis: { inlineEval: boolean } } | undefined>;
}

declare module "openclaw/plugin-sdk/channel-outbound" {
  export function sendDurableMessageBatch(batch: object): Promise<{ error?: unknown }>;
}

declare module "openclaw/plugin-sdk/config-mutation" {
  export function readConfigFileSnapshotForWrite(): Promise<{ snapshot: { sourceConfig: object } }>;
}

declare module "openclaw/plugin-sdk/routing" {
  export function buildAgentSessionKey(parts: object): string;
}

declare module "openclaw/plugin-sdk/sandbox" {
  export function registerSandboxBackend(id: string, backend: object): () => void;
  export function resolveSandboxRuntimeStatus(session: {
    cfg: OpenClaw.Config;
    sessionKey?: string;
    agentId?: string;
  }): { agentId: string; sandboxed: boolean };
}

declare module "openclaw/plugin-sdk/runtime-config-snapshot" {
  export function getRuntimeConfigSnapshot(): OpenClaw.Config | null;
}

declare module "openclaw/plugin-sdk/ssrf-runtime" {
  export class SsrFBlockedError extends Error {}
  export function resolvePinnedHostnameWithPolicy(
    hostname: string,
    options: { policy?: object },
  ): Promise<{ lookup: Function }>;
}

declare module "openclaw/plugin-sdk/web-media" {
  export function loadWebMedia(url: string, options: object): Promise<unknown>;
}

declare module "openclaw/plugin-sdk/command-auth-native" {
  export function listChatCommands(): { key: string; scope: string; textAliases: string[] }[];
  export function resolveCommandAuthorization(message: {
    ctx: OpenClaw.Message;
    cfg: OpenClaw.Config;
    commandAuthorized: boolean;
  }): { isAuthorizedSender: boolean; senderIsOwner: boolean };
}
