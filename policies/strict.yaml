# The default policy, except that an agent's memory too changes only with approval.
version: 1
extends: default

effects:
  memory: hold

tools:
  rules:    # notes are ordinary files, which no effect covers
    - {name: notes, tool: [write, edit], path: "memory/*", untrusted: true, decision: hold}
    - name: patched-notes
      tool: apply_patch
      args: {input: "*memory/*"}
      untrusted: true
      decision: hold
