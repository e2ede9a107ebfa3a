# What tokens and the agent may do. This file says only what differs from the shipped policy, so it
# stays right across upgrades. `gatelatch policy check` checks it, and SIGHUP reloads it.
version: 1

# default: reads and chat are allowed; changes to the persona, jobs and config are held for
#          approval; terminals, secrets and leaving the sandbox are denied.
# strict:  also holds writes to the agent's memory.
extends: default

# What happens to each effect: allow, hold or deny.
#
# effects:
#   restart: deny

# Exceptions. The first rule that matches decides.
#
# rules:
#   - name: deploy-sets-models
#     subject: deploy
#     effect: config
#     resource: agents.defaults.model
#     decision: allow

# Roles besides viewer, chat, operator, api and node: lists of scopes and of other roles.
#
# roles:
#   editor: [viewer, "persona:write:main/SOUL.md"]
