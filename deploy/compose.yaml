# The gate and the example executor; with `--profile postgres`, PostgreSQL too. See docs/deployment.md.
name: toolgate

x-hardened: &hardened
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  restart: unless-stopped

services:
  gate:
    <<: *hardened
    build: ..
    ports: ["127.0.0.1:8470:8470"]
    environment:
      TOOLGATE_ADMIN_TOKEN: ${TOOLGATE_ADMIN_TOKEN:?}
      TOOLGATE_AGENT_TOKEN: ${TOOLGATE_AGENT_TOKEN:?}
      TOOLGATE_APPROVER_TOKEN: ${TOOLGATE_APPROVER_TOKEN:?}
      TOOLGATE_DATABASE_URL: ${TOOLGATE_DATABASE_URL:-sqlite:/data/toolgate.db}
      # The name under which other services reach it.
      TOOLGATE_HTTP_ALLOWED_HOSTS: gate
      TOOLGATE_TOOL_FILES: /etc/toolgate/tools.yaml
      WEBHOOK_SECRET: ${WEBHOOK_SECRET:?}
    volumes:
      - gate-data:/data
      - ./tools.yaml:/etc/toolgate/tools.yaml:ro
    # Longer than shutdown_grace_ms.
    stop_grace_period: 40s
    depends_on:
      executor: { condition: service_started }
      postgres: { condition: service_healthy, required: false }

  executor:
    <<: *hardened
    build: { context: .., target: example-executor }
    init: true
    environment:
      WEBHOOK_SECRET: ${WEBHOOK_SECRET:?}
    volumes: ["agent-files:/data"]

  postgres:
    profiles: [postgres]
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: toolgate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-}
    volumes: ["postgres-data:/var/lib/postgresql/data"]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=toolgate]
      interval: 2s
      retries: 30

volumes:
  agent-files:
  gate-data:
  postgres-data:
