# Two daemons that keep their runs in one Postgres, so that either resumes any run. docs/deploying.md has the steps.
name: codemode
services:
  one: &daemon
    extends: {file: compose.yaml, service: codemode}
    environment:
      CODEMODE_STORE: postgres://codemode@postgres/codemode?sslmode=disable
      CODEMODE_STORE_MAX_AGE: 720h
      PGPASSWORD: ${POSTGRES_PASSWORD:?give a password for the store}
    networks: [default, store]
    depends_on:
      postgres: {condition: service_healthy}
  two:
    <<: *daemon
    build: !reset null
    pull_policy: never # it has the image that was built for the first
    ports: !override
      - 127.0.0.1:8790:8780
      - 127.0.0.1:8791:8781
  postgres:
    image: postgres:18
    environment:
      POSTGRES_USER: codemode
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?give a password for the store}
    networks: [store]
    volumes: ["runs:/var/lib/postgresql"]
    tmpfs: ["/tmp", "/var/run/postgresql:mode=1777"]
    user: "999:999"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    restart: unless-stopped
    healthcheck:
      # Over TCP, since the server that first makes the database listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=codemode]
      interval: 2s
      start_period: 30s
networks:
  store:
    internal: true
volumes:
  runs:
secrets:
  tokens:
    file: tokens
