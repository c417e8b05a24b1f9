package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/journal"
	"labagent/spec"
)

// HandCall is one action, done by hand while no agent runs.
type HandCall struct {
	Device *hal.Named
	Action hal.Action
	Sent   spec.Values // as [hal.Action.Prepare] returned them
	// Hold is how long the device is left as the action set it.
	Hold time.Duration
	// Trace hears the exchanges of the action itself.
	Trace func(hal.Exchange)
}

// Read takes a reading by hand. It needs no journal, and is allowed while the bench is stopped.
func (h HandCall) Read(ctx context.Context, clock hal.Clock) (results spec.Values, err error) {
	<-hal.Start(clock, func() { results, err = h.Device.Perform(hal.WithTrace(ctx, h.Trace), h.Action, h.Sent) })
	return results, err
}

// Do does an action under a run's rules: the limits, the latch and the
// interlocks hold, the intent is journaled first, and the device ends safe.
func (h HandCall) Do(ctx context.Context, bench *config.Bench, j *journal.Journal, clock hal.Clock, log *slog.Logger) (results spec.Values, err error) {
	latch, err := j.Latch()
	if err != nil {
		return nil, err
	}
	if latch != nil {
		return nil, fmt.Errorf("the bench is stopped and latched (%s), so only readings go out: `labagent serve`, then `labagent reset`", latch.Reason)
	}
	a := newAgent(Options{Bench: bench, Journal: j, Clock: clock, Log: log}, nil)
	if err := a.readIdentities(); err != nil {
		return nil, err
	}
	a.recall()
	defer context.AfterFunc(ctx, a.Shutdown)()
	<-hal.Start(clock, func() {
		if err = a.guard.recheck(); err != nil {
			return
		}
		a.guard.watch(&a.workers, a.tripped, a.starved)
		a.workers.guarded(func() { results, err = h.journaled(a) })
		err = errors.Join(cmp.Or(err, context.Cause(a.life)), a.guard.makeSafe([]*hal.Named{h.Device}))
		a.end(errDone)
		a.workers.wait(farewell)
	})
	return results, err
}

func (h HandCall) journaled(a *Agent) (spec.Values, error) {
	note := func(kind journal.EventKind, data journal.Data) error {
		return a.locked(func() error {
			return a.commit(journal.Change{Events: []journal.Event{{Kind: kind, Task: "by hand", Data: data}}})
		})
	}
	if err := note(journal.Intent, journal.Data{Text: h.Device.Name + "." + h.Action.Name, Values: h.Sent}); err != nil {
		return nil, err
	}
	ctx := a.guard.use([]*hal.Named{h.Device})
	results, err := h.Device.Perform(hal.WithTrace(ctx, h.Trace), h.Action, h.Sent)
	if err != nil {
		return nil, errors.Join(err, note(journal.TaskFailed, journal.Data{Text: err.Error()}))
	}
	if err := note(journal.TaskDone, journal.Data{Values: results}); err != nil {
		return results, err
	}
	return results, hal.Sleep(ctx, a.clock, h.Hold)
}
