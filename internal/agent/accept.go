package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/spec"
)

// maxReason is the longest reason for an acceptance, in characters.
const maxReason = 1000

// Accept puts a campaign on a bench file that has changed its meaning at exactly the
// named places. It starts no agent and touches no device, and it makes one commit.
func Accept(o Options, name string, places []string, reason string) (accepted journal.Acceptance, err error) {
	if err := checkReason(reason); err != nil {
		return accepted, refuse(ErrInvalid, "%w", err)
	}
	a := &Agent{options: o, bench: o.Bench, journal: o.Journal, clock: o.Clock}
	c := &campaign{agent: a}
	if c.Campaign, err = a.journal.Campaign(name); err != nil {
		return accepted, err
	}
	plan, err := a.planOnFile(c.Campaign)
	if err != nil {
		return accepted, refuse(ErrInvalid, "campaign %s does not fit %s: %w", name, a.bench.Source.Path, err)
	}
	d, err := c.compare(plan)
	if err != nil {
		return accepted, err
	}
	if err := c.checkNamed(d, places); err != nil {
		return accepted, refuse(ErrInvalid, "nothing was accepted: %w", err)
	}
	accepted = journal.Acceptance{At: a.now(), Reason: strings.TrimSpace(reason), Changes: d.edits}
	if err := c.divideRuns(&accepted, d.earlier); err != nil {
		return accepted, err
	}
	return accepted, c.commitAccepted(accepted, plan)
}

func checkReason(reason string) error {
	switch {
	case !utf8.ValidString(reason):
		return errors.New("the reason is not UTF-8 text")
	case !strings.ContainsFunc(reason, unicode.IsLetter):
		return errors.New(`say in words why the results stay comparable, as in --reason "new tubing, flow weighed again"`)
	case utf8.RuneCountInString(reason) > maxReason:
		return fmt.Errorf("the reason is longer than %d characters", maxReason)
	}
	return nil
}

// planOnFile returns the plan that a campaign would have on the present bench file. As
// at a start, terms that were set through the API stand unless the file's have changed.
func (a *Agent) planOnFile(c journal.Campaign) (*config.Plan, error) {
	latest, latestErr := results.PlanOn(a.bench, c.Terms)
	i := slices.IndexFunc(a.bench.Campaigns, func(k config.Campaign) bool { return k.Name == c.Name })
	if i < 0 {
		return latest, latestErr
	}
	plan, err := a.bench.Plan(a.bench.Campaigns[i].Submission)
	if err != nil {
		return nil, err
	}
	written, err := json.Marshal(plan.Submission)
	if latestErr == nil && bytes.Equal(written, c.FromFile) && maps.Equal(latest.Meaning(), plan.Meaning()) {
		return latest, nil
	}
	return plan, err
}

// checkNamed fails unless the places are those that have changed, and may.
func (c *campaign) checkNamed(d comparison, places []string) error {
	switch {
	case len(d.lines) == 0:
		return fmt.Errorf("%s has not changed for campaign %s, and neither has anything else that its results rest on", strings.Join(places, ", "), c.Name)
	case d.obstacle != "":
		return fmt.Errorf("campaign %s has changed:%v%s", c.Name, d, c.cannotAccept(d.obstacle))
	}
	var unnamed []string
	for _, e := range d.edits {
		if !slices.Contains(places, e.Place) {
			unnamed = append(unnamed, e.Place)
		}
	}
	for _, place := range places {
		if !slices.ContainsFunc(d.edits, func(e journal.Edit) bool { return e.Place == place }) {
			return fmt.Errorf("%s has not changed for campaign %s. These have:%vName them as they are written here", place, c.Name, d)
		}
	}
	if len(unnamed) > 0 {
		return fmt.Errorf("campaign %s has %s:%vName %s too, or undo that in the file", c.Name, spec.Counted(len(d.edits), "change"), d, strings.Join(unnamed, ", "))
	}
	return nil
}

