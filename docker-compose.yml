# The API, a scheduled trainer, Postgres and Redis on one machine. See docs/operations.md.

x-blogroll: &blogroll
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-s3}
  init: true  # passes signals on
  restart: unless-stopped
  env_file: .env
  environment:
    BLOGROLL_HOME: /var/lib/blogroll
    BLOGROLL_DATABASE_URL: postgresql://blogroll@postgres/blogroll
    PGPASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    BLOGROLL_REDIS_URL: redis://:${REDIS_PASSWORD:?set it in .env}@redis:6379/0
  volumes:
    - home:/var/lib/blogroll
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_started  # a cache is no reason to wait

services:
  api:
    <<: *blogroll
    command: [serve, --host, 0.0.0.0, --port, "8000", --workers, "${WORKERS:-2}"]
    ports:
      - ${API_ADDRESS:-127.0.0.1:8000}:8000
    stop_grace_period: 30s  # requests under way get 20
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/readyz', timeout=8)"]
      interval: 15s
      timeout: 10s
      start_period: 5m  # the first start compiles the kernels

  trainer:
    <<: *blogroll
    command: [train, --every, "${TRAIN_EVERY:-6h}"]
    healthcheck:
      # That it can start and read the model store. Whether trainings succeed shows in the model's age.
      test: [CMD, blogroll, models, list]
      interval: 1m

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: blogroll
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in .env}
    shm_size: 256mb
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which stays closed until the first start has made the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --port, "5432", --username, blogroll]
      interval: 5s
      start_period: 1m

  redis:
    image: redis:7
    restart: unless-stopped
    # Only a cache: bounded, and never saved.
    command: [
      redis-server, --port, "6379", --requirepass, "${REDIS_PASSWORD:?set it in .env}",
      --save, "", --maxmemory, 256mb, --maxmemory-policy, allkeys-lru,
    ]
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?set it in .env}
    healthcheck:
      test: [CMD, redis-cli, -p, "6379", -e, ping]
      interval: 5s

volumes:
  home:
  postgres:
