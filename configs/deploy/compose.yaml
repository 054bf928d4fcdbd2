# Three brokers with TLS and tokens. In this folder:
#
#   siftbus init cluster a b c
#   OWNER=$(id -u):$(id -g) docker compose up --build
#   siftbus status --ca cluster/ca.pem --token @cluster/admin.token
x-broker: &broker
  build: {context: ../.., dockerfile: configs/deploy/Dockerfile}
  user: "${OWNER:?set OWNER to the user and group that own the cluster folder}"
  read_only: true
  restart: unless-stopped
  stop_grace_period: 20s

services:
  a:
    <<: *broker
    volumes: ["./cluster/a:/etc/siftbus:ro"]
    ports: ["127.0.0.1:7400:7400", "127.0.0.1:7402:7402"]
  b:
    <<: *broker
    volumes: ["./cluster/b:/etc/siftbus:ro"]
    ports: ["127.0.0.1:7410:7400"]
  c:
    <<: *broker
    volumes: ["./cluster/c:/etc/siftbus:ro"]
    ports: ["127.0.0.1:7420:7400"]
