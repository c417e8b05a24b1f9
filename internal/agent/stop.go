package agent

import (
	"labagent/hal"
	"labagent/journal"
)

// Stop is the emergency stop: it latches and makes every device safe. unsafe
// names each device that did not confirm, and err is the journal's failure to
// record the latch. Neither keeps the other from being tried.
func (a *Agent) Stop(reason string) (unsafe, err error) {
	makeSafe := a.guard.engage(&trip{reason: reason})
	<-hal.Start(a.clock, func() {
		recorded := a.workers.start(func() { err = a.recordLatch() })
		unsafe = makeSafe()
		hal.Join(a.clock, recorded)
	})
	return unsafe, err
}

// tripped hears from the interlocks: of a failure, or nil of one that holds again.
// It leaves the slow parts to others, so that the interlock goes on watching.
func (a *Agent) tripped(t *trip) {
	if t == nil {
		a.workers.start(a.rouse)
		return
	}
	if makeSafe := a.guard.engage(t); makeSafe != nil {
		a.workers.start(func() { _ = a.recordLatch() }) // a failed commit ends the agent
		a.workers.start(func() {
			if err := makeSafe(); err != nil {
				a.notify(Notice{Event: "tripped", Text: err.Error()})
			}
			a.rouse()
		})
	}
}

// rouse has the loop look again.
func (a *Agent) rouse() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.wake.fire()
}

// recordLatch returns once the latch is on disk.
func (a *Agent) recordLatch() error {
	return a.locked(func() error { return a.announce(journal.Change{}) })
}

// commitLatch goes before every other write, so that the journal never holds
// what followed from a stop without the stop.
func (a *Agent) commitLatch() error {
	latch := a.guard.latched()
	if latch == nil || latch == a.recorded {
		return nil
	}
	a.recorded = latch
	err := a.write(journal.Change{Events: []journal.Event{{At: latch.At, Kind: journal.Tripped, Data: journal.Data{Text: latch.Reason}}}})
	a.log.Error("the bench is stopped until `labagent reset`: " + latch.Reason)
	a.notify(Notice{Event: "tripped", Text: "The bench is stopped: " + latch.Reason})
	return err
}

// Reset clears the latch, unless an interlock fails when read afresh or the
// bench is stopped again meanwhile. Nothing moves until a campaign is resumed,
// which resume does for all that the stop has halted. It returns those that wait.
func (a *Agent) Reset(resume bool) (halted []string, err error) {
	if err := a.unlatch(); err != nil {
		return nil, err
	}
	err = a.locked(func() error {
		for _, c := range a.campaigns {
			if c.Halted = c.Halted && !resume; c.Halted {
				halted = append(halted, c.Name)
			}
		}
		return a.reviewAll()
	})
	return halted, err
}

func (a *Agent) unlatch() (err error) {
	stops := a.guard.stopsSoFar()
	if a.guard.latched() == nil {
		return nil
	}
	<-hal.Start(a.clock, func() { err = a.guard.recheck() })
	if err != nil {
		return refuse(ErrConflict, "the bench stays stopped: %w", err)
	}
	// While the lock is held no intent can be journaled, so nothing acts before the reset is on disk.
	return a.locked(func() error {
		if err := a.commit(journal.Change{}); err != nil || a.guard.latched() == nil {
			return err
		}
		for _, c := range a.campaigns {
			c.Halted = c.usesBench() && !c.Status.Ended() || c.onBench()
		}
		if err := a.reviewAll(); err != nil { // first, so that no crash leaves a campaign free to move
			return err
		}
		if !a.guard.release(stops) {
			return refuse(ErrConflict, "the bench stays stopped: it was stopped again during the reset")
		}
		if err := a.write(journal.Change{Events: []journal.Event{{Kind: journal.LatchReset}}}); err != nil {
			return err
		}
		a.log.Info("the stop is reset")
		return nil
	})
}

// announce commits a change to the bench as a whole, and what it means for each campaign.
func (a *Agent) announce(change journal.Change) error {
	if err := a.commit(change); err != nil {
		return err
	}
	return a.reviewAll()
}

// starved ends the run on a device whose watchdog may have switched it off:
// its result could look like one of the conditions that were asked for.
func (a *Agent) starved(d *hal.Named, cause error) {
	a.workers.start(func() {
		defer a.log.Warn(cause.Error())
		a.mu.Lock()
		defer a.mu.Unlock()
		if r := a.holders()[d.Name]; r != nil && r.Stage == journal.OnBench && r.abort != nil {
			r.abort(cause)
		}
	})
}
