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
	"labagent/internal/procedure"
	"labagent/internal/safety"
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
	identities, err := readIdentities(j.Reader)
	if err != nil {
		return nil, err
	}
	bench.Hardware.Recall(identities)

	life, end := context.WithCancelCause(context.Background())
	defer context.AfterFunc(ctx, func() { end(ErrShutdown) })()
	group := &workers{clock: clock, onPanic: end}
	monitor := safety.New(life, bench.Safety(), clock, log, nil)
	w := &writer{save: j.Commit, clock: clock, safety: monitor, onFailure: end, onLatch: func(l *journal.Latch) { log.Error(latchedMessage + l.Reason) }}
	live := &procedure.Live{Clock: clock, Record: &procedure.Record{}, Trace: h.Trace, Commit: func(events []journal.Event) error {
		return w.commit(journal.Change{Events: events})
	}}
	<-hal.Start(clock, func() {
		defer group.wait(shutdownTimeout)
		defer end(nil)
		if err = monitor.CheckInterlocks(); err != nil {
			return
		}
		monitor.Watch(group.start, safety.Listener{
			Tripped: func(makeSafe func() error) {
				group.start(func() { _ = w.commit(journal.Change{}) }) // it records the latch; a failure ends life
				group.start(func() { _ = makeSafe() })                 // the monitor logs a fault
			},
			Holds:          func() {},
			WatchdogMissed: func(_ *hal.Named, cause error) { log.Warn(cause.Error()) },
		})
		group.run(func() {
			permit := monitor.Use(h.Device)
			if results, err = live.Do(permit, "by hand", &procedure.Call{Device: h.Device, Action: h.Action}, h.Sent); err == nil {
				err = hal.Sleep(permit, clock, h.Hold)
			}
		})
		err = errors.Join(cmp.Or(err, context.Cause(life)), monitor.MakeSafe(h.Device))
	})
	return results, err
}
