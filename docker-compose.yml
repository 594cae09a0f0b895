# The whole cluster on one machine. docs/guides/operator.md shows how to write its .env file.

x-greenview: &greenview
  image: greenview
  pull_policy: never
  init: true
  restart: unless-stopped
  environment: &environment
    GREENVIEW_DATABASE_URL: &database postgresql://greenview:${POSTGRES_PASSWORD:?set it in .env}@postgres:5432/greenview
    GREENVIEW_BROKER_URL: &broker redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
    GREENVIEW_STORE: /store
    GREENVIEW_LEASE_SECONDS: &lease ${GREENVIEW_LEASE_SECONDS:-}
    GREENVIEW_NOMINATIM_URL: ${GREENVIEW_NOMINATIM_URL:-}
    GREENVIEW_OVERPASS_URL: ${GREENVIEW_OVERPASS_URL:-}
    GREENVIEW_PANORAMAX_URL: ${GREENVIEW_PANORAMAX_URL:-}
    GREENVIEW_PANORAMAX_RATE: ${GREENVIEW_PANORAMAX_RATE:-}
    GREENVIEW_MAPILLARY_URL: ${GREENVIEW_MAPILLARY_URL:-}
    GREENVIEW_MAPILLARY_RATE: ${GREENVIEW_MAPILLARY_RATE:-}
    GREENVIEW_GOOGLE_URL: ${GREENVIEW_GOOGLE_URL:-}
    GREENVIEW_GOOGLE_RATE: ${GREENVIEW_GOOGLE_RATE:-}
  volumes:
    - store:/store
    - ${GREENVIEW_INPUT:-./input}:/input:ro
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy
  healthcheck:
    test: [CMD, greenview, health]
    interval: 30s
    timeout: 20s
    start_period: 60s

services:
  postgres:
    image: postgres:17.12-trixie@sha256:0d938e975177bef9f1f61f3f9dbcf2e0aa0a139568f66d3415ed8892eb97f6ac
    restart: unless-stopped
    shm_size: 256m
    environment:
      POSTGRES_USER: greenview
      POSTGRES_DB: greenview
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:5432:5432
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=greenview]
      interval: 5s
      retries: 12

  # It keeps nothing on disk: the database is the list of work.
  redis:
    image: redis:7.4.11-bookworm@sha256:c6eabf748fc7a61dbb5a705c78bcf3d6377b1127a97d0ce965c11c44ba46896f
    restart: unless-stopped
    command: [redis-server, --requirepass, "${REDIS_PASSWORD:?set it in .env}", --maxmemory-policy, noeviction, --save, ""]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    ports:
      - 127.0.0.1:6379:6379
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      interval: 5s
      retries: 12

  # Only this service builds the image, and the others wait for it. Several builds of one tag collide.
  migrate:
    <<: *greenview
    build: .
    command: [migrate]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy
    healthcheck:
      disable: true

  coordinator:
    <<: *greenview
    command: [coordinator]

  # More of them: docker compose up -d --scale worker=4
  worker:
    <<: *greenview
    command: [worker]
    stop_grace_period: 60s
    environment:
      <<: *environment
      GREENVIEW_GOOGLE_KEY: ${GREENVIEW_GOOGLE_KEY:-}
      GREENVIEW_GOOGLE_SECRET: ${GREENVIEW_GOOGLE_SECRET:-}
      GREENVIEW_MAPILLARY_TOKEN: ${GREENVIEW_MAPILLARY_TOKEN:-}

  gpu-worker:
    <<: *greenview
    profiles: [gpu]
    build:
      context: .
      args:
        EXTRAS: s3,gpu
    image: greenview-gpu
    command: [worker, --device, "cuda:0"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  flower:
    <<: *greenview
    command: [flower, --address, 0.0.0.0, --port, "5555"]
    environment:
      GREENVIEW_DATABASE_URL: *database
      GREENVIEW_BROKER_URL: *broker
      GREENVIEW_LEASE_SECONDS: *lease
      GREENVIEW_FLOWER_PASSWORD: ${FLOWER_PASSWORD:?set it in .env}
    volumes: []
    ports:
      - 127.0.0.1:5555:5555
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:5555/healthcheck')"]
      interval: 30s
      start_period: 30s

  # One command at a time: docker compose run --rm cli status NAME
  cli:
    <<: *greenview
    profiles: [cli]
    restart: "no"
    command: [jobs]
    environment:
      <<: *environment
      # For `inventory`, which asks the provider itself.
      GREENVIEW_MAPILLARY_TOKEN: ${GREENVIEW_MAPILLARY_TOKEN:-}
    healthcheck:
      disable: true

volumes:
  postgres:
  store:
