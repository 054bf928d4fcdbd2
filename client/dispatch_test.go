package client

import (
	"errors"
	"testing"

	"github.com/siftbus/siftbus/event"
)

func TestAnEventForNoSubscriptionIsMalformed(t *testing.T) {
	response := event.Pack(nil).Append(&Event{Topic: "t", Body: []byte("{}")})
	if _, err := newSubscriber(&Client{}).dispatch(t.Context(), response); !errors.Is(err, event.ErrMalformed) {
		t.Errorf("got %v", err)
	}
}
