package agent

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"sync"
	"time"

	"labagent/hal"
)

// signal is a broadcast that a clock can wait on. Its owner's lock guards it.
type signal struct{ next chan struct{} }

func (s *signal) listen() <-chan struct{} {
	if s.next == nil {
		s.next = make(chan struct{})
	}
	return s.next
}

func (s *signal) fire() {
	if s.next != nil {
		close(s.next)
		s.next = nil
	}
}

var errPanic = errors.New("panic")

// workers counts goroutines, and turns a panic in one into an orderly end.
type workers struct {
	clock   hal.Clock
	onPanic func(error)

	mu   sync.Mutex
	busy int
	idle signal
}

func (w *workers) start(f func()) <-chan struct{} {
	w.add(1)
	return hal.Start(w.clock, func() {
		defer w.add(-1)
		w.run(f)
	})
}

// run calls f in this goroutine.
func (w *workers) run(f func()) {
	defer func() {
		if cause := recover(); cause != nil {
			w.onPanic(fmt.Errorf("%w: %v\n%s", errPanic, cause, debug.Stack()))
		}
	}()
	f()
}

func (w *workers) add(n int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.busy += n; w.busy == 0 {
		w.idle.fire()
	}
}

// wait returns once no goroutine is left, or after limit.
func (w *workers) wait(limit time.Duration) {
	w.mu.Lock()
	busy, idle := w.busy, w.idle.listen()
	w.mu.Unlock()
	if busy > 0 {
		_, _ = w.clock.Wait(context.Background(), idle, limit) // this context never ends
	}
}
