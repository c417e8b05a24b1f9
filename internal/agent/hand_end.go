package agent

import (
	"slices"
	"time"

	"labagent/hal"
	"labagent/journal"
)

// End is [Agent.Release] for one request, which is known by its Routine: give each a copy
// of its own. Other people's go on.
func (a *Agent) End(r Request) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, h := range slices.Clone(a.hand.waiting) {
		if h.Routine == r.Routine {
			a.turnAway(h, refuse(ErrConflict, "%s was not done: %w", h.Name, errReleased))
		}
	}
	for _, j := range a.jobs {
		if j.Occasion == journal.ByHand && j.plan.Routine == r.Routine {
			j.abort(errReleased)
		}
	}
}

// EndKeep gives up the kept devices, and ends no job: one that a job is using follows when that ends.
func (a *Agent) EndKeep() {
	a.mu.Lock()
	defer a.mu.Unlock()
	idle := slices.DeleteFunc(a.kept(), func(d *hal.Named) bool { return a.leases[d.Name].job != nil })
	for _, d := range idle {
		a.leases[d.Name].kept = false
	}
	a.startMakingSafe(idle)
	if a.hand.until = (time.Time{}); len(a.kept()) > 0 {
		a.hand.until = a.clock.Now()
	}
}
