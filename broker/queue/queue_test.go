package queue_test

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/siftbus/siftbus/broker/queue"
	"github.com/siftbus/siftbus/event"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

const patience = 2 * time.Second

func delivery(n int, subscriptions ...uint64) queue.Delivery {
	e := event.Event{Topic: "t", Raw: true, Body: make([]byte, 60<<10), ID: event.ID{Publisher: 1, Sequence: uint64(n)}}
	d := queue.Delivery{Events: event.Pack(nil).Append(&e)}
	for _, id := range subscriptions {
		d.Subscriptions = binary.AppendUvarint(d.Subscriptions, id)
	}
	return d
}

func put(q *queue.Queue, first, end int) {
	for n := first; n < end; n++ {
		q.Put([]queue.Delivery{delivery(n, 1)}, false)
	}
}

func take(t *testing.T, q *queue.Queue) *pb.SubscribeResponse {
	t.Helper()
	encoded, err := q.Take(context.Background())
	if errors.Is(err, io.EOF) {
		return nil
	}
	var response pb.SubscribeResponse
	if err == nil {
		err = proto.Unmarshal(*encoded, &response)
	}
	if err != nil {
		t.Fatal(err)
	}
	return &response
}

// account reads a queue to its end, and checks that events 0 to count are each there or in a gap
// at their place. It returns how many were lost.
func account(t *testing.T, q *queue.Queue, count int, between func()) (lost int) {
	t.Helper()
	next := 0
	for response := take(t, q); response != nil; response = take(t, q) {
		for _, e := range response.Events {
			if int(e.Sequence) != next {
				t.Fatalf("got event %d, want %d", e.Sequence, next)
			}
			next++
		}
		for _, notice := range response.Notices {
			next, lost = next+int(notice.Lost), lost+int(notice.Lost)
		}
		between()
	}
	if next != count {
		t.Errorf("%d of %d events are accounted for", next, count)
	}
	return lost
}

func TestReaderThatKeepsUpPacesAndLosesNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := queue.NewPool(1<<20, 1<<30, patience)
		q := pool.NewQueue()
		go func() {
			put(q, 0, 500)
			q.End(io.EOF)
		}()
		lost := account(t, q, 500, func() {
			<-time.After(100 * time.Millisecond)
			if pool.Bytes() > 2<<20 {
				t.Errorf("the queue holds %d bytes", pool.Bytes())
			}
		})
		if lost != 0 || pool.Bytes() != 0 {
			t.Errorf("lost %d events, and still holds %d bytes", lost, pool.Bytes())
		}
	})
}

func TestStalledReaderPacesOnceAndIsToldTheCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := queue.NewPool(1<<20, 1<<30, patience)
		q, began := pool.NewQueue(), time.Now()
		put(q, 0, 500)
		if waited := time.Since(began); waited != patience {
			t.Errorf("the publisher waited %v by the fake clock", waited)
		}
		q.End(io.EOF)
		if lost := account(t, q, 500, func() {}); lost < 450 || q.Dropped(1) != uint64(lost) || pool.Dropped(queue.SlowReader) != uint64(lost) {
			t.Errorf("lost %d, counted %d", lost, q.Dropped(1))
		}
	})
}

func TestReaderThatHasEmptiedItsQueuePacesAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		q := queue.NewPool(1<<20, 1<<30, patience).NewQueue()
		put(q, 0, 100)
		for len(take(t, q).Notices) == 0 {
		}
		go func() {
			put(q, 0, 100)
			q.End(io.EOF)
		}()
		synctest.Wait()
		if lost := account(t, q, 100, func() {}); lost != 0 {
			t.Errorf("lost %d", lost)
		}
	})
}

func TestOldestQueueShedsAtTheBrokersLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := queue.NewPool(64<<20, 4<<20, patience)
		older, newer := pool.NewQueue(), pool.NewQueue()
		put(older, 0, 40)
		<-time.After(time.Second)
		put(newer, 0, 40)
		older.End(io.EOF)
		newer.End(io.EOF)
		if a, b := account(t, older, 40, func() {}), account(t, newer, 40, func() {}); a != 40 || b != 0 {
			t.Errorf("the older lost %d and the newer %d", a, b)
		}
	})
}

func TestLatestReplacesOnlyItsOwnKey(t *testing.T) {
	q := queue.NewPool(1<<20, 1<<30, patience).NewQueue()
	for n := range 1000 {
		d := delivery(n, 1)
		d.Latest = &queue.LatestKey{Subscription: 1, Topic: "t", Key: fmt.Sprint(min(n, 1) + n%3)}
		q.Put([]queue.Delivery{d}, false)
	}
	q.End(io.EOF)
	var got []uint64
	for response := take(t, q); response != nil; response = take(t, q) {
		for _, e := range response.Events {
			got = append(got, e.Sequence)
		}
	}
	if want := []uint64{0, 997, 998, 999}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
