# A leaf of the hub in hub.yaml.
cluster: hub
name: leaf-1
listen: 127.0.0.1:7410
gossip: 127.0.0.1:7411
http: 127.0.0.1:7412
join: [127.0.0.1:7401]
# Its only link. Gossip still runs between all brokers.
neighbors: [hub]
