package agent

import (
	"cmp"
	"encoding/json"
	"math/rand/v2"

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
	if err == nil {
		err = plan.CheckRequest()
	}
	if err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	// Held throughout, so that two submissions cannot close a circle between them.
	a.creating.Lock()
	defer a.creating.Unlock()
	if err := a.locked(func() error { return a.checkSources(plan, a.plans()) }); err != nil {
		return refuse(ErrInvalid, "%w", err)
	}
	c, err := a.createUnlessResumed(plan)
	if c == nil {
		return err
	}
	c.tables.Lock()
	defer c.tables.Unlock()
	if err := c.sameMeaning(plan); err != nil {
		return refuse(ErrConflict, "%w", err)
	}
	commit, err := c.prepareTerms(plan, nil, false)
	if err != nil {
		return err
	}
	return a.locked(func() error {
		c.Paused, c.Halted, c.Failures = "", false, 0
		c.reopen()
		return commit()
	})
}

// createUnlessResumed starts a campaign, or returns the one that the plan resumes.
func (a *Agent) createUnlessResumed(plan *config.Plan) (resumed *campaign, err error) {
	a.mu.Lock()
	resumed, count := a.find(plan.Name), len(a.campaigns)
	a.mu.Unlock()
	switch {
	case resumed != nil && plan.Resume:
		return resumed, nil
	case resumed != nil:
		return nil, refuse(ErrConflict, "campaign %s exists already: choose another name, or go on with it by \"resume\": true", plan.Name)
	case !a.options.Serve:
		return nil, refuse(ErrConflict, "`labagent run` takes only the file's campaigns: use `labagent serve`")
	case count >= maxCampaigns:
		return nil, refuse(ErrConflict, "a journal holds at most %d campaigns: start another", maxCampaigns)
	}
	commit, err := a.newCampaign(plan).prepareTerms(plan, a.options.Seed, false)
	if err != nil {
		return nil, err
	}
	return nil, a.locked(commit)
}

// newCampaign returns a campaign that joins the agent's with its first terms.
func (a *Agent) newCampaign(plan *config.Plan) *campaign {
	c := &campaign{agent: a, plan: plan,
		Name: plan.Name, Protocol: plan.Protocol.Name, Meaning: plan.Meaning(), CreatedAt: a.now(),
		Terms: journal.Terms{Seed: rand.Uint64N(1 << 31)}}
	if !c.usesBench() {
		c.StartTime = c.CreatedAt
	}
	return c
}

// reopen has the status of an ended campaign derived afresh.
func (c *campaign) reopen() {
	if c.Status.Ended() {
		c.Status = journal.CampaignRunning
	}
}

// setTerms puts the campaign on a plan of the present bench file, at the agent's start.
func (c *campaign) setTerms(plan *config.Plan, seed *uint64) error {
	commit, err := c.prepareTerms(plan, seed, c.Status.Ended())
	if err != nil {
		return err
	}
	return commit()
}

// setPlan reads the campaign's runs in the light of a plan, at the agent's start.
func (c *campaign) setPlan(plan *config.Plan, protocolChanged bool) error {
	install, err := c.preparePlan(plan, protocolChanged, c.Status.Ended())
	if err != nil {
		return err
	}
	return install()
}

// prepareTerms does the slow part of putting the campaign on a plan of the present
// bench file, without the lock. The function that it returns journals the terms, and needs it.
func (c *campaign) prepareTerms(plan *config.Plan, seed *uint64, ended bool) (commit func() error, err error) {
	a := c.agent
	submission, err := json.Marshal(plan.Submission)
	if err != nil {
		return nil, err
	}
	if err := a.detach((*json.RawMessage)(&submission)); err != nil {
		return nil, err
	}
	install, err := c.preparePlan(plan, false, ended)
	return func() error {
		terms := journal.Terms{Bench: a.digest, Submission: submission, Seed: *cmp.Or(seed, plan.Seed, &c.Terms.Seed), Version: a.options.Version, Learned: c.learnedFor(plan)}
		c.Terms, c.Exhausted, c.whyNotRun = terms, false, ""
		c.dropOptimizer()
		if err := install(); err != nil {
			return a.breakDown(err)
		}
		if a.find(c.Name) == nil {
			a.campaigns = append(a.campaigns, c)
		}
		return c.save(journal.Change{Campaign: &c.Campaign, Events: []journal.Event{c.event(journal.CampaignTerms, journal.Data{Terms: &terms})}})
	}, err
}

// detach stores a long submission in parts, and replaces it by their reference.
// The campaign's row is written with each change of status, and must stay short.
func (a *Agent) detach(submission *json.RawMessage) error {
	var parts []journal.Part
	*submission, parts = journal.Detach(*submission)
	return a.storeParts(parts)
}

// preparePlan is readRuns, with a function that also makes the plan the campaign's.
func (c *campaign) preparePlan(plan *config.Plan, protocolChanged, ended bool) (install func() error, err error) {
	if len(plan.Domain.Inputs) > 0 { // else nothing is known of its protocol
		if err := results.RecallFormer(c.agent.journal.Spare, c.agent.options.Restore, &c.Campaign, plan); err != nil {
			return nil, err
		}
	}
	choosesBest := false
	if trial, err := beacon.New(plan.Protocol.Optimizer, plan.Setup); err == nil {
		_, choosesBest = trial.Optimal()
		_ = trial.Close() // it has done no I/O
	}
	installRuns, err := c.readRuns(plan, *plan.Optimize && !ended && !protocolChanged)
	return func() error {
		c.plan, c.protocolChanged, c.choosesBest = plan, protocolChanged, choosesBest
		return installRuns()
	}, err
}
