package event_test

import (
	"math/rand/v2"
	"testing"

	"github.com/siftbus/siftbus/event"
)

func TestSeenAgreesWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	var seen event.Seen
	want := map[uint64]bool{}
	for now := uint64(1000); now < 50_000; now += random.Uint64N(5) {
		n := now - random.Uint64N(1000)
		if n > seen.Forgotten() {
			if has, isNew := seen.Has(n), seen.Add(n); has != want[n] || isNew == want[n] {
				t.Fatalf("%d: Has %v and Add %v, but it was seen: %v", n, has, isNew, want[n])
			}
			want[n] = true
		}
		if seen.Forget(now - 700); seen.Forgotten() >= now-700 {
			t.Fatalf("forgot %d, which is not below %d", seen.Forgotten(), now-700)
		}
	}
	if seen.Forgotten() < 49_000 {
		t.Errorf("it has forgotten only up to %d", seen.Forgotten())
	}
}
