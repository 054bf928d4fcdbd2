package input

import (
	"bytes"
	"errors"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Reads start small, for a request with one event, and grow while the source keeps up.
const (
	firstReadBytes   = 2 << 10
	largestReadBytes = 128 << 10
)

// window holds the bytes that have come from a source and are not yet used.
type window struct {
	source     io.Reader
	beforeRead func() error
	unread     []byte // part of buffer
	buffer     []byte
	readBytes  int
	err        error // why no more will come
}

// fill adds at least one byte to unread, which may move, or reports that there are no more.
func (w *window) fill() bool {
	if w.err == nil && w.beforeRead != nil {
		w.err = w.beforeRead()
	}
	if w.err != nil {
		return false
	}
	w.readBytes = max(w.readBytes, firstReadBytes)
	kept := len(w.unread)
	if kept == 0 || cap(w.unread)-kept < w.readBytes {
		if len(w.buffer) < kept+w.readBytes {
			w.buffer = make([]byte, 2*kept+w.readBytes)
		}
		w.unread = append(w.buffer[:0], w.unread...)
	}
	var n int
	for n == 0 && w.err == nil {
		n, w.err = w.source.Read(w.unread[kept : kept+w.readBytes])
	}
	w.unread = w.unread[:kept+n]
	if n > w.readBytes/2 {
		w.readBytes = min(2*w.readBytes, largestReadBytes)
	}
	return n > 0
}

// hasPrefix reports whether prefix comes next, and reads no further than it takes to tell.
func (w *window) hasPrefix(prefix []byte) bool {
	for !bytes.HasPrefix(w.unread, prefix) {
		if !bytes.HasPrefix(prefix, w.unread) || !w.fill() {
			return false
		}
	}
	return true
}

// failure returns why fill stopped, unless that was the end of the input.
func (w *window) failure() error {
	if errors.Is(w.err, io.EOF) {
		return nil
	}
	return w.err
}

// textReader yields UTF-8. It stands in for transform.Reader, whose reads are fixed at 4 KiB.
type textReader struct {
	in      window
	decoder transform.Transformer
}

func newTextReader(r io.Reader) *textReader {
	// UTF-8 passes untouched, so that invalid bytes are refused rather than replaced.
	return &textReader{in: window{source: r}, decoder: unicode.BOMOverride(transform.Nop)}
}

func (t *textReader) Read(p []byte) (int, error) {
	for {
		ended := t.in.err != nil
		// The decoder's only errors ask for more input or more room.
		n, used, _ := t.decoder.Transform(p, t.in.unread, ended)
		t.in.unread = t.in.unread[used:]
		switch {
		case n > 0:
			return n, nil
		case ended:
			return 0, t.in.err
		}
		t.in.fill()
	}
}
