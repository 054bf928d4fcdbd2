package kafka

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// deadlines gives each record a context that ends about DeliveryTimeout after it was produced.
//
// It stands in for kgo.RecordDeliveryTimeout, which counts from a record's timestamp, and so fails
// at once every event that is older than the timeout. The records of one second share a context.
type deadlines struct{ current atomic.Pointer[deadline] }

type deadline struct {
	context.Context
	cancel context.CancelFunc // never needed: the timer ends the context
}

// OnProduceRecordBuffered implements kgo.HookProduceRecordBuffered.
func (d *deadlines) OnProduceRecordBuffered(r *kgo.Record) {
	shared := d.current.Load()
	if shared == nil {
		shared = new(deadline)
		shared.Context, shared.cancel = context.WithTimeout(context.Background(), DeliveryTimeout)
		d.current.Store(shared)
		time.AfterFunc(time.Second, func() { d.current.CompareAndSwap(shared, nil) })
	}
	r.Context = shared.Context
}
