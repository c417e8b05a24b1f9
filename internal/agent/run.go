package agent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/spec"
)

// run is a run in memory. It goes from stage to stage, each in a goroutine of
// its own that the loop starts:
//
//	queued → bench → cleanup → off the bench → finished
type run struct {
	journal.Run
	agent    *Agent
	campaign *campaign
	saved    *journal.State // as last committed; nil before that
	record   *record
	unsaved  []journal.Event
	traces   traces
	reserved procedure.Needs
	// abort is set while a goroutine works on the run.
	abort   context.CancelCauseFunc
	answers signal // a person has entered something
	due     bool   // off the bench, it has a task that needs a goroutine
	told    journal.RunStatus
	refused []*procedure.Task // whose actions are known not to have happened
}

// log notes an event, to be written with the run's next commit.
func (r *run) log(kind journal.EventKind, task string, data journal.Data) {
	e := journal.Event{At: r.agent.clock.Now(), Kind: kind, Campaign: r.campaign.Name, Run: r.ID, Task: task, Data: data}
	r.record.add(e)
	r.unsaved = append(r.unsaved, e)
}

func (r *run) drain() []journal.Event {
	events := r.unsaved
	r.unsaved = nil
	return events
}

func (r *run) flush() error { return r.agent.commit(journal.Change{Events: r.drain()}) }

func (r *run) save(with ...*run) error {
	return r.campaign.save(journal.Change{}, append([]*run{r}, with...)...)
}

// dosed reports whether a `never` action of the run may have happened.
func (r *run) dosed() bool {
	for call, t := range procedure.Verbs[*procedure.Call](r.campaign.plan.Protocol.Tasks...) {
		if call.Action.Repeat == hal.Never && r.record.sent[t.Name] && !slices.Contains(r.refused, t) {
			return true
		}
	}
	return false
}

// atWork reports whether the run is doing something other than waiting for a person.
func (r *run) atWork() bool { return r.abort != nil && r.Status != journal.Waiting }

// advance starts the stage that an idle run is due for.
func (r *run) advance() error {
	c := r.campaign
	switch {
	case r.abort != nil || r.needsDecision() || c.Halted && r.HoldsDevices():
	case r.Status == journal.Interrupted:
		if r.agent.guard.latched() == nil {
			return r.resolve(Retry, "on_interrupt")
		}
	case r.Stage == journal.Cleanup:
		if r.agent.ready(c.plan.Protocol.OnBench.Devices) {
			r.launch(c.plan.Protocol.OnBench.Cleanup, r.afterCleanup)
			if r.Status == journal.Waiting { // it was, for a reset
				r.Status = journal.Running
				return r.save()
			}
		}
	case r.Stage == journal.OffBench && r.due && !c.foreign:
		if len(r.reserved) > 0 {
			if c.drawing != nil {
				return nil
			}
			c.drawing = r
		}
		offBench := c.plan.Protocol.OffBench.Tasks
		r.launch(offBench, r.afterOffBench)
	case r.Stage == journal.Queued && c.stopped() && r.Source != journal.SourcePerson:
		r.finish(journal.Cancelled, "the campaign had met stop_when")
		return r.save()
	}
	return nil
}

// letOthersDraw is called before a run waits, and when its tasks end.
func (r *run) letOthersDraw() {
	if r.campaign.drawing == r {
		r.campaign.drawing = nil
		r.agent.wake.fire()
	}
}

// begin takes a queued run to its first task.
func (r *run) begin() error {
	c, a := r.campaign, r.agent
	a.turns++
	c.lastRun = a.turns
	if c.StartTime.IsZero() {
		c.StartTime = a.now()
	}
	if c.pace.since.IsZero() {
		c.pace = pace{a.clock.Now(), c.counts.Spent() - c.counts.Pending}
	}
	if _, err := c.plan.Domain.CheckedPoint(r.Inputs); err != nil {
		r.finish(journal.Discarded, "the bench file no longer allows this point: "+err.Error())
		return r.save()
	}
	r.log(journal.RunBegan, "", journal.Data{})
	r.Status, r.Reason, r.StartTime = journal.Running, "", a.now()
	f := c.plan.Forecast(r.Inputs, nil)
	r.reserved = f.Needs
	switch {
	case f.Refusal != nil:
		r.fail(f.Refusal)
	case !c.usesBench():
		r.settle()
	default:
		r.Stage = journal.OnBench
		for _, d := range c.plan.Protocol.OnBench.Devices {
			r.Devices = append(r.Devices, d.Name)
		}
		if err := r.save(); err != nil {
			return err
		}
		onBench := c.plan.Protocol.OnBench.Tasks
		r.launch(onBench, r.afterBench)
		return nil
	}
	return r.conclude()
}

// tell logs the end of a run.
func (r *run) tell(log *slog.Logger) {
	if r.Status == r.told || r.Source == journal.SourceImported {
		return
	}
	switch r.told = r.Status; r.Status {
	case journal.Completed:
		if log.Enabled(context.Background(), slog.LevelInfo) {
			d := r.campaign.plan.Domain
			var inputs []string
			for _, in := range d.Inputs {
				inputs = append(inputs, in.Key)
			}
			log.Info(fmt.Sprintf("run %d: %s -> %s", r.ID, short(r.Inputs, inputs), short(r.Results(), results.OutputKeys(d))))
		}
	case journal.Failed:
		log.Warn(fmt.Sprintf("run %d failed (%s): %s", r.ID, r.Blame, r.Reason))
	}
}

func short(values spec.Values, names []string) string {
	return strings.Join(values.Equations(names, spec.Value.Short), ", ")
}
