package agent

import (
	"fmt"
	"slices"

	"labagent/journal"
)

// state is where a run is in its life. The journal stores it as a stage and a status.
type state struct {
	stage  journal.Stage
	status journal.RunStatus
}

var (
	queued         = state{journal.Queued, journal.Waiting}
	starting       = state{journal.Queued, journal.Running} // just chosen, and about to begin
	onBench        = state{journal.OnBench, journal.Running}
	askingOnBench  = state{journal.OnBench, journal.Waiting}     // a manual step waits, and keeps the devices
	interrupted    = state{journal.OnBench, journal.Interrupted} // until it is resolved
	cleaning       = state{journal.Cleanup, journal.Running}
	cleanupHeld    = state{journal.Cleanup, journal.Waiting}     // until a stop is reset and the campaign resumed
	cleanupFailed  = state{journal.Cleanup, journal.Interrupted} // until a person resolves it
	offBench       = state{journal.OffBench, journal.Running}
	askingOffBench = state{journal.OffBench, journal.Waiting} // for a manual step, or for results from outside
	completed      = state{"", journal.Completed}
	failed         = state{"", journal.Failed}
	discarded      = state{"", journal.Discarded}
	cancelled      = state{"", journal.Cancelled}

	// afterCleanup is no state: the run stays as it is, and the event takes effect once it has left the bench.
	afterCleanup = state{}
)

// event is something that happens to a run.
type event string

const (
	choose     event = "choose"
	delay      event = "delay"
	begin      event = "begin"
	ask        event = "ask"
	answer     event = "answer"
	interrupt  event = "interrupt"
	cleanUp    event = "clean up"
	hold       event = "hold"
	leaveBench event = "leave the bench"
	reassess   event = "reassess"
	complete   event = "complete"
	fail       event = "fail"
	discard    event = "discard"
	cancel     event = "cancel"
	startOver  event = "start over"
)

var holdingDevices = []state{onBench, askingOnBench, interrupted, cleaning, cleanupHeld, cleanupFailed}

// transitions is all that can happen to a run. docs/architecture.md gives the cause of each event.
var transitions = []struct {
	from []state
	on   event
	to   state
}{
	{[]state{queued}, choose, starting},
	{[]state{starting}, delay, queued},
	{[]state{queued, starting}, begin, onBench},

	{[]state{onBench, askingOnBench}, ask, askingOnBench},
	{[]state{askingOnBench}, answer, onBench},
	{[]state{onBench, askingOnBench}, interrupt, interrupted},

	{holdingDevices, cleanUp, cleaning},
	{[]state{cleaning}, hold, cleanupHeld},
	{[]state{cleaning}, interrupt, cleanupFailed},
	{[]state{cleaning, cleanupFailed}, leaveBench, offBench},
	{holdingDevices, fail, afterCleanup},
	{holdingDevices, discard, afterCleanup},
	{holdingDevices, cancel, afterCleanup},
	{holdingDevices, startOver, afterCleanup},

	{[]state{queued, starting, offBench, askingOffBench, completed, failed, cancelled}, reassess, offBench},
	{[]state{offBench, askingOffBench}, ask, askingOffBench},
	{[]state{askingOffBench}, answer, offBench},
	{[]state{offBench}, complete, completed},
	{[]state{queued, starting, offBench, askingOffBench, completed, failed, cancelled}, fail, failed},
	{[]state{queued, starting, offBench, askingOffBench, failed, cancelled}, discard, discarded},
	{[]state{queued, starting, offBench, askingOffBench, failed}, cancel, cancelled},
	{[]state{offBench}, startOver, queued},
}

// outcomes is how the journal stores an event that takes effect after the cleanup.
var outcomes = map[event]journal.RunStatus{fail: journal.Failed, discard: journal.Discarded, cancel: journal.Cancelled, startOver: journal.Waiting}

// next looks up the table. An event that it does not allow is a bug in labagent.
func (s state) next(e event) state {
	for _, t := range transitions {
		if t.on == e && slices.Contains(t.from, s) {
			return t.to
		}
	}
	panic(fmt.Sprintf("a run that is %s in the stage %q cannot %s", s.status, s.stage, e))
}

func (r *run) is(s state) bool { return s == state{r.Stage, r.Status} }

// on applies an event, with all that follows from the new state. Nothing else
// changes a run's stage, status or outcome once it is made.
func (r *run) on(e event) {
	to := state{r.Stage, r.Status}.next(e)
	if to == afterCleanup {
		r.Outcome = outcomes[e]
		r.dropOutputs()
		return
	}
	r.Stage, r.Status = to.stage, to.status
	switch {
	case e == begin:
		for _, d := range r.campaign.plan.Devices {
			r.Devices = append(r.Devices, d.Name)
		}
	case e == cleanUp:
		r.Prompts = nil
	case e == leaveBench:
		r.Outcome, r.Devices, r.Unclean = "", nil, ""
	case e == startOver:
		r.State = journal.State{Status: r.Status, Stage: r.Stage, Reason: r.Reason, Excluded: r.Excluded, Control: r.Control, Outputs: map[string]float64{}}
		r.Values = nil
		r.agent.stock.reserve(&r.reserved, nil)
	case to == interrupted:
		r.Prompts = nil
		r.agent.stock.reserve(&r.reserved, nil)
	case to.stage == "":
		r.Prompts, r.hasWork = nil, false
		r.agent.stock.reserve(&r.reserved, nil)
		if to != completed {
			r.dropOutputs()
		} else if r.campaign.plan.Timed && r.Hours == 0 {
			r.Hours = r.campaign.hours()
		}
		if r.EndTime.IsZero() {
			r.EndTime = r.agent.now()
		}
	}
}

// deferred returns the event that takes effect after the run's cleanup, if there is one.
func (r *run) deferred() event {
	for e, status := range outcomes {
		if status == r.Outcome {
			return e
		}
	}
	return ""
}

func (r *run) dropOutputs() { r.Outputs, r.Bounds = map[string]float64{}, nil }
