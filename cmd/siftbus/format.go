package main

import (
	"bufio"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/internal/output"
)

func writeEvent(out *bufio.Writer, format output.Format, e *event.Event) error {
	_, err := out.Write(append(format(out.AvailableBuffer(), e), '\n'))
	return err
}
