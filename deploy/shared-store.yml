# Two brokers on one volume: docker compose -f deploy/shared-store.yml up
#
# Whichever holds the volume's lock is live, and the other waits for it. That survives the crash
# of a process, not the loss of the disk or the machine. Give clients both ports.

x-node: &node
  build:
    context: ..
    args:
      GO_IMAGE: ${GO_IMAGE:-golang:1.26}
  command: [serve, --standby, --allow-anonymous]
  environment:
    # For `stompd send` and `stompd receive` inside a container.
    STOMP_ADDRESS: first:61613,second:61613
  volumes: ["store:/data"]
  # Docker still resolves the two names, and asks no outside resolver about a dead one.
  dns: 127.0.0.1
  restart: unless-stopped

services:
  first:
    <<: *node
    ports: ["127.0.0.1:61613:61613", "127.0.0.1:8161:8161"]

  second:
    <<: *node
    ports: ["127.0.0.1:61614:61613", "127.0.0.1:8162:8161"]

volumes:
  store:
