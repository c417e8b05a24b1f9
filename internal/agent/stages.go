package agent

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
)

// launch runs the tasks of the run's present stage in a goroutine. If they end
// early, the run's devices are made safe. after then hears, under the lock,
// how they ended and what aborted them, if anything did.
//
// A cleanup always runs from its top, since a safe state may have undone its
// setpoints; a `never` action that was done is passed over.
func (r *run) launch(tasks []*procedure.Task, after func(err, aborted error) error) {
	a, plan := r.agent, r.campaign.plan
	l := live{r, r.Stage}
	w := newWalk(l, plan, r.Inputs, nil)
	parent, devices := a.life, []*hal.Named(nil)
	if r.HoldsDevices() {
		devices = plan.Protocol.OnBench.Devices
		parent = a.guard.use(devices)
		forget(devices)
	} else {
		w.values, w.entered = deriveBench(plan, &r.Run, r.record).values, r.Entered
	}
	folder := filepath.Join(a.journal.Path()+".runs", r.campaign.Name, strconv.Itoa(r.ID))
	ctx, abort := context.WithCancelCause(hal.WithFolder(parent, folder))
	r.abort = abort
	a.workers.start(func() {
		defer abort(nil)
		if l.stage == journal.OnBench {
			ctx = withTiming(ctx, newTiming(a.clock, tasks))
		}
		err := l.vouch(ctx, devices, w.tasks(ctx, tasks))
		aborted := context.Cause(ctx)
		if err != nil {
			priority := hal.TaskPriority
			if aborted != nil {
				priority = hal.SafetyPriority
			}
			_ = a.guard.book(devices, priority)() // the guard logs a fault, and it holds up the cleanup
		}
		_ = a.locked(func() error { // a failed commit ends the agent
			r.abort = nil
			r.letOthersDraw()
			for _, d := range devices {
				a.idleSince[d] = a.clock.Now()
			}
			a.wake.fire()
			if err != nil && a.life.Err() != nil {
				return r.flush() // the next start decides what becomes of it
			}
			return after(err, aborted)
		})
	})
}

func (r *run) afterBench(err, aborted error) error {
	t, tripped := errors.AsType[*trip](aborted)
	_, lost := errors.AsType[hal.Unconfirmed](err)
	switch {
	case r.Outcome != "" || err == nil:
		r.toCleanup(r.Outcome)
	case tripped && r.blamedBy(t):
		r.fail(badPoint{t})
	case tripped:
		r.cut("the bench was stopped: " + t.reason)
	case lost:
		r.cut(err.Error())
		r.campaign.countFailure(err.Error())
	default:
		r.fail(err)
	}
	return r.conclude()
}

func (r *run) afterCleanup(err, aborted error) error {
	switch {
	case err == nil:
		r.leaveBench()
	case aborted != nil: // by a stop: it is tried again after the reset
		r.Status = journal.Waiting
	default:
		r.Status, r.Unclean = journal.Interrupted, err.Error()
	}
	return r.conclude()
}

func (r *run) afterOffBench(err, _ error) error {
	switch {
	case r.Stage != journal.OffBench: // a person has ended it
		return nil
	case err == nil || errors.Is(err, errParked) || errors.Is(err, hal.ErrBadCondition):
		r.settle() // which finds a bad condition again, unless an entry was corrected meanwhile
	default:
		r.fail(err)
	}
	return r.conclude()
}

// blamedBy reports whether a trip marks this run's point as a bad condition.
// With several samples on the bench, only one that holds the sensor is blamed.
func (r *run) blamedBy(t *trip) bool {
	if !t.blamesPoint {
		return false
	}
	holders := r.agent.holders()
	if holder := holders[t.sensor.Name]; holder != nil {
		return holder == r
	}
	return len(holders) == len(r.Devices)
}

// refresh brings the run's values and outputs up to date with its record.
func (r *run) refresh() derivation {
	d := derive(r.campaign.plan, r.campaign.plan.Protocol.Tasks, &r.Run, r.record)
	r.Values, r.Outputs, r.Bounds, r.Actual = d.values, d.outputs, d.bounds, d.actual
	if r.Outcome != "" {
		r.dropOutputs()
	}
	return d
}

func (r *run) dropOutputs() { r.Outputs, r.Bounds = map[string]float64{}, nil }

// settle gives a run that is off the bench the status that its record and people's entries call for.
func (r *run) settle() {
	r.Blame, r.Reason = "", ""
	d := r.refresh()
	r.Stage, r.Prompts, r.due = journal.OffBench, d.prompts, errors.Is(d.err, errNotYet)
	switch {
	case d.err == nil:
		r.finish(journal.Completed, "")
	case !unfinished(d.err):
		r.fail(d.err)
	case r.due && leftUndone(r.campaign.plan, &r.Run, r.record):
		r.fail(fmt.Errorf("what was entered calls for a task that the bench passed over: %w", d.err))
	case len(d.prompts) > 0:
		r.Status = journal.Waiting
	default:
		r.Status = journal.Running
	}
}

func (r *run) fail(cause error) {
	r.Blame = journal.BlameInstrument
	if errors.Is(cause, hal.ErrBadCondition) {
		r.Blame = journal.BlameCondition
	}
	r.end(journal.Failed, cause.Error())
}

// end decides a run's status. One that is on the bench takes it once it is cleaned up.
func (r *run) end(status journal.RunStatus, reason string) {
	switch r.Reason = reason; {
	case !r.HoldsDevices():
		r.finish(status, reason)
	case r.Stage == journal.OnBench && r.abort == nil:
		r.toCleanup(status)
	default:
		r.Outcome = status
		r.dropOutputs()
	}
}

