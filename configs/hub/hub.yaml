# A hub with three leaves. Whatever passes between two leaves goes through it.
#
#   for file in configs/hub/*.yaml; do siftbus serve --config $file & done
cluster: hub
name: hub
listen: 127.0.0.1:7400
gossip: 127.0.0.1:7401
http: 127.0.0.1:7402
# The hub need not list its leaves: two brokers are linked if either names the other.
