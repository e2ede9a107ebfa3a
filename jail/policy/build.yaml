# Builds and tests the project in the working folder, offline. The project is writable, but .git is
# not, so a build cannot plant a hook there.
filesystem:
  mounts:
    /workspace: {source: ., mode: rw}
    /workspace/.git: {source: .git, mode: ro, optional: true}
resources: {memoryMb: 8192, processes: 1024, diskMb: 4096, seconds: 3600}
process:
  workdir: /workspace
  allowedEnvironment: [LANG, "LC_*", TERM, TZ, CI, CC, CXX, CFLAGS, CXXFLAGS, LDFLAGS]
