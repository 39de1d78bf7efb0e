# Run docker/make-env first: no secret has a default. docs/operating.md has the steps.
name: memoryhub

x-memoryhub: &memoryhub
  image: memoryhub-server
  pull_policy: never
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: &logging
    driver: local
  environment:
    DATABASE_URL: postgresql://memoryhub:${POSTGRES_PASSWORD:?run docker/make-env}@postgres:5432/memoryhub
    REDIS_URL: redis://:${REDIS_PASSWORD:?run docker/make-env}@redis:6379/0
    MEMORYHUB_MASTER_KEY: ${MEMORYHUB_MASTER_KEY:?run docker/make-env}
    MEMORYHUB_SECRET_KEY: ${MEMORYHUB_SECRET_KEY:?run docker/make-env}
    MEMORYHUB_METRICS_TOKEN: ${MEMORYHUB_METRICS_TOKEN:?run docker/make-env}
    MEMORYHUB_PUBLIC_URL: ${MEMORYHUB_PUBLIC_URL:?run docker/make-env}
    # A proxy on the host arrives from one of Docker's own networks.
    MEMORYHUB_TRUSTED_PROXIES: ${MEMORYHUB_TRUSTED_PROXIES:-127.0.0.1,172.16.0.0/12,192.168.0.0/16}
  env_file:
    - path: .env # any other setting of docs/configuration.md
      required: false
  volumes:
    - keystore:/data/keys
    - models:/cache
  depends_on:
    migrate:
      condition: service_completed_successfully
    redis:
      condition: service_healthy

services:
  migrate:
    <<: *memoryhub
    build:
      context: ..
      dockerfile: docker/Dockerfile
    pull_policy: missing
    command: [sh, -c, memoryhub migrate --no-input && memoryhub prepare]
    restart: "no"
    depends_on:
      postgres:
        condition: service_healthy

  web:
    <<: *memoryhub
    command: [memoryhub, web, --host, 0.0.0.0, --port, "8000"]
    ports:
      - 127.0.0.1:${MEMORYHUB_PORT:-8000}:8000
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/readyz', timeout=4)"]
      <<: &often { interval: 10s, timeout: 5s, retries: 6, start_period: 30s }

  worker:
    <<: *memoryhub
    command: [memoryhub, worker]
    stop_grace_period: 30s
    healthcheck:
      test: [CMD-SHELL, 'find "$$MEMORYHUB_HOME/run/worker.alive" -mmin -5 | grep -q .']
      <<: *often

  beat:
    <<: *memoryhub
    command: [memoryhub, beat]
    volumes: []
    deploy:
      replicas: 1
    healthcheck:
      test: [CMD-SHELL, 'find "$$MEMORYHUB_HOME/run/beat.alive" -mmin -1 | grep -q .']
      <<: *often

  postgres:
    image: pgvector/pgvector:pg17
    restart: unless-stopped
    logging: *logging
    shm_size: 256mb
    # Failed statements and their details would put row values in the log.
    command: [postgres, -c, jit=off, -c, log_min_error_statement=panic, -c, log_error_verbosity=terse]
    environment:
      POSTGRES_USER: memoryhub
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?run docker/make-env}
      POSTGRES_INITDB_ARGS: --data-checksums
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, which the image opens only after it has made the database.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, memoryhub]
      <<: *often

  redis:
    image: redis:7.4-alpine
    restart: unless-stopped
    logging: *logging
    user: redis
    # Pending work is in PostgreSQL, so Redis holds nothing worth keeping.
    command: [sh, -c, 'exec redis-server --save "" --requirepass "$$REDISCLI_AUTH"']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD:?run docker/make-env}
    healthcheck:
      test: [CMD-SHELL, redis-cli ping | grep -q PONG]
      <<: *often

volumes:
  database:
  keystore: # back it up apart from the database
  models:
