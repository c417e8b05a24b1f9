package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"labagent/hal"
	"labagent/journal"
)

// DoAlone is [Agent.Do] while no agent runs, under the same rules. It takes up no
// campaign, and touches no device but the request's, the interlocks' and any that a
// killed job has left on. It returns when the request's Keep is over, or ctx has ended, with its devices safe.
func DoAlone(ctx context.Context, o Options, r Request) (journal.Job, error) {
	a, err := assemble(o)
	if err != nil {
		return journal.Job{}, err
	}
	defer a.end(nil)
	defer context.AfterFunc(ctx, a.Shutdown)()
	h, err := a.newHandJob(r)
	if err == nil {
		err = a.refuseAlone(h)
	}
	if err != nil {
		return journal.Job{}, err
	}
	h.hold = r.Keep
	a.bench.Hardware.Recall(a.identities)
	<-hal.Start(a.clock, func() {
		defer a.workers.wait(shutdownTimeout)
		defer a.end(nil)
		if err = a.makeLeftoversSafe(); err != nil {
			return
		}
		if len(h.devices) > 0 {
			if err = a.safety.CheckInterlocks(); err != nil {
				return
			}
			a.watchSafety()
		}
		if err = a.locked(func() error { return h.start(a.commit, nil) }); err != nil {
			return
		}
		if ended, _ := a.clock.Wait(a.life, h.done, hal.Forever); !ended { // also after a panic, which closes nothing
			err = errors.Join(context.Cause(a.life), a.safety.MakeSafe(h.devices...))
		}
	})
	select {
	case <-h.done:
		return h.outcome()
	default:
		return journal.Job{}, err
	}
}

// makeLeftoversSafe switches off what a killed job has left on. A campaign's job is for an agent to end.
func (a *Agent) makeLeftoversSafe() error {
	cut, err := a.cutJobs()
	for _, j := range cut {
		if err = cmp.Or(err, a.safety.MakeSafe(j.devices...)); err == nil && j.Occasion == journal.ByHand {
			err = a.locked(func() error { return a.endCutJob(j) })
		}
	}
	return err
}

func (a *Agent) refuseAlone(h *handJob) error {
	if latch := a.safety.Latch(); latch != nil && len(h.devices) > 0 {
		return fmt.Errorf("the bench is stopped and latched (%s), so only readings go out: `labagent serve`, then `labagent reset`", latch.Reason)
	}
	occupants, err := a.journal.OnBench()
	if err != nil {
		return err
	}
	for _, o := range occupants {
		for _, d := range h.devices {
			if slices.Contains(o.Devices, d.Name) {
				return fmt.Errorf("run %d of campaign %s still has its sample on %s, which can only be read meanwhile: `labagent serve`, then see `labagent status`", o.Run, o.Campaign, d.Name)
			}
		}
	}
	if err := h.reserve(); err != nil {
		return fmt.Errorf("%s was not done: %w", h.Name, err)
	}
	return nil
}
