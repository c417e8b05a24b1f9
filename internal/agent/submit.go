package agent

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer/beacon"
)

// maxCampaigns is the most that one journal takes.
const maxCampaigns = 10_000

// Submit starts a campaign or, with Resume, puts an earlier one on new terms.
func (a *Agent) Submit(s config.Submission) error {
	plan, err := a.bench.Plan(s)
	if err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	return a.locked(func() error {
		c := a.find(s.Name)
		switch {
		case c != nil && !s.Resume:
			return refuse(ErrConflict, "campaign %s exists already: choose another name, or go on with it by \"resume\": true", s.Name)
		case c == nil && !a.options.Serve:
			return refuse(ErrConflict, "`labagent run` takes only the file's campaigns: use `labagent serve`")
		case c == nil && len(a.campaigns) >= maxCampaigns:
			return refuse(ErrConflict, "a journal holds at most %d campaigns: start another", maxCampaigns)
		case c == nil:
			return a.newCampaign(plan).agree(plan, a.options.Seed)
		}
		if err := c.sameMeaning(plan); err != nil {
			return refuse(ErrConflict, "%w", err)
		}
		c.Paused, c.Halted, c.Failures = "", false, 0
		c.reopen()
		return c.agree(plan, nil)
	})
}

func (a *Agent) newCampaign(plan *config.Plan) *campaign {
	c := &campaign{agent: a, plan: plan, Campaign: journal.Campaign{
		Name: plan.Name, Protocol: plan.Protocol.Name, Meaning: plan.Meaning(), CreatedAt: a.now(),
		Terms: journal.Terms{Seed: rand.Uint64N(1 << 31)},
	}}
	if !c.usesBench() {
		c.StartTime = c.CreatedAt
	}
	a.campaigns = append(a.campaigns, c)
	return c
}

// sameMeaning refuses a plan under which the campaign's results would mean something else.
func (c *campaign) sameMeaning(plan *config.Plan) error {
	now := plan.Meaning()
	changes := config.Meaning(c.Meaning).Differences(now)
	if len(changes) > 0 {
		// A default that is not on record follows from the bench file that the journal kept.
		earlier, _, err := PlanOf(c.agent.journal.Own(), c.agent.options.Restore, c.Terms)
		if err != nil {
			earlier = plan
		}
		changes = results.Merged(earlier.Defaults(), c.Meaning).Differences(now)
	}
	if plan.Protocol.Name != c.Protocol {
		changes = []string{fmt.Sprintf("its protocol was %s, and is now %s", c.Protocol, plan.Protocol.Name)}
	}
	if len(changes) == 0 {
		return nil
	}
	return fmt.Errorf("campaign %s cannot go on, because new results would not mean what its earlier ones do:\n  %s\n"+
		"Undo the change, or give the campaign a new name. If the earlier results still hold, "+
		"`labagent export %s > earlier.csv` and `data: earlier.csv` carry them over", c.Name, strings.Join(changes, "\n  "), c.Name)
}

// reopen has the status of an ended campaign derived afresh.
func (c *campaign) reopen() {
	if c.Status.Ended() {
		c.Status = journal.CampaignRunning
	}
}

// agree puts the campaign on a plan of the present bench file, and journals the terms.
func (c *campaign) agree(plan *config.Plan, seed *uint64) error {
	a := c.agent
	submission, err := json.Marshal(plan.Submission)
	if err != nil {
		return err
	}
	bench := journal.Bench(a.bench.Source)
	c.Terms = journal.Terms{Bench: a.digest, Submission: submission, Seed: *cmp.Or(seed, plan.Seed, &c.Terms.Seed), Version: a.options.Version}
	c.Exhausted, c.shelved = false, ""
	c.forget()
	if err := c.adopt(plan, false); err != nil {
		return a.breakDown(err)
	}
	terms := c.Terms
	return c.save(journal.Change{Bench: &bench, Campaign: &c.Campaign, Events: []journal.Event{c.event(journal.CampaignTerms, journal.Data{Terms: &terms})}})
}

// adopt reads the campaign's runs in the light of a plan.
func (c *campaign) adopt(plan *config.Plan, foreign bool) error {
	c.plan, c.foreign = plan, foreign
	if trial, err := beacon.New(plan.Protocol.Optimizer, plan.Setup); err == nil {
		_, c.judged = trial.Optimal()
		_ = trial.Close() // it has done no I/O
	}
	return c.recount(*plan.Optimize && !c.Status.Ended() && !foreign)
}
