package load

import (
	"fmt"
	"time"
)

// Counts is what subscribers got, against what they should have.
type Counts struct {
	Expected  uint64 `json:"expected"`
	Delivered uint64 `json:"delivered"`
	Lost      uint64 `json:"lost"`
	// Unannounced is those of Lost for which no gap came.
	Unannounced uint64 `json:"unannounced"`
	Repeated    uint64 `json:"repeated"`
	Reordered   uint64 `json:"reordered"`
	// Wrong events are changed, or do not match their subscriber's filter.
	Wrong uint64 `json:"wrong"`
	Gaps  uint64 `json:"gaps"`
}

func (c *Counts) add(other Counts) {
	c.Expected += other.Expected
	c.Delivered += other.Delivered
	c.Lost += other.Lost
	c.Unannounced += other.Unannounced
	c.Repeated += other.Repeated
	c.Reordered += other.Reordered
	c.Wrong += other.Wrong
	c.Gaps += other.Gaps
}

// Check returns an error unless each event came once, in order and unchanged.
func (c Counts) Check() error {
	if c.Lost+c.Repeated+c.Reordered+c.Wrong == 0 {
		return nil
	}
	return fmt.Errorf("of %d events, %d were lost, %d repeated, %d reordered and %d wrong",
		c.Expected, c.Lost, c.Repeated, c.Reordered, c.Wrong)
}

// Report is the outcome of a run. Its time lasts until the last delivery.
type Report struct {
	Seconds            float64 `json:"seconds"`
	Published          uint64  `json:"published"`
	PublishedPerSecond float64 `json:"published_per_second"`
	DeliveredPerSecond float64 `json:"delivered_per_second"`
	Counts
	LatencyP50  float64 `json:"latency_p50_ms"`
	LatencyP90  float64 `json:"latency_p90_ms"`
	LatencyP99  float64 `json:"latency_p99_ms"`
	LatencyP999 float64 `json:"latency_p999_ms"`
	LatencyMax  float64 `json:"latency_max_ms"`
	// Subscribers has the counts of each, in the order of the plan.
	Subscribers []Counts `json:"-"`
}

func (r *Run) report(took time.Duration) Report {
	report := Report{Seconds: took.Seconds()}
	report.Published, _ = r.Progress()
	var latency histogram
	published := r.Acknowledged()
	for _, s := range r.subscribers {
		counts := s.finish(published)
		report.Subscribers = append(report.Subscribers, counts)
		report.add(counts)
		latency.merge(&s.latency)
	}
	report.PublishedPerSecond = float64(report.Published) / report.Seconds
	report.DeliveredPerSecond = float64(report.Delivered) / report.Seconds
	ms := func(fraction float64) float64 { return float64(latency.quantile(fraction).Microseconds()) / 1000 }
	report.LatencyP50, report.LatencyP90, report.LatencyP99 = ms(0.5), ms(0.9), ms(0.99)
	report.LatencyP999, report.LatencyMax = ms(0.999), ms(1)
	return report
}
