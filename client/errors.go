package client

import (
	"errors"
	"strings"

	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

// The errors of this package wrap one of these, for errors.Is.
var (
	ErrBadEvent    = errors.New("bad event")
	ErrBadTopic    = errors.New("bad topic")
	ErrBadFilter   = errors.New("bad filter")
	ErrLimit       = errors.New("over a limit")
	ErrRate        = errors.New("over the rate that the credentials allow")
	ErrDenied      = errors.New("permission denied")
	ErrBadRequest  = errors.New("bad request")
	ErrUnavailable = errors.New("unavailable")
	ErrClosed      = errors.New("the client is closed")
	// ErrGap is wrapped by a Notice that says that events were or may have been lost.
	ErrGap = errors.New("gap")
)

// Error is a refusal, with the broker's own words for its cause.
type Error struct {
	Kind    error // one of the Err variables
	Message string
}

func (e *Error) Error() string {
	if e.Message == "" {
		return e.Kind.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Kind }

var errorKinds = map[pb.ErrorCode]error{
	pb.ErrorCode_ERROR_CODE_BAD_EVENT:   ErrBadEvent,
	pb.ErrorCode_ERROR_CODE_BAD_TOPIC:   ErrBadTopic,
	pb.ErrorCode_ERROR_CODE_BAD_FILTER:  ErrBadFilter,
	pb.ErrorCode_ERROR_CODE_LIMIT:       ErrLimit,
	pb.ErrorCode_ERROR_CODE_RATE:        ErrRate,
	pb.ErrorCode_ERROR_CODE_DENIED:      ErrDenied,
	pb.ErrorCode_ERROR_CODE_UNAVAILABLE: ErrUnavailable,
}

func refusal(code pb.ErrorCode, message string) error {
	if kind := errorKinds[code]; kind != nil {
		return &Error{kind, message}
	}
	return &Error{ErrBadRequest, message}
}

// callError describes why a call to a broker failed.
func callError(address string, err error) error {
	kind, cause := ErrUnavailable, status.Convert(err)
	switch cause.Code() {
	case codes.Unauthenticated, codes.PermissionDenied:
		kind = ErrDenied
	case codes.ResourceExhausted:
		kind = ErrLimit
	case codes.InvalidArgument, codes.Unimplemented, codes.FailedPrecondition, codes.NotFound:
		kind = ErrBadRequest
	default:
	}
	message := cause.Message()
	if strings.Contains(message, "server preface") || strings.Contains(message, "unexpected HTTP status") {
		message = "what answers there is not gRPC: it may expect TLS, or be an HTTP address"
	}
	return &Error{kind, "broker " + address + ": " + message}
}
