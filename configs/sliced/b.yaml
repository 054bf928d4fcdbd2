# Three brokers share the filters of two busy topics: each holds only those of its slices.
#
#   for file in configs/sliced/*.yaml; do siftbus serve --config $file & done
cluster: sliced
name: b
listen: 127.0.0.1:7410
gossip: 127.0.0.1:7411
http: 127.0.0.1:7412
join: [127.0.0.1:7401, 127.0.0.1:7421]

topics:
  # For filters such as `price in 99.5..101.5`.
  - topic: trades
    strategy: rendezvous
    slice_by: price
    range: [0, 1000]
    slices: 64
  # For filters such as `customer == "c-1042"`. With no range, values are hashed.
  - topic: orders
    strategy: rendezvous
    slice_by: customer
