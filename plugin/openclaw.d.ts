// The parts of OpenClaw's plugin interface that this plugin uses.

declare namespace OpenClaw {
  type Params = Record<string, unknown>;

  interface Tools {
    codeMode?: { executor?: string };
  }

  interface Config {
    tools?: Tools;
    agents?: { defaults?: { sandbox?: { backend?: string } } };
    plugins?: {
      load?: { paths?: string[] };
      entries?: Record<string, { hooks?: { allowConversationAccess?: boolean } }>;
    };
    secrets?: { providers?: Record<string, { path?: string }> };
    skills?: { load?: { extraDirs?: string[] } };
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
    inputProvenance?: { kind?: string };
  }

  interface ToolContext extends Context {
    toolCallId?: string;
    abortSignal?: AbortSignal;
    requester?: { senderIsOwner?: boolean };
  }

  interface ToolEvent {
    toolName: string;
    params: Params;
    toolKind?: string;
    result?: { details?: { status?: unknown; exitCode?: unknown; runId?: unknown } };
    error?: string;
    durationMs?: number;
  }

  interface SandboxRequest {
    sessionKey: string;
    scopeKey: string;
    workspaceDir: string;
    agentWorkspaceDir: string;
    skillsWorkspaceDir?: string;
    readOnlyResourceMounts?: { hostPath: string; containerPath: string }[];
    cfg: { workspaceAccess: "none" | "ro" | "rw"; docker: { env?: Record<string, string> } };
  }

  interface Api {
    config: Config;
    pluginConfig: Settings;
    logger: { info(text: string): void; warn(text: string): void };
    runtime: {
      config: { current(): Config };
      state: { resolveStateDir(env: NodeJS.ProcessEnv): string };
      agent: { resolveAgentWorkspaceDir(config: Config, agent: string): string };
    };
    on(hook: string, handler: (event: never, context: never) => unknown, options?: object): void;
    registerService(service: { id: string; start(): void; stop(): void }): void;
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

declare module "openclaw/plugin-sdk/sandbox" {
  export function registerSandboxBackend(id: string, backend: object): () => void;
  export function resolveSandboxRuntimeStatus(session: {
    cfg: OpenClaw.Config;
    sessionKey?: string;
    agentId?: string;
  }): { agentId: string; sandboxed: boolean };
}

declare module "openclaw/plugin-sdk/agent-scope-runtime" {
  export function listAgentIds(config: OpenClaw.Config): string[];
  export function resolveAgentConfig(
    config: OpenClaw.Config,
    agent: string,
  ): { sandbox?: { backend?: string }; tools?: OpenClaw.Tools } | undefined;
}
