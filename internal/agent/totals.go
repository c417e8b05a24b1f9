package agent

import (
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// totals is what a campaign keeps in memory of all its runs.
type totals struct {
	counts  results.Counts
	lastID  int
	given   int              // points of the submission that were made into runs
	byPoint map[uint32][]int // ids, by pointKey
	controlLog

	// These two depend on the plan.
	best    *results.Ranking
	meeting map[int]bool // the runs that meet stop_when
}

// metStopWhen reports whether a run has met stop_when, or the time has, whatever a run might give.
func (c *campaign) metStopWhen() bool {
	if len(c.meeting) > 0 || !c.plan.Timed || c.StartTime.IsZero() {
		return len(c.meeting) > 0
	}
	now := spec.Values{"hours": spec.Number(c.hours()), "runs": spec.Number(float64(c.counts.Completed))}
	met, _ := c.plan.Stop.HoldsWithout(now, func(string) bool { return true }) // with an error, only a run can meet it
	return met
}

// hours is the time since the campaign began, pauses included.
func (c *campaign) hours() float64 { return c.agent.now().Sub(c.StartTime).Hours() }

// count adds a run. If it was counted before, that was in the state old.
func (t *totals) count(r *journal.Run, old *journal.State) {
	*t.counts.Of(r.Source, r.State)++
	t.addToLog(r)
	if old != nil {
		*t.counts.Of(r.Source, *old)--
		return
	}
	key := pointKey(r)
	t.lastID, t.byPoint[key] = max(t.lastID, r.ID), append(t.byPoint[key], r.ID)
	if r.Source == journal.SourceGiven {
		t.given++
	}
}

// rank judges a run, in place of any earlier state of it, and returns what an optimizer hears of it.
func (t *totals) rank(plan *config.Plan, r *journal.Run) optimizer.Result {
	result := results.ForOptimizer(plan, r)
	t.best.Offer(r, result)
	delete(t.meeting, r.ID)
	if result.Status == optimizer.Measured && r.Source != journal.SourceImported && results.MeetsStop(plan, r, t.counts.Completed) {
		t.meeting[r.ID] = true
	}
	return result
}

// readRuns judges all runs by a plan, without the lock. With forOptimizer it also
// gathers every result for an optimizer that starts afresh. The function that it
// returns needs the lock: it puts all this in place, and adds what has changed since.
func (c *campaign) readRuns(plan *config.Plan, forOptimizer bool) (install func() error, err error) {
	wanted := plan.ValuesRead()
	if plan.Stop != nil {
		wanted = slices.Concat(wanted, plan.Stop.Names())
	}
	t, seq := totals{byPoint: map[uint32][]int{}, best: results.NewRanking(plan.Domain), meeting: map[int]bool{}}, c.agent.journal.Seq()
	var news []optimizer.Result
	var unfinished []int
	for r, err := range c.agent.journal.Spare.Results(c.Name, wanted...) {
		if err != nil {
			return nil, err
		}
		t.count(&r, nil)
		if result := t.rank(plan, &r); forOptimizer && result.Point != nil {
			news = append(news, result)
		}
		if r.Stage != "" {
			unfinished = append(unfinished, r.ID)
		}
	}
	return func() error {
		if forOptimizer {
			c.news, c.memory = news, blank
		}
		if c.best == nil { // the first time
			c.totals, c.revision = t, seq
			return c.trackAll(unfinished)
		}
		c.best, c.meeting = t.best, t.meeting
		changed, err := journal.Collect(c.agent.journal.Own().ChangedRuns(c.Name, seq))
		for _, r := range changed {
			if result := c.rank(plan, &r); forOptimizer && result.Point != nil {
				c.news = append(c.news, result)
			}
		}
		return err
	}, nil
}

func (c *campaign) trackAll(ids []int) error {
	for _, id := range ids {
		r, err := c.run(id)
		if err != nil {
			return err
		}
		c.agent.leases.update(r)
		c.track(r)
	}
	return nil
}
