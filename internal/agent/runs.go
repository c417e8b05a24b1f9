package agent

import (
	"slices"

	"labagent/journal"
	"labagent/spec"
)

func (c *campaign) search(id int) (int, bool) {
	return slices.BinarySearchFunc(c.open, id, func(r *run, id int) int { return r.ID - id })
}

func (c *campaign) openRun(id int) *run {
	if i, found := c.search(id); found {
		return c.open[i]
	}
	return nil
}

// track keeps a run in memory for as long as it is unfinished.
func (c *campaign) track(r *run) {
	switch i, found := c.search(r.ID); {
	case r.Stage != "" && !found:
		c.open = slices.Insert(c.open, i, r)
	case r.Stage == "" && found:
		c.open = slices.Delete(c.open, i, i+1)
	}
}

// run returns a run of the campaign, finished or not.
func (c *campaign) run(id int) (*run, error) {
	if r := c.openRun(id); r != nil {
		return r, nil
	}
	saved, err := c.agent.journal.Own().Run(c.Name, id)
	if err != nil {
		return nil, err
	}
	events, err := c.agent.journal.Own().RunEvents(c.Name, saved.ID)
	if err != nil {
		return nil, err
	}
	r := &run{Run: saved, agent: c.agent, campaign: c, saved: &saved.State}
	for _, e := range events {
		r.remember(e)
	}
	return r, nil
}

// newRun makes a run that waits its turn or, without tasks, its results.
func (c *campaign) newRun(source string, inputs spec.Values) *run {
	c.lastID++
	r := &run{agent: c.agent, campaign: c,
		ID: c.lastID, Source: source, Inputs: inputs,
		Status: queued.status, Stage: queued.stage, Outputs: map[string]float64{},
		CreatedAt: c.agent.now()}
	if c.drivenFromOutside() && source != journal.SourceImported {
		r.StartTime = r.CreatedAt
		r.reassess()
	}
	return r
}

// repeat makes a new run of the same point.
func (c *campaign) repeat(r *run, source string) *run {
	again := c.newRun(source, r.Inputs)
	again.Repeats = r.ID
	return again
}

// withRun calls f on a run, under the lock.
func (a *Agent) withRun(name string, id int, f func(*run) error) error {
	return a.with(name, func(c *campaign) error {
		r, err := c.run(id)
		if err != nil {
			return err
		}
		return f(r)
	})
}
