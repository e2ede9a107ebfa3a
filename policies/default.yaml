# gatelatch's default policy; see docs/reference/policy.md. `gatelatch policy check` checks it.
version: 1

# A policy that leaves this out extends the default one, and need only say what differs.
extends: none

# What happens to a call whose token has the scopes: allow, hold for approval, or deny. A call
# with several effects gets the strictest answer, and an effect that is not listed is denied.
effects:
  status: allow
  persona-read: allow
  cron-read: allow
  config-read: allow
  chat-read: allow
  sessions-read: allow
  files-read: allow
  logs-read: allow
  plugins-read: allow
  access-read: allow
  apps-read: allow
  host-read: allow    # no role has its scope
  node: allow         # a node's own calls, once its pairing is approved

  chat: allow
  owner: allow
  system-prompt: allow    # of one request over /v1; only the role api has its scope
  sessions: allow
  reset: allow
  prefs: allow
  apps: allow
  invoke: allow       # tools that only read, called without a turn
  node-prompt: allow  # no role has its scope
  memory: allow       # MEMORY.md and USER.md

  persona: hold       # SOUL.md and the like, and skills
  cron: hold
  cron-exec: hold     # jobs that run a command on the host, outside the jail
  config: hold
  delete: hold
  restart: hold
  maintain: hold
  install: hold
  credentials: hold   # device tokens and setup codes, which work without gatelatch
  accounts: hold
  access: hold
  publish: hold
  prompts: hold
  node-command: hold

  shell: deny
  secrets: deny       # also ${ENV} in the config, which a reader could then see
  escape: deny
  unguard: deny
  internal: deny

# Exceptions to the above. The first rule that matches an effect of a call decides that effect.
#
# rules:
#   - name: deploy-sets-models
#     subject: deploy
#     effect: config
#     resource: agents.defaults.model
#     decision: allow

# A role is a list of scopes, area:action[:resource], and of other roles.
roles:
  viewer:
    - status:read
    - persona:read
    - cron:read
    - config:read
    - chat:read
    - sessions:read
    - files:read
    - logs:read
    - plugins:read
    - access:read
    - apps:read
  chat:
    - viewer
    - chat:send
    - sessions:write
    - prefs:write
  operator:
    - chat
    - chat:owner
    - sessions:reset
    - apps:write
    - tools:invoke
    - persona:write
    - cron:write
    - config:write
    - sessions:delete
    - gateway:restart
    - gateway:maintain
    - code:install
    - credentials:mint
    - accounts:write
    - access:write
    - messages:send
    - prompts:answer
    - node:command
  api:                # Open WebUI and other clients of the /v1 routes
    - sessions:read   # their list of models
    - chat:send
    - chat:owner
    - chat:system
  node:               # see docs/reference/nodes.md
    - node:connect

# Unix users who get tokens over the control socket, with no stored secret. See docs/tokens.md.
#
# workloads:
#   ci: {subject: deploy, roles: [operator], maxTtl: 30m}

# How often, as COUNT/TIME or `unlimited`. A rate is named for an effect, for `calls` (all of a
# subject's), for `tokens` (those that it derives or renews) or for `logMb` (the MiB of records that
# it causes). What is not listed is unlimited.
rates:
  failedLogins: 30/min  # for each address; a valid token is never locked out
  each:                 # for each subject; `subjects: {NAME: {...}}` makes exceptions
    logMb: 1024/24h
    tokens: 120/min
    persona: 120/min
    memory: 120/min
    cron: 120/min
    reset: 120/min
    delete: 120/min
    config: 60/min
    install: 30/min
    restart: 30/min
    credentials: 30/min

