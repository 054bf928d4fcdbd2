# A leaf of the hub in hub.yaml.
cluster: hub
name: leaf-3
listen: 127.0.0.1:7430
gossip: 127.0.0.1:7431
http: 127.0.0.1:7432
join: [127.0.0.1:7401]
# Its only link. Gossip still runs between all brokers.
neighbors: [hub]
