package routing_test

import (
	"testing"

	"github.com/siftbus/siftbus/routing"
)

func TestLedger(t *testing.T) {
	type step struct {
		origin          routing.Origin
		order, sequence uint64
		want            routing.Verdict
	}
	plain, late := routing.Origin{}, routing.Origin{Late: true}
	other, otherLate := routing.Origin{Scheme: 9}, routing.Origin{Scheme: 9, Late: true}
	for name, steps := range map[string][]step{
		"a repeat is dropped, late or not": {
			{plain, 0, 1, routing.Deliver}, {plain, 0, 1, routing.Repeat}, {late, 0, 1, routing.Repeat}, {other, 9, 1, routing.Repeat},
		},
		"orders do not wait for each other": {
			{other, 9, 5, routing.Deliver}, {other, 10, 2, routing.Deliver}, {other, 9, 6, routing.Deliver}, {other, 10, 3, routing.Deliver},
		},
		"a resent event from before the subscription is no loss": {
			{plain, 0, 5, routing.Deliver}, {plain, 0, 4, routing.Repeat},
		},
		"an overtaken backlog is a loss, once": {
			{plain, 0, 5, routing.Deliver}, {late, 0, 4, routing.Overtaken}, {other, 9, 4, routing.Repeat},
		},
		"a new scheme brings what the old had not, unless it is late": {
			{plain, 0, 5, routing.Deliver}, {other, 9, 3, routing.Deliver}, {otherLate, 9, 4, routing.Overtaken},
		},
		"a backlog below the floor is delivered": {
			{other, 9, 1, routing.Deliver}, {routing.Origin{Scheme: 9, Floor: 1 << 20}, 9, 1<<20 + 1, routing.Deliver},
			{otherLate, 10, 2, routing.Deliver},
		},
	} {
		var ledger routing.Ledger
		for i, s := range steps {
			if got := ledger.Admit(&s.origin, s.order, s.sequence); got != s.want {
				t.Errorf("%s: step %d: verdict %d, want %d", name, i, got, s.want)
			}
		}
	}
}

func TestRepeatsForgetOnlyIdlePublishers(t *testing.T) {
	var repeats routing.Repeats
	busy, idle := repeats.Of(1), repeats.Of(2)
	for range 2 {
		if repeats.Age(); repeats.Of(1) != busy {
			t.Fatal("a publisher that keeps sending was forgotten")
		}
	}
	if repeats.Of(2) == idle {
		t.Error("an idle publisher is remembered")
	}
}
