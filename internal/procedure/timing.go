package procedure

import (
	"context"
	"fmt"
	"time"

	"labagent/hal"
)

// How late a wait may end, beside 1% of its length.
const (
	// commitGrace is for labagent itself, up to the moment that the next action's intent is on disk.
	commitGrace = 400 * time.Millisecond
	// An action may then have to let an interlock's exchange end, and a reading may be asked again.
	actionGrace  = time.Second
	readingGrace = 5 * time.Second
)

// timing follows a sequence of tasks on the bench. What a wait times begins
// with the action before it and ends with the one after it, so a slow disk, a
// frozen program and a port that hangs all count. Nil times nothing.
type timing struct {
	since   hal.Stopwatch // the end of the last task that takes time, waits aside
	wait    string        // the latest wait since then, if any
	planned time.Duration // of all waits since then
	hasWait bool          // some task on the bench is a wait
}

func newTiming(clock hal.Clock, tasks []*Task) *timing {
	return &timing{since: hal.NewStopwatch(clock), hasWait: First[*Wait](tasks...) != nil}
}

func (t *timing) restart(clock hal.Clock) {
	if t != nil {
		t.since, t.wait, t.planned = hal.NewStopwatch(clock), "", 0
	}
}

// fork returns the timing of a parallel branch.
func (t *timing) fork() *timing {
	if t == nil {
		return nil
	}
	return new(*t)
}

// follow goes on from a branch.
func (t *timing) follow(branch *timing) {
	if t != nil {
		*t = *branch
	}
}

// add begins a wait, and returns how much of it is left, which may be less than nothing.
func (t *timing) add(wait string, d time.Duration) time.Duration {
	if t == nil {
		return d
	}
	t.wait, t.planned = wait, t.planned+d
	return t.planned - t.since.Elapsed()
}

// check fails if a wait that ended at the given moment has overrun.
func (t *timing) check(ended time.Time, grace time.Duration) error {
	if t == nil || t.wait == "" {
		return nil
	}
	return hal.OnTime(t.planned, t.since.Until(ended), grace)
}

// checkBefore is check for the action that follows the wait.
func (t *timing) checkBefore(at time.Time, grace time.Duration) error {
	if err := t.check(at, grace); err != nil {
		return fmt.Errorf("the wait %s before it %w", t.wait, err)
	}
	return nil
}

// watchForFreezes watches only where there is a wait: whatever that times, it
// goes on through a freeze in any task around it.
func (t *timing) watchForFreezes(clock hal.Clock) (end func() time.Duration) {
	if t == nil || !t.hasWait {
		return func() time.Duration { return 0 }
	}
	return hal.WatchForFreezes(clock)
}

// pause is the time between two readings of a task.
func (t *timing) pause(ctx context.Context, clock hal.Clock, d time.Duration) error {
	watch := hal.NewStopwatch(clock)
	if err := hal.Sleep(ctx, clock, d); err != nil || t == nil {
		return err
	}
	if err := hal.OnTime(d, watch.Elapsed(), actionGrace); err != nil {
		return fmt.Errorf("the pause between two readings %w", err)
	}
	return nil
}
