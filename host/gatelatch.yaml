# gatelatch's settings. Restart `gatelatch serve` after a change.
# Relative paths start in this folder.
version: 1

# The OpenClaw gateway. Its token is read from openclawConfig, unless one of tokenFile,
# passwordFile, tokenEnv and passwordEnv says where else it is.
upstream:
@upstream@
  # Before `gatelatch harden`, this lets any token that can chat reach the host.
  allowUnjailedTurns: false

# Where clients connect in place of the gateway.
listen:
  address: @listen@
  # Beyond loopback, give a certificate, or say that something else encrypts the traffic.
  # certificate: tls/fullchain.pem
  # key: tls/key.pem
  # insecure: true
  # Behind a TLS front, the names that browsers use.
  # origins: [https://agent.example.com]
  # hosts: [agent.example.com]

# The approvers' web console. It takes the same keys as listen.
console:
  address: @console@

# Roles, and what is allowed, held or denied.
policy: policy.yaml

# Which Unix users may do what: login names, uids, or "%group".
users:
  # Mint and revoke tokens, stop jails, reload the policy.
  admins: [@self@]
  # See held requests, and decide them.
  approvers: [@approvers@]
  # Read the log and the history.
  auditors: [@approvers@]
  # The gateway's user, whose plugin and jails ask and report.
  agents: [@agents@]

# The two local sockets. Other users need a folder that they can reach.
sockets:
  folder: @sockets@
  # group: gatelatch

audit:
  # Changes always wait until their record is on disk. This makes reads wait too.
  waitForAll: false
  # Older records move into compressed files in archive/, and stay searchable.
  archiveAfter: 90d

# Versions of the persona, jobs and config, and the check for changes that nobody approved.
history:
  enabled: true
  checkEvery: 1m
