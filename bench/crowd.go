package main

// crowd has 100,000 box subscriptions on 100 connections, and about one match an event.
func crowd(l *lab) (ours, peer trial) {
	f, b := newFeed(l.size(relayEvents), 10), startBroker(l)
	w := b.flow(f.first(f.len() / 2))
	boxes := randomBoxes(l.size(100_000), l.size(100_000))
	wanted := make([][]int32, len(boxes))
	eachMatch(w.feed, boxes, func(event, box int) { wanted[box] = append(wanted[box], int32(event)) })
	var handlers []func([]byte)
	for _, events := range wanted {
		handlers = append(handlers, w.expect(events))
	}
	var connections []connection
	for range 100 {
		connections = append(connections, b.connect())
	}

	heap, resident, n := b.heapBytes(), l.residentBytes(b.pid), len(boxes)
	l.notes["subscriptions_a_second"] = rate(n, func() {
		l.inParallel(n, 1000, func(i int) { connections[i%len(connections)].subscribe(boxes[i].String(), handlers[i]) })
	})
	l.notes["broker_heap_bytes_a_subscription"] = (b.heapBytes() - heap) / float64(n)
	l.notes["broker_resident_bytes_a_subscription"] = (l.residentBytes(b.pid) - resident) / float64(n)
	return w.rate, startNATS(l).relay(f)
}
