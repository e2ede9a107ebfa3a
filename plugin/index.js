// gatelatch's plugin for OpenClaw: it asks the daemon before each tool call, and jails the tools.

import { readConfigFileSnapshotForWrite } from "openclaw/plugin-sdk/config-mutation";
import { registerSandboxBackend } from "openclaw/plugin-sdk/sandbox";
import { loadWebMedia } from "openclaw/plugin-sdk/web-media";

import { checkAttachments, guardAttachments } from "./attachments.js";
import { Browsers } from "./browser.js";
import { Daemon } from "./daemon.js";
import { admitFetches, checkInterception, interceptFetches, isGuarded } from "./fetch/intercept.js";
import { byJailRules, currentRun, noteFetcher } from "./fetch/rules.js";
import { Chat } from "./gate/chat.js";
import { noteGathered } from "./gate/drafts.js";
import { serveFiles } from "./gate/files.js";
import { Gate, HOOK_TIMEOUT_MS } from "./gate/gate.js";
import { noteTransform } from "./gate/incomplete.js";
import { advance, followThrough } from "./gate/late.js";
import { wholeRun, withWholeCall } from "./gate/older.js";
import { replaceResult } from "./gate/results.js";
import { Gateway, ID } from "./gateway.js";
import { Backend } from "./jail/backend.js";
import { replyTransform } from "./jail/tmp.js";
import { WORKDIR } from "./jail/workspace.js";
import { guardNativeCommands } from "./native.js";
import { checkRelease, lacks } from "./release.js";
import { hashesOf } from "./secrets.js";
import { endRun } from "./sessions.js";
import { draftTemplates } from "./templates.js";

const GUIDANCE = `Your tools run in a jail, with the workspace at ${WORKDIR}. Your home, /tmp and
background processes last between commands. The shell cannot change the persona files (AGENTS.md,
SOUL.md, IDENTITY.md, USER.md, MEMORY.md, BOOTSTRAP.md) or skills/: use write, edit or apply_patch,
and an operator may be asked to approve. The same goes for automations. In the workspace's own
repository, git add and git commit work, and no other git command can write. When gatelatch
says that a request is pending, tell the user its id; do not look for another way.`;

/**
 * The daemon's calls.
 * @param {Gateway} gateway
 * @param {string} method
 * @param {OpenClaw.Params} params
 */
async function serve(gateway, method, params) {
  if (method !== "config.hashes") return serveFiles(gateway, method, params);
  // From the file, since the gateway goes on with its old config until it has reloaded.
  const { snapshot } = await readConfigFileSnapshotForWrite();
  return { hashes: hashesOf(snapshot.sourceConfig) };
}

/**
 * The daemon counts the plugin as active from start to stop. The backend goes with it, so that it
 * never serves without the hooks.
 * @param {Gateway} gateway
 * @param {Daemon} daemon
 * @param {import("./native.js").Judge} judge
 */
function service(gateway, daemon, judge) {
  /** @type {(() => void)[]} */
  const undo = [];

  return {
    id: ID,
    async start() {
      gateway.checkHooksAllowed();
      const backend = new Backend(gateway, daemon);
      const admit = byJailRules(gateway, daemon, backend);
      const browsers = new Browsers(gateway, daemon);
      undo.push(() => backend.stop(), () => browsers.stop(), admitFetches(admit));
      guardNativeCommands(judge);
      guardAttachments(gateway, isGuarded);
      await checkInterception();
      await checkAttachments(loadWebMedia);
      await checkRelease(process.argv[1]);
      backend.start();
      undo.push(
        registerSandboxBackend(ID, {
          factory: async (/** @type {OpenClaw.SandboxRequest} */ request) => backend.open(request),
          resolveWorkdir: () => WORKDIR,
          capabilities: { readOnlyResourceMounts: true },
        }),
        daemon.attach((method, params) => serve(gateway, method, params), gateway.logger),
        followThrough({ gateway, daemon }),
      );
    },
    stop() {
      while (undo.length) undo.pop()?.();
    },
  };
}

export default {
  id: ID,

  /** @param {OpenClaw.Api} api */
  register(api) {
    const gateway = new Gateway(api);
    const daemon = new Daemon(api.pluginConfig.socket);
    const gate = new Gate(gateway, daemon);
    const chat = new Chat(gateway, daemon);
    /** @type {import("./native.js").Judge} */
    const judge = async (...call) => (isGuarded() ? chat.judgePluginCommand(...call) : undefined);

    api.on("reply_dispatch", chat.beforeReply.bind(chat), { priority: Number.MAX_SAFE_INTEGER });
    api.on("before_prompt_build", () => ({ appendSystemContext: GUIDANCE }));
    api.on("before_prompt_build", gate.beforePrompt.bind(gate));
    api.on("before_agent_run", (event, context) => gate.beforeRun(event, wholeRun(event, context)));
    // The last rewrite of a call's params is the one that counts, so this hook comes last.
    api.on("before_tool_call", withWholeCall(gate.beforeTool.bind(gate)), {
      priority: Number.MIN_SAFE_INTEGER,
      timeoutMs: HOOK_TIMEOUT_MS,
    });
    api.on("after_tool_call", withWholeCall(gate.afterTool.bind(gate)));
    api.on("agent_end", (_event, context) => {
      endRun(context);
      advance();
    });
    api.on("before_reset", (_event, context) => gate.noteSession(context, true));
    api.registerAgentToolResultMiddleware(replaceResult, { runtimes: ["openclaw"] });
    api.registerAgentToolResultMiddleware(noteGathered, { runtimes: ["openclaw", "codex"] });
    // Channels start, and replies queued before a restart are sent, before the service starts.
    if (api.registrationMode === "full") {
      if (lacks("drafts")) draftTemplates();
      interceptFetches();
      guardNativeCommands(judge);
      guardAttachments(gateway, isGuarded);
    }
    for (const hook of ["before_agent_run", "before_tool_call"]) {
      api.on(hook, (_event, /** @type {OpenClaw.Context} */ context) =>
        noteFetcher(gateway.agentOf(context), context),
      );
    }
    api.registerTextTransforms({
      output: [
        replyTransform(() => gateway.agents.map((agent) => gateway.workspace(agent))),
        noteTransform(() => currentRun()?.session),
      ],
    });
    api.registerService(service(gateway, daemon, judge));
  },
};
