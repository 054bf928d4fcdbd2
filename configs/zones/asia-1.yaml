# Two brokers in each of three zones. Links are automatic: a mesh in a zone, and few between zones.
#
#   for file in configs/zones/*.yaml; do siftbus serve --config $file & done
cluster: zones
name: asia-1
zone: asia
listen: 127.0.0.1:7440
gossip: 127.0.0.1:7441
http: 127.0.0.1:7442
# A seed in each zone, so that the loss of one stops nobody from joining.
join: [127.0.0.1:7401, 127.0.0.1:7421]
