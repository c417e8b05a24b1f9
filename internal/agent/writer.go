package agent

import (
	"fmt"
	"sync"
	"sync/atomic"

	"labagent/hal"
	"labagent/internal/safety"
	"labagent/journal"
)

// writer is the one way to the journal, for the agent and for running
// procedures alike. After a failure it writes nothing more, since memory is
// then ahead of the journal.
type writer struct {
	save      func(journal.Change) error
	clock     hal.Clock
	safety    *safety.Monitor
	onLatch   func(*journal.Latch) // once it is on disk
	onFailure func(error)

	mu      sync.Mutex
	latch   *journal.Latch // the last that was written
	failure atomic.Pointer[error]
}

// err says why nothing more is written, or is nil.
func (w *writer) err() error {
	if failure := w.failure.Load(); failure != nil {
		return *failure
	}
	return nil
}

func (w *writer) fail(err error) error {
	w.failure.Store(&err)
	w.onFailure(err)
	return err
}

// close waits for a commit under way, and refuses any more.
func (w *writer) close() {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.failure.Store(&ErrShutdown)
}

// commit returns once a change is on disk. A new latch goes first, so that the
// journal never holds what followed from a stop without the stop.
func (w *writer) commit(change journal.Change) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if latch := w.safety.Latch(); latch != nil && latch != w.latch {
		w.latch = latch
		err := w.write(journal.Change{Events: []journal.Event{{At: latch.At, Kind: journal.Tripped, Text: latch.Reason}}})
		if w.onLatch(latch); err != nil {
			return err
		}
	}
	return w.write(change)
}

// reset clears the latch and records that, unless there have been more stops
// than these. No intent, and no later stop, is written in between.
func (w *writer) reset(stops int) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.safety.Reset(stops) {
		return refuse(ErrConflict, "the bench stays stopped: it was stopped again during the reset")
	}
	return w.write(journal.Change{Events: []journal.Event{{Kind: journal.LatchReset}}})
}

func (w *writer) write(change journal.Change) error {
	if err := w.err(); err != nil || isEmpty(change) {
		return err
	}
	for i := range change.Events {
		if change.Events[i].At.IsZero() {
			change.Events[i].At = w.clock.Now()
		}
	}
	if err := w.save(change); err != nil {
		return w.fail(fmt.Errorf("nothing more can be recorded: %w", err))
	}
	return nil
}

// isEmpty reports whether there is nothing to write. Whatever else the agent changes comes with an event.
func isEmpty(change journal.Change) bool {
	return change.Campaign == nil && len(change.Events)+len(change.Parts) == 0
}
