package broker

import (
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/siftbus/siftbus/bridge/durable"
)

// metricsHandler serves /metrics.
func (b *Broker) metricsHandler() http.Handler {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}), collector{b})
	if b.kafka != nil {
		registry.MustRegister(kafkaCollector{b.kafka})
	}
	return promhttp.HandlerFor(registry, promhttp.HandlerOpts{})
}

// collector reads the counts that the broker keeps anyway, so metrics cost nothing between scrapes.
// No label comes from a client: the only one that is not fixed is a peer's name.
type collector struct{ *Broker }

// Describe sends nothing, which makes this an unchecked collector: the links come and go.
func (collector) Describe(chan<- *prometheus.Desc) {}

func (c collector) Collect(out chan<- prometheus.Metric) {
	counter, gauge := emitters(out, "siftbus_")
	s := c.hub.Stats()

	counter("events_published_total", "Events taken from clients.", float64(s.Published))
	counter("events_received_total", "Events from other brokers.", float64(s.Received))
	counter("events_refused_total", "Events that were refused, each with an error to its publisher.", float64(s.Refused))
	counter("events_delivered_total", "Events for subscribers, once for each subscription matched.", float64(s.Delivered))
	counter("events_unmatched_total", "Events that no subscription here matched.", float64(s.Unmatched))
	counter("copies_sent_total", "Times that an event was sent to another broker.", float64(s.CopiesSent))
	counter("copies_filtered_total", "Times that another broker was left out because none of its filters matched.", float64(s.CopiesSpared))
	const dropped = "Deliveries that were dropped, each with a gap to its subscriber."
	counter("events_dropped_total", dropped, float64(s.DroppedSlowReader), "reason", "slow_reader")
	counter("events_dropped_total", dropped, float64(s.DroppedBrokerFull), "reason", "broker_full")
	counter("events_dropped_total", dropped, float64(s.DroppedOvertaken), "reason", "overtaken")
	counter("events_dropped_total", dropped, float64(s.Shed), "reason", "peer_unreachable")
	counter("match_seconds_total", "Time spent reading and matching events.", s.Matching.Seconds())

	const queued = "Bytes waiting to be sent."
	gauge("queue_bytes", queued, float64(s.QueuedBytes), "for", "subscribers")
	gauge("queue_bytes", queued, float64(s.Report.QueuedBytes), "for", "peers")
	gauge("connections", "Open TCP connections to the gRPC and HTTP listeners.", float64(c.connections.count()))
	gauge("subscriptions", "Subscriptions of this broker's clients.", float64(s.Subscriptions))
	gauge("remote_filters", "Filters held for other brokers.", float64(s.RemoteFilters))
	gauge("claim_regions", "Regions in this broker's claim.", float64(len(s.Claims)))
	reachable := 0
	for _, m := range s.Members {
		reachable += int(oneIf(m.Reachable))
	}
	const members = "Brokers in the overlay, this one included."
	gauge("members", members, float64(reachable), "state", "reachable")
	gauge("members", members, float64(len(s.Members)-reachable), "state", "unreachable")

	for _, l := range c.links.Links() {
		gauge("link_up", "Whether the link is up.", oneIf(l.Up), "peer", l.Peer)
		gauge("link_round_trip_seconds", "The link's last round trip.", l.RoundTripMs/1000, "peer", l.Peer)
		counter("link_sent_events_total", "Events sent on the link.", float64(l.EventsSent), "peer", l.Peer)
		counter("link_sent_bytes_total", "Bytes sent on the link.", float64(l.BytesSent), "peer", l.Peer)
		counter("link_received_events_total", "Events received on the link.", float64(l.EventsReceived), "peer", l.Peer)
		counter("link_received_bytes_total", "Bytes received on the link.", float64(l.BytesReceived), "peer", l.Peer)
	}
}

// kafkaCollector's one label is a durable topic or its dead letters, which only settings can name.
type kafkaCollector struct{ store *durable.Store }

func (kafkaCollector) Describe(chan<- *prometheus.Desc) {}

func (c kafkaCollector) Collect(out chan<- prometheus.Metric) {
	counter, gauge := emitters(out, "siftbus_kafka_")
	gauge("up", "Whether Kafka answers.", oneIf(c.store.Reachable()))
	for _, s := range c.store.Stats() {
		counter("stored_events_total", "Events that Kafka has taken.", float64(s.Stored), "topic", s.Topic)
		counter("failed_events_total", "Events that Kafka refused, or did not take in time.", float64(s.Failed), "topic", s.Topic)
		counter("fetched_records_total", "Records read from Kafka.", float64(s.FetchedRecords), "topic", s.Topic)
		counter("fetched_bytes_total", "Bytes in the keys and values of those records.", float64(s.FetchedBytes), "topic", s.Topic)
		counter("raw_records_total", "Records read that were not JSON objects, and passed as raw.", float64(s.Raw), "topic", s.Topic)
		counter("dead_letters_total", "Events that a group has given up on.", float64(s.DeadLetters), "topic", s.Topic)
		gauge("lag_records", "Records that the main reader has yet to read.", float64(s.Lag), "topic", s.Topic)
		gauge("subscriptions_behind", "Subscriptions that are behind the main reader.", float64(s.Behind), "topic", s.Topic)
		gauge("catch_up_readers", "Readers that serve those.", float64(s.CatchUpReaders), "topic", s.Topic)
		gauge("group_members", "Members of groups at this broker.", float64(s.Members), "topic", s.Topic)
	}
}

// An emitter sends one value, with no label or with one label's name and value.
type emitter func(name, help string, value float64, label ...string)

func emitters(out chan<- prometheus.Metric, prefix string) (counter, gauge emitter) {
	of := func(kind prometheus.ValueType) emitter {
		return func(name, help string, value float64, label ...string) {
			labels := prometheus.Labels{}
			if len(label) == 2 {
				labels[label[0]] = label[1]
			}
			out <- prometheus.MustNewConstMetric(prometheus.NewDesc(prefix+name, help, nil, labels), kind, value)
		}
	}
	return of(prometheus.CounterValue), of(prometheus.GaugeValue)
}

func oneIf(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}
