# gatelatch's default policy. docs/policy.md explains it; `gatelatch policy check` checks it.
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

  chat: allow
  owner: allow
  sessions: allow
  reset: allow
  prefs: allow
  apps: allow
  invoke: allow       # tools that only read, called without a turn
  memory: allow       # MEMORY.md and USER.md

  persona: hold       # SOUL.md and the like, skills, and per-run system prompts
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
