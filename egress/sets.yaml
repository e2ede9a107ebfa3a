# Shipped sets of rules. Name one in a jail policy, as in `allow: [npm, github]`, or copy it there
# and change it. Those for packages and code can fetch, but not publish or push.
npm:
  - {name: npm, host: registry.npmjs.org, ports: [443], methods: [GET, HEAD]}
  - name: npm-audit
    host: registry.npmjs.org
    ports: [443]
    methods: [POST]
    paths: ["/-/npm/v1/security/**"]
pypi:
  - {name: pypi, host: pypi.org, ports: [443], methods: [GET, HEAD]}
  - {name: pypi-files, host: files.pythonhosted.org, ports: [443], methods: [GET, HEAD]}
github:
  - {name: github, host: github.com, ports: [443], methods: [GET, HEAD]}
  - name: github-fetch
    host: github.com
    ports: [443]
    methods: [POST]
    paths: ["/*/*/git-upload-pack"]
  - {name: github-api, host: api.github.com, ports: [443], methods: [GET, HEAD]}
  - {name: github-archives, host: codeload.github.com, ports: [443], methods: [GET, HEAD]}
  - {name: github-files, host: "*.githubusercontent.com", ports: [443], methods: [GET, HEAD]}

# Each of these needs a credential of its own name in gatelatch.yaml.
anthropic:
  - name: anthropic
    host: api.anthropic.com
    ports: [443]
    paths: ["/v1/messages", "/v1/messages/count_tokens", "/v1/models/**"]
    credential: anthropic
openai:
  - name: openai
    host: api.openai.com
    ports: [443]
    paths: ["/v1/chat/completions", "/v1/responses", "/v1/embeddings", "/v1/models/**"]
    credential: openai
gemini:
  - name: gemini
    host: generativelanguage.googleapis.com
    ports: [443]
    paths: ["/v1/models/**", "/v1beta/models/**"]
    credential: gemini
openrouter:
  - name: openrouter
    host: openrouter.ai
    ports: [443]
    paths: ["/api/v1/chat/completions", "/api/v1/models"]
    credential: openrouter
