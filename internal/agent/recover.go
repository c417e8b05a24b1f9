package agent

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer/domain"
)

// recover takes up the journal's campaigns and the file's, and decides what
// becomes of the runs that were cut. It writes nothing if the file is refused.
func (a *Agent) recover() error {
	a.digest = journal.Bench(a.bench.Source).Digest()
	saved, err := a.journal.Campaigns()
	if err != nil {
		return err
	}
	for _, record := range saved {
		c := &campaign{agent: a, Campaign: record}
		c.saved = c.statusFields()
		a.campaigns = append(a.campaigns, c)
	}

	plans := map[string]*config.Plan{}
	var refusals []error
	for _, k := range a.bench.Campaigns {
		if plans[k.Name], err = a.bench.Plan(k.Submission); err == nil && a.find(k.Name) != nil {
			err = a.find(k.Name).sameMeaning(plans[k.Name])
		}
		refusals = append(refusals, err)
	}
	if err = errors.Join(refusals...); err == nil {
		err = a.checkFileSources(plans)
	}
	if err != nil {
		return refuse(ErrInvalid, "%s: %w", a.bench.Source.Path, err)
	}
	return a.resumeAll(plans)
}

func (a *Agent) resumeAll(plans map[string]*config.Plan) error {
	started := journal.Event{Kind: journal.AgentStarted, Text: a.options.Version}
	// The bench file goes in now, while nothing is timed: its tables may be large.
	if err := a.commit(journal.Change{Bench: new(journal.Bench(a.bench.Source)), Events: []journal.Event{started}}); err != nil {
		return err
	}
	for _, c := range a.campaigns {
		if plans[c.Name] == nil {
			if err := c.resumeAsItWas(); err != nil {
				return err
			}
		}
	}
	for _, k := range a.bench.Campaigns {
		c := a.find(k.Name)
		if c == nil {
			c = a.newCampaign(plans[k.Name])
		}
		if err := c.resumeFromFile(plans[k.Name]); err != nil {
			return err
		}
	}
	for _, c := range a.campaigns {
		if err := errors.Join(a.detach(&c.Terms.Submission), a.detach(&c.FromFile), c.finishTable()); err != nil {
			return err
		}
	}
	for _, k := range a.bench.Campaigns {
		c := a.find(k.Name)
		if err := c.importData(k); err != nil {
			return err
		}
		c.warnOfChangedTables(k)
	}
	for _, c := range a.campaigns {
		for _, r := range slices.Clone(c.open) {
			if err := r.recover(); err != nil {
				return err
			}
		}
	}
	return cmp.Or(a.recoverJobs(), a.reviewAll())
}

// resumeFromFile follows the file's submission if that was edited. Otherwise
// terms that were set through the API stand.
func (c *campaign) resumeFromFile(plan *config.Plan) error {
	a := c.agent
	written, err := json.Marshal(plan.Submission)
	if err != nil {
		return err
	}
	edited := !bytes.Equal(written, c.FromFile)
	if !edited {
		if latest, err := results.PlanOn(a.bench, c.Terms); err == nil {
			plan = latest
		}
	}
	c.inFile, c.FromFile = true, written
	if !edited && c.Terms.Bench == a.digest && (a.options.Seed == nil || *a.options.Seed == c.Terms.Seed) {
		return c.setPlan(plan, false)
	}
	if c.Status == journal.CampaignCompleted || edited && plan.Resume {
		c.reopen()
	}
	return c.setTerms(plan, a.options.Seed)
}

// resumeAsItWas takes up a campaign that the file does not list.
func (c *campaign) resumeAsItWas() error {
	a := c.agent
	plan, err := results.PlanOn(a.bench, c.Terms)
	if err == nil {
		err = c.sameMeaning(plan)
	}
	if err != nil {
		return c.setAside(err.Error())
	}
	if err := c.setPlan(plan, false); err != nil {
		return err
	}
	switch {
	case c.Terms.Bench == a.digest:
	case c.Status.Ended() && len(c.open) == 0 && !c.owesAfter(): // it keeps the terms that it ended on
		return c.setAside(`submit it again with "resume": true`)
	default:
		err = c.setTerms(plan, nil)
	}
	if !a.options.Serve {
		c.whyNotRun = "it is not in the bench file, so only `labagent serve` goes on with it"
	} else if len(c.FromFile) > 0 && !c.Status.Ended() {
		c.FromFile, c.Paused = nil, "it is no longer in the bench file"
	}
	return err
}

// setAside keeps a campaign under the bench file that it last had.
func (c *campaign) setAside(why string) error {
	c.whyNotRun = "the bench file has changed: " + why
	return c.setPlan(c.agent.earlierPlan(&c.Campaign), true)
}

// earlierPlan returns the plan that a campaign last had. If this program lacks
// one of its parts, a plan of nothing stands in: its runs can still be listed.
func (a *Agent) earlierPlan(c *journal.Campaign) *config.Plan {
	plan, _, err := results.PlanOf(a.journal.Reader, a.options.Restore, c.Terms)
	if err != nil {
		a.log.Warn(err.Error(), "campaign", c.Name)
		plan = &config.Plan{Protocol: &config.Protocol{Name: c.Protocol}, Domain: &domain.Domain{}}
		plan.Setup.Domain = plan.Domain
		plan.Name, plan.Optimize = c.Name, new(false)
	}
	return plan
}
