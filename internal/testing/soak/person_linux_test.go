package soak

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/internal/testing/soak/lab"
	"labagent/optimizer"
	"labagent/spec"
)

// A person's requests may all be refused, as the moment has it. What the agent
// says that it has done must be so.

// mend does what the agent asks for, each thing with some chance.
func (w *weekend) mend(a *lab.Life, chance float64) {
	for _, need := range a.Overview().Needs {
		if w.dice.Float64() > chance {
			continue
		}
		switch need.Kind {
		case "stopped":
			w.reset(a)
		case "interrupted":
			_, _ = a.Resolve(need.Campaign, need.Run, pick(w.dice, []agent.Decision{agent.Retry, agent.Discard}))
		case "supply":
			w.refill(a, need.Supply)
		case "suspended":
			w.resumed(need.Campaign)
			_ = a.Resume(need.Campaign)
		case "manual":
			w.enter(a, runID{need.Campaign, need.Run}, need.Task, need.Values)
		}
	}
	for _, name := range w.names() {
		if len(w.protocol(name).Tasks) == 0 {
			_, _ = a.Ask(context.Background(), name, 1+w.dice.IntN(2))
		}
	}
}

func (w *weekend) reset(a *lab.Life) {
	if w.resuming = w.dice.IntN(2) == 0; w.resuming {
		clear(w.halted)
	}
	w.clock.here(func() { _, _ = a.Reset(w.resuming) })
}

// refill sometimes puts in a rack whose first vials are used.
func (w *weekend) refill(a *lab.Life, name string) {
	var refill agent.Refill
	used := 0
	if s := w.bench.Supplies[slices.IndexFunc(w.bench.Supplies, func(s *procedure.Supply) bool { return s.Name == name })]; s.Numbered {
		used = w.dice.IntN(3)
		refill = pick(w.dice, []agent.Refill{{Next: new(s.From + used)}, {Amount: new(float64(s.To - s.From + 1 - used))}})
	}
	if _, err := a.Refill(name, refill); err == nil {
		w.require(w.used[name] == float64(used), "%d of %s are used, but the journal has %v", used, name, w.used[name])
	}
}

// confirmAgain is a client that repeats its last confirmation, without the step's name.
func (w *weekend) confirmAgain(a *lab.Life) {
	for id, r := range w.onBench() {
		if len(r.Confirmed) > 0 {
			_, err := a.Enter(id.campaign, id.id, agent.Entry{})
			w.require(err != nil, "a repeated confirmation was taken for the next step's")
		}
	}
}

func (w *weekend) names() []string { return slices.Sorted(maps.Keys(w.campaigns)) }

func (w *weekend) enter(a *lab.Life, id runID, task string, names []string) {
	values := spec.Values{}
	for _, name := range names {
		values[name] = spec.Number(float64(w.dice.IntN(100)))
	}
	if _, err := a.Enter(id.campaign, id.id, agent.Entry{Values: values, Task: task}); err == nil {
		w.require(w.entered(id, values), "an entry was acknowledged, and is not on disk")
	}
}

// meddle does something that nobody asked for.
func (w *weekend) meddle(a *lab.Life) {
	w.confirmAgain(a)
	w.requireLapsed()
	w.work(a)
	name := pick(w.dice, w.names())
	s, err := a.Summary(name)
	if err != nil {
		return
	}
	w.require(a.Dead() || s.Counts.Spent() == w.spent(name), "%s counts %+v, but has spent %d", name, s.Counts, w.spent(name))
	recent := runID{name, max(1, s.LastRun-w.dice.IntN(4))}
	switch roll := w.dice.IntN(24); {
	case s.Status.Ended() && roll < 12 || roll == 0:
		w.submit(a, s)
	case roll == 12:
		w.stop(a)
	case roll == 13:
		_ = a.Pause(name)
	case roll == 14:
		_ = a.Cancel(name)
	case roll == 15:
		w.halted[name] = w.halted[name] && !s.Status.Ended()
		_, _ = a.Queue(name, nil, recent.id)
	case roll == 16:
		_ = a.Exclude(name, recent.id, w.dice.IntN(3) > 0, "")
	case roll == 17 && w.runs[recent] != nil:
		w.runs[recent].byPerson = true
		_, _ = a.Enter(name, recent.id, agent.Entry{Failed: "it foamed"})
	case roll == 18 && w.runs[recent] != nil:
		w.enter(a, recent, "", []string{pick(w.dice, []string{"weigh.grams", "hplc.area", "y"})})
	case roll == 19:
		w.tune(a, s)
	case roll == 20:
		w.clock.ahead += 10 * time.Minute
		w.frozen()
	}
}

func (w *weekend) stop(a *lab.Life) {
	w.stopped = true
	w.note("a person stops the bench")
	w.clock.here(func() {
		unsafe, err := a.Stop("by hand")
		w.require(err != nil || w.latched, "a stop was acknowledged, and is not on disk")
		if unsafe == nil {
			w.requireSafe("after a stop")
		}
	})
}

func (w *weekend) tune(a *lab.Life, s results.Summary) {
	key, value := "beta", any(float64(w.dice.IntN(9)))
	if s.Plan.Protocol.Optimizer.Name == "grid" {
		key, value = "descending", w.dice.IntN(2) == 0
	}
	if a.Tune(s.Name, optimizer.Params{key: value}) == nil {
		w.require(same(w.campaigns[s.Name].Tuned[key], value), "a parameter was acknowledged, and is not on disk")
	}
}

// submit gives a campaign a larger budget, or starts a rival.
func (w *weekend) submit(a *lab.Life, s results.Summary) {
	const mostCampaigns = 5
	next := s.Plan.Submission
	next.Resume, next.MaxRuns = true, s.Counts.Spent()+1+w.dice.IntN(4)
	if n := len(w.campaigns); n < mostCampaigns && w.dice.IntN(3) == 0 {
		next = config.Submission{
			Name: fmt.Sprint("rival", n), Protocol: s.Protocol, Seed: new(w.dice.Uint64N(99)), MaxRuns: 3, Priority: w.dice.IntN(3) - 1,
			MaxConcurrentRuns: 1 + w.dice.IntN(3), OnInterrupt: pick(w.dice, []string{"ask", "retry"}),
			Before: next.Before, Standby: next.Standby, After: next.After, Controls: next.Controls,
		}
	}
	w.resumed(next.Name)
	_ = a.Submit(next)
}

// done reports whether every campaign has ended and had its after, and no sample is left on the bench.
func (w *weekend) done() bool {
	for _, c := range w.campaigns {
		if !c.Status.Ended() || c.After != "" {
			return false
		}
	}
	for _, r := range w.runs {
		if r.HoldsDevices() {
			return false
		}
	}
	return true
}
