package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
)

// startSampling has the loop go on while n points are chosen.
func (c *campaign) startSampling(n int) {
	if c.sampling {
		return
	}
	c.sampling = true
	a, ctx := c.agent, c.agent.life
	if c.usesBench() {
		ctx = a.safety.Use()
	}
	a.workers.start(func() {
		_, _ = c.propose(ctx, n) // a failure shows in the campaign's status
		a.mu.Lock()
		defer a.mu.Unlock()
		c.sampling = false
		a.wake.fire()
	})
}

// propose makes up to n new runs: of the given points while any are left, then the optimizer's.
func (c *campaign) propose(ctx context.Context, n int) (made []journal.Run, err error) {
	c.advisor.mu.Lock()
	defer c.advisor.mu.Unlock()
	ctx, abort := context.WithCancel(ctx)
	defer abort()

	var runs []*run
	var unlearned *config.Plan
	err = c.agent.locked(func() (err error) {
		if n = c.room(n); n == 0 || c.Status.Ended() || c.Paused != "" {
			n = 0
			return nil
		}
		if why := c.whyWaiting(); why != "" {
			return refuse(ErrConflict, "campaign %s has no points yet: %s", c.Name, why)
		}
		if runs = c.givenRuns(n); len(runs) > 0 {
			err = c.saveProposed(journal.Change{}, runs)
			made, n = copyRuns(runs), 0
			return err
		}
		if c.stopSampling = abort; c.hasToLearn() {
			unlearned = c.plan
		}
		return nil
	})
	if err != nil || n == 0 {
		return made, err
	}
	if unlearned != nil {
		if err := c.learn(unlearned); err != nil {
			return nil, c.agent.locked(func() error { return c.pauseFor("learn_from: " + err.Error()) })
		}
	}
	c.tables.Lock()
	b, err := c.readBriefing()
	c.tables.Unlock()
	if err != nil {
		return nil, err
	}

	advice, err := c.advisor.sample(ctx, b, n)
	err = c.agent.locked(func() error {
		c.stopSampling = nil
		switch {
		case c.Status.Ended():
			c.dropOptimizer()
			return nil
		case ctx.Err() != nil:
			c.dropOptimizer()
			return refuse(ErrConflict, "campaign %s was paused, stopped or given new terms while its next points were chosen: ask again", c.Name)
		case err != nil:
			return c.pauseFor("the optimizer failed: " + err.Error())
		}
		runs, err = c.saveSample(advice, b, n)
		made = copyRuns(runs)
		return err
	})
	return made, err
}

// pauseFor pauses a campaign that could not choose its points, and returns the refusal.
func (c *campaign) pauseFor(why string) error {
	c.dropOptimizer()
	c.Paused = why
	return errors.Join(refuse(ErrConflict, "%s", why), c.save(journal.Change{}))
}

// readBriefing takes the agent's lock and returns the next briefing. If the news
// is lost, it first reads the runs again. The caller holds c.tables.
func (c *campaign) readBriefing() (b briefing, err error) {
	a := c.agent
	err = a.locked(func() (err error) {
		if c.memory != lost {
			b, err = c.brief()
		}
		return err
	})
	if err != nil || b.plan != nil {
		return b, err
	}
	install, err := c.readRuns(c.plan, true)
	err = a.locked(func() error {
		if err == nil {
			err = install()
		}
		if err != nil {
			return a.breakDown(err)
		}
		b, err = c.brief()
		return err
	})
	return b, err
}

func copyRuns(runs []*run) []journal.Run {
	copies := make([]journal.Run, len(runs))
	for i, r := range runs {
		copies[i] = r.Run
	}
	return copies
}

func (c *campaign) givenRuns(n int) (runs []*run) {
	first := c.plan.First
	for i := c.given; len(runs) < n && (i < len(first) || c.plan.Repeat); i++ {
		runs = append(runs, c.newRun(journal.SourceGiven, c.plan.Domain.Values(first[i%len(first)])))
	}
	return runs
}