// divideRuns notes which runs keep the earlier plan, and refuses edits that an unfinished run could not be finished across.
func (c *campaign) divideRuns(accepted *journal.Acceptance, earlier *config.Plan) error {
	j := c.agent.journal
	waitUntil := func(why string, e journal.Edit, remedy string) error {
		return refuse(ErrConflict, "nothing was accepted: %s, so %s cannot change yet. Undo the edit, start labagent and %s. Then edit the file again", why, e.Place, remedy)
	}
	// A cleanup needs live devices, so it follows the present file: it must suit the sample that is there.
	ofProtocol := slices.IndexFunc(accepted.Changes, func(e journal.Edit) bool { return !strings.HasPrefix(e.Place, "devices.") })
	ofSteps := slices.IndexFunc(accepted.Changes, config.ChangesSteps)
	unentered, err := journal.Collect(j.Unentered())
	if err != nil {
		return err
	}
	if ofProtocol >= 0 && slices.Contains(unentered, c.Name) {
		return waitUntil("a table is only partly entered", accepted.Changes[ofProtocol], "let it enter the rest")
	}
	for r, err := range j.Results(c.Name) {
		if err != nil {
			return err
		}
		again, err := c.beginsAgain(&r, earlier)
		switch accepted.LastRun = r.ID; {
		case err != nil:
			return err
		case r.HoldsDevices() && ofProtocol >= 0:
			return waitUntil(fmt.Sprintf("run %d is still on the bench", r.ID), accepted.Changes[ofProtocol], "resolve that run if it asks you to, with the campaign paused")
		case r.Stage == journal.OffBench && ofSteps >= 0:
			return waitUntil(fmt.Sprintf("run %d has steps left to do", r.ID), accepted.Changes[ofSteps], "finish that run, with the campaign paused")
		case again:
			accepted.Unbegun = append(accepted.Unbegun, r.ID)
		}
	}
	return nil
}

// beginsAgain reports whether a run has its beginning before it: it is queued, or the next start has it start over.
func (c *campaign) beginsAgain(r *journal.Run, plan *config.Plan) (bool, error) {
	if r.Stage != journal.OnBench || r.Status == journal.Interrupted || r.Outcome != "" {
		return r.Stage == journal.Queued || r.Outcome == journal.Waiting, nil
	}
	events, err := c.agent.journal.Spare.RunEvents(c.Name, r.ID)
	return !recordOf(events).Acted() || plan.Protocol.Restartable, err
}

func recordOf(events []journal.Event) *procedure.Record {
	var record procedure.Record
	for _, e := range events {
		record.Add(e)
	}
	return &record
}

// commitAccepted writes the new meaning together with terms that have it, so that a crash leaves both or neither.
func (c *campaign) commitAccepted(accepted journal.Acceptance, plan *config.Plan) error {
	a, bench := c.agent, journal.Bench(c.agent.bench.Source)
	submission, err := json.Marshal(plan.Submission)
	if err != nil {
		return err
	}
	c.Terms.Bench, c.Terms.Submission, c.Terms.Version, c.Terms.Learned = bench.Digest(), submission, a.options.Version, c.learnedFor(plan)
	c.Meaning, c.Accepted = plan.Meaning(), append(c.Accepted, accepted)
	if c.Status == journal.CampaignCompleted && c.Exhausted { // the same edit may have given it more points
		c.reopen()
	}
	c.Exhausted = false
	return a.journal.Commit(journal.Change{Bench: &bench, Campaign: &c.Campaign, Events: []journal.Event{
		{At: accepted.At, Kind: journal.ChangeAccepted, Campaign: c.Name, Accepted: &accepted},
		{At: accepted.At, Kind: journal.CampaignTerms, Campaign: c.Name, Terms: &c.Terms},
	}})
}

// plan returns the plan that the run began with, or will. Its devices may be connected to nothing.
func (r *run) plan() *config.Plan { return r.campaign.plan.OfRun(r.ID) }
