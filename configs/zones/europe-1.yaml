# Two brokers in each of three zones. Links are automatic: a mesh in a zone, and few between zones.
#
#   for file in configs/zones/*.yaml; do siftbus serve --config $file & done
cluster: zones
name: europe-1
zone: europe
listen: 127.0.0.1:7400
gossip: 127.0.0.1:7401
http: 127.0.0.1:7402
# A seed in each zone, so that the loss of one stops nobody from joining.
join: [127.0.0.1:7421, 127.0.0.1:7441]
