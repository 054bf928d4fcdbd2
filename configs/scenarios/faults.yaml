name: A bad half minute
description: >
  Three zones suffer one fault after another. Only the subscribers of the broker that crashes can
  miss events, and they are told of a gap.

network:
  topology: auto:12
  zones: 3

workload:
  subscriptions: 300
  events: 3000
  duration: 30s
  topics: 12

faults:
  - {at: 2s, do: cut, brokers: [b1, b2], for: 3s}
  - {at: 6s, do: pause, brokers: [b6], for: 3s}
  - {at: 11s, do: crash, brokers: [b10]}
  - {at: 14s, do: restart, brokers: [b10]}
  - {at: 17s, do: partition, brokers: [z3], for: 4s}
  - {at: 24s, do: partition-one-way, brokers: [z1], others: [z2], for: 3s}
