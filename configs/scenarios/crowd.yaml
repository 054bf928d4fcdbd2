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
  cuts: [62500, 125000, 187500, 250000, 312500, 375000, 437500, 500000,
         562500, 625000, 687500, 750000, 812500, 875000, 937500]
