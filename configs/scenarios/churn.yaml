name: Restless subscribers
description: >
  People pan across a map, and each move replaces a subscription, while events are rare.
  Filters cost more than they save, so flooding moves the fewest bytes, and auto changes to it.

network:
  topology: auto:10

workload:
  subscriptions: 100
  churn: 100
  events: 600
  duration: 1m
  publishers: 3
  shared_topics: true
  topics: 1
  selectivity: 0.02
