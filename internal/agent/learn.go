package agent

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/spec"
)

// A campaign reads its learn_from once, just before its optimizer is first
// asked, and the journal keeps the copy. Only another list has it read again.

// learnedFor returns what the campaign has learned, if that stands under a plan.
func (c *campaign) learnedFor(plan *config.Plan) *journal.Learned {
	if c == nil || c.Terms.Learned == nil || !slices.Equal(c.Terms.Learned.From, plan.LearnFrom) {
		return nil
	}
	return c.Terms.Learned
}

func (c *campaign) hasToLearn() bool { return len(c.plan.LearnFrom) > 0 && c.Terms.Learned == nil }

// awaited returns a campaign that must end before this one learns from it. One
// that is driven from outside, or that this agent does not run, may never end.
func (c *campaign) awaited() *campaign {
	if !c.hasToLearn() {
		return nil
	}
	for _, name := range c.plan.LearnFrom {
		source := c.agent.find(name)
		if source != nil && source.plan != nil && !source.Status.Ended() && !source.drivenFromOutside() && source.whyNotRun == "" {
			return source
		}
	}
	return nil
}

// whyWaiting says which campaign this one waits for, if any.
func (c *campaign) whyWaiting() string {
	switch source := c.awaited(); {
	case source == nil:
		return ""
	case source.Status == journal.CampaignSuspended:
		return fmt.Sprintf("it waits to learn from campaign %s, which is suspended: let that go on, or `labagent cancel %[1]s` to learn from what it has", source.Name)
	default:
		return fmt.Sprintf("it waits for campaign %s to end, to learn from it", source.Name)
	}
}

// plans returns each campaign's plan, by name. It needs the lock.
func (a *Agent) plans() map[string]*config.Plan {
	plans := make(map[string]*config.Plan, len(a.campaigns))
	for _, c := range a.campaigns {
		plans[c.Name] = c.plan
	}
	return plans
}

// checkSources refuses a plan that could not learn from its sources, given the
// plans of all campaigns. It needs the lock.
func (a *Agent) checkSources(plan *config.Plan, plans map[string]*config.Plan) error {
	if len(plan.LearnFrom) == 0 || a.find(plan.Name).learnedFor(plan) != nil {
		return nil
	}
	faults := []error{plan.CheckCircle(plans)}
	for _, name := range plan.LearnFrom {
		var err error
		switch {
		case config.NamesTable(name):
			_, err = a.sourceTable(plan.Name, name)
		case plans[name] == nil:
			var others []string
			for other := range plans {
				if other != plan.Name {
					others = append(others, other)
				}
			}
			err = errors.New(spec.Unknown("campaign", name, others))
		default:
			_, err = plan.OverlapWith(plans[name])
		}
		faults = append(faults, err)
	}
	faults = spec.Split(errors.Join(faults...))
	for i, fault := range faults {
		faults[i] = fmt.Errorf("learn_from: %w", fault)
	}
	return errors.Join(faults...)
}

// checkFileSources is checkSources for the file's campaigns, before any campaign is taken up.
func (a *Agent) checkFileSources(inFile map[string]*config.Plan) error {
	plans := results.Merged(a.plans(), inFile)
	var faults []error
	for _, k := range a.bench.Campaigns {
		for _, name := range k.LearnFrom {
			if source := a.find(name); source != nil && plans[name] == nil {
				plans[name] = a.earlierPlan(&source.Campaign)
			}
		}
		for _, fault := range spec.Split(a.checkSources(plans[k.Name], plans)) {
			faults = append(faults, fmt.Errorf("campaign %s: %w", k.Name, fault))
		}
	}
	return errors.Join(faults...)
}

// sourceTable returns a table that the bench file gives a campaign. Nothing else opens a path.
func (a *Agent) sourceTable(campaign, name string) ([]byte, error) {
	if k := a.bench.Campaign(campaign); k != nil && k.Tables[name] != nil {
		return k.Tables[name], nil
	}
	return nil, fmt.Errorf("%.120q names a table, and only the campaign's own entry in the bench file can do that", name)
}

// Related lists the campaigns with results that a new one of a protocol could learn from, oldest first.
func (a *Agent) Related(protocol string) []string {
	names := []string{}
	plan, err := a.bench.Plan(config.Submission{Name: "new", Protocol: protocol})
	if err != nil || !plan.Protocol.Optimizer.ModelBased {
		return names
	}
	var sources []*config.Plan
	a.mu.Lock()
	for _, c := range a.campaigns {
		if n := c.counts; !config.NamesTable(c.Name) && (!c.Status.Ended() || n.Completed+n.BadConditions+n.Imported > 0) {
			sources = append(sources, c.plan)
		}
	}
	a.mu.Unlock()
	for _, source := range sources {
		if _, err := plan.OverlapWith(source); err == nil {
			names = append(names, source.Name)
		}
	}
	return names
}

// learn reads a plan's sources and journals the copy, unless the campaign has
// other terms by then. It takes the lock only for that.
func (c *campaign) learn(plan *config.Plan) error {
	a := c.agent
	learned := &journal.Learned{From: plan.LearnFrom, Tables: map[string]string{}}
	var lessons []journal.Lesson
	var accounts []string
	for _, name := range plan.LearnFrom {
		source, err := a.readSource(plan, name, learned)
		if err != nil {
			return err
		}
		lessons, accounts = append(lessons, source.Lesson), append(accounts, source.Account)
		if len(source.Runs) == 0 {
			a.log.Warn(fmt.Sprintf("%s learns nothing from %s, which has no results. To have it read again, change the learn_from list.", plan.Name, name))
		}
		if source.Reading != nil {
			accounts = append(accounts, source.Reading.String())
		}
	}
	name, parts, err := journal.LessonParts(lessons)
	if err != nil {
		return err
	}
	if err := a.storeParts(parts); err != nil {
		return err
	}
	learned.Lessons = name
	return a.locked(func() error {
		if c.plan != plan {
			return nil
		}
		account := strings.Join(accounts, "\n")
		a.log.Info(account)
		c.Terms.Learned = learned
		if c.memory == current { // an optimizer that judges is built before the first sample
			c.news, c.memory = nil, lost
		}
		return c.saveWithEvent(journal.SourcesRead, journal.Data{Terms: new(c.Terms), Text: account})
	})
}

func (a *Agent) readSource(plan *config.Plan, name string, learned *journal.Learned) (s results.Source, err error) {
	if !config.NamesTable(name) {
		err = a.withTables(name, func(source *campaign) (err error) { // so that no table is half entered
			s, err = results.ReadSourceCampaign(a.journal.Spare, plan, source.plan)
			return err
		})
		return s, err
	}
	data, err := a.sourceTable(plan.Name, name)
	if err != nil {
		return s, err
	}
	learned.Tables[name] = tableDigest(data)
	return results.ReadSourceTable(plan, name, data)
}

func tableDigest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// warnOfChangedTables tells of tables that are no longer what the campaign learned.
func (c *campaign) warnOfChangedTables(k config.Campaign) {
	if c.Terms.Learned == nil || c.Status.Ended() {
		return
	}
	for _, name := range k.LearnFrom {
		if digest := c.Terms.Learned.Tables[name]; digest != "" && digest != tableDigest(k.Tables[name]) {
			c.agent.log.Warn(name+" has changed, but the campaign keeps what it read before; to have it read again, give the table a new name in learn_from", "campaign", c.Name)
		}
	}
}
