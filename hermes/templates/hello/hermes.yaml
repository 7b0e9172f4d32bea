persistence: { backend: sqlite, dsn: "sqlite://hermes.db" }
flows: [flows/]

models:
  # `echo` answers with what it is sent, and needs no key. For a real model, write one of:
  #   default: { model: gpt-4o-mini, api_key: "${OPENAI_API_KEY}" }
  #   default: { provider: anthropic, model: claude-sonnet-4-6, api_key: "${ANTHROPIC_API_KEY}" }
  #   default: { base_url: "http://127.0.0.1:11434/v1", model: qwen3 }
  default: { provider: echo }

# Each file in agents/ is an agent. One that is written in any other language is called over HTTP:
# routing:
#   agent_map:
#     assessor: { type: http, endpoint: "http://127.0.0.1:9000/assess", idempotent: true }
