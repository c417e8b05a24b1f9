package soak

import (
	"runtime/debug"
	"strings"
	"testing"

	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

// smallCampaign has a before, a blank, one run with loops in loops, and an after.
// Its waits are left out, since each costs a commit.
func smallCampaign(t *testing.T) *weekend {
	w := newWeekend(t, uint64(seedOf("routines")), &tally{})
	w.lab.Text = edit(t, routines, `(?s)  looking:.*\nsim:`, `campaigns:
  - {name: c, protocol: filling, max_protocol_runs: 1, protocol_run_parameters: [{want: 1.5}], seed: 1,
     before: prime, standby: {do: trickle, for: 20s}, after: park, controls: [{name: blank, every: 4, inputs: {want: 0}}]}
sim:`, `(?s)interlocks:.*?10s}\n`, "", `, \{name: soak, wait: 1s\}|.*name: mix.*\n`, "")
	return w
}

// attend pauses the campaign in its first run, works by hand once it stands by, and resumes it.
// It goes on when the keep has lapsed.
func (w *weekend) attend() func(*lab.Life) bool {
	has := func(occasion journal.Occasion, status journal.RunStatus) bool {
		for _, j := range w.jobs {
			if j.Occasion == occasion && j.Status == status {
				return true
			}
		}
		return false
	}
	steps := []struct {
		when func() bool
		do   func(*lab.Life)
	}{
		{func() bool { return w.begun > 0 }, func(a *lab.Life) { _ = a.Pause("c") }},
		{func() bool {
			return has(journal.CampaignStandby, journal.Running) && w.lab.Physics.State()["flowing"].Float() == 1
		}, func(a *lab.Life) { w.ask(a, "trickle", longestKeep, 0) }},
		{func() bool { return has(journal.ByHand, journal.Completed) }, func(a *lab.Life) { _ = a.Resume("c") }},
	}
	visits := 0
	return func(a *lab.Life) bool {
		if len(steps) > 0 && steps[0].when() {
			steps[0].do(a)
			steps = steps[1:]
		}
		visits++
		w.require(visits < 2000, "the campaign never ends")
		return !w.done()
	}
}

func TestRoutinesLoopsAndControlsOutlastAPowerCutAtAnyCommit(t *testing.T) {
	defer debug.SetGCPercent(debug.SetGCPercent(800)) // each cut loads the bench file several times
	stride := 1
	if testing.Short() { // as under the race detector, which makes each cut ten times slower
		stride = 9
	}
	for cut := 1; ; cut += stride { // just before each commit, and just after it
		w, reached := smallCampaign(t), false
		w.fate, w.commits, w.pace = powerLoss, cut, w.pace/10
		w.onClock(func() {
			err := w.live(w.attend())
			reached = w.struck
			w.mourn(err, 0)
			w.calm()
		})
		if w.replay(); len(w.breaches) > 0 {
			t.Fatalf("at cut %d:\n%s", cut, strings.Join(w.breaches, "\n"))
		}
		if !reached {
			occasions := map[journal.Occasion]bool{}
			for _, j := range w.jobs {
				occasions[j.Occasion] = j.Status == journal.Completed
			}
			if t.Logf("%d cuts", cut); !same(occasions, map[string]bool{"before": true, "standby": true, "by hand": true, "after": true}) || len(w.runs) != 2 {
				t.Fatalf("uncut, it had %d runs and the jobs %v", len(w.runs), occasions)
			}
			return
		}
	}
}
