package workload

import (
	"bytes"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/siftbus/siftbus/filter"
)

// valueRange is what the field "value" of a generated event is below.
const valueRange = 1_000_000

// generator makes events with a uniform value, and filters for a range of it. The ranges are all
// as wide, so one covers another only if they are the same.
type generator struct {
	names           []string
	popularity      []float64 // cumulative, by topic
	width, size     int
	filters, events *rand.Rand
}

func newGenerator(w Workload, seed uint64) *generator {
	g := &generator{
		width: int(math.Round(w.Selectivity * valueRange)), size: int(w.EventSize),
		filters: stream(seed, filterStream), events: stream(seed, eventStream),
	}
	sum := 0.0
	for rank := 1; rank <= w.Topics; rank++ {
		sum += math.Pow(float64(rank), -w.Skew)
		g.names, g.popularity = append(g.names, fmt.Sprint("sensors.t", rank)), append(g.popularity, sum)
	}
	return g
}

func (g *generator) topics() []string { return g.names }

func (g *generator) counts() (int, int) { return DefaultSubscriptions, DefaultEvents }

func (g *generator) pickTopic(random *rand.Rand) int {
	topic, _ := slices.BinarySearch(g.popularity, random.Float64()*g.popularity[len(g.popularity)-1])
	return topic
}

func (g *generator) nextFilter() (int, *filter.Filter) {
	topic, low := g.pickTopic(g.filters), g.filters.IntN(valueRange-g.width+1)
	f, _ := filter.MustCompile(fmt.Sprintf("value >= %d && value < %d", low, low+g.width)).On(g.names[topic])
	return topic, f
}

func (g *generator) nextEvent() (int, []byte) {
	const end = `"}`
	topic := g.pickTopic(g.events)
	body := fmt.Appendf(make([]byte, 0, g.size), `{"value":%d,"padding":"`, g.events.IntN(valueRange))
	body = append(body, bytes.Repeat([]byte{'x'}, g.size-len(body)-len(end))...)
	return topic, append(body, end...)
}
