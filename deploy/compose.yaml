# One daemon on this machine's loopback. docs/deploying.md has the steps and the arithmetic.
name: codemode
services:
  codemode:
    image: codemode
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    command:
      - serve
      - --listen=:8780
      - --admin=:8781
      - --token-file=/run/secrets/tokens
      - --memory=128MiB
      - --memory-budget=2560MiB
      - --timeout=60s
      - --queue-timeout=30s
      - --drain-timeout=90s
    ports:
      - 127.0.0.1:8780:8780
      - 127.0.0.1:8781:8781
    secrets: [tokens]
    user: "1000:1000"
    read_only: true
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    # --memory-budget, and 512 MiB for shared libraries and messages that are being read
    mem_limit: 3g
    memswap_limit: 3g
    stop_grace_period: 100s
    restart: unless-stopped
    healthcheck:
      test: [CMD, codemode-health, readyz]
      interval: 10s
      timeout: 5s
      start_period: 10s
secrets:
  tokens:
    file: tokens
