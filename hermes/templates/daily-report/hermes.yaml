persistence: { backend: sqlite, dsn: "sqlite://hermes.db" }
flows: [flows/]

models:
  # Variables come from the environment, or from a file `.env` beside this one.
  default:
    base_url: "${OPENAI_BASE_URL:-https://api.openai.com/v1}"
    model: "${MODEL:-gpt-4o-mini}"
    api_key: "${OPENAI_API_KEY}"

runtime:
  budget: { tokens: 100000 }   # for each run
