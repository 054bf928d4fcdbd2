package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/siftbus/siftbus/client"
	"github.com/siftbus/siftbus/proto/cursor"
)

// bookmark is how sub keeps its place in a durable topic: in a file, or in a group. The place moves
// only past what has been written out, so an interrupted sub may repeat events but loses none.
type bookmark struct {
	from, file, group string

	subscription *client.Subscription
	unanswered   []client.Event
	saved        string
	savedAt      time.Time
}

const (
	saveEvery      = 200 * time.Millisecond
	mostUnanswered = 256
	leaveTimeout   = 15 * time.Second
)

func (b *bookmark) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&b.from, "from", "", "on a durable topic with no saved position, start at `earliest|latest|TIME|DURATION`")
	cmd.Flags().StringVar(&b.file, "cursor", "", "resume from the position in `FILE`, and keep it there")
	cmd.Flags().StringVar(&b.group, "group", "", "share the events with the other members of the group `NAME`")
	cmd.MarkFlagsMutuallyExclusive("cursor", "group")
}

func (b *bookmark) options() ([]client.SubscribeOption, error) {
	if _, err := cursor.ParseStart(b.from, time.Now()); err != nil {
		return nil, usage(err)
	}
	if b.file != "" {
		text, err := os.ReadFile(b.file)
		if b.saved = strings.TrimSpace(string(text)); b.saved != "" {
			_, err = cursor.Parse(b.saved)
		}
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, fmt.Errorf("the cursor file %s: %w", b.file, err)
		}
	}
	return []client.SubscribeOption{client.From(b.from), client.Resume(b.saved), client.Group(b.group)}, nil
}

// begin saves the starting position, so that nothing after it is lost however sub ends.
func (b *bookmark) begin(s *client.Subscription) error {
	if b.subscription = s; b.file != "" && s.Cursor() == "" {
		return usagef("--cursor needs one durable topic")
	}
	return b.save()
}

// printed notes an event that is in the output's buffer.
func (b *bookmark) printed(e client.Event, out *bufio.Writer) error {
	if b.group != "" {
		b.unanswered = append(b.unanswered, client.Event{ID: e.ID})
	}
	if len(b.unanswered) >= mostUnanswered || b.due() {
		return b.flush(out)
	}
	return nil
}

func (b *bookmark) due() bool { return b.file != "" && time.Since(b.savedAt) >= saveEvery }

// flush writes out what has been printed, and then moves the place past it.
func (b *bookmark) flush(out *bufio.Writer) error {
	if err := out.Flush(); err != nil {
		return err
	}
	for _, e := range b.unanswered {
		b.subscription.Ack(e)
	}
	if b.unanswered = b.unanswered[:0]; b.due() {
		return b.save()
	}
	return nil
}

// end is the last flush, which waits until the place is safe.
func (b *bookmark) end(out *bufio.Writer) error {
	b.savedAt = time.Time{}
	err := b.flush(out)
	ctx, cancel := context.WithTimeoutCause(context.Background(), leaveTimeout, errors.New("the group has not confirmed the last acknowledgements"))
	defer cancel()
	return cmp.Or(err, b.subscription.Leave(ctx))
}

func (b *bookmark) save() error {
	if b.savedAt = time.Now(); b.file == "" {
		return nil
	}
	if at := b.subscription.Cursor(); at != b.saved {
		if err := replaceFile(b.file, at+"\n"); err != nil {
			return fmt.Errorf("saving the cursor: %w", err)
		}
		b.saved = at
	}
	return nil
}

// replaceFile leaves either the old text or the new, whenever the machine stops.
func replaceFile(path, text string) error {
	f, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.WriteString(text)
	if err := errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), path)
}
