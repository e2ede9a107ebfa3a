# What gatelatch knows of OpenClaw for its jail.

# The hosts of the providers and channels that a config can name without a URL.
services:
  anthropic: [api.anthropic.com]
  openai: [api.openai.com, chatgpt.com, auth.openai.com]
  google: [generativelanguage.googleapis.com]
  openrouter: [openrouter.ai]
  github-copilot: ["*.githubcopilot.com", api.github.com]
  huggingface: [router.huggingface.co]
  minimax: [api.minimax.io]
  nvidia: [integrate.api.nvidia.com]
  together: [api.together.xyz]
  xai: [api.x.ai]
  ollama: ["http://127.0.0.1:11434"]
  ollama-cloud: [ollama.com]
  lmstudio: ["http://localhost:1234"]
  telegram: [api.telegram.org]
  discord: [discord.com, "*.discord.gg", cdn.discordapp.com, media.discordapp.net]
  slack: [slack.com, "*.slack.com"]
  catalog: [catalog.openclaw.ai]    # of models, which it refreshes unasked

# Sections of the config whose keys are services, and those whose URLs the gateway dials.
named: [models.providers, channels]
dialled: [models, channels, mcp, memory, tools.web, plugins.entries, tts, talk]

# What it loads from its state folder. An approved install may change the first. The second is also
# obeyed outside the jail, by its service or by the owner's shell.
state:
  code: [skills, hooks, extensions, npm, git, tools, bin, agents/*/agent/workshop-skills]
  fixed: [.env, gateway.systemd.env, service-env, completions]

# Settings whose feature is known not to work in the jail, each with its cause and cure.
lost:
  channels.imessage: [it needs the host's programs and files, use --tools-only]
  channels.irc: [its server is no URL, add that host and port to the gateway's jail policy]
  channels.signal: [signal-cli's account is not in the jail, run that outside and set httpUrl]
  gateway.tailscale.mode: [the jail has no tailscaled, point `tailscale serve` at gatelatch]
  discovery.mdns.mode: [the jail has no local network, give clients gatelatch's address]
  hooks.gmail: [its watcher needs the logins of gog and gcloud, run the watcher outside]
  acp: [its coding agents and their logins are not in the jail, use --tools-only]
  update.auto: [its package is read-only, update it yourself and restart it]
  plugins.entries.codex.enabled: [the login in ~/.codex is out of reach, sign in through OpenClaw]
  plugins.entries.voice-call.enabled: [it can open no tunnel, list its webhook and set publicUrl]

# Channels that take webhooks: always, or `when` an account has that setting or that mode.
webhooks:
  telegram: {when: webhookUrl, path: /telegram-webhook, port: 8787}
  slack: {when: http, path: /slack/events}
  feishu: {when: webhook, path: /feishu/events, port: 3000}
  googlechat: {path: /googlechat}
  line: {path: /line/webhook}
  msteams: {path: /api/messages, port: 3978}
  nextcloud-talk: {path: /nextcloud-talk-webhook, port: 8788}
  sms: {path: /webhooks/sms}
  synology-chat: {path: /webhook/synology}
