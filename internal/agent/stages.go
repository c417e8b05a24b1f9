package agent

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"strconv"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/internal/safety"
	"labagent/journal"
	"labagent/spec"
)

// The functions of this file take a run through its stages, in this order.

// begin takes a queued run to its first task.
func (r *run) begin() error {
	c, a := r.campaign, r.agent
	c.noteStart()
	if err := r.stillAllowed(); err != nil {
		r.end(discard, "the bench file no longer allows this point: "+err.Error())
		return r.save()
	}
	r.log(journal.RunBegan, journal.Data{})
	r.Reason, r.StartTime = "", a.now()
	r.Controls, r.FromControls = c.latestControls()
	forecast := c.plan.Protocol.Forecast(givenTo(c.plan, &r.Run))
	a.stock.reserve(&r.reserved, forecast.Needs)
	switch {
	case forecast.Refusal != nil:
		r.fail(forecast.Refusal)
	case !c.usesBench():
		r.reassess()
	default:
		r.on(begin)
		c.takeBench()
		if err := r.save(); err != nil {
			return err
		}
		r.launch(r.afterBench)
		return nil
	}
	return r.saveOutcome()
}

func (r *run) stillAllowed() (err error) {
	plan := r.campaign.plan
	if r.Control == "" {
		_, err = plan.Domain.CheckedPoint(r.Inputs)
	} else if k := plan.Control(r.Control); k == nil || !maps.Equal(spec.Values(k.Inputs), r.Inputs) {
		err = fmt.Errorf("the control %s has changed", r.Control)
	}
	return err
}

// launch runs the run's present stage in a goroutine. If that ends early, the
// run's devices are made safe. after then hears, under the lock, how it ended
// and what aborted it, if anything did.
func (r *run) launch(after func(err, aborted error) error) {
	a, c := r.agent, r.campaign
	plan := r.plan()
	if r.HoldsDevices() { // only the present plan's devices are connected
		plan = c.plan
	}
	compiled, stage, given, live := &plan.Protocol.Procedure, r.Stage, givenTo(plan, &r.Run), r.connect()
	parent, devices := a.life, compiled.OffBench.Devices
	if r.HoldsDevices() {
		devices = r.leased()
		live.Prepared = procedure.Shared(devices, c.plan.Prepared)
		parent = a.safety.Use(devices...)
	}
	ctx, abort := context.WithCancelCause(hal.WithFolder(parent, filepath.Join(a.journal.Path()+".runs", c.Name, strconv.Itoa(r.ID))))
	r.abort = abort
	stops := a.safety.Stops()
	for _, d := range devices {
		if stage == journal.OnBench { // a cleanup is never aborted but by a stop
			a.leases[d.Name].tasks.Store(&benchTasks{c.Name, abort})
		}
	}
	a.workers.start(func() {
		defer abort(nil)
		unsaved, err := live.Run(ctx, compiled, stage, given)
		aborted := context.Cause(ctx)
		if err != nil {
			priority := hal.TaskPriority
			if aborted != nil {
				priority = hal.SafetyPriority
			}
			_ = a.safety.PrepareSafe(devices, priority)() // the monitor logs a fault, and it holds up the cleanup
		}
		_ = a.locked(func() error { // a failed commit ends the agent
			r.unsaved = append(r.unsaved, r.label(unsaved)...)
			if errors.Is(aborted, errCancelled) && r.Verdict() != journal.Cancelled { // Cancel is still waiting for the lock
				_ = c.cancel()
			}
			r.abort = nil
			r.letOthersTake()
			for _, d := range devices {
				a.leases[d.Name].lastUsed = a.clock.Now()
				a.leases[d.Name].tasks.Store(nil)
			}
			if len(devices) > 0 {
				c.leaveBench(stops)
			}
			a.wake.fire()
			if err != nil && a.life.Err() != nil {
				return a.commit(journal.Change{Events: r.drain()}) // the next start decides what becomes of it
			}
			return after(err, aborted)
		})
	})
}

func (r *run) afterBench(err, aborted error) error {
	trip, tripped := errors.AsType[*safety.Trip](aborted)
	_, unconfirmed := errors.AsType[hal.Unconfirmed](err)
	switch {
	case err == nil || r.deferred() != "":
		r.cleanUp()
	case tripped && trip.BlamesPoint && r.agent.leases.soleHolder(trip.Sensor) == r:
		r.fail(procedure.BadCondition(trip))
	case tripped:
		r.interrupt("the bench was stopped: " + trip.Reason)
	case unconfirmed:
		r.interrupt(err.Error())
		r.campaign.countFailure(err.Error())
	default:
		r.fail(err)
	}
	return r.saveOutcome()
}

