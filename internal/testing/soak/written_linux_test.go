package soak

import (
	"regexp"
	"slices"

	"labagent/internal/procedure"
	"labagent/journal"
)

// This part of the witness asks whether runs went as written, and whether
// anything was done that nobody asked for.

// onBench returns the runs whose tasks are under way.
func (w *witness) onBench() map[runID]*history {
	runs := map[runID]*history{}
	for id, r := range w.runs {
		if r.Stage == journal.OnBench {
			runs[id] = r
		}
	}
	return runs
}

// watchSettings looks at the instruments whenever a request goes out.
func (w *witness) watchSettings(request string) {
	if len(w.kept)+len(w.most) == 0 {
		return
	}
	state := w.lab.Physics.State()
	for name, most := range w.most {
		w.require(state[name].Float() <= most, "%s is %v: it was sent what was meant for another instrument", name, state[name])
	}
	for pattern, names := range w.kept {
		lost := slices.IndexFunc(names, func(name string) bool { return state[name].Float() == 0 })
		if lost >= 0 && regexp.MustCompile(pattern).MatchString(request) {
			for _, r := range w.onBench() {
				r.spoilt = names[lost] + " was lost"
			}
		}
	}
}

// frozen notes that the agent has lost a long time.
func (w *witness) frozen() {
	w.note("the agent is frozen")
	for id, r := range w.onBench() {
		tasks := w.protocol(id.campaign).OnBench.Tasks
		for i, t := range tasks {
			if _, isWait := t.Verb.(*procedure.Wait); isWait && i > 0 && r.done[tasks[i-1].Name] && !r.done[t.Name] {
				r.spoilt = t.Name + " overran"
			}
		}
	}
}

// halt notes that a stop was reset, which is no leave to move.
func (w *witness) halt() {
	for name, c := range w.campaigns {
		w.halted[name] = !c.Status.Ended()
	}
	for id, r := range w.runs {
		w.halted[id.campaign] = w.halted[id.campaign] || r.HoldsDevices()
	}
}

// judge looks at a run's new state.
func (w *witness) judge(id runID, r *history, run journal.Run) {
	counts := run.Status == journal.Completed || run.Blame == journal.BlameCondition && !r.byPerson && !w.latched && r.Blame == ""
	w.require(r.spoilt == "" || !counts, "run %d counts, although %s", id.id, r.spoilt)
	if r.spoilt != "" && run.Stage == "" && r.Stage != "" {
		w.spoiltSeen++
	}
}

// repeated looks at a new run of an earlier one's point.
func (w *witness) repeated(campaign string, run journal.Run) {
	earlier := w.runs[runID{campaign, run.Repeats}]
	asked := run.Source != journal.SourceRetry || earlier.resolved || w.protocol(campaign).Restartable || w.submission(campaign).OnInterrupt == "retry"
	w.require(asked || !earlier.dosed || w.provesRefusals, "the point of run %d is dosed again unasked", run.Repeats)
}
