# A replicated pair and its witness: docker compose up
#
# "live" and "backup" are the roles that the two start in. After a takeover, "backup" is live.
# No login is needed, so the ports are published on loopback only.

x-node: &node
  build:
    context: .
    args:
      GO_IMAGE: ${GO_IMAGE:-golang:1.26}
  environment:
    STOMPD_CLUSTER: live=live:7400,backup=backup:7400,witness=witness:7400
    STOMPD_WITNESS: witness
    STOMPD_CLUSTER_SECRET: ${STOMPD_CLUSTER_SECRET:-choose-your-own-secret-for-real-work}
    STOMPD_ALLOW_ANONYMOUS: "true"
    # For `stompd send` and `stompd receive` inside a container.
    STOMP_ADDRESS: live:61613,backup:61613
  # Docker still resolves the members. The name of a dead one now fails at once, instead of being
  # passed to an outside resolver, which may be slow or know another host by it.
  dns: 127.0.0.1
  restart: unless-stopped

x-ready: &ready
  test: [CMD, stompd, health, --ready]
  interval: 2s
  timeout: 5s
  start_period: 30s

services:
  live:
    <<: *node
    command: [serve, --node, live]
    ports: ["127.0.0.1:61613:61613", "127.0.0.1:8161:8161"]
    volumes: ["live:/data"]
    healthcheck: *ready

  backup:
    <<: *node
    command: [serve, --node, backup]
    ports: ["127.0.0.1:61614:61613", "127.0.0.1:8162:8161"]
    volumes: ["backup:/data"]
    healthcheck: *ready

  # It votes, and holds no messages. It serves no clients, so it keeps the image's health check.
  witness:
    <<: *node
    command: [serve, --node, witness]
    volumes: ["witness:/data"]

volumes:
  live:
  backup:
  witness:
