package hub

import (
	"errors"
	"strings"

	"github.com/siftbus/siftbus/broker/auth"
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
	pb "github.com/siftbus/siftbus/proto/siftbus/v1"
)

var (
	errLimit      = errors.New("over the limit")
	errRate       = errors.New("over the limit") // the same words, with a code of its own
	errBadRequest = errors.New("bad request")
)

// maxMessageBytes keeps an error that quotes its input from being as large as that.
const maxMessageBytes = 2 << 10

// describe turns the cause of a refusal into what the client is sent.
func describe(err error) *pb.Error {
	code := pb.ErrorCode_ERROR_CODE_BAD_EVENT
	var filterError *filter.Error
	switch {
	case errors.Is(err, event.ErrTopic):
		code = pb.ErrorCode_ERROR_CODE_BAD_TOPIC
	case errors.As(err, &filterError):
		code = pb.ErrorCode_ERROR_CODE_BAD_FILTER
	case errors.Is(err, errLimit), errors.Is(err, event.ErrDepth):
		code = pb.ErrorCode_ERROR_CODE_LIMIT
	case errors.Is(err, errRate):
		code = pb.ErrorCode_ERROR_CODE_RATE
	case errors.Is(err, auth.ErrDenied):
		code = pb.ErrorCode_ERROR_CODE_DENIED
	case errors.Is(err, errBadRequest):
		code = pb.ErrorCode_ERROR_CODE_BAD_REQUEST
	}
	message := err.Error()
	return &pb.Error{Code: code, Message: strings.ToValidUTF8(message[:min(len(message), maxMessageBytes)], "\uFFFD")}
}

func compile(topic, text string) (*filter.Filter, error) {
	f, err := filter.Compile(text)
	if err != nil {
		return nil, err
	}
	return f.On(topic)
}

func gap(ids []uint64, why string) *pb.Notice {
	return &pb.Notice{Kind: pb.NoticeKind_NOTICE_KIND_GAP, Subscriptions: ids, Message: why}
}
