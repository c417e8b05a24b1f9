package agent

import (
	"fmt"

	"labagent/journal"
	"labagent/spec"
)

// Queue adds a run of a person's own point, or of the point of the run
// replicate, behind the runs that are queued. A completed campaign runs it too.
func (a *Agent) Queue(name string, inputs spec.Values, replicate int) (added journal.Run, err error) {
	if (len(inputs) == 0) == (replicate == 0) {
		return added, refuse(ErrInvalid, "give either inputs or the id of a run to replicate")
	}
	err = a.with(name, func(c *campaign) error {
		if c.Status == journal.CampaignCancelled || c.whyNotRun != "" {
			return refuse(ErrConflict, "campaign %s takes no more runs: %s", name, c.Reason)
		}
		if replicate != 0 {
			original, err := c.run(replicate)
			if err != nil {
				return err
			}
			if k := c.plan.Control(original.Control); k != nil {
				r := c.newControl(k)
				r.Repeats, added = replicate, r.Run
				c.reopen()
				return r.save()
			}
			inputs = original.Inputs
		}
		if inputs, err = c.possible(inputs); err != nil {
			return refuse(ErrInvalid, "%w", err)
		}
		r := c.newRun(journal.SourcePerson, inputs)
		r.Repeats = replicate
		added = r.Run
		c.reopen()
		return r.save()
	})
	return added, err
}

// possible returns the rounded inputs of a point, or why the bench could never make it.
func (c *campaign) possible(inputs spec.Values) (spec.Values, error) {
	point, err := c.plan.Domain.CheckedPoint(inputs)
	if err != nil {
		return nil, err
	}
	inputs = c.plan.Domain.Values(point)
	f := c.plan.Forecast(inputs, nil)
	if short := c.agent.stock.shortOf(f.Needs); short != nil && short.overCapacity() {
		return nil, fmt.Errorf("this run %s", short)
	}
	return inputs, f.Refusal
}

// notBegun reports whether nothing has been done about the run. Without tasks,
// only a result can tell that something has.
func (r *run) notBegun() bool {
	return r.Stage == journal.Queued || r.campaign.drivenFromOutside() && r.Stage != "" && len(r.Entered) == 0
}

// Place says what a run that has not begun waits for. Of any other it says nothing.
func (a *Agent) Place(name string, id int) (place string) {
	_ = a.view(name, func(c *campaign) { // no campaign, no place
		if r := c.openRun(id); r != nil && r.notBegun() {
			place = r.place()
		}
	})
	return place
}

func (r *run) place() string {
	c := r.campaign
	if c.drivenFromOutside() {
		return "it waits for its results"
	}
	ahead, begun := 0, 0
	for _, other := range c.open {
		if other.Stage != journal.Queued {
			begun++
		} else if other.ID < r.ID {
			ahead++
		}
	}
	place := "it is this campaign's next run"
	if ahead == 1 {
		place = "1 queued run goes before it"
	} else if ahead > 1 {
		place = fmt.Sprintf("%d queued runs go before it", ahead)
	}
	switch {
	case c.Status == journal.CampaignSuspended:
		return place + ", and the campaign is suspended: " + c.Reason
	case begun >= c.plan.MaxConcurrentRuns:
		return place + ", and none begins until a run under way has its results"
	}
	return place
}

// Withdraw discards a run that has not begun, so that it uses none of the budget.
func (a *Agent) Withdraw(name string, id int) error {
	return a.withRun(name, id, func(r *run) error {
		if !r.notBegun() {
			return refuse(ErrConflict, "run %d is not queued any more: only a run that has not begun is withdrawn", id)
		}
		r.end(discard, "it was withdrawn from the queue")
		return r.save()
	})
}