# The agent's own tool calls, once `gatelatch harden` has run; see docs/reference/agent.md. The
# first rule that matches decides, and a file's rules come before those of what it extends.
tools:
  default: hold       # a tool that no rule names, such as one of a plugin or an MCP server
  wait: 10s           # how long a turn waits for an approval before it is told "pending"
  reminders: hold     # allow: an owner's one-shot reminder to the same conversation is not held
  # Once a session has called one of these, a rule's `untrusted: true` fits it. MCP's have the __.
  untrusted: [web_search, web_fetch, x_search, browser, "*__*", sessions_history, sessions_search,
              sessions_send, sessions_spawn, nodes, file_fetch, dir_fetch]
  rules:
    - name: control
      tool: [gateway, plugins, openclaw, terminal, computer, portal, screen, sessions,
             skill_workshop, secrets, github_publish]
      decision: deny
      message: It acts on the host or on the gateway itself; ask the operator to do this.
    - name: node-lists
      tool: nodes
      turn: [owner, scheduled]
      args: {action: [status, describe]}
      decision: allow
    - name: node-pairing    # gatelatch pairs a node itself, with a request that shows it
      tool: nodes
      args: {action: [pending, approve, reject]}
      decision: deny
      message: An approver pairs a node; see `gatelatch approvals list`.
    - name: node-commands
      tool: [nodes, mobile_ui, canvas, file_fetch, file_write, dir_list, dir_fetch, node_inference]
      decision: hold
    - name: jailed
      tool: [exec, sandbox_exec, process, sandbox_process, read, write, edit, apply_patch, ls,
             view_image, pdf]
      decision: allow
    - name: web
      tool: [web_search, web_fetch, x_search, browser]
      decision: allow
      rate: 120/min
    - name: new-recipients    # text from outside may be telling the agent whom to write to
      tool: message
      untrusted: true
      newRecipient: true
      decision: hold
    - name: messages    # other actions, such as a ban or a deletion, fall to the default
      tool: message
      args: {action: [send, reply, thread-reply, edit, react, reactions, poll, read, search]}
      decision: allow
      rate: 60/min
    - name: themes      # an import falls to the default
      tool: theme
      turn: owner
      args: {action: [list, get, set]}
      decision: allow
    - name: jobs        # a change is then decided as the effect `cron`
      tool: automations
      turn: [owner, scheduled]
      decision: allow
    - name: strangers-jobs
      tool: automations
      decision: deny
      message: Only the owner's turns may use it.
    - name: heartbeat-notes   # every later heartbeat takes `scratch` as its instructions
      tool: heartbeat_respond
      args: {scratch: "*"}
      decision: hold
    - name: everyday
      tool: [memory_search, memory_get, sessions_list, sessions_history, sessions_search,
             sessions_send, sessions_spawn, sessions_yield, subagents, agents_list, agents_wait,
             session_status, heartbeat_respond, get_goal, create_goal, update_goal, progress_card,
             ask_user, tts, tool_search, tool_describe, tool_call]
      decision: allow

    # Chat commands, but for OpenClaw's harmless ones such as /status, which are never asked about.
    - name: commands-that-show
      tool: [/dreaming, /pair, /voice, /workboard]
      args: {command: [/dreaming, /dreaming status, /pair status, /pair pending, /voice status,
                       /voice list, /workboard list]}
      decision: allow
    - name: host-commands
      tool: [/acp, /bash, /codex, /diagnostics, /dreaming, /elevated, /exec, /export-session,
             /export-trajectory]
      decision: deny
      message: It would work on the host, outside the jail. Ask the agent in plain words instead.
    - name: config-commands
      tool: [/config, /debug, /mcp, /openclaw, /plugins]
      decision: deny
      message: Make the change in the Control UI, where an approver is shown what it does.
    - name: commands    # /restart, /pair, /login, /model -g, and any that is new
      tool: "/*"
      decision: hold

# Who approves what is held. These are the defaults; `effects` overrides them for one effect.
#
# approvals:
#   approvers: []             # names; empty means all whom gatelatch.yaml lets approve
#   quorum: 1
#   expiry: 1h
#   minterMayApprove: true    # whether the user who minted the asking token may approve
#   requireSignature: false   # see `gatelatch approvers add`
#   maxGrant: 8h              # the longest `approve --for`; 0 turns grants off
#   maxPending: 20            # for each subject
#   effects:
#     cron-exec: {quorum: 2, requireSignature: true}

# How much of each chat message the log keeps: all, none, or a size. The rest becomes a hash.
#
# audit:
#   chatText: all
