# A leaf of the hub in hub.yaml.
cluster: hub
name: leaf-2
listen: 127.0.0.1:7420
gossip: 127.0.0.1:7421
http: 127.0.0.1:7422
join: [127.0.0.1:7401]
# Its only link. Gossip still runs between all brokers.
neighbors: [hub]
