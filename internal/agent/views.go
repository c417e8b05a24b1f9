package agent

import (
	"time"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
)

// Names lists the campaigns, oldest first.
func (a *Agent) Names() []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	names := make([]string, len(a.campaigns))
	for i, c := range a.campaigns {
		names[i] = c.Name
	}
	return names
}

// Plan returns a campaign's plan.
func (a *Agent) Plan(name string) (plan *config.Plan, err error) {
	err = a.view(name, func(c *campaign) { plan = c.plan })
	return plan, err
}

// Summary returns a campaign as it is now. Its best runs are found without the
// lock, so they may include a result that came after the rest was read.
func (a *Agent) Summary(name string) (s results.Summary, err error) {
	var ranking *results.Ranking
	var choosesBest *campaign
	if err := a.view(name, func(c *campaign) {
		s = results.Summary{
			Campaign: c.Campaign, Plan: c.plan, Params: results.TunedParams(c.plan, c.Tuned), Counts: c.counts,
			LastRun: c.lastID, TimeLeft: c.timeLeft(), Revision: c.revision,
		}
		if ranking = c.best; c.choosesBest {
			choosesBest = c
		}
	}); err != nil {
		return s, err
	}
	s.Best, s.BestNote = ranking.Best()
	var optimal []int
	var fresh bool
	if choosesBest != nil {
		optimal, fresh = choosesBest.optimalRuns()
	}
	// Taking the lock also waits for such a result to be in the journal, where the caller looks for it.
	err = a.view(name, func(c *campaign) {
		if fresh {
			c.optimal = optimal
		}
		if c.optimal != nil {
			s.Best = c.optimal
		}
	})
	return s, err
}

func (c *campaign) timeLeft() time.Duration {
	finished := c.counts.Spent() - c.counts.Pending
	measured := finished - c.pace.done
	if c.plan.MaxRuns == 0 || c.pace.since.IsZero() || measured < 1 || c.Status != journal.CampaignRunning {
		return 0
	}
	return c.agent.clock.Now().Sub(c.pace.since) / time.Duration(measured) * time.Duration(max(0, c.plan.MaxRuns-finished))
}