// cleanUp has the run's cleanup come next. The loop launches it once the devices are ready.
func (r *run) cleanUp() {
	r.on(cleanUp)
	r.refresh()
	switch c := r.campaign; {
	case len(c.plan.Protocol.OnBench.Cleanup) == 0:
		r.leaveBench()
	case c.protocolChanged:
		r.failCleanup(errProtocolChanged)
	case c.Halted || r.agent.safety.Latch() != nil:
		r.on(hold)
	}
}

func (r *run) afterCleanup(err, aborted error) error {
	switch {
	case err == nil:
		r.leaveBench()
	case aborted != nil: // by a stop
		r.on(hold)
	default:
		r.failCleanup(err)
	}
	return r.saveOutcome()
}

func (r *run) leaveBench() {
	deferred := r.deferred()
	if r.on(leaveBench); deferred != "" {
		r.on(deferred)
		return
	}
	switch r.reassess(); {
	case r.Stage == "":
	case r.campaign.Status == journal.CampaignCancelled:
		r.end(cancel, errCancelled.Error())
	case !r.hasWork && r.Control == "": // only a person can still fail it
		r.campaign.Failures = 0
	}
}

func (r *run) afterOffBench(err, _ error) error {
	switch {
	case r.Stage != journal.OffBench: // a person has ended it
		return r.agent.commit(journal.Change{Events: r.drain()})
	case err == nil || errors.Is(err, procedure.ErrUnanswered) || errors.Is(err, hal.ErrBadCondition):
		r.reassess() // which finds a bad condition again, unless an entry was corrected meanwhile
	default:
		r.fail(err)
	}
	return r.saveOutcome()
}

// reassess gives a run that holds no device the state that its record and people's entries call for.
func (r *run) reassess() {
	r.on(reassess)
	d := r.refresh()
	r.Blame, r.Reason, r.Prompts, r.hasWork = "", "", d.Prompts, errors.Is(d.Err, procedure.ErrNotDone)
	switch {
	case d.Err == nil:
		r.on(complete)
	case !procedure.Unfinished(d.Err):
		r.fail(d.Err)
	case r.hasWork && r.benchLeftUndone(&r.Run):
		r.fail(fmt.Errorf("what was entered calls for a task that the bench passed over: %w", d.Err))
	case len(d.Prompts) > 0:
		r.on(ask)
	}
}

// end fails, discards or cancels a run, or starts it over. One on the bench is cleaned up first.
func (r *run) end(e event, reason string) {
	r.Reason = reason
	if r.on(e); r.Stage == journal.OnBench && r.abort == nil {
		r.cleanUp()
	}
}

func (r *run) fail(cause error) {
	r.Blame = journal.BlameInstrument
	if errors.Is(cause, hal.ErrBadCondition) {
		r.Blame = journal.BlameCondition
	}
	r.end(fail, cause.Error())
}

// saveOutcome saves what the agent has made of a run, and acts on a failure: it
// is counted, and a point that a person chose is queued again if the point
// was not to blame and no dose of it went out. The optimizer decides for its own.
func (r *run) saveOutcome() error {
	c := r.campaign
	switch {
	case r.is(completed) && r.Control == "": // a good blank says nothing for the samples
		c.Failures = 0
	case r.Verdict() == journal.Failed && r.saved.Verdict() != journal.Failed:
		c.countFailure(r.Reason)
		chosen := r.Source == journal.SourceGiven || r.Source == journal.SourcePerson || r.Source == journal.SourceRetry
		if chosen && r.Blame == journal.BlameInstrument && !c.Status.Ended() {
			if !r.record.Dosed(c.plan.Protocol.Tasks) || c.plan.Protocol.Restartable || c.plan.OnInterrupt == string(Retry) {
				return r.save(c.repeat(r, journal.SourceRetry))
			}
			r.Reason += fmt.Sprintf(". Its doses are not given again unasked: `labagent queue %s --replicate %d` repeats it", c.Name, r.ID)
			c.agent.notify(Notice{Event: "needs_person", Campaign: c.Name, Text: fmt.Sprintf("Run %d of campaign %s failed: %s", r.ID, c.Name, r.Reason)})
		}
	}
	return r.save()
}

func (c *campaign) countFailure(reason string) {
	if c.Failures++; c.Failures >= c.plan.MaxFailuresInARow {
		why := fmt.Sprintf("a run failed with %q", reason)
		if c.Failures > 1 {
			why = fmt.Sprintf("%d runs failed in a row, the last with %q", c.Failures, reason)
		}
		c.pause(why)
	}
}
