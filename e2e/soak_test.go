//go:build linux && soak

package e2e

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/routing"
)

var (
	duration    = flag.Duration("duration", 15*time.Minute, "how long the soak lasts")
	brokerCount = flag.Int("brokers", 16, "how many brokers it has; at least 6")
)

func (b *broker) residentMiB() float64 {
	b.t.Helper()
	var size, pages int
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/statm", b.Process.Pid))
	if err == nil {
		_, err = fmt.Sscan(string(text), &size, &pages)
	}
	if err != nil || b.hasExited() {
		b.t.Fatalf("%s has ended: %v", b.Name, err)
	}
	return float64(pages*os.Getpagesize()) / (1 << 20)
}

func (b *broker) goroutines() (count float64) {
	b.t.Helper()
	response, err := http.Get("http://" + b.HTTP + "/debug/pprof/goroutine?debug=1")
	if err == nil {
		defer response.Body.Close()
		_, err = fmt.Fscanf(response.Body, "goroutine profile: total %f", &count)
	}
	if err != nil {
		b.t.Fatalf("the goroutines of %s: %v", b.Name, err)
	}
	return count
}

// TestSoak keeps half the brokers up under load, while the others crash, drain and come back, and
// clients, subscriptions and topics come and go.
func TestSoak(t *testing.T) {
	c := newCluster(t, "--pprof")
	strategies := routing.Strategies()
	brokers := []*broker{c.start("b0")}
	start := func(i int) *broker {
		return c.start(fmt.Sprint("b", i), "--join", brokers[0].Gossip, "--strategy", strategies[i%len(strategies)])
	}
	for i := 1; i < *brokerCount; i++ {
		brokers = append(brokers, start(i))
	}
	awaitWhole(brokers...)
	steady := brokers[:len(brokers)/2]
	var addresses []string
	for _, b := range steady {
		addresses = append(addresses, b.Listen)
	}
	load := startTraffic(t, "load", addresses, addresses)

	ctx, cancel := context.WithTimeout(t.Context(), *duration)
	var churning sync.WaitGroup
	defer churning.Wait()
	defer cancel()
	churning.Go(func() {
		random := rand.New(rand.NewPCG(1, 1))
		for ticks := time.Tick(200 * time.Millisecond); ctx.Err() == nil; <-ticks {
			if err := visit(ctx, addresses[random.IntN(len(addresses))], random); err != nil && ctx.Err() == nil {
				t.Errorf("a passing client: %v", err)
				cancel()
			}
		}
	})

	memory, goroutines := make([][]float64, len(steady)), make([][]float64, len(steady))
	random := rand.New(rand.NewPCG(2, 2))
	for ticks := time.Tick(min(*duration/12, 5*time.Second)); ctx.Err() == nil; <-ticks {
		for i, b := range steady {
			memory[i], goroutines[i] = append(memory[i], b.residentMiB()), append(goroutines[i], b.goroutines())
		}
		victim := len(steady) + random.IntN(len(brokers)-len(steady))
		if random.IntN(2) == 0 {
			brokers[victim].kill()
		} else {
			brokers[victim].signal(syscall.SIGTERM)
			brokers[victim].expectExit(0)
		}
		brokers[victim] = start(victim)
		load.awaitFlow()
	}
	for i, b := range steady {
		expectFlat(t, b.Name+" MiB", memory[i], 4)
		expectFlat(t, b.Name+" goroutines", goroutines[i], 10)
	}
	load.expectComplete()
}

// visit connects, subscribes, publishes on a new topic, and leaves.
func visit(ctx context.Context, address string, random *rand.Rand) error {
	c, err := client.Dial(ctx, address)
	if err != nil {
		return err
	}
	defer c.Abort()
	for range 5 {
		filter := fmt.Sprintf("bucket == %d && n > %d", random.IntN(100), random.IntN(1000))
		if _, err := c.Subscribe(ctx, "load", filter, client.Handler(func(client.Event, error) {})); err != nil {
			return err
		}
	}
	_, err = c.Publish(ctx, client.Event{Topic: fmt.Sprint("visit.", random.Uint32()), Body: []byte("{}")})
	return err
}

// expectFlat compares the last third of the samples with the middle third. The first is warm-up.
func expectFlat(t *testing.T, what string, samples []float64, noise float64) {
	t.Helper()
	third := len(samples) / 3
	if third == 0 {
		t.Fatalf("%s: only %d samples; give a longer -duration", what, len(samples))
	}
	median := func(part []float64) float64 { return slices.Sorted(slices.Values(part))[len(part)/2] }
	first, middle, last := median(samples[:third]), median(samples[third:2*third]), median(samples[2*third:])
	t.Logf("%s: %.0f, %.0f, %.0f in the three thirds", what, first, middle, last)
	if last > middle*1.05+noise {
		t.Errorf("%s grew from %.0f to %.0f", what, middle, last)
	}
}
