package web

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	"github.com/siftbus/siftbus/internal/input"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// failure is an error as the client is told it.
type failure struct {
	status  int
	Message string `json:"error"`
	Code    string `json:"code"`
	Line    int    `json:"line,omitempty"` // of the filter, or of the request's body
	Column  int    `json:"column,omitempty"`
}

func (f *failure) Error() string { return f.Message }

var (
	errNotFound = &failure{status: http.StatusNotFound, Code: "not_found", Message: "nothing is here: events are under /v1/topics/TOPIC"}
	errDraining = refusal(pb.ErrorCode_ERROR_CODE_UNAVAILABLE, "the broker is shutting down")
)

func refusal(code pb.ErrorCode, message string) *failure {
	f := &failure{status: http.StatusBadRequest, Message: message, Code: strings.ToLower(strings.TrimPrefix(code.String(), "ERROR_CODE_"))}
	switch code {
	case pb.ErrorCode_ERROR_CODE_LIMIT, pb.ErrorCode_ERROR_CODE_RATE:
		f.status = http.StatusTooManyRequests
	case pb.ErrorCode_ERROR_CODE_DENIED:
		f.status = http.StatusForbidden
	case pb.ErrorCode_ERROR_CODE_UNAVAILABLE:
		f.status = http.StatusServiceUnavailable
	}
	return f
}

func badRequest(format string, args ...any) *failure {
	return refusal(pb.ErrorCode_ERROR_CODE_BAD_REQUEST, fmt.Sprintf(format, args...))
}

func describe(err error) *failure {
	if f, ok := errors.AsType[*failure](err); ok {
		return f
	}
	if bad, ok := errors.AsType[*filter.Error](err); ok {
		f := refusal(pb.ErrorCode_ERROR_CODE_BAD_FILTER, err.Error())
		f.Line, f.Column = bad.Line, bad.Column
		return f
	}
	if bad, ok := errors.AsType[*input.Error](err); ok {
		f := refusal(pb.ErrorCode_ERROR_CODE_BAD_EVENT, fmt.Sprintf("line %d: %v", bad.Line, bad.Cause))
		if f.Line = bad.Line; errors.Is(err, input.ErrTooLarge) {
			f.status, f.Code = http.StatusRequestEntityTooLarge, "limit"
		}
		return f
	}
	switch {
	case errors.Is(err, auth.ErrUnauthenticated):
		return &failure{status: http.StatusUnauthorized, Code: "unauthenticated", Message: err.Error()}
	case errors.Is(err, auth.ErrDenied):
		return refusal(pb.ErrorCode_ERROR_CODE_DENIED, err.Error())
	case errors.Is(err, event.ErrTopic):
		return refusal(pb.ErrorCode_ERROR_CODE_BAD_TOPIC, err.Error())
	}
	return badRequest("%v", err)
}

// linger is how long the rest of a refused body is read for. Many clients do not look at the
// answer until they have sent it all.
const linger = 2 * time.Second

// refuse answers without waiting for the end of the request's body, which may never come.
func refuse(w http.ResponseWriter, r *http.Request, status int, value any) {
	if r.ProtoMajor > 1 || r.ContentLength == 0 {
		writeJSON(w, status, value)
		return
	}
	w.Header().Set("Connection", "close")
	writeJSON(w, status, value)
	_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(linger))
	_, _ = io.Copy(io.Discard, r.Body)
}

// writeJSON sends a whole answer at once, so that it is out even if the broker closes next.
func writeJSON(w http.ResponseWriter, status int, value any) {
	var body strings.Builder
	encoder := json.NewEncoder(&body)
	encoder.SetEscapeHTML(false) // the type and nosniff keep it from being taken for a page
	if err := encoder.Encode(value); err != nil {
		panic(err) // only our own types are written
	}
	w.Header().Set("Content-Type", "application/json")
	w.Header().Set("Content-Length", strconv.Itoa(body.Len()))
	w.WriteHeader(status)
	_, _ = w.Write([]byte(body.String()))
	_ = http.NewResponseController(w).Flush()
}
