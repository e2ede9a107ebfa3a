# A task that you do not trust. It sees the system's programs and its standard streams, and has
# no sockets to the host or to itself.
filesystem:
  root: ephemeral
  writable: [/workspace]
network:
  mode: none
  loopback: false
resources: {memoryMb: 1024, processes: 64, cpu: 1, diskMb: 256, seconds: 600}
process:
  workdir: /workspace
  capabilities: []
