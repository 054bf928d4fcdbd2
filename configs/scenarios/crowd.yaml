name: A crowd on one topic
description: >
  Thousands of narrow alerts watch one topic, on which every broker publishes. Rendezvous slices
  it by value, so each broker holds only its share of the filters, and the fewest bytes move.

network:
  topology: mesh:16

workload:
  subscriptions: 2000
  events: 1000
  publishers: 16
  topics: 1
  selectivity: 0.0002

rendezvous:
  slice_by: value
  range: [0, 1000000]
  slices: 16
