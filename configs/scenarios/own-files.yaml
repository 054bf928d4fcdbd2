name: Air quality alerts
description: Your own events and filters, in place of generated ones.

network:
  topology: star:8

workload:
  files:
    - topic: air
      events: readings.jsonl
      filters: alerts.txt
  events: 2000   # the file is played again until there are this many
  publishers: 2
