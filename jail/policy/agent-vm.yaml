# Like `agent`, with a kernel of its own for each agent. A VM cannot tell which program connects, so
# no rule here has `binaries`. To give an agent more, copy this file, and name the copy as `policy`
# in the plugin's config.
isolation: vm
network:
  mode: restricted
  allow:
    # A person is asked before the first use of each public host.
    - {name: unknown-hosts, host: "*", ports: [22, 80, 443], hold: true}
resources: {memoryMb: 4096, processes: 1024}
process:
  environment: {LANG: C.UTF-8}