// saveSample journals a sample, and its points as runs.
func (c *campaign) saveSample(a advice, b briefing, asked int) ([]*run, error) {
	sample := &journal.Sample{AsOf: b.asOf, Asked: asked, Runs: []int{}}
	change := journal.Change{
		Optimizer: &journal.OptimizerState{Type: c.plan.Protocol.Optimizer.Name, State: a.state},
		Events:    []journal.Event{c.event(journal.Sampled, journal.Data{Sample: sample})},
	}
	var runs []*run
	for i, s := range a.suggestions {
		r := c.newRun(s.Source, c.plan.Domain.Values(s.Point))
		runs, sample.Runs = append(runs, r), append(sample.Runs, r.ID)
		r.Batch, r.Note, r.Pruning, r.Predicted = sample.Runs[0], s.Note, s.Trace, predictions(s)
		if s.External {
			sample.External, sample.State = true, a.state
		}
		if s.Note != "" && (i == 0 || s.Note != a.suggestions[i-1].Note) {
			r.log(journal.Noted, journal.Data{Text: s.Note})
		}
		if fresh := slices.DeleteFunc(slices.Clone(s.Suspects), func(id int) bool { return slices.Contains(c.suspects, id) }); len(fresh) > 0 {
			r.log(journal.Noted, journal.Data{Text: suspectNote(table.Numbered("run", fresh))})
		}
		c.suspects = s.Suspects
	}
	freed := c.memory == lost || slices.ContainsFunc(c.news, func(r optimizer.Result) bool { return r.Status == optimizer.Withdrawn })
	c.Exhausted = !freed && c.exhaustedBy(runs)
	return runs, c.saveProposed(change, runs)
}

func suspectNote(runs string) string {
	return "Suspect: " + runs + ". The other results contradict a value there, so the model leaves it out. Repeat, correct or exclude it."
}

// saveProposed shows the runs that are about to begin as running, so that
// nobody takes them for runs that wait for a result.
func (c *campaign) saveProposed(change journal.Change, runs []*run) error {
	for i, r := range runs {
		if r.is(queued) && (i == 0 || !c.usesBench()) {
			r.on(choose)
		}
	}
	return c.save(change, runs...)
}

// exhaustedBy reports whether no point is left beside those of the new runs.
func (c *campaign) exhaustedBy(runs []*run) bool {
	for _, r := range runs {
		c.advisor.beacon.Report(results.Of(c.plan.Domain, &r.Run))
	}
	return len(runs) == 0 || c.advisor.beacon.Spent()
}

func predictions(s optimizer.Suggestion) map[string]journal.Prediction {
	if len(s.Predicted) == 0 {
		return nil
	}
	all := make(map[string]journal.Prediction, len(s.Predicted))
	for key, p := range s.Predicted {
		if finite(p.Mean) && finite(p.SD) {
			all[key] = journal.Prediction(p)
		}
	}
	return all
}

// optimalRuns returns the runs that the optimizer holds optimal, if it has a say and is not busy.
func (c *campaign) optimalRuns() (ids []int, ok bool) {
	if !c.advisor.mu.TryLock() {
		return nil, false
	}
	defer c.advisor.mu.Unlock()
	if !c.tables.TryLock() {
		return nil, false
	}
	b, err := c.readBriefing()
	if c.tables.Unlock(); err != nil {
		return nil, false
	}
	if c.advisor.update(b) != nil {
		_ = c.agent.locked(func() error { c.dropOptimizer(); return nil })
		return nil, false
	}
	return c.advisor.beacon.Optimal()
}

// MaxBatch is the most points that one ask may take.
const MaxBatch = 1000

// Ask hands out up to count points of a campaign that is driven from outside.
// They are pending until their results come.
func (a *Agent) Ask(ctx context.Context, name string, count int) ([]journal.Run, error) {
	if count < 1 || count > MaxBatch {
		return nil, refuse(ErrInvalid, "count must be from 1 to %d", MaxBatch)
	}
	var asked *campaign
	err := a.with(name, func(c *campaign) error {
		switch asked = c; {
		case !c.drivenFromOutside():
			return refuse(ErrConflict, "campaign %s runs its own tasks: only a protocol without tasks is driven by ask and result", name)
		case c.Status == journal.CampaignSuspended:
			return refuse(ErrConflict, "campaign %s is suspended: %s", name, c.Reason)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	ctx, abort := context.WithCancel(ctx)
	defer abort()
	defer context.AfterFunc(a.life, abort)()
	runs, err := asked.propose(ctx, count)
	if err == nil && len(runs) > 0 && len(runs) < count && runs[0].Source == journal.SourceGiven {
		more, err := asked.propose(ctx, count-len(runs))
		if err != nil {
			a.log.Warn(fmt.Sprintf("only the given points were handed out: %v", err), "campaign", name)
		}
		runs = append(runs, more...)
	}
	return runs, err
}
