# What only releases before 2026.9.6 have, in the form of openclaw.yaml. These classes are
# model-labelled from names and schemas.

methods:
  - {effect: status, native: read, names: sessions.unsubscribe}
  - {effect: persona-read, native: read, names: doctor.memory.remHarness}
  - {effect: config, native: write, names: voicewake.routing.set}
  - effect: chat-read
    native: read
    agent: agentId
    session: key
    names: [sessions.compaction.list, sessions.compaction.get]
  - effect: sessions
    native: write
    agent: agentId
    session: key
    names: sessions.compaction.branch
  - {effect: reset, native: admin, agent: agentId, session: key, names: sessions.compaction.restore}
  - effect: chat
    native: write
    turn: true
    names: [talk.session.join, talk.session.startTurn, talk.session.endTurn]
  - {effect: chat, native: write, names: talk.session.cancelTurn}
  # Later releases call these openclaw.*.
  - {effect: config-read, native: admin, names: crestodian.setup.detect}
  - effect: [unguard, config]
    native: admin
    secrets: apiKey
    names: [crestodian.chat, crestodian.setup.activate]
  - {effect: shell, native: admin, names: terminal.text}
  - {effect: internal, native: admin, secrets: token, names: [node.pair.request, node.pair.verify]}

commands:
  - {names: crestodian, effect: config, use: config.patch}
  # They tie a thread to another session, which may be a host runtime's.
  - {names: [focus, unfocus], effect: escape}
