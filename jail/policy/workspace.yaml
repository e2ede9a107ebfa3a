# An agent's workspace, taken from the working folder. Its top level, where the persona files are,
# is read-only, and so is whatever OpenClaw or git would load. Other subfolders are writable.
filesystem:
  mounts:
    /workspace:
      source: .
      mode: subfolders # hidden ones, such as .git and .openclaw, stay read-only
      except: [skills, hooks, extensions]
resources: {memoryMb: 4096, processes: 512, diskMb: 2048}
process:
  workdir: /workspace
  allowedEnvironment: [LANG, "LC_*", TERM, TZ]
