name: A European backbone
description: >
  Brokers in fourteen cities, with delays from their distances. Most subscribers are near the
  publisher that they listen to.

network:
  topology: backbone.graphml

workload:
  subscriptions: 600
  events: 3000
  publishers: 3
  topics: 24
  locality: 0.7
