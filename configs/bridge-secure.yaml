# A bridge with TLS and credentials on both sides. Paths are relative to this file.
name: orders
cluster: production
http: 0.0.0.0:7403

server: [a.siftbus.example:7400, b.siftbus.example:7400]
ca: ca.pem
token: "@bridge.token" # read at each connection, so that it can be renewed

kafka:
  brokers: [kafka-1.example:9093, kafka-2.example:9093]
  tls:
    ca: kafka-ca.pem
  sasl:
    mechanism: SCRAM-SHA-512
    user: siftbus
    password: change-me
  replicas: 3

imports:
  - from: orders
    start: latest
