# The base of every jail that the OpenClaw plugin starts. The plugin lays the agent's workspace,
# home, /tmp and environment over it. To give an agent more, copy this file, add mounts, and name
# the copy as `policy` in the plugin's config.
network:
  mode: restricted
  allow:
    # A person is asked before the first use of each public host. Rules that you add, such as npm
    # or {host: example.com}, come before this one wherever they stand.
    # A package manager's first use of its registry asks for the read-only set, in one question.
    # That takes a program which trusts the jail's CA; any other is asked about by host.
    - set: npm
      hold: true
      binaries: [/**/node, /**/nodejs, /**/bun, /**/curl]
    - set: pypi
      hold: true
      binaries: [/**/python*, /**/uv, /**/curl]
    - {name: unknown-hosts, host: "*", ports: [22, 80, 443], hold: true}
# The first two hold for all of one agent's commands and servers together.
resources: {memoryMb: 4096, processes: 1024}
process:
  environment: {LANG: C.UTF-8}
