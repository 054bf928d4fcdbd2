package main

import (
	"github.com/spf13/pflag"

	"github.com/siftbus/siftbus/internal/envelope"
)

// wrapper is the flags that put a key and headers around the bodies that a command reads.
type wrapper struct {
	*envelope.Envelope
	keyField string
	headers  []string
}

func (w *wrapper) addFlags(flags *pflag.FlagSet) {
	flags.StringVar(&w.keyField, "key", "", "take each event's key from this `FIELD`, such as id or device.id")
	flags.StringArrayVar(&w.headers, "header", nil, "add a header, as `K=V`; may be repeated")
}

// prepare checks the topic and the flags.
func (w *wrapper) prepare(topic string) (err error) {
	if w.Envelope, err = envelope.New(topic, w.keyField, w.headers); err != nil {
		return usage(err)
	}
	return nil
}
