package shell

import (
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strconv"

	"github.com/stompd/stompd/client"
	"github.com/stompd/stompd/internal/display"
)

// Send is a run of `stompd send`.
type Send struct {
	Connection
	Destination string
	Header      map[string]string
	// The messages are Bodies, or without any, the whole of In, or with Lines each of its lines
	// that is not blank.
	Bodies []string
	In     io.Reader
	Lines  bool
	Count  int // copies of each
	// DuplicateID is that of a lone message. Several get it with "-1", "-2" and so on.
	DuplicateID string
	JSON        bool
	Out         io.Writer
}

// maxInputBytes bounds a message read from In. The broker's own limit is lower unless raised.
const maxInputBytes = 1 << 30

type sent struct {
	Number      int    `json:"number"`
	Destination string `json:"destination"`
	DuplicateID string `json:"duplicate_id,omitempty"`
	Duplicate   bool   `json:"duplicate"`

	confirm *client.Confirm
}

// Run sends the messages in order, and returns nil once each is confirmed.
func (s Send) Run(ctx context.Context) error {
	switch {
	case s.Count < 1:
		return errors.New("--count must be at least 1")
	case s.Lines && len(s.Bodies) > 0:
		return errors.New("--lines reads standard input: give no bodies with it")
	}
	return s.with(ctx, func(ctx context.Context, broker *client.Client) error {
		sending, stop := context.WithCancel(ctx)
		defer stop()
		pending := make(chan sent, 1024)
		ended := make(chan error, 1)
		var read input
		// Not waited for, since nothing can interrupt a read of standard input.
		go func() {
			ended <- s.submit(sending, broker, pending, &read)
			close(pending)
		}()
		stored, duplicates, err := s.report(ctx, pending)
		if err != nil {
			stop()
			_ = broker.Close(sending) // at once, so as to send no more
			return err
		}
		if err := <-ended; err != nil {
			return s.failed(read.number+1, err)
		}
		return s.summarize(stored, duplicates, read.blankLines)
	})
}

// input is how far submit has come.
type input struct {
	// number is that of the last message. Blank lines use up theirs, so that numbers follow the lines.
	number     int
	blankLines int
}

func (s Send) submit(ctx context.Context, broker *client.Client, pending chan<- sent, read *input) error {
	for body, err := range s.bodies() {
		if err != nil {
			return err
		}
		if s.Lines && isBlank(body) {
			read.blankLines++
			read.number += s.Count
			continue
		}
		for range s.Count {
			number := read.number + 1
			m := sent{Number: number, Destination: s.Destination, DuplicateID: s.DuplicateID}
			if m.DuplicateID != "" && s.several() {
				m.DuplicateID += "-" + strconv.Itoa(number)
			}
			m.confirm, err = broker.SendAsync(ctx, client.Message{Destination: s.Destination, Header: s.Header, Body: body, DuplicateID: m.DuplicateID})
			if err != nil {
				return err
			}
			select {
			case pending <- m:
				read.number = number
			case <-ctx.Done():
				return ctx.Err()
			}
		}
	}
	return nil
}

func (s Send) several() bool { return s.Lines || s.Count > 1 || len(s.Bodies) > 1 }

func (s Send) bodies() iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		switch {
		case len(s.Bodies) > 0:
			for _, body := range s.Bodies {
				if !yield([]byte(body), nil) {
					return
				}
			}
		case s.Lines:
			lines(s.In)(yield)
		default:
			body, err := io.ReadAll(io.LimitReader(s.In, maxInputBytes+1))
			if len(body) > maxInputBytes {
				err = errors.New("standard input holds over 1 GiB: split it, with --lines perhaps")
			}
			yield(body, err)
		}
	}
}

// report waits for each confirm, and stops at the first failure.
func (s Send) report(ctx context.Context, pending <-chan sent) (stored, duplicates int, err error) {
	for {
		var m sent
		select {
		case m = <-pending:
		case <-ctx.Done():
			return 0, 0, fmt.Errorf("stopped with %s confirmed; later ones may be stored too", messages(stored+duplicates))
		}
		if m.confirm == nil {
			return stored, duplicates, nil
		}
		if err := m.confirm.Wait(ctx); err != nil {
			return 0, 0, s.failed(m.Number, err)
		}
		m.Duplicate = m.confirm.Duplicate()
		if m.Duplicate {
			duplicates++
		} else {
			stored++
		}
		if s.JSON {
			if err := display.PrintJSON(s.Out, m); err != nil {
				return 0, 0, err
			}
		}
	}
}

func (s Send) failed(number int, err error) error {
	if !s.several() {
		return err
	}
	return fmt.Errorf("message %d failed (all before it are confirmed, and some after it may be stored): %w", number, err)
}

func (s Send) summarize(stored, duplicates, blankLines int) error {
	if blankLines > 0 {
		s.notice("skipped %s", display.Count(blankLines, "blank line"))
	}
	if s.JSON {
		return nil
	}
	line := fmt.Sprintf("sent %s to %s", messages(stored), s.Destination)
	if duplicates > 0 {
		line += fmt.Sprintf("; the broker already had %s by duplicate id", messages(duplicates))
	}
	_, err := fmt.Fprintln(s.Out, display.Harmless(line))
	return err
}

func messages(n int) string { return display.Count(n, "message") }
