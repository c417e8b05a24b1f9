package agent

import (
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
)

// ledger is all that is derived from a campaign's runs.
type ledger struct {
	counts  results.Counts
	lastID  int
	given   int // points of the submission that were made into runs
	best    *results.Ranking
	meeting map[int]bool // the runs that meet stop_when
}

func (l *ledger) stopped() bool { return len(l.meeting) > 0 }

// enter adds a run that the ledger does not have.
func (l *ledger) enter(plan *config.Plan, r *journal.Run, result optimizer.Result) {
	l.lastID = max(l.lastID, r.ID)
	if r.Source == journal.SourceGiven {
		l.given++
	}
	l.count(plan, r, result)
}

// count adds a run's present state, in place of any earlier result of it.
func (l *ledger) count(plan *config.Plan, r *journal.Run, result optimizer.Result) {
	*l.counts.Of(r.Source, r.State)++
	l.best.Offer(r, result)
	delete(l.meeting, r.ID)
	if result.Status == optimizer.Measured && r.Source != journal.SourceImported && results.MeetsStop(plan, r, l.counts.Completed) {
		l.meeting[r.ID] = true
	}
}

// recount derives the ledger from the journal, and takes up unfinished runs
// that are not in memory. With forOptimizer it also gathers every result for
// an optimizer that starts afresh.
func (c *campaign) recount(forOptimizer bool) error {
	c.ledger, c.revision = ledger{best: results.NewRanking(c.plan.Domain), meeting: map[int]bool{}}, c.agent.journal.Seq()
	if forOptimizer {
		c.news, c.memory = nil, blank
	}
	wanted := c.plan.ExtraValues()
	if c.plan.Stop != nil {
		wanted = slices.Concat(wanted, c.plan.Stop.Names())
	}
	var unfinished []int
	for r, err := range c.agent.journal.Own().Results(c.Name, wanted...) {
		if err != nil {
			return err
		}
		result := results.ForOptimizer(c.plan, &r)
		c.enter(c.plan, &r, result)
		if forOptimizer && result.Point != nil {
			c.news = append(c.news, result)
		}
		if r.Stage != "" && c.openRun(r.ID) == nil {
			unfinished = append(unfinished, r.ID)
		}
	}
	for _, id := range unfinished {
		r, err := c.run(id)
		if err != nil {
			return err
		}
		c.track(r)
	}
	return nil
}
