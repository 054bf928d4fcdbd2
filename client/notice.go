package client

import pb "github.com/siftbus/siftbus/proto/siftbus/v1"

// Notice tells a subscriber what it cannot see from the events. It comes as an error in their
// midst, and the subscription goes on. A gap is also ErrGap, for errors.Is.
type Notice struct {
	Kind    NoticeKind
	Broker  string // the broker that it is about, if any
	Lost    uint64 // in a gap, how many events, or 0 if that is not known
	Message string

	jump *jump
}

// NoticeKind says what a Notice is about.
type NoticeKind string

const (
	// Gap says that events were or may have been lost.
	Gap NoticeKind = "gap"
	// Unreachable says that events from a broker may be missing until CaughtUp follows.
	Unreachable NoticeKind = "unreachable"
	// CaughtUp says that everything that a broker kept for this one has arrived.
	CaughtUp NoticeKind = "caught up"
	// Gone says that an unreachable broker crashed, and nothing suggests that it held any events
	// that their publishers will not send again.
	Gone NoticeKind = "gone"
	// Resumed follows the gap of a lost connection: events are complete again from here.
	Resumed NoticeKind = "resumed"
)

var noticeKinds = map[pb.NoticeKind]NoticeKind{
	pb.NoticeKind_NOTICE_KIND_GAP:         Gap,
	pb.NoticeKind_NOTICE_KIND_UNREACHABLE: Unreachable,
	pb.NoticeKind_NOTICE_KIND_CAUGHT_UP:   CaughtUp,
	pb.NoticeKind_NOTICE_KIND_GONE:        Gone,
}

func (n *Notice) Error() string { return string(n.Kind) + ": " + n.Message }

// Is makes a gap match ErrGap.
func (n *Notice) Is(target error) bool { return target == ErrGap && n.Kind == Gap }
