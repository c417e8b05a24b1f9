package agent

import (
	"labagent/hal"
	"labagent/internal/safety"
	"labagent/journal"
)

// Stop is the emergency stop: it latches and makes every device safe. unsafe
// names each device that did not confirm, and err is the journal's failure to
// record the latch. Neither keeps the other from being tried.
func (a *Agent) Stop(reason string) (unsafe, err error) {
	makeSafe := a.safety.Stop(&safety.Trip{Reason: reason})
	<-hal.Start(a.clock, func() {
		recorded := a.workers.start(func() { err = a.recordLatch() })
		unsafe = makeSafe()
		hal.Join(a.clock, recorded)
	})
	return unsafe, err
}

// watchSafety starts the interlocks and watchdogs. What is slow is left to other goroutines, so that they go on.
func (a *Agent) watchSafety() {
	a.safety.Watch(a.workers.start, safety.Listener{
		Tripped: func(makeSafe func() error) {
			a.workers.start(func() { _ = a.recordLatch() }) // a failed commit ends the agent
			a.workers.start(func() {
				if err := makeSafe(); err != nil {
					a.notify(Notice{Event: "tripped", Text: err.Error()})
				}
				a.wakeLoop()
			})
		},
		Holds: func() { a.workers.start(a.wakeLoop) },
		// The run ends, since its result could look like one of the conditions that were asked for.
		WatchdogMissed: func(d *hal.Named, cause error) {
			if tasks := a.leases[d.Name].tasks.Load(); tasks != nil {
				tasks.abort(cause)
			}
			a.workers.start(func() { a.log.Warn(cause.Error()) })
		},
	})
}

// recordLatch returns once the latch is on disk, with what it means for each campaign.
func (a *Agent) recordLatch() error {
	return a.locked(func() error {
		if err := a.commit(journal.Change{}); err != nil {
			return err
		}
		a.wake.fire() // for what waits to be done by hand
		return a.reviewAll()
	})
}

func (a *Agent) reportLatch(latch *journal.Latch) {
	a.log.Error(latchedMessage + latch.Reason)
	a.notify(Notice{Event: "tripped", Text: "The bench is stopped: " + latch.Reason})
}

const latchedMessage = "the bench is stopped until `labagent reset`: "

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
	stops := a.safety.Stops()
	if a.safety.Latch() == nil {
		return nil
	}
	<-hal.Start(a.clock, func() { err = a.safety.CheckInterlocks() })
	if err != nil {
		return refuse(ErrConflict, "the bench stays stopped: %w", err)
	}
	// While the lock is held no stage is launched, so nothing acts before the reset is on disk.
	return a.locked(func() error {
		if err := a.commit(journal.Change{}); err != nil || a.safety.Latch() == nil {
			return err
		}
		for _, c := range a.campaigns {
			c.Halted = c.usesBench() && !c.Status.Ended() || c.onBench() || c.owesAfter()
		}
		if err := a.reviewAll(); err != nil { // first, so that no crash leaves a campaign free to move
			return err
		}
		if err := a.writer.reset(stops); err != nil {
			return err
		}
		a.wake.fire()
		a.log.Info("the stop is reset")
		return nil
	})
}
