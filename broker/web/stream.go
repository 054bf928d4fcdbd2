package web

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/output"
	"github.com/siftbus/siftbus/proto/cursor"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
	"github.com/siftbus/siftbus/proto/wire"
)

const eventStream = "text/event-stream"

// stream writes server-sent events. All that it puts after "data: " is on one line, so no
// publisher can forge a field.
type stream struct {
	w        http.ResponseWriter
	control  *http.ResponseController
	format   output.Format
	missed   bool     // the client has been connected before, and has no position to resume at
	warnings []string // about the filter

	text      []byte        // not yet written
	count     uint64        // of events
	position  cursor.Cursor // on a durable topic
	confirmed bool
	begun     bool
}

func (out *stream) event(e *event.Event) {
	out.count++
	out.position.Event(e)
	out.id()
	out.text = append(out.format(append(out.text, "data: "...), e), "\n\n"...)
}

// id is what a browser sends back when it reconnects.
func (out *stream) id() {
	if out.text = append(out.text, "id: "...); out.position.IsZero() {
		out.text = strconv.AppendUint(out.text, out.count, 10)
	} else {
		out.text = append(out.text, out.position.String()...)
	}
	out.text = append(out.text, '\n')
}

// progress moves the id past events that did not match. With no data, a browser tells the page nothing.
func (out *stream) progress(n *pb.Notice) {
	if out.position.Notice(n) {
		out.id()
		out.text = append(out.text, '\n')
	}
}

func (out *stream) notice(n *pb.Notice) {
	data := struct {
		Message  string   `json:"message,omitempty"`
		Brokers  []string `json:"brokers,omitempty"`
		Lost     uint64   `json:"lost,omitempty"`
		Warnings []string `json:"warnings,omitempty"`
	}{Message: n.Message, Brokers: n.Brokers, Lost: n.Lost}
	confirms := n.Kind == pb.NoticeKind_NOTICE_KIND_SUBSCRIBED
	if confirms {
		data.Warnings = out.warnings
	}
	out.named(strings.ToLower(strings.TrimPrefix(n.Kind.String(), "NOTICE_KIND_")), data, out.position.Notice(n) || confirms)
}

func (out *stream) named(name string, data any, withID bool) {
	encoded, _ := json.Marshal(data) // of strings and numbers
	out.text = append(out.text, "event: "+name+"\n"...)
	if withID {
		out.id()
	}
	out.text = append(append(append(out.text, "data: "...), encoded...), "\n\n"...)
}

func (out *stream) comment(text string) { out.text = append(out.text, ": "+text+"\n\n"...) }

// flush fails if the reader takes nothing for too long, or ctx has ended.
func (out *stream) flush(ctx context.Context) error {
	_ = out.control.SetWriteDeadline(time.Now().Add(stallLimit))
	if ctx.Err() != nil { // checked second, since hurry's deadline may just have been replaced
		return context.Cause(ctx)
	}
	err := out.write()
	if err == nil {
		_ = out.control.SetWriteDeadline(time.Time{}) // HTTP/2 would hold an idle stream to it
	}
	return err
}

func (out *stream) write() error {
	if !out.begun {
		out.begun = true
		out.w.Header().Set("Content-Type", eventStream)
		out.w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	}
	_, err := out.w.Write(out.text)
	if out.text = out.text[:0]; err != nil {
		return err
	}
	return out.control.Flush()
}

// hurry leaves a reader only a moment for what remains.
func (out *stream) hurry() { _ = out.control.SetWriteDeadline(time.Now().Add(time.Second)) }

// end tells the client why the stream is over, if it is still there.
func (out *stream) end(why *failure) {
	out.hurry()
	out.named("end", why, false)
	_ = out.write()
}

// add turns an encoded SubscribeResponse into the stream's text.
func (out *stream) add(response []byte) error {
	var rest pb.SubscribeResponse
	events, err := wire.Split(response, &rest)
	var e event.Event
	for len(events) > 0 && err == nil {
		if _, events, err = events.Next(&e); err == nil {
			out.event(&e)
		}
	}
	for _, notice := range rest.Notices {
		switch notice.Kind {
		case pb.NoticeKind_NOTICE_KIND_REFUSED:
			return refusal(notice.Code, notice.Message)
		case pb.NoticeKind_NOTICE_KIND_SUBSCRIBED:
			out.confirm(notice)
		case pb.NoticeKind_NOTICE_KIND_PROGRESS:
			out.progress(notice)
		default:
			out.notice(notice)
		}
	}
	return err
}

// confirm opens the stream. Notices that came earlier follow the confirmation.
func (out *stream) confirm(subscribed *pb.Notice) {
	earlier := slices.Clone(out.text)
	out.text, out.confirmed = out.text[:0], true
	if out.missed {
		out.notice(&pb.Notice{
			Kind: pb.NoticeKind_NOTICE_KIND_GAP, Message: "the stream was reconnected with an id that is not a durable topic's cursor, so what was published meanwhile is missing",
		})
	}
	out.notice(subscribed)
	out.text = append(out.text, earlier...)
}
