# A bridge between a broker and a Kafka on this machine:
#
#   siftbus bridge --config configs/bridge.yaml
name: example
server: [127.0.0.1:7400]
http: 127.0.0.1:7403

kafka:
  brokers: [127.0.0.1:9092]

imports:
  - from: readings # a Kafka topic
    to: air.readings
    filter: pm25 != nil

exports:
  - from: air.>
    to: smog-alerts # a Kafka topic
    filter: pm25 > 150
