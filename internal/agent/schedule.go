package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"labagent/journal"
)

// ErrNeedsPerson ends an unattended agent that could only wait.
var ErrNeedsPerson = errors.New("a person is needed")

// minFreeSpace is what the journal's disk must have left for a run to begin,
// so that a run rarely meets a full disk halfway.
const minFreeSpace = 16 << 20

// schedule starts all that can be started, and returns what to wait on, and how long at most, before looking again.
func (a *Agent) schedule() (<-chan struct{}, time.Duration, error) {
	free, err := a.journal.FreeSpace()
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.life.Err() != nil {
		return nil, 0, context.Cause(a.life)
	}
	a.lowDisk = err == nil && free < minFreeSpace
	if err := a.recordIdentities(); err != nil {
		return nil, 0, err
	}
	wake := a.wake.listen()
	if err := cmp.Or(a.handOutDevices(), a.reviewAll(), a.finished()); err != nil {
		return nil, 0, err
	}
	a.makeIdleSafe()
	return wake, a.untilKeepLapses(tick), nil
}

// handOutDevices serves people first, then the campaigns' runs. What is left over may stand by.
func (a *Agent) handOutDevices() error {
	a.leases.clearRequests()
	if err := a.advanceHand(); err != nil {
		return err
	}
	order := a.inTurn()
	for _, step := range []func(*campaign) error{(*campaign).advance, (*campaign).standBy} {
		for _, c := range order {
			if err := step(c); err != nil {
				return err
			}
		}
	}
	return nil
}

// inTurn lists the campaigns with work left by priority. Equals take turns.
func (a *Agent) inTurn() []*campaign {
	order := slices.DeleteFunc(slices.Clone(a.campaigns), func(c *campaign) bool { return c.Status.Ended() && len(c.open) == 0 && !c.owesAfter() })
	slices.SortStableFunc(order, func(x, y *campaign) int {
		return cmp.Or(cmp.Compare(y.plan.Priority, x.plan.Priority), cmp.Compare(x.lastRun, y.lastRun))
	})
	return order
}

// advance launches the stages that the campaign's runs are due for, and begins or samples the next.
func (c *campaign) advance() error {
	if c.drivenFromOutside() {
		return nil
	}
	for _, r := range slices.Clone(c.open) {
		if err := r.advance(); err != nil {
			return err
		}
	}
	for !c.Status.Ended() && !c.entering && c.blocker() == nil {
		if err := c.queueControls(); err != nil {
			return err
		}
		next, sample := c.next()
		if next == nil && sample == 0 || c.shortFor(next, sample) != nil || !c.agent.request(c.nextDevices()) {
			break
		}
		if next == nil {
			c.startSampling(sample)
			break
		}
		if ready, err := c.prepare(); err != nil {
			return err
		} else if !ready {
			break
		}
		if err := next.begin(); err != nil {
			return err
		}
		if c.usesBench() {
			break
		}
	}
	if err := c.finish(); err != nil {
		return err
	}
	var delayed []*run
	for _, r := range c.open {
		if r.is(starting) {
			r.on(delay)
			delayed = append(delayed, r)
		}
	}
	return c.save(journal.Change{}, delayed...)
}

// advance launches the stage that an idle run is due for.
func (r *run) advance() error {
	c, a := r.campaign, r.agent
	switch {
	case r.abort != nil || r.needsDecision() || c.Halted && r.HoldsDevices():
	case r.is(interrupted):
		if a.safety.Latch() == nil {
			return r.resolve(Retry, "on_interrupt")
		}
	case r.Stage == journal.Cleanup && a.safety.Ready(r.leased()):
		if r.launch(r.afterCleanup); r.is(cleanupHeld) {
			r.on(cleanUp)
			return r.save()
		}
	case r.Stage == journal.OffBench && r.hasWork && !c.protocolChanged:
		if a.stock.hasReserved(&r.reserved) {
			if c.taking != nil {
				return nil
			}
			c.taking = r
		}
		r.launch(r.afterOffBench)
	case r.Stage == journal.Queued && c.metStopWhen() && !r.outlivesGoal():
		r.end(cancel, "the campaign had met stop_when")
		return r.save()
	}
	return nil
}

// noteStart notes that the campaign begins a run, for taking turns and for the time left.
func (c *campaign) noteStart() {
	a := c.agent
	a.turns++
	c.lastRun = a.turns
	if c.StartTime.IsZero() {
		c.StartTime = a.now()
	}
	if c.pace.since.IsZero() {
		c.pace = pace{a.clock.Now(), c.counts.Spent() - c.counts.Pending}
	}
}

// finished returns why an agent that does not serve should end now, if it should.
func (a *Agent) finished() error {
	if a.options.Serve || len(a.jobs)+len(a.requests) > 0 {
		return nil
	}
	var stuck []error
	for _, c := range a.campaigns {
		if c.sampling || c.entering || slices.ContainsFunc(c.open, (*run).busy) || c.aboutToClean() || c.aboutToStartJob() {
			return nil
		}
		why, temporary := c.unfinishedBecause()
		if temporary {
			return nil
		}
		if why != "" {
			stuck = append(stuck, fmt.Errorf("campaign %s: %s", c.Name, why))
		}
	}
	switch {
	case len(stuck) == 0:
		return errDone
	case a.options.Unattended:
		return fmt.Errorf("%w, and nobody can reach an agent that does not listen; start it again with --listen\n%w", ErrNeedsPerson, errors.Join(stuck...))
	}
	return nil
}

// aboutToClean reports whether a cleanup will begin by itself, whatever holds the campaign up.
func (c *campaign) aboutToClean() bool {
	due := slices.ContainsFunc(c.open, func(r *run) bool { return r.Stage == journal.Cleanup && !r.needsDecision() })
	if !due || c.Halted || c.agent.safety.Latch() != nil {
		return false
	}
	b := c.agent.deviceBlocker(c.plan.Devices)
	return b == nil || b.temporary
}

// unfinishedBecause says what a campaign of the file waits for, or that it will go on by itself.
func (c *campaign) unfinishedBecause() (why string, temporary bool) {
	if !c.inFile || c.Status.Ended() && !c.onBench() && !c.owesAfter() {
		return "", false
	}
	if b := c.blocker(); b != nil {
		return b.text, b.temporary
	}
	if c.drivenFromOutside() {
		return "its protocol has no tasks, so it waits for ask and result", false
	}
	if c.waitsForPeople() {
		return c.waitingFor(), false
	}
	if why := c.whyWaiting(); why != "" {
		return why, false
	}
	return "", true
}
