// Package haltest has a port whose far end a test plays, for testing drivers
// against transcripts. Under [testing/synctest] its waits take no real time.
package haltest

import (
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"time"

	"labagent/hal"
)

// Port is a set of transports in which every line leads to one instrument.
type Port struct {
	hal.Transports // for everything but lines; may be nil

	// Respond, if set, hears each request and returns the immediate reply.
	Respond func(request string) string

	mu        sync.Mutex
	open      *stream
	unplugged bool
	requests  []string
}

// Dial implements [hal.Transports].
func (p *Port) Dial(context.Context, hal.Port) (hal.Stream, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.unplugged {
		return nil, os.ErrNotExist
	}
	p.open = &stream{port: p, news: make(chan struct{}, 1)}
	return p.open, nil
}

// Reserve implements [hal.Transports].
func (*Port) Reserve(context.Context, hal.Port) (io.Closer, error) { return io.NopCloser(nil), nil }

// Say has the instrument speak. With the port closed, nobody hears it.
func (p *Port) Say(text string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open != nil {
		p.open.unread = append(p.open.unread, text...)
		p.open.wake()
	}
}

// SayAfter has the instrument speak later.
func (p *Port) SayAfter(d time.Duration, text string) { time.AfterFunc(d, func() { p.Say(text) }) }

// Unplug breaks the link, and the port cannot be opened again for a time.
func (p *Port) Unplug(d time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open != nil {
		p.open.wake()
	}
	p.open, p.unplugged = nil, true
	time.AfterFunc(d, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.unplugged = false
	})
}

// Requests returns what has been written so far, one write each.
func (p *Port) Requests() []string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.requests)
}

type stream struct {
	port   *Port
	unread []byte
	news   chan struct{}
}

func (s *stream) wake() {
	select {
	case s.news <- struct{}{}:
	default:
	}
}

func (s *stream) take(into []byte) (int, error) {
	s.port.mu.Lock()
	defer s.port.mu.Unlock()
	if s.port.open != s {
		return 0, io.EOF
	}
	n := copy(into, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

func (s *stream) Read(ctx context.Context, into []byte, timeout time.Duration) (int, error) {
	var expired <-chan time.Time
	for {
		if n, err := s.take(into); n > 0 || err != nil || timeout == 0 {
			return n, err
		}
		if expired == nil {
			expired = time.After(timeout)
		}
		select {
		case <-s.news:
		case <-expired:
			return 0, nil
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
}

func (s *stream) Write(_ context.Context, request []byte, _ time.Duration) error {
	if _, err := s.take(nil); err != nil {
		return err
	}
	p := s.port
	p.mu.Lock()
	p.requests = append(p.requests, string(request))
	p.mu.Unlock()
	if p.Respond != nil {
		p.Say(p.Respond(string(request)))
	}
	return nil
}

func (s *stream) Close() error {
	s.port.mu.Lock()
	defer s.port.mu.Unlock()
	if s.port.open == s {
		s.port.open = nil
	}
	return nil
}
