package durable

import (
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/siftbus/siftbus/bridge/kafka"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/proto/cursor"
	"github.com/siftbus/siftbus/proto/wire"
)

// consuming is the options of every client that reads. Transaction markers are kept, as a position
// would otherwise stop short of them.
func consuming(more ...kgo.Opt) []kgo.Opt {
	return append(more, kgo.KeepControlRecords(), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()), kgo.FetchMaxBytes(16<<20))
}

// records is the memory of those that readers have finished with. Most match nothing, and
// collecting them as garbage would take a fifth of a replay's time.
var records recordPool

type recordPool struct{ spare sync.Pool }

func (p *recordPool) GetRecords(n int) []kgo.Record {
	if spare, _ := p.spare.Get().(*[]kgo.Record); spare != nil && n <= cap(*spare) && cap(*spare) <= 2*n {
		return *spare
	}
	return make([]kgo.Record, n, n+n/8)
}

func (p *recordPool) PutRecords(spare []kgo.Record) { p.spare.Put(&spare) }

// decoder turns records into events, one at a time.
type decoder struct {
	event   event.Event
	reader  event.Reader
	scratch event.Pack

	records, bytes, raw uint64 // since they were last counted
}

func (s *Store) newDecoder() decoder {
	return decoder{reader: event.Reader{MaxDepth: s.host.EventDepth}}
}

// read reports false for a record that is no event.
func (d *decoder) read(record *kgo.Record) bool {
	if record.Attrs.IsControl() {
		return false
	}
	kafka.ReadRecord(&d.event, record, &d.reader)
	d.records, d.bytes = d.records+1, d.bytes+uint64(len(record.Key)+len(record.Value))
	if d.event.Raw {
		d.raw++
	}
	return true
}

// appendEvent encodes the record that has been read, whose partition is this cursor.Source.
func (d *decoder) appendEvent(to event.Pack, source uint64, record *kgo.Record) event.Pack {
	d.event.ID = cursor.ID(source, record.Offset)
	d.scratch = d.scratch[:0].Append(&d.event)
	return wire.AppendStored(to, d.scratch, record.Partition, record.Offset)
}

func (d *decoder) count(to *counters) {
	to.records.Add(d.records)
	to.bytes.Add(d.bytes)
	to.raw.Add(d.raw)
	d.records, d.bytes, d.raw = 0, 0, 0
}