func (r *run) finish(status journal.RunStatus, reason string) {
	r.Status, r.Reason, r.Stage, r.Outcome = status, reason, "", ""
	r.Prompts, r.reserved, r.due = nil, nil, false
	if status != journal.Completed {
		r.dropOutputs()
	}
	if r.EndTime.IsZero() {
		r.EndTime = r.agent.now()
	}
}

func (r *run) toCleanup(outcome journal.RunStatus) {
	r.Status, r.Stage, r.Outcome, r.Prompts = journal.Running, journal.Cleanup, outcome, nil
	switch c := r.campaign; {
	case len(c.plan.Protocol.OnBench.Cleanup) == 0:
		if outcome != "" {
			r.refresh()
		}
		r.leaveBench()
		return
	case c.foreign:
		r.Status, r.Unclean = journal.Interrupted, errForeignCleanup.Error()
	case c.Halted || r.agent.guard.latched() != nil:
		r.Status = journal.Waiting
	}
	r.refresh()
}

var errForeignCleanup = errors.New("its protocol is no longer in the bench file as it was")

func (r *run) leaveBench() {
	outcome := r.Outcome
	r.Stage, r.Outcome, r.Devices, r.Unclean = journal.OffBench, "", nil, ""
	switch outcome {
	case "":
		switch r.settle(); {
		case r.Stage == "":
		case r.campaign.Status == journal.CampaignCancelled:
			r.finish(journal.Cancelled, errCancelled.Error())
		case !r.due: // only a person can still fail it
			r.campaign.Failures = 0
		}
	case journal.Waiting: // it starts over
		r.State = journal.State{Status: journal.Waiting, Stage: journal.Queued, Reason: r.Reason, Excluded: r.Excluded, Outputs: map[string]float64{}}
		r.Values, r.reserved = nil, nil
	default:
		r.finish(outcome, r.Reason)
	}
}

// cut decides what becomes of a run whose devices were made safe under it. Even
// with every task done, nobody can tell any more whether they kept their settings.
func (r *run) cut(why string) {
	switch {
	case r.Outcome != "":
		r.toCleanup(r.Outcome)
	case len(r.record.sent) == 0 || r.campaign.plan.Protocol.Restartable:
		r.Reason = "started over: " + why
		r.toCleanup(journal.Waiting)
	default:
		r.Status, r.Reason, r.Prompts, r.reserved = journal.Interrupted, why, nil, nil
		r.refresh()
	}
}

// conclude saves what the agent has made of a run, and acts on a failure: it
// is counted, and a point that a person chose is queued again if the point
// was not to blame and no dose of it went out. The optimizer decides for its own.
func (r *run) conclude() error {
	c := r.campaign
	switch {
	case r.Status == journal.Completed:
		c.Failures = 0
	case r.Verdict() == journal.Failed && r.saved.Verdict() != journal.Failed:
		c.countFailure(r.Reason)
		chosen := r.Source == journal.SourceGiven || r.Source == journal.SourcePerson || r.Source == journal.SourceRetry
		if chosen && r.Blame == journal.BlameInstrument && !c.Status.Ended() {
			if !r.dosed() || c.plan.Protocol.Restartable || c.plan.OnInterrupt == string(Retry) {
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
		c.Paused = fmt.Sprintf("a run failed with %q", reason)
		if c.Failures > 1 {
			c.Paused = fmt.Sprintf("%d runs failed in a row, the last with %q", c.Failures, reason)
		}
	}
}

// needsDecision reports whether the run is interrupted until a person resolves
// it. A vessel that may be unclean always takes one.
func (r *run) needsDecision() bool {
	c := r.campaign
	return r.Status == journal.Interrupted && (r.Stage == journal.Cleanup || c.plan.OnInterrupt != string(Retry) || c.shelved != "")
}

func (r *run) interruption() string {
	resolve := fmt.Sprintf("labagent resolve %s %d", r.campaign.Name, r.ID)
	if r.Stage == journal.Cleanup {
		return fmt.Sprintf("run %d was interrupted in its cleanup (%s), and %s: see that the bench is clean, then `%s`", r.ID, r.Unclean, r.afterResolve(), resolve)
	}
	return fmt.Sprintf("run %d was interrupted (%s): look at the bench, then `%s retry` (or discard)", r.ID, r.Reason, resolve)
}

// afterResolve says what becomes of a run that was interrupted in its cleanup.
func (r *run) afterResolve() string {
	switch r.Outcome {
	case "":
		return "it keeps what it has measured"
	case journal.Waiting:
		return "it starts over"
	}
	return "it still ends as " + strings.ToLower(string(r.Outcome))
}

// Decision is what becomes of an interrupted run. Either way it is cleaned up.
type Decision string

// Retry tries the point again, as a new run.
const (
	Retry   Decision = "retry"
	Discard Decision = "discard"
)

// resolve lets an interrupted run go on to its cleanup. One that was
// interrupted only there keeps its measurements, or the end it had come to.
func (r *run) resolve(decision Decision, by string) error {
	c := r.campaign
	decided := string(decision)
	if r.Stage == journal.Cleanup {
		decided = "the bench is clean"
	}
	r.log(journal.Resolved, "", journal.Data{Text: fmt.Sprintf("%s, by %s", decided, by)})
	switch {
	case r.Stage == journal.OnBench:
		r.Reason = "interrupted: " + r.Reason
		r.toCleanup(journal.Discarded)
		if decision == Retry && !c.Status.Ended() {
			return r.save(c.repeat(r, journal.SourceRetry))
		}
	case c.foreign:
		r.leaveBench()
	default:
		r.toCleanup(r.Outcome)
		r.Unclean = ""
	}
	return r.save()
}
