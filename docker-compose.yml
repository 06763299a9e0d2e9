# echo "TORUSCAST_WRITE_KEYS=$(openssl rand -hex 24)" >> .env
# docker compose up --scale worker=2
name: toruscast

x-role: &role
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  cap_drop: [ALL]
  environment: &environment
    TORUSCAST_REDIS_URL: redis://redis:6379
    TORUSCAST_WORKERS: ${TORUSCAST_WORKERS:-2}
    TORUSCAST_WEBHOOK_HOSTS: ${TORUSCAST_WEBHOOK_HOSTS:-}
  depends_on:
    redis:
      condition: service_healthy

x-health: &health
  interval: 20s
  timeout: 10s
  start_period: 30s

services:
  redis:
    image: redis:8-alpine
    user: redis
    restart: unless-stopped
    cap_drop: [ALL]
    command:
      - redis-server
      - --appendonly
      - "yes"
      - --appendfsync
      - always
      - --save
      - ""
      - --maxmemory
      - ${TORUSCAST_REDIS_MEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
    volumes:
      - redis-data:/data
    networks: [store]
    healthcheck:
      <<: *health
      interval: 2s
      # Redis refuses PING until it has loaded its log, which for a large store takes minutes.
      start_period: 15m
      test: [CMD, redis-cli, -e, ping]

  api:
    <<: *role
    command: [toruscast, api, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *environment
      # The API refuses to start with no key. Required here, it would stop `exec` and `down` too.
      TORUSCAST_WRITE_KEYS: ${TORUSCAST_WRITE_KEYS:-}
      TORUSCAST_READ_KEYS: ${TORUSCAST_READ_KEYS:-}
      TORUSCAST_ALLOWED_HOSTS: api,${TORUSCAST_ALLOWED_HOSTS:-}
      TORUSCAST_CORS_ORIGINS: ${TORUSCAST_CORS_ORIGINS:-}
    ports:
      - ${TORUSCAST_PUBLISH:-127.0.0.1:8000}:8000
    networks: [default, store]
    healthcheck:
      <<: *health
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8000/health/live")

  worker:
    <<: *role
    command: [toruscast, worker]
    networks: [store]
    healthcheck:
      <<: *health
      test: [CMD, toruscast, health, worker]

  scheduler:
    <<: *role
    command: [toruscast, scheduler]
    # It sends the webhooks, so it needs a way out.
    networks: [default, store]
    healthcheck:
      <<: *health
      test: [CMD, toruscast, health, scheduler]

networks:
  store:
    internal: true

volumes:
  redis-data:
