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
