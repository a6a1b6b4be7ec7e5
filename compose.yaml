# Put DELICATE_URL, POSTGRES_PASSWORD and any other setting in a file called .env.
# See docs/deployment.md.
x-delicate: &delicate
  # Only `migrate` builds the image: several builds of one name at once can fail.
  image: delicate
  pull_policy: never
  env_file: .env
  init: true
  restart: unless-stopped
  environment:
    DELICATE_URL: ${DELICATE_URL:?the public address, such as https://delicate.example.org}
    DATABASE_URL: postgres://delicate:${POSTGRES_PASSWORD:?letters and digits}@database/delicate
    CELERY_BROKER_URL: redis://broker:6379/0
  volumes:
    - home:/data
  depends_on:
    migrate: { condition: service_completed_successfully }
    broker: { condition: service_started }

services:
  migrate:
    <<: *delicate
    build: .
    pull_policy: build
    command: delicate migrate
    restart: "no"
    depends_on:
      database: { condition: service_healthy }
  web:
    <<: *delicate
    ports:
      - 127.0.0.1:8000:8000
  light-worker:
    <<: *delicate
    command: delicate worker --queue light
  heavy-worker:
    <<: *delicate
    command: delicate worker --queue heavy
  long-worker:
    <<: *delicate
    command: delicate worker --queue long
  beat:
    <<: *delicate
    command: delicate beat
  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: delicate
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?letters and digits}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username delicate
      interval: 5s
      retries: 20
  broker:
    image: redis:7
    restart: unless-stopped
    # Messages only wake workers, so there is nothing to keep.
    command: ["redis-server", "--save", ""]

volumes:
  home:
  database:
