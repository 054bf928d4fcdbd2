package load

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/siftbus/siftbus/event"
)

// buckets is how many values the field that subscribers filter on has: event n has n % buckets.
const buckets = 100

var (
	publisherField = event.BodyPath("publisher")
	numberField    = event.BodyPath("n")
	sentField      = event.BodyPath("sent")
)

// bodies writes the events of one run. Its id keeps runs on the same topic apart.
type bodies struct {
	run     uint32
	epoch   time.Time
	padding string
}

func newBodies(run uint32, size int) bodies {
	return bodies{run: run, epoch: time.Now(), padding: strings.Repeat("x", size)}
}

func (b bodies) now() time.Duration { return time.Since(b.epoch) }

// write returns the body of a publisher's event n, counted from 0, in the room of buffer.
func (b bodies) write(buffer []byte, publisher int, n uint64, sent time.Duration) []byte {
	body := strconv.AppendUint(append(buffer[:0], `{"run":`...), uint64(b.run), 10)
	body = strconv.AppendInt(append(body, `,"publisher":`...), int64(publisher), 10)
	body = strconv.AppendUint(append(body, `,"n":`...), n, 10)
	body = strconv.AppendUint(append(body, `,"bucket":`...), n%buckets, 10)
	body = strconv.AppendInt(append(body, `,"sent":`...), int64(sent), 10)
	body = append(body, `,"padding":"`...)
	body = append(body, b.padding[min(len(body)+len(`"}`), len(b.padding)):]...)
	return append(body, `"}`...)
}

func (b bodies) filter(s share) string {
	return fmt.Sprintf("run == %d && bucket >= %d && bucket < %d", b.run, s.from, s.to)
}

// share is the buckets that a subscriber wants: from one, up to before another.
type share struct{ from, to uint64 }

// nthShare lays the subscribers' shares side by side, and starts again when they fill the buckets.
func nthShare(n, percent int) share {
	from := uint64(n % (buckets / percent) * percent)
	return share{from, from + uint64(percent)}
}

func (s share) has(n uint64) bool { return s.from <= n%buckets && n%buckets < s.to }

// among returns how many of a publisher's first n events are in the share.
func (s share) among(n uint64) uint64 {
	return n/buckets*(s.to-s.from) + min(max(n%buckets, s.from), s.to) - s.from
}
