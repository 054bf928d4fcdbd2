name: Unannounced publishers
description: >
  Every broker publishes now and then on any topic, with no warning. Filtering already has the
  filters there, so it sends the fewest events. Advertisement floods each new topic until they arrive.

network:
  topology: ring:12
  delay: 10ms

workload:
  subscriptions: 200
  events: 2000
  publishers: 12
  shared_topics: true
  advertise: false
  topics: 40
