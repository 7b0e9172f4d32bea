persistence: { backend: sqlite, dsn: "sqlite://hermes.db" }
flows: [flows/]

routing:
  agent_map:
    helpdesk: { type: http, endpoint: "http://127.0.0.1:${AGENTS_PORT:-9000}/helpdesk", idempotent: true }
    assessor: { type: http, endpoint: "http://127.0.0.1:${AGENTS_PORT:-9000}/assessor", idempotent: true }
    # Not idempotent: if a payment is cut off, a person decides whether to repeat it.
    cashier: { type: http, endpoint: "http://127.0.0.1:${AGENTS_PORT:-9000}/cashier" }
