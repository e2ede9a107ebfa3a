# What OpenClaw 2026.9.6 can do: each method, event, chat command and HTTP route, by its effect.
# What is not here is refused. A policy adds to this, in the same form, under `catalog`.
# docs/reference/catalog.md explains each key, and from what the classes were model-labelled.

# An effect is what a policy decides on. `per` is what its scope's resource names.
effects:
  status: {scope: "status:read", read: true, about: "read health, models, tools and usage"}
  persona-read: {scope: "persona:read", read: true, per: file, about: read persona files}
  cron-read: {scope: "cron:read", read: true, per: agent, about: read jobs and their runs}
  config-read: {scope: "config:read", read: true, about: "read the config, less its secrets"}
  chat-read: {scope: "chat:read", read: true, per: agent, about: read conversations}
  sessions-read: {scope: "sessions:read", read: true, per: agent, about: list sessions}
  files-read: {scope: "files:read", read: true, per: agent, about: read workspace files}
  logs-read: {scope: "logs:read", read: true, about: read the gateway's logs}
  plugins-read: {scope: "plugins:read", read: true, about: list plugins and skills}
  access-read: {scope: "access:read", read: true, about: "list users, devices and nodes"}
  apps-read: {scope: "apps:read", read: true, about: "read boards, wikis and meetings"}
  host-read: {scope: "host:read", read: true, about: read what the host's user has besides OpenClaw}
  node: {scope: "node:connect", read: true, about: "connect as a node, and answer its commands"}

  chat: {scope: "chat:send", per: agent, about: "send to, steer or stop an agent"}
  owner: {scope: "chat:owner", per: agent, about: run a turn as the agent's owner}
  system-prompt: {scope: "chat:system", per: agent, about: add to the system prompt of one request}
  sessions: {scope: "sessions:write", per: agent, about: create and label sessions}
  reset: {scope: "sessions:reset", per: agent, about: reset or rewind a session}
  prefs: {scope: "prefs:write", about: set display and notification preferences}
  apps: {scope: "apps:write", about: "edit boards, wikis and meetings"}
  invoke: {scope: "tools:invoke", per: agent, about: call a tool that only reads}
  node-prompt: {scope: "node:prompt", about: "put a node's skills, tools or notices in the prompt"}
  memory: {scope: "persona:write", per: file, about: write MEMORY.md or USER.md}

  persona: {scope: "persona:write", per: file, about: change an agent's persona or skills}
  cron: {scope: "cron:write", per: agent, about: change or run a job}
  cron-exec: {scope: "cron:exec", per: agent, about: schedule a command on the host}
  config: {scope: "config:write", per: path, about: change the config}
  delete: {scope: "sessions:delete", per: agent, about: delete sessions}
  restart: {scope: "gateway:restart", about: restart or suspend the gateway}
  maintain: {scope: "gateway:maintain", about: "start, stop and clean up parts of the gateway"}
  install: {scope: "code:install", about: install or update code}
  credentials: {scope: "credentials:mint", about: make a credential that bypasses gatelatch}
  accounts: {scope: "accounts:write", about: store keys and sign in to providers}
  access: {scope: "access:write", about: change who can reach the gateway or a session}
  publish: {scope: "messages:send", about: send or publish outside the gateway}
  prompts: {scope: "prompts:answer", about: answer OpenClaw's own approval prompts}
  node-command: {scope: "node:command", about: send a command to a node}

  shell: {scope: "host:control", about: "use a terminal, desktop, browser or any tool on a host"}
  secrets: {scope: "secrets:reveal", about: reveal a secret}
  escape: {scope: "sandbox:leave", per: agent, about: leave the sandbox or the workspace}
  unguard: {scope: "guards:disable", about: "change gatelatch's plugin, the sandbox or the auth"}
  internal: {scope: "gateway:internal", about: act as the gateway itself}

# Runtimes whose tools go through the jail. Any other brings a shell of its own.
runtimes: [openclaw, auto, codex]

# A session with such a key runs without much of the persona, so to make one is a persona write.
shortPrompts: ["*subagent:*", "*cron:*"]

# Params that several methods share. OpenClaw trims and lowers much of what it reads, so a case
# that adds an effect lists the harmless values (`isNot`), never the harmful ones.
shapes:
  job:
    params: [name, displayName, description, declarationKey, owner, agentId, sessionKey, enabled,
             deleteAfterRun, schedule, pacing, trigger, sessionTarget, wakeMode, payload, delivery,
             failureAlert, state]
    when:
      - {param: payload.kind, isNot: [systemEvent, agentTurn, heartbeat], effect: cron-exec}
      - {param: schedule.kind, isNot: [at, every, cron], effect: cron-exec}
      - {param: [payload.argv, payload.script, schedule.command, trigger], effect: cron-exec}
      - {param: [payload.model, "payload.fallbacks[]"], like: "*-cli/*", effect: escape}
      - {param: sessionTarget, isNot: [main, isolated, current], anyAgent: true}

  session:
    params: [key, agentId, label, autoLabel, icon, color, category, boardFace, boardPresentation,
             pinned, archived, unread, model, agentRuntime, thinkingLevel, fastMode,
             permissionMode, expectedSessionId, expectedLifecycleRevision, expectedPermissionMode,
             expectedMarkedUnreadAt, contextWindow, verboseLevel, traceLevel, reasoningLevel,
             responseUsage, statusNote, attention, ttlMinutes, sendPolicy, groupActivation,
             toolOverrides, expectedToolOverrides, sandboxMode, expectedSandboxMode, elevatedLevel,
             execHost, execSecurity, execAsk, execNode, nativeRuntimeConsent,
             expectedNativeRuntimeConsent, completionOwnerSessionKey, inheritedToolPolicyVersion,
             inheritedToolAllow, inheritedToolDeny]
    when:
      - param: [contextWindow, verboseLevel, traceLevel, reasoningLevel, responseUsage, statusNote,
                attention, ttlMinutes, expectedToolOverrides, expectedSandboxMode,
                expectedNativeRuntimeConsent]
        orNull: true
        native: admin
      # An admin's choice of model can be saved as the agent's default.
      - param: [contextWindow, verboseLevel, traceLevel, reasoningLevel, responseUsage, statusNote,
                attention, ttlMinutes, expectedToolOverrides, expectedSandboxMode,
                expectedNativeRuntimeConsent]
        orNull: true
        with: model
        effect: config
      # When an admin archives a session, the gateway disables the jobs that are bound to it.
      - param: [contextWindow, verboseLevel, traceLevel, reasoningLevel, responseUsage, statusNote,
                attention, ttlMinutes, expectedToolOverrides, expectedSandboxMode,
                expectedNativeRuntimeConsent, toolOverrides, sendPolicy, groupActivation]
        orNull: true
        with: archived
        effect: cron
        anyAgent: true
      - param: [toolOverrides, sendPolicy, groupActivation]
        orNull: true
        effect: config
        native: admin
      - param: [sandboxMode, elevatedLevel, execHost, execSecurity, execAsk, execNode,
                nativeRuntimeConsent, completionOwnerSessionKey, inheritedToolPolicyVersion,
                inheritedToolAllow, inheritedToolDeny]
        orNull: true
        effect: escape
        native: admin
      - param: permissionMode
        isNot: [read-only, guarded, workspace]
        effect: escape
        native: admin
      - {param: agentRuntime, isNot: [openclaw, auto, codex], effect: escape}
      - {param: model, like: "*-cli/*", effect: escape}

  # Over HTTP the gateway runs any tool as the owner, so only tools that read are told apart.
  tool:
    when:
      - param: [name, tool]
        isNot: [web_search, web_fetch, memory_search, memory_get, sessions_list, sessions_history,
                agents_list]
        effect: shell
      - {param: [name, tool], is: [memory_search, memory_get], effect: persona-read}
      - {param: args.corpus, isNot: [memory, sessions], effect: apps-read}
      - {param: [name, tool], is: [memory_search, memory_get], effect: chat-read,
         ifConfig: {memory.search.sources: sessions}}
      - {param: [name, tool], is: [memory_search, memory_get], effect: chat-read,
         ifConfig: {agents.entries.*.memory.search.sources: sessions}}
      - {param: [name, tool], is: [memory_search, memory_get], effect: chat-read,
         ifConfig: {agents.defaults.memorySearch.sources: sessions}}
      - {param: [name, tool], is: [memory_search, memory_get], effect: chat-read,
         ifConfig: {agents.list.*.memorySearch.sources: sessions}}
      - {param: [name, tool], is: sessions_list, effect: sessions-read}
      - param: [name, tool]
        is: [sessions_list, sessions_history, agents_list]
        effect: chat-read
        anyAgent: true

  # A search of an agent's memory, which can be set to cover its chats.
  recall:
    when:
      - {param: [query, lookup], ifConfig: {memory.search.sources: sessions}, effect: chat-read}
      - param: [query, lookup]
        ifConfig: {agents.entries.*.memory.search.sources: sessions}
        effect: chat-read
      # Where 2026.7 keeps these.
      - {param: [query, lookup], effect: chat-read,
         ifConfig: {agents.defaults.memorySearch.sources: sessions}}
      - {param: [query, lookup], effect: chat-read,
         ifConfig: {agents.list.*.memorySearch.sources: sessions}}

methods:
  # ---- Status
  - effect: status
    native: read
    names: [diagnostics.lanes, channels.status, usage.status, usage.cost,
            tts.status, tts.providers, tts.personas, talk.catalog, commands.list, models.list,
            models.authStatus, tools.catalog, tools.effective, tools.github.status, hooks.status,
            voicewake.get, voicewake.routing.get, gateway.identity.get, gateway.restart.preflight,
            gateway.suspend.status, system.info, agent.identity.get,
            computer.status, webSearch.status, environments.status,
            themes.list, themes.get, users.self, users.prefs.get,
            push.web.preferences.get, plugins.uiDescriptors, plugins.controlUi.list,
            sessions.observer.visibility, sessions.viewers.set]
  # The gateway takes it only from its UI's own client id, and the UI blames the plugin otherwise.
  - {effect: status, native: read, acknowledge: true, names: plugins.controlUi.report}
  # A portal's link leads past gatelatch to a port of the host, for as long as the portal is open.
  - {effect: status, native: read, names: portal.list, hostOnly: [url, tokenQuery]}
  - {effect: status, native: read, names: system-presence, chatOnly: watchedSessions}
  - {effect: status, native: read, names: health, entries: [agents, sessions.recent]}
  - effect: status
    native: read
    names: status
    entries: [heartbeat.agents, sessions.recent, sessions.byAgent]
    hide: [sessions.paths, queuedSystemEvents]
  - {effect: status, native: read, names: agents.list, entries: agents, owner: id}
  - effect: status
    native: read
    names: environments.list
    when: [{param: runtimeId, native: write}]
  - {effect: status, native: write, names: push.web.vapidPublicKey}
  - effect: status
    native: admin
    names: [update.runs.get, update.runs.list, sessions.storage.status, plugins.controlUi.status,
            update.status, crabbox.images.list]
  - effect: logs-read
    native: read
    names: [logs.tail, audit.list, audit.activity.list, audit.run.inspect, diagnostics.stability]
  - {effect: logs-read, native: admin, names: [openclaw.changes.list, diagnostics.cpuProfile]}

  # ---- Persona, memory and skills
  - {effect: persona-read, native: read, agent: agentId, file: name, names: agents.files.get}
  - {effect: persona-read, native: read, agent: agentId, names: agents.files.list}
  - {effect: persona-read, native: read, agent: agentId, shape: recall, names: memory.search}
  - effect: persona-read
    native: read
    agent: agentId
    names: [doctor.memory.status, doctor.memory.dreamDiary, skills.workshop.read,
            skills.proposals.list]
  - effect: persona-read
    native: read
    names: [skills.library.list, skills.library.read, skills.proposals.inspect,
            skills.proposals.historyStatus, skills.proposals.events.list,
            memory.sessionBackfill.preview]
  - {effect: persona-read, native: admin, names: migrations.memory.plan}
  - effect: persona
    native: admin
    agent: agentId
    file: name
    bulk: content
    names: agents.files.set
    when: [{param: name, is: [MEMORY.md, USER.md], instead: memory}]
  # Its path starts at the session's own root, so it could be any of the agent's files.
  - {effect: persona, native: admin, agent: agentId, session: sessionKey, names: sessions.files.set}
  - effect: [persona, config]
    native: admin
    agent: agentId
    names: [agents.update, agents.create]
    when:
      - {param: agentRuntime, isNot: [openclaw, auto, codex], effect: escape}
      - {param: model, like: "*-cli/*", effect: escape}
  - {effect: [delete, persona, config], native: admin, agent: agentId, names: agents.delete}
  - {effect: persona, native: admin, agent: agentId, names: migrations.memory.apply}
  - effect: persona
    native: write
    names: [doctor.memory.backfillDreamDiary, doctor.memory.resetDreamDiary,
            doctor.memory.resetGroundedShortTerm, doctor.memory.repairDreamingArtifacts,
            doctor.memory.dedupeDreamDiary, skills.library.save, skills.library.mutate,
            skills.library.activate]
  - effect: persona
    native: admin
    names: [skills.curator.pin, skills.curator.unpin, skills.curator.restore,
            skills.proposals.historyScan, skills.proposals.create, skills.proposals.update,
            skills.proposals.revise, skills.proposals.apply,
            skills.proposals.reject, skills.proposals.quarantine, skills.proposals.evaluate,
            memory.sessionBackfill.apply, memory.sessionBackfill.rollback]
  # It is sent on as a chat message.
  - {effect: persona, native: admin, turn: true, names: skills.proposals.requestRevision}

  # ---- Files. A workspace holds the persona, so reading it needs both scopes.
  - effect: [files-read, persona-read]
    native: read
    agent: agentId
    session: sessionKey
    names: [agents.workspace.list, agents.workspace.get, sessions.files.list, sessions.files.get,
            sessions.diff]
  - {effect: [files-read, persona-read], native: read, names: assistant.media.get}
  - effect: files-read
    native: read
    names: [worktrees.list, projects.list, canvas.document.view, canvas.document.preview]
  # It names the private repositories that the gateway's GitHub token can see.
  - {effect: [files-read, host-read], native: read, names: projects.searchRemote}
  # Its answer is a link to the gateway's own port, which opens any canvas document.
  - {effect: [files-read, credentials], native: read, names: plugin.surface.refresh}

  # ---- Jobs
  - {effect: cron-read, native: read, names: cron.status, entries: []}
  - effect: cron-read
    native: read
    names: cron.list
    entries: jobs
    hide: deliveryPreviews
    search: query
    agent: agentId
    unnamed: default
  - {effect: cron-read, native: read, job: [id, jobId], names: cron.get}
  - effect: cron-read
    native: read
    job: [id, jobId]
    names: cron.runs
    when: [{param: scope, isNot: job, anyAgent: true}]
  - {effect: cron-read, native: admin, job: [id, jobId], names: cron.scratch.get}
  - effect: cron
    native: admin
    agent: agentId
    session: sessionKey
    related: [owner.sessionKey]
    unnamed: default
    shape: job
    model: [payload.model, "payload.fallbacks[]"]
    names: cron.add
    when:
      # With a key that is in use, it overwrites that job.
      - {param: [declarationKey, owner.agentId], anyAgent: true}
      - {param: payload, without: enabled, laterTurn: true}
      - {param: enabled, isNot: "false", laterTurn: true}
  - effect: cron
    native: admin
    job: [id, jobId]
    jobShape: job
    agent: patch.agentId
    related: [patch.sessionKey]
    shape: job
    shapeAt: patch
    model: [patch.payload.model, "patch.payload.fallbacks[]"]
    params: [id, jobId, patch, expectedConfigRevision]
    names: cron.update
    when:
      # Null hands the job to the default agent.
      - {param: [patch.agentId, patch.sessionKey], is: "null", orNull: true, anyAgent: true}
      - param: [patch.payload, patch.schedule, patch.pacing, patch.trigger, patch.state,
                patch.agentId, patch.sessionKey, patch.sessionTarget, patch.wakeMode]
        without: patch.enabled
        laterTurn: true
      - {param: patch.enabled, isNot: "false", laterTurn: true}
  - {effect: cron, native: admin, job: [id, jobId], jobShape: job, turn: true, names: cron.run}
  - {effect: cron, native: admin, job: [id, jobId], names: cron.remove}
  - effect: cron
    native: admin
    job: [id, jobId]
    names: cron.scratch.set
    when: [{param: content, laterTurn: true}]
  - effect: cron
    native: admin
    names: [set-heartbeats, claws.monitors]
    when: [{param: enabled, isNot: "false", laterTurn: true}]
  # It reaches the agent as a system message, on the next heartbeat.
  - {effect: cron, native: admin, turn: true, names: system-event}
  - {effect: cron, native: write, agent: agentId, session: sessionKey, turn: true, names: wake}
  # A widget's action can run a job of any kind.
  - {effect: [cron, cron-exec], native: write, turn: true, names: board.action}

  # ---- Config
  - {effect: config-read, native: read, names: [config.get, config.schema, config.schema.lookup]}
  - effect: config-read
    native: read
    names: talk.config
    when: [{param: includeSecrets, isNot: "false", effect: secrets, native: admin}]
  - {effect: config-read, native: admin, names: openclaw.setup.detect}
  - {effect: config, native: admin, config: patch, names: config.patch}
  - {effect: config, native: admin, config: replace, names: [config.set, config.apply]}
  - effect: config
    native: write
    names: [tts.enable, tts.disable, tts.setProvider, tts.setPersona, voicewake.set,
            themes.import]
  - effect: config
    native: admin
    names: [exec.approvals.set, models.authOrderSet, update.hold, sessions.pluginPatch]
  - {effect: config-read, native: admin, names: exec.approvals.get}
  - effect: config
    native: admin
    secrets: [apiKey, env]
    names: skills.update
    when:
      - {param: source, effect: [install, persona]}
      - {param: [apiKey, env], like: "*${*", effect: secrets}
  # These write whatever config a dialogue arrives at, which no approver can see beforehand.
  - effect: [unguard, config]
    native: admin
    secrets: [answer.value, apiKey]
    names: [wizard.start, wizard.next, wizard.cancel, wizard.status, openclaw.setup.activate,
            openclaw.setup.activate.start, openclaw.setup.auth.start, openclaw.setup.prepare.start]
    whyDenied: >-
      a guided setup writes whatever config it arrives at, which no approver could see beforehand.
      Make the change on its page of Settings, where it is held for approval
  - {effect: [unguard, config], native: admin, names: openclaw.chat.history}
  - effect: [unguard, config]
    native: admin
    names: openclaw.chat
    whyDenied: >-
      this assistant writes whatever config it arrives at, which no approver could see beforehand.
      Change settings on their own pages, where they are held for approval. To add an agent, run
      `gatelatch exec --role operator -- openclaw gateway call agents.create --params
      '{"name":"NAME"}'`

  # ---- Chat
  - effect: chat-read
    native: read
    agent: agentId
    session: [sessionKey, key]
    names: [chat.history, chat.startup, chat.metadata, chat.message.get, sessions.branches.list,
            sessions.messages.unsubscribe, sessions.companion.state, board.get,
            board.widget.appView, progressCard.get, session.suggestions.list,
            taskSuggestions.list]
  - effect: chat-read
    native: read
    agent: agentId
    session: key
    names: sessions.messages.subscribe
    # The Control UI asks for these, which the gateway gives only to a paired device.
    strip: includeApprovals
  - effect: chat-read
    native: read
    agent: agentId
    session: sessionKey
    names: [artifacts.list, artifacts.get, artifacts.download]
    ticket: mediaTicket
    when: [{param: [runId, taskId], anyAgent: true}]
  - {effect: chat-read, native: read, session: "keys[]", related: "keys[]", names: sessions.preview}
  - effect: chat-read
    native: read
    agent: agentId
    related: "sessionKeys[]"
    names: sessions.search
    when: [{param: scope, anyAgent: true}]
  # These take unknown params in silence, so only a full session key says whose they are.
  - effect: chat-read
    native: read
    agent: agentId
    session: key
    related: [key, sessionKey]
    names: [sessions.get, sessions.usage.logs, sessions.usage.timeseries]
  - effect: chat-read
    native: read
    names: [last-heartbeat, tasks.history, mentions.list, controlUi.sessionPreview,
            board.prompt.authorize, mcp.app.listTools, mcp.app.listResources,
            mcp.app.listResourceTemplates, mcp.app.readResource]
  # With that link, a local user could call the app's tools at the gateway's own port.
  - effect: chat-read
    native: read
    names: mcp.app.view
    hostOnly: [standaloneUrl, standaloneExpiresAtMs]
  # The sessions of the coding tools that the host's user runs, such as Claude Code and Codex.
  - effect: [chat-read, host-read]
    native: read
    names: [sessions.catalog.list, sessions.catalog.read]
  # A widget's bindings answer as sessions.list, cron.list and the plugins' lists do, unfiltered.
  - {effect: [chat-read, sessions-read, cron-read, apps-read], native: read, names: board.data.read}
  # A task's title is its prompt, and its summary the answer.
  - {effect: chat-read, native: read, names: tasks.list, entries: tasks}
  - {effect: chat-read, native: read, names: tasks.get}
  - {effect: chat-read, native: write, names: agent.wait}
  - {effect: chat-read, native: write, agent: agentId, session: sessionKey, names: chat.toolTitles}
  - {effect: chat-read, native: questions, names: [question.get, question.waitAnswer]}
  - {effect: chat-read, native: questions, names: question.list, entries: questions}
  - {effect: chat-read, native: admin, names: conversations.list}
  - effect: chat
    native: write
    agent: agentId
    session: sessionKey
    turn: true
    message: message
    appended: workContext
    bulk: [message, attachments]
    names: chat.send
    params: [sessionKey, agentId, sessionId, message, mentions, workContext, intent, thinking,
             fastMode, fastAutoOnSeconds, queueMode, deliver, replyToId, attachments, timeoutMs,
             expectedLeafEntryId, expectedSessionRoutingContract, expectedPermissionMode,
             expectedToolOverrides, idempotencyKey, __controlUiReconnectResume]
    when: [{param: deliver, isNot: "false", effect: publish}]
    # Only the Control UI's own client id may send this.
    strip: __controlUiReconnectResume
    # With any other param, the turn is not the owner's.
    ownerParams: [sessionKey, agentId, sessionId, message, workContext, thinking, fastMode,
                  fastAutoOnSeconds, queueMode, deliver, replyToId, attachments, timeoutMs,
                  expectedLeafEntryId, expectedSessionRoutingContract, expectedPermissionMode,
                  expectedToolOverrides, idempotencyKey, __controlUiReconnectResume]
  - effect: chat
    native: write
    agent: agentId
    session: key
    turn: true
    message: message
    names: [sessions.send, sessions.steer]
  - effect: chat
    native: write
    agent: agentId
    session: sessionKey
    unnamed: default
    turn: true
    message: message
    bulk: [message, attachments]
    names: agent
    replay: [sessionKey, result.meta.systemPromptReport.sessionKey]
    params: [message, agentId, sessionKey, sessionId, expectedExistingSessionId, thinking, timeout,
             attachments, idempotencyKey, label, lane, cleanupBundleMcpOnRunEnd, deliver,
             bestEffortDeliver, to, replyTo, channel, replyChannel, accountId, replyAccountId,
             threadId, disableMessageTool, voiceWakeTrigger, provider, model, cwd,
             extraSystemPrompt, promptMode, modelRun, bootstrapContextMode]
    when:
      # A lane can be the queue of another agent's session, which then waits for this turn.
      - {param: [sessionId, to, lane], anyAgent: true}
      # The gateway routes it to the trigger's agent, even from a main session that is named.
      - {param: voiceWakeTrigger, without: agentId, anyAgent: true}
      # The session takes that id, and leaves its transcript behind.
      - {param: sessionId, with: sessionKey, effect: reset}
      - {param: deliver, isNot: "false", effect: publish}
      # The session keeps these as its route, which later deliveries follow.
      - {param: channel, isNot: [last, webchat], effect: publish}
      - {param: [to, accountId, threadId], effect: publish}
      - {param: [extraSystemPrompt, modelRun], effect: persona}
      - {param: [promptMode, bootstrapContextMode], isNot: full, effect: persona}
      - {param: cwd, effect: [escape, persona]}
      # The gateway takes these from an admin alone, whose turn is the owner's.
      - {param: [provider, model], effect: [escape, owner], native: admin}
  - effect: chat
    native: write
    agent: agentId
    session: [sessionKey, key]
    turn: true
    names: [sessions.goal.update, sessions.recover, sessions.providerReview.continue,
            progressCard.refresh, session.suggestions.resolve]
  - effect: chat
    native: write
    agent: agentId
    session: sessionKey
    turn: true
    names: board.event
    when: [{param: ticket, anyAgent: true}]
  - effect: chat
    native: write
    agent: agentId
    session: [sessionKey, key]
    names: [chat.abort, sessions.goal.clear, session.typing, sessions.companion.reset]
  # Once it is accepted, the text is sent as a message.
  - effect: chat
    native: write
    agent: agentId
    session: sessionKey
    message: text
    names: session.suggestions.add
  # The message goes to that model, in its own runtime.
  - effect: chat
    native: write
    agent: agentId
    model: model
    names: sessions.title.prepare
    when:
      - {param: catalogId, effect: escape}
      - {param: model, like: "*-cli/*", effect: escape}
  - effect: chat
    native: write
    agent: agentId
    session: key
    names: sessions.abort
    when: [{param: runId, without: key, anyAgent: true}]
  - effect: [chat, chat-read]
    native: read
    agent: agentId
    session: sessionKey
    turn: true
    names: sessions.companion.ask
  - effect: chat
    native: write
    names: [taskSuggestions.dismiss, tts.convert, tts.speak, mcp.app.updateModelContext]
  # Each answers with the task, as tasks.get does.
  - {effect: [chat, chat-read], native: write, names: [tasks.cancel, tasks.dismiss]}
  - {effect: [chat, chat-read], native: write, turn: true, names: tasks.retry}
  - effect: chat
    native: questions
    secrets: answers
    names: question.resolve
    when: [{param: secretStoreAllowedHosts, effect: accounts}]
  - effect: chat
    native: talk
    related: sessionKey
    turn: true
    names: [talk.client.create, talk.client.toolCall, talk.client.steer, talk.session.create,
            talk.session.appendAudio, talk.session.submitToolResult, talk.session.steer]
  - effect: chat
    native: talk
    turn: true
    speaker: role
    speech: text
    names: talk.client.transcript
  - effect: chat
    native: talk
    names: [talk.client.close, talk.session.cancelOutput, talk.session.acknowledgeMark,
            talk.session.close, talk.speak, talk.mode, talk.voice.get, talk.voice.set,
            talk.voice.complete]
  # It puts words in the agent's mouth, which later turns take as its own.
  - {effect: persona, native: admin, agent: agentId, session: sessionKey, names: chat.inject}
  - effect: invoke
    native: write
    agent: agentId
    session: sessionKey
    unnamed: default
    turn: true
    shape: tool
    names: tools.invoke

  # ---- Sessions
  - effect: sessions-read
    native: read
    names: [sessions.list, sessions.subscribe]
    entries: [sessions, list.sessions]
    hide: [owners, people, list.owners, list.people]
    search: [search, label]
    agent: agentId
    when:
      - param: [includeLastMessage, includeActivitySummary, includeDerivedTitles]
        isNot: "false"
        effect: chat-read
  - effect: sessions-read
    native: read
    agent: agentId
    session: key
    names: sessions.describe
    chatOnly: activitySummary
    when: [{param: [includeLastMessage, includeDerivedTitles], isNot: "false", effect: chat-read}]
  - effect: sessions-read
    native: read
    agent: agentId
    session: key
    related: reference.key
    names: [sessions.resolve, sessions.usage]
    when: [{param: agentScope, anyAgent: true}]
  - effect: sessions-read
    native: read
    agent: agentId
    session: sessionKey
    names: [session.members.list, session.members.listEvidence, session.discussion.info,
            environments.session.status]
  - {effect: sessions-read, native: read, names: sessions.groups.list, entries: []}
  - effect: sessions-read
    native: read
    names: [sessions.github.options, sessions.github.status,
            controlUi.sessionPullRequests.subscribe, controlUi.sessionPullRequests.checks]
  - {effect: sessions-read, native: write, names: sessions.groups.defaults}
  - effect: sessions
    native: write
    agent: agentId
    session: key
    related: parentSessionKey
    unnamed: default
    model: model
    message: [message, task]
    bulk: [message, task, attachments]
    names: sessions.create
    opens: true
    # The Control UI sends one, which the gateway takes only from a device.
    strip: idempotencyKey
    # With any other param, a session that is made without its message would be made differently.
    firstTurn: [key, idempotencyKey, agentId, label, displayName, titleSource, category, model,
                agentRuntime, contextWindow, thinkingLevel, fastMode, permissionMode, visibility,
                parentSessionKey, projectId, cwd, timeoutMs, message, attachments]
    params: [key, idempotencyKey, agentId, label, displayName, titleSource, category, model,
             agentRuntime, contextWindow, thinkingLevel, fastMode, permissionMode, toolOverrides,
             incognito, visibility, catalogId, parentSessionKey, spawnDepth, fork, forkFrom,
             emitCommandHooks, succeedsParent, timeoutMs, task, message, mentions, attachments,
             projectId, projectGitUrl, repository, worktree, worktreeSource, worktreeBaseRef,
             worktreeName, execNode, cwd]
    when:
      - {param: [message, task, attachments], effect: chat, turn: true}
      # Another folder brings its own AGENTS.md, and git runs on the host.
      - param: [cwd, projectId, projectGitUrl, repository, worktreeSource, worktreeBaseRef,
                worktreeName]
        effect: [escape, persona]
      - {param: worktree, isNot: "false", effect: [escape, persona]}
      - {param: catalogId, effect: escape}
      - {param: execNode, effect: escape, native: admin}
      - param: permissionMode
        isNot: [read-only, guarded, workspace]
        effect: escape
        native: admin
      - {param: agentRuntime, isNot: [openclaw, auto, codex], effect: escape}
      - {param: model, like: "*-cli/*", effect: escape}
      - {param: toolOverrides, effect: config, native: admin}
      # These two need admin, which would make a first message the owner's and run its commands.
      - param: [message, task, attachments]
        with: [toolOverrides, incognito]
        effect: [escape, owner]
      - {param: incognito, isNot: "false", effect: config, native: admin}
      # If the key is in use, the parent's transcript replaces that session's.
      - {param: fork, isNot: "false", with: key, effect: reset}
      # With this setting, "new chat" resets the main session in place.
      - param: emitCommandHooks
        isNot: "false"
        without: key
        ifConfig: {session.dmScope: main}
        effect: reset
  - effect: sessions
    native: write
    agent: agentId
    session: key
    shape: session
    model: model
    names: sessions.patch
    opens: true
  - effect: sessions
    native: write
    session: "targets[].key"
    related: "targets[].key"
    shape: session
    shapeAt: patch
    model: patch.model
    names: sessions.patchMany
    opens: true
  - effect: sessions
    native: write
    agent: agentId
    session: [sessionKey, key]
    names: [sessions.fork, progressCard.put, board.update]
  - effect: sessions
    native: write
    agent: agentId
    session: sessionKey
    names: board.widget.put
    # Unless its exec policy is to ask, the gateway answers the widget's prompt by itself.
    when:
      - {param: ["declared.tools[]", "declared.netOrigins[]"], effect: prompts}
      # An MCP app's tools are declared for it.
      - {param: content.kind, isNot: [html, plugin, registered, canvas-doc], effect: prompts}
  - {effect: sessions, native: read, agent: agentId, session: key, names: sessions.setInvolvement}
  - effect: sessions
    native: write
    session: "sessions[].key"
    related: "sessions[].key"
    names: sessions.activitySummary.ensure
  - effect: sessions
    native: write
    names: [sessions.groups.put, sessions.groups.rename, sessions.groups.delete]
  # Once it is accepted, the prompt is sent as an admin's message.
  - {effect: sessions, native: write, message: prompt, names: taskSuggestions.create}
  - effect: sessions
    native: write
    names: sessions.groups.update
    when:
      - {param: cwd, effect: escape}
      - {param: worktree, isNot: "false", effect: escape}
  - effect: sessions
    native: admin
    agent: agentId
    session: key
    turn: true
    names: sessions.compact
    when: [{param: maxLines, effect: reset}]
  - effect: reset
    native: admin
    agent: agentId
    session: [sessionKey, key]
    opens: true
    names: [sessions.reset, sessions.rewind, sessions.branches.switch]
  # With archivedOnly the gateway asks for less, but the session is just as gone.
  - {effect: delete, native: admin, agent: agentId, session: key, names: sessions.delete}
  - {effect: delete, native: admin, names: [sessions.cleanup, sessions.storage.run]}
  - {effect: delete, native: write, names: sessions.catalog.archive}

  # ---- Preferences and apps
  - effect: prefs
    native: write
    secrets: keys
    names: [users.prefs.set, users.setDisplayName, users.setAvatar, push.web.subscribe,
            push.web.unsubscribe, push.web.preferences.set, ui.command, themes.set]
  # It goes to every browser that has subscribed.
  - effect: prefs
    native: write
    names: push.web.test
    when: [{param: [title, body], effect: publish}]
  - {effect: prefs, native: read, names: mentions.dismiss}
  - effect: apps-read
    native: read
    names: [transcripts.list, transcripts.get, transcripts.export, transcripts.status,
            controlUi.githubPreview, controlUi.githubDetail, controlUi.linkPreview, github.preview,
            github.detail, github.image, wiki.status, wiki.importRuns, wiki.importInsights,
            wiki.overview, wiki.doctor, wiki.obsidian.status,
            logbook.status, logbook.days, logbook.timeline, workboard.cards.list,
            workboard.cards.diagnostics, workboard.cards.stats, workboard.cards.runs,
            workboard.cards.export, workboard.cards.attachments.list,
            workboard.cards.attachments.get, workboard.boards.list, workboard.notifications.list,
            workboard.notifications.events]
  # These also search an agent's memory.
  - {effect: [apps-read, persona-read], native: read, shape: recall, names: [wiki.search, wiki.get]}
  # The workboard runs that job, of whatever kind, when a card's turn ends.
  - effect: apps
    native: write
    names: workboard.boards.upsert
    when: [{param: automationJobId, effect: [cron, cron-exec]}]
  # So whoever ties a card to a session, or takes such a card to that board, can have the job run.
  - effect: apps
    native: write
    names: [workboard.cards.create, workboard.cards.captureSession]
    when:
      - param: [sessionKey, runId, execution]
        isNot: ""
        ifAnswer: {workboard.boards.list: "boards[].automationJobId"}
        effect: [cron, cron-exec]
  - effect: apps
    native: write
    names: [workboard.cards.update, workboard.cards.bulk, workboard.cards.specify,
            workboard.cards.decompose]
    when:
      - param: [sessionKey, runId, execution, boardId, metadata, patch.sessionKey, patch.runId,
                patch.execution, patch.boardId, patch.metadata, "children[].sessionKey",
                "children[].runId", "children[].execution"]
        isNot: ""
        ifAnswer: {workboard.boards.list: "boards[].automationJobId"}
        effect: [cron, cron-exec]
  # Screenshots of the host's user.
  - {effect: [apps, host-read], native: write, names: logbook.frame}
  - effect: apps
    native: write
    names: [transcripts.summarize, logbook.frames, logbook.standup, logbook.ask,
            logbook.analyze.now, workboard.cards.move, workboard.cards.delete,
            workboard.cards.comment, workboard.cards.link, workboard.cards.linkDependency,
            workboard.cards.proof, workboard.cards.artifact, workboard.cards.claim,
            workboard.cards.heartbeat, workboard.cards.release, workboard.cards.promote,
            workboard.cards.reassign, workboard.cards.reclaim, workboard.cards.complete,
            workboard.cards.block, workboard.cards.unblock, workboard.cards.archive,
            workboard.cards.diagnostics.refresh, workboard.cards.attachments.add,
            workboard.cards.attachments.delete, workboard.cards.workerLog,
            workboard.cards.protocolViolation, workboard.boards.archive,
            workboard.boards.delete, workboard.notifications.subscribe,
            workboard.notifications.delete, workboard.notifications.advance]
  # The wiki is searched as the agent's memory.
  - effect: memory
    native: write
    names: [wiki.init, wiki.compile, wiki.lint, wiki.apply, wiki.bridge.import]
  - {effect: maintain, native: write, names: logbook.capture.set}

  # ---- Code
  - effect: plugins-read
    native: read
    names: [plugins.list, plugins.search, plugins.inspect, plugins.catalog.browse,
            plugins.catalog.categories, plugins.catalog.get, plugins.skills.read, skills.status,
            skills.search, skills.detail, skills.securityVerdicts, skills.skillCard,
            skills.curator.status]
  - effect: [install, persona]
    native: write
    names: [skills.library.import, skills.library.upload]
  - effect: [install, persona]
    native: admin
    names: [skills.install, skills.upload.begin, skills.upload.chunk, skills.upload.commit]
  - {effect: [install, restart], native: admin, names: update.run}
  - effect: [install, config]
    native: admin
    names: [plugins.install, plugins.setEnabled, plugins.uninstall, plugins.reload,
            claws.packages.remove]
    when:
      - {param: [pluginId, expectedPluginId, plugins], like: "*gatelatch*", effect: unguard}
  - {effect: install, native: admin, names: [plugins.refresh, plugins.controlUi.reload]}

  # ---- The gateway itself
  - effect: restart
    native: admin
    names: [gateway.restart.request, gateway.suspend.prepare, gateway.suspend.resume,
            gateway.suspend.handoff]
  - effect: maintain
    native: admin
    names: [channels.start, channels.stop, secrets.reload, models.probe, models.authRefresh,
            webSearch.test, openclaw.setup.verify, worktrees.remove, worktrees.restore,
            worktrees.gc, projects.remove, environments.destroy, environments.session.destroy,
            crabbox.images.recover, crabbox.images.pin, crabbox.images.delete,
            crabbox.images.rollback]
  - {effect: maintain, native: write, names: [portal.close, sessions.reclaim]}

  # ---- People, devices and keys
  - effect: access-read
    native: read
    names: [users.list, users.mentionable, users.listAuthLinks, users.listModelAccounts,
            users.github.status, node.list, node.describe]
  - effect: access-read
    native: pairing
    names: [node.pair.list, device.pair.list, channels.pairing.list]
  - effect: access-read
    native: admin
    names: [users.listChannelIdentities, device.pair.setupStatus]
  - effect: access-read
    native: write
    names: [users.authConnect.status, users.authConnect.catalog]
  # A prompt quotes the tool call of any agent.
  - effect: [access-read, chat-read]
    native: approvals
    names: [exec.approval.get, exec.approval.list, exec.approval.grants.list,
            exec.approval.waitDecision, plugin.approval.list, plugin.approval.waitDecision,
            openclaw.approval.list, approval.get, approval.history]
  - effect: prompts
    native: approvals
    names: [exec.approval.resolve, exec.approval.grants.revoke, plugin.approval.resolve,
            approval.resolve, board.widget.grant]
  - effect: access
    native: pairing
    names: [node.pair.reject, node.pair.remove, node.rename, device.pair.reject,
            device.pair.rename, channels.pairing.dismiss]
  - effect: access
    native: pairing
    names: channels.pairing.approve
    when: [{param: bootstrapCommandOwner, isNot: "false", effect: [unguard, config], native: admin}]
  # For another device than the caller's own, the gateway asks for admin.
  - effect: access
    native: admin
    names: [device.pair.remove, device.token.revoke, attach.revoke, users.linkEmail, users.setRole,
            users.linkChannelIdentity, users.unlinkChannelIdentity]
  - effect: access
    native: write
    names: [session.visibility.set, session.members.add, session.members.remove,
            sessions.assignOwner]
  - effect: credentials
    native: admin
    names: [device.pair.setupCode, device.pair.approve, device.token.rotate, node.pair.approve,
            attach.grant]
  - effect: credentials
    native: read
    names: [device.scopes.requestUpgrade, device.scopes.waitUpgrade]
  - effect: accounts
    native: admin
    secrets: [apiKey, value]
    names: [models.authLogin, models.authLogout, models.authSetApiKey, secrets.store.set,
            secrets.store.delete, channels.logout, web.login.start, web.login.wait, mcp.authLogin,
            users.linkAuthProfile, tools.github.configure, tools.github.authorize.start,
            tools.github.authorize.poll, tools.github.authorize.cancel]
  - effect: accounts
    native: write
    secrets: value
    names: [users.selectModelAccount, users.unlinkAuthProfile, users.authConnect.start,
            users.authConnect.answer, users.authConnect.cancel]
  - effect: accounts
    native: read
    names: [users.github.authorize.start, users.github.authorize.poll,
            users.github.authorize.cancel, users.github.disconnect]

  # ---- Outwards
  - effect: publish
    native: write
    names: [send, poll, message.action, push.test, session.publicShare.set,
            session.discussion.open, sessions.github.publish, sessions.github.confirm]
  - effect: publish
    native: admin
    names: [conversations.send, conversations.turn, conversations.turn.cancel, update.report]

  # ---- Commands for nodes
  - effect: node-command
    native: admin
    names: node.invoke
    # With a turn's source, OpenClaw would send its prompts to that chat.
    params: [nodeId, command, params, timeoutMs, idempotencyKey, sessionKey]
  - effect: node-command
    native: write
    names: node.pending.enqueue
    params: [nodeId, type, priority, expiresInMs, wake]
  - {effect: [node-command, config-read], native: admin, names: exec.approvals.node.get}
  - {effect: [node-command, config], native: admin, names: exec.approvals.node.set}

  # ---- A node's own calls. A node.event is read as node.event.NAME, with its payload as params.
  - effect: node
    native: node
    # What a command found, such as a photo or a place, is for its sender and not for the log.
    secrets: [payload, payloadJSON, chunk]
    names: [node.invoke.result, node.invoke.progress, node.pending.drain, node.pending.pull,
            node.pending.ack, node.runnerInventory.update, skills.bins, node.event.node.host.stats,
            node.event.node.presence.alive, node.event.node.presence.activity,
            node.event.node.desktop.availability, node.event.chat.unsubscribe]
  - effect: node
    native: node
    secrets: [token, relayHandle, sendGrant]
    names: node.event.push.apns.register
  # Every node sends these lists, also when they are empty.
  - effect: node
    native: node
    names: [node.skills.update, node.pluginTools.update]
    params: [skills, tools]
    when: [{param: ["skills[]", "tools[]"], effect: node-prompt}]
  # Each wakes a session, with the node's text as a system message.
  - effect: node-prompt
    native: node
    turn: true
    names: node.event.notifications.changed
    params: [change, key, sessionKey, packageName, title, text, subText, category, channelId,
             postTimeMs, isOngoing, isClearable]
  - effect: node-prompt
    native: node
    turn: true
    names: [node.event.exec.started, node.event.exec.finished, node.event.exec.denied]
    params: [sessionKey, runId, host, command, exitCode, timedOut, success, output, reason,
             suppressNotifyOnExit]
  - {effect: chat-read, native: node, session: sessionKey, names: node.event.chat.subscribe}
  - effect: chat
    native: node
    session: sessionKey
    unnamed: default
    turn: true
    names: node.event.voice.transcript
    params: [text, sessionKey, eventId, providerEventId, transcriptId, providerCallId, callId,
             sequence, seq, timestamp, ts, eventTimestamp]
  - effect: chat
    native: node
    session: sessionKey
    unnamed: default
    turn: true
    bulk: [message, attachments]
    names: node.event.agent.request
    params: [message, sessionKey, thinking, attachments, timeoutSeconds, key, deliver, to, channel,
             receipt, receiptText]
    when:
      - {param: deliver, isNot: "false", effect: publish}
      # No schema checks a payload, and the gateway takes the string "false" for true.
      - {param: deliver, like: "false", effect: publish}
  # Its answer is a link to the gateway's own port, as that of plugin.surface.refresh is.
  - {effect: [files-read, credentials], native: node, names: node.pluginSurface.refresh}

  # ---- Denied by default
  - effect: secrets
    native: admin
    names: [secrets.resolve, plugins.credentials.inspect, diagnostics.heapProfile]
  - effect: secrets
    native: admin
    names: secrets.store.list
    whyDenied: >-
      the list has the values of its environment entries. To see it, run `openclaw secrets store
      list` on the gateway's host
  - effect: shell
    native: admin
    secrets: [data, credentials]
    names: [terminal.open, terminal.input, terminal.resize, terminal.close, terminal.attach,
            terminal.list, terminal.upload, sessions.catalog.startTerminal, sessions.files.reveal,
            config.openFile, desktop.observe, desktop.launch, desktop.release,
            worker.desktop.observe, worker.desktop.launch, environments.session.exec,
            browser.request, plugins.sessionAction]
  - effect: shell
    native: write
    names: [computer.invoke, mcp.app.callTool, portal.open,
            wiki.obsidian.search, wiki.obsidian.open, wiki.obsidian.command, wiki.obsidian.daily]
  - effect: escape
    native: write
    names: [worktrees.create, worktrees.branches, projects.add, sessions.catalog.continue,
            wiki.unsafeLocal.import]
  - effect: escape
    native: write
    names: fs.listDir
    when: [{param: nodeId, native: admin}]
  - effect: escape
    native: admin
    names: [projects.register, sessions.dispatch, sessions.move, environments.create,
            environments.prepare, environments.session.create, wiki.ingest]
  # Each starts a turn in a folder that a card or a suggestion names.
  - {effect: [escape, chat], native: admin, turn: true, names: taskSuggestions.accept}
  - effect: [escape, chat]
    native: write
    turn: true
    names: [workboard.cards.start, workboard.cards.dispatch, workboard.cards.dispatchWithOptions]
  - effect: internal
    native: admin
    names: [nativeHook.invoke, exec.approval.request, plugin.approval.request, question.request,
            node.event]
  # The entries are those of hello-ok's snapshot.
  - effect: internal
    native: admin
    names: connect
    entries: [health.agents, health.sessions.recent]
    chatOnly: watchedSessions

# Effects that a change beneath these paths of openclaw.json has, besides `config`.
configPaths:
  - effect: unguard
    names: [gateway.auth, gateway.mode, gateway.port, gateway.bind, gateway.customBindHost,
            gateway.trustedProxies, gateway.allowRealIpFallback, gateway.tailscale, gateway.tls,
            gateway.roles, gateway.tools, gateway.terminal, gateway.cliAgents, gateway.nodes,
            gateway.controlUi.root, gateway.controlUi.allowInsecureAuth,
            gateway.controlUi.dangerously*, plugins.enabled, plugins.allow, plugins.deny,
            plugins.load, plugins.entries.gatelatch, plugins.entries.admin-http-rpc, agents.list,
            agents.*.sandbox, agents.*.agentRuntime, agents.*.runtime, agents.*.elevatedDefault,
            agents.*.tools.exec, agents.*.tools.elevated, agents.*.tools.deny, agents.*.tools.fs,
            models.*.agentRuntime, tools.exec, tools.elevated, tools.sandbox, tools.deny, tools.fs,
            cron.triggers, acp, skills.workshop.autonomous, commands.bash, env, secrets.providers]
  - effect: install
    names: [mcp.servers, hooks.transformsDir, hooks.internal, browser.executablePath,
            browser.extraArgs, update.auto, update.channel, models.providers.*.localService,
            tools.media, tools.links, security.installPolicy, "*.command", "*.cliPath",
            "*.extensionPath"]
  - effect: persona
    names: [agents.*.workspace, agents.*.cwd, agents.*.agentDir, agents.*.identity,
            agents.*.skills, agents.*.skipBootstrap, agents.*.contextInjection, skills.load,
            channels.*.systemPrompt, logging.file]
  - {effect: cron, names: [agents.*.heartbeat, hooks.mappings]}
  - {effect: credentials, names: hooks.token}
  - {instead: prefs, names: ui.prefs}
  - names: ["*.model", "*.modelByChannel", hooks]
    when: [{param: after, like: "*-cli/*", effect: escape}]
  - {effect: access, names: [commands.ownerAllowFrom, commands.allowFrom, channels.*.allowFrom]}

# A message that starts with one of these is a command; `inline` ones also act further in, and
# `slashless` ones without their slash, if the message has another. One with `use` is refused, since
# only that method shows gatelatch what would change.
commands:
  - names: [help, commands, status, tools, tasks, context, whoami, id, usage, models, agents,
            subagents, stop, compact, name, goal, btw, side, steer, tell, queue, skill, dashboard,
            think, thinking, t, verbose, v, trace, fast, reasoning, reason]
  - {names: [new, reset], effect: reset, use: sessions.reset}
  - {names: model, inline: true, effect: sessions, use: sessions.patch}
  - {names: [exec, elevated, elev], inline: true, effect: escape}
  - {names: [acp, codex, export, export-session, export-trajectory, trajectory], effect: escape}
  - {names: [bash, diagnostics], effect: shell}
  - {names: restart, effect: restart, use: gateway.restart.request}
  - {names: update, effect: install, use: update.run}
  - {names: loop, effect: cron, use: cron.add}
  - {names: learn, effect: persona, use: skills.proposals.create}
  - {names: [plugin, plugins], effect: install, use: plugins.install}
  - {names: login, effect: accounts, use: models.authLogin}
  - {names: approve, slashless: true, effect: prompts, use: approval.resolve}
  - {names: pair, effect: credentials, use: device.pair.setupCode}
  - names: [config, debug, mcp, allowlist, openclaw, send, tts, voice, activation, dreaming,
            session]
    effect: config
    use: config.patch

# An event reaches the tokens that hold its effect's scope, for the agent that it is about.
events:
  - {names: [tick, shutdown, gateway.suspension]}
  - {effect: status, names: health, entries: [agents, sessions.recent]}
  - {effect: status, names: presence, chatOnly: watchedSessions}
  - effect: status
    names: [update.available, update.run.changed, chat.metadata.changed, models.snapshot,
            voicewake.changed, voicewake.routing.changed, users.prefs.changed, portal.changed,
            plugins.controlUi.changed]
  - {effect: config-read, names: config.changed}
  - {effect: cron-read, names: cron, unnamed: default}
  - effect: chat-read
    names: [agent, chat, chat.send_timing, chat.side_result, heartbeat, task,
            session.tool, session.observer, session.operation, session.suggestion, session.typing,
            board.changed, board.command, progressCard.changed, task.suggestion, mentions.changed,
            ui.command, talk.event]
  - {effect: [chat-read, host-read], names: sessions.catalog.host}
  - {effect: [chat, chat-read], native: questions, names: [question.requested, question.resolved]}
  - {effect: chat, native: talk, names: [talk.mode, talk.voice.change]}
  # A session's ancestors are those that spawned it, which can be another agent's.
  - {effect: chat-read, names: session.message, entries: ancestorSessions}
  - effect: sessions-read
    names: sessions.changed
    entries: ancestorSessions
    chatOnly: [lastMessagePreview, derivedTitle, activitySummary]
  - effect: sessions-read
    names: [session.sharing, session.sharing.evidence, controlUi.sessionPullRequests.changed]
  - {effect: plugins-read, names: [skills.changed, plugins.changed, plugins.install.progress]}
  - effect: access-read
    names: [node.presence, node.hostStats, node.runnerInventory.changed, node.pair.requested,
            node.pair.resolved, device.pair.changed, device.pair.requested, device.pair.resolved,
            device.pair.setup.completed, device.pair.setup.deliveryUncertain]
  - effect: [prompts, chat-read]
    native: approvals
    names: [exec.approval.requested, exec.approval.resolved, plugin.approval.requested,
            plugin.approval.resolved, openclaw.approval.requested, openclaw.approval.resolved,
            session.approval]
  - {effect: shell, names: [terminal.data, terminal.exit]}
  - {effect: node, names: [node.invoke.request, node.invoke.input, node.invoke.cancel]}
  - {effect: internal, names: connect.challenge}

# The commands that a method, or a tool with that action, sends to a node while it runs. Any other
# that reaches a node's connection is the gateway's own, and is decided there.
nodeCommands:
  - {names: node.invoke, sendsNamed: command, sendsWith: params, adds: runId}
  # The gateway tries each file command first, without effect.
  - names: ["node.invoke:file.fetch", "node.invoke:file.stat", "node.invoke:file.write",
            "node.invoke:file.create", "node.invoke:dir.list", "node.invoke:dir.fetch"]
    sendsNamed: command
    sendsWith: params
    adds: [followSymlinks, maxBytes, preflightOnly, expectedCanonicalPath, expectedBinding]
    trial: preflightOnly
  - {names: exec.approvals.node.get, sends: system.execApprovals.get}
  - {names: exec.approvals.node.set, sends: system.execApprovals.set}
  - {names: fs.listDir, sends: fs.listDir}
  - {names: browser.request, sends: "browser.proxy*", times: 2}
  - {names: "tool.nodes:invoke", sendsNamed: invokeCommand, sendsWith: invokeParamsJson}
  - {names: "tool.nodes:which", sends: system.which}
  - {names: "tool.nodes:notify", sends: system.notify}
  - {names: "tool.nodes:camera_snap", sends: camera.snap, times: 2}
  - {names: "tool.nodes:camera_list", sends: camera.list}
  - {names: "tool.nodes:camera_clip", sends: camera.clip}
  - {names: "tool.nodes:camera_ptz", sends: "camera.ptz.*"}
  - {names: "tool.nodes:photos_latest", sends: photos.latest}
  - {names: "tool.nodes:screen_record", sends: screen.record}
  - {names: "tool.nodes:screen_snapshot", sends: screen.snapshot}
  - {names: "tool.nodes:location_get", sends: location.get}
  - {names: "tool.nodes:notifications_list", sends: notifications.list}
  - {names: "tool.nodes:notifications_action", sends: notifications.actions}
  - names: ["tool.nodes:device_status", "tool.nodes:device_info", "tool.nodes:device_permissions",
            "tool.nodes:device_health"]
    sends: [device.status, device.info, device.permissions, device.health]
  - {names: [tool.computer, computer.invoke], sends: [computer.act, screen.snapshot], times: 8}
  - {names: tool.mobile_ui, sends: "mobile.ui.*", times: 3}
  - {names: tool.canvas, sends: "canvas.*"}
  - {names: tool.file_fetch, sends: file.fetch, trial: preflightOnly}
  - {names: tool.file_write, sends: file.write, trial: preflightOnly}
  - {names: tool.dir_list, sends: dir.list, trial: preflightOnly}
  - {names: tool.dir_fetch, sends: dir.fetch, trial: preflightOnly}
  - {names: tool.node_inference, sends: "ollama.*", times: 16}

# The first match counts. A route without an effect is forwarded with no credential at all. The
# others get the gateway's token, which is admin there. Their params are `body`, `path` (what the
# star stood for), `agentId` (the header, else the agent in `model`) and `sessionKey` (the header).
routes:
  # A plugin or a hook can claim any of these paths, so the gateway is asked only for its one page.
  - page: true
    names: [GET /, GET /index.html, GET /activity, GET /activity/*, GET /agents, GET /ai-agents,
            GET /appearance, GET /approve/*, GET /apps, GET /ask/*, GET /automation,
            GET /automations, GET /channels, GET /chat, GET /chat/*, GET /communications,
            GET /config, GET /cron, GET /custodian, GET /dashboard, GET /dashboard/*,
            GET /dashboards, GET /debug, GET /focus, GET /focus/*, GET /infrastructure,
            GET /lobsterdex, GET /logs, GET /mcp, GET /meetings, GET /memory-import,
            GET /model-providers, GET /model-setup, GET /new, GET /nodes, GET /plugin,
            GET /plugins, GET /plugins/*, GET /portals, GET /profile, GET /sessions, GET /settings,
            GET /settings/*, GET /skills, GET /skills/*, GET /systems, GET /tasks, GET /terminal,
            GET /terminal/*, GET /usage, GET /workboard, GET /workboard/*, GET /worktrees]
  # Wherever a path has this segment, the gateway trades what follows for a node's credential.
  - {effect: internal, names: [GET /*/j, GET /*/j/*]}
  - {effect: status, ofUi: true, cookie: given, names: GET /control-ui-config.json}
  - {effect: status, ofUi: true, cookie: taken, names: GET /__openclaw__/plugins/control-ui/*}
  - effect: status
    ofUi: true
    names: [GET /avatar/*, GET /api/users/*/avatar, GET /__openclaw__/workspace-icon/*,
            GET /__openclaw__/plugin-icon/*, GET /__openclaw__/catalog-icon/*,
            GET /__openclaw__/link-favicon/*, GET /__openclaw__/plugin-activity-icon/*,
            GET /__openclaw__/plugin-theme-art/*, GET /__openclaw__/channel-avatar/*]
  # The list of models is the list of agents, and an answer over HTTP cannot be filtered.
  - {effect: sessions-read, names: [GET /v1/models, GET /v1/models/*]}
  - effect: chat-read
    agent: agentId
    session: path
    related: path
    names: GET /sessions/*/history
  - effect: chat-read
    ticket: mediaTicket
    wrapped: true
    ticketParams: [playback, v]
    ofUi: true
    names: GET /api/chat/media/outgoing/*
  # Besides workspaces, it serves the folders of chat attachments and of the gateway's logs.
  - effect: [files-read, persona-read, chat-read, logs-read]
    ticket: mediaTicket
    # Not `token`, which the gateway tries as its own, nor `meta`, with which it ignores the ticket.
    ticketParams: [source, sessionKey, agentId, playback]
    wrapped: true
    sessionRoots: true
    ofUi: true
    names: GET /__openclaw__/assistant-media
  - {effect: chat, agent: agentId, unnamed: default, names: POST /v1/embeddings}
  - effect: [chat, owner]
    agent: agentId
    related: sessionKey
    unnamed: default
    turn: true
    names: [POST /v1/chat/completions, POST /v1/responses]
    when:
      # The gateway puts each of these in the system prompt, for this request alone.
      - param: [body.instructions, body.tool_choice.name, body.tool_choice.function.name]
        effect: system-prompt
      - {param: "body.input[].content[].type", is: input_file, effect: system-prompt}
      - param: ["body.messages[].role", "body.input[].role"]
        isNot: [user, assistant, tool, function]
        effect: system-prompt
      - {param: body.previous_response_id, anyAgent: true}
  - effect: invoke
    agent: body.agentId
    session: body.sessionKey
    unnamed: default
    turn: true
    shape: tool
    shapeAt: body
    names: POST /tools/invoke
  # The Control UI's files.
  - ofUi: true
    names: [GET /assets/*, GET /fonts/*, GET /themes/*, GET /app-art/*, GET /community-art/*,
            GET /file-icons/*, GET /provider-icons/*, GET /cloud-provider-icons/*,
            GET /favicon.ico, GET /favicon.svg, GET /favicon-32.png, GET /apple-touch-icon.png,
            GET /social-card.png, GET /manifest.webmanifest, GET /asset-manifest.json, GET /sw.js]
  # Links that carry a capability of their own. Not among them is /__openclaw__/cap/X/PATH, which
  # the gateway serves as PATH whatever X is.
  - {byLink: true, ofUi: true, names: [GET /api/artifacts/download/*, GET /share/*]}
  - {byLink: true, names: GET /__openclaw__/board/*}

# Calls that only stop things, which a lockdown lets through. `only` is all that their params may
# hold, so free text such as a `reason` is left out: it could reach the agent.
stops:
  - names: chat.abort
    only: {sessionKey: any, agentId: any, runId: any, preserveSideRuns: any}
  - {names: sessions.abort, only: {key: any, agentId: any, runId: any, clearQueued: any}}
  - {names: tasks.cancel, only: {taskId: any}}
  - {names: conversations.turn.cancel, only: {agentId: any, turnId: any}}
  - {names: talk.session.cancelOutput, only: {sessionId: any, turnId: any}}
  - {names: [talk.session.close, terminal.close, wizard.cancel], only: {sessionId: any}}
  - {names: channels.stop, only: {channel: any, accountId: any}}
  - {names: set-heartbeats, only: {enabled: false}}
  - names: cron.update
    only: {id: any, jobId: any, expectedConfigRevision: any, patch: {enabled: false}}
