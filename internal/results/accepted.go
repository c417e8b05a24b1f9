package results

import (
	"fmt"
	"time"

	"labagent/internal/config"
	"labagent/journal"
)

// RecallFormer has a campaign's plan succeed those that it had before each accepted change.
func RecallFormer(r *journal.Reader, restore Restorer, c *journal.Campaign, plan *config.Plan) error {
	if len(c.Accepted) == 0 {
		return nil
	}
	events, err := journal.Collect(r.Events(c.Name, journal.CampaignTerms, journal.ChangeAccepted))
	if err != nil {
		return err
	}
	var former []config.Former
	var terms journal.Terms
	for _, e := range events {
		if e.Kind == journal.CampaignTerms {
			terms = *e.Terms
			continue
		}
		had, _, err := PlanOf(r, restore, terms)
		if err != nil {
			return fmt.Errorf("campaign %s, before run %d: %w", c.Name, e.Accepted.FromRun(), err)
		}
		former = append(former, config.Former{Plan: had, Until: *e.Accepted})
	}
	plan.Succeed(former)
	return nil
}

// AcceptedChange is one change to the bench file that a person has accepted.
type AcceptedChange struct {
	At      time.Time `json:"at"`
	FromRun int       `json:"from_run" doc:"The first run that has the change."`
	journal.Edit
	Reason string `json:"reason"`
}

// AcceptedChanges lists the changes of some acceptances, one by one.
func AcceptedChanges(accepted ...journal.Acceptance) []AcceptedChange {
	changes := []AcceptedChange{}
	for _, a := range accepted {
		for _, e := range a.Changes {
			changes = append(changes, AcceptedChange{a.At, a.FromRun(), e, a.Reason})
		}
	}
	return changes
}
