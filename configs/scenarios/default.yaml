# The built-in scenario, with every setting at its default. Advertisement moves the fewest bytes.
name: Built-in scenario
seed: 1
strategies: [flooding, filtering, advertisement, rendezvous, auto]

network:
  topology: tree:31     # chain:N, ring:N, star:N, tree:N, mesh:N, auto:N or a GraphML file
  delay: 1ms            # one way
  bandwidth: 125MB      # a second: a gigabit line
  zones: 1
  zone_delay: 30ms      # between two zones

workload:
  subscriptions: 1000   # in force at a time
  events: 5000          # in all, evenly over the duration
  duration: 10s
  batch: 1              # events that a publisher sends at once
  publishers: 4         # brokers that publish
  shared_topics: false  # each has its own topics
  advertise: true       # and announces them beforehand
  locality: 0           # the share of subscribers at or beside their topic's publisher
  churn: 0              # subscriptions replaced each second
  topics: 50
  skew: 0.5             # of the topics' popularity; 0 makes them all alike
  selectivity: 0.05     # the share of its topic's events that a filter matches
  event_size: 200
