package agent

import (
	"encoding/json"
	"errors"
	"reflect"
	"slices"
	"strings"

	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
)

func (c *campaign) refuseIfEnded() error {
	if c.Status.Ended() {
		return refuse(ErrConflict, "campaign %s has ended (%s): to go on, submit it again with \"resume\": true, and a larger budget if it needs one", c.Name, c.Reason)
	}
	return nil
}

const pausedByHand = "it was paused"

// pause has the campaign wait for a resume. It does not hide that a person has paused it.
func (c *campaign) pause(why string) {
	if strings.HasPrefix(c.Paused, pausedByHand) {
		why = pausedByHand + ", and " + why
	}
	c.Paused = why
}

// Pause lets the current run finish, and begins no other.
func (a *Agent) Pause(name string) error {
	return a.with(name, func(c *campaign) error {
		if err := c.refuseIfEnded(); err != nil {
			return err
		}
		if c.Paused = pausedByHand; c.stopSampling != nil {
			c.dropOptimizer()
		}
		return c.save(journal.Change{})
	})
}

// Resume lifts a pause, also one after failures or a stop. With no pause to lift,
// it is refused while the campaign waits for something that only a person can give.
// A stopped bench stays so, and its reset halts the campaign again.
func (a *Agent) Resume(name string) error {
	return a.with(name, func(c *campaign) error {
		if err := c.refuseIfEnded(); err != nil && !c.Halted { // a cancelled campaign may have a cleanup left
			return err
		}
		if b := c.blocker(); b != nil && c.Paused == "" && (b.kind == "stopped" || !c.Halted && b.kind != "blocked") {
			return refuse(ErrConflict, "campaign %s cannot go on yet: %s", name, b.text)
		}
		c.Paused, c.Halted, c.Failures = "", false, 0
		return c.save(journal.Change{})
	})
}

var errCancelled = errors.New("the campaign was cancelled")

// Cancel ends a campaign. A run on the bench is aborted, made safe and cleaned up.
func (a *Agent) Cancel(name string) error {
	for _, l := range a.leases { // before the lock, so that nothing keeps it from the devices
		if tasks := l.tasks.Load(); tasks != nil && tasks.campaign == name {
			tasks.abort(errCancelled)
		}
	}
	return a.with(name, (*campaign).cancel)
}

func (c *campaign) cancel() error {
	if c.Status == journal.CampaignCancelled {
		return nil
	}
	if c.Status.Ended() {
		return refuse(ErrConflict, "campaign %s has ended already: %s", c.Name, c.Reason)
	}
	c.Status, c.Reason, c.EndTime = journal.CampaignCancelled, "it was cancelled", c.agent.now()
	c.dropOptimizer()
	if c.After == journal.AfterFailed {
		c.After = ""
	}
	if c.job != nil {
		c.job.abort(errCancelled)
	}
	var ended []*run
	for _, r := range slices.Clone(c.open) {
		if measured := r.Stage == journal.Cleanup && r.deferred() != startOver; !measured {
			r.abortTasks(errCancelled)
			r.end(cancel, errCancelled.Error())
			ended = append(ended, r)
		}
	}
	return c.save(journal.Change{}, ended...)
}

// abortTasks aborts the run's tasks, but never its cleanup.
func (r *run) abortTasks(cause error) {
	if r.abort != nil && r.Stage != journal.Cleanup {
		r.abort(cause)
	}
}

// Exclude has the optimizer and the best results pass over a finished run, or count it again.
func (a *Agent) Exclude(name string, id int, excluded bool, why string) error {
	return a.withRun(name, id, func(r *run) error {
		if r.Stage != "" {
			return refuse(ErrConflict, "run %d is %s: only a finished run is excluded", id, r.Status)
		}
		r.Excluded, r.WhyExcluded, r.logged = excluded, "", r.Status
		if excluded {
			r.WhyExcluded = why
		}
		if why != "" {
			r.log(journal.Remarked, journal.Data{Text: why})
		}
		return r.save()
	})
}

// Tune changes runtime parameters of a campaign's optimizer, all or none, from its next sample on.
func (a *Agent) Tune(name string, changes optimizer.Params) error {
	return a.with(name, func(c *campaign) error {
		before := results.TunedParams(c.plan, c.Tuned)
		after, err := beacon.Change(c.plan.Protocol.Optimizer, before, changes)
		if err != nil {
			return refuse(ErrInvalid, "%w", err)
		}
		changed := map[string]json.RawMessage{}
		for key, value := range after {
			if _, named := changes[key]; named || !reflect.DeepEqual(value, before[key]) {
				if changed[key], err = json.Marshal(value); err != nil {
					return err
				}
			}
		}
		c.Tuned = results.Merged(c.Tuned, changed)
		return c.saveWithEvent(journal.ParamsChanged, journal.Data{Params: changed})
	})
}

// Limits on what a language model is told at every sample.
const (
	MaxInsightBytes = 10_000
	maxInsights     = 1000
)

// AddInsight gives the optimizer a scientist's advice, in force until withdrawn.
func (a *Agent) AddInsight(name, text string) (id int, err error) {
	if text = strings.TrimSpace(text); text == "" || len(text) > MaxInsightBytes {
		return 0, refuse(ErrInvalid, "an insight needs from 1 to %d bytes of text", MaxInsightBytes)
	}
	err = a.with(name, func(c *campaign) error {
		if id = len(c.Insights) + 1; id > maxInsights {
			return refuse(ErrConflict, "a campaign takes at most %d insights", maxInsights)
		}
		c.Insights = append(slices.Clip(c.Insights), journal.Insight{ID: id, Text: text, At: a.now()})
		return c.saveWithEvent(journal.InsightAdded, journal.Data{Text: text})
	})
	return id, err
}

// WithdrawInsight ends an insight's force.
func (a *Agent) WithdrawInsight(name string, id int) error {
	return a.with(name, func(c *campaign) error {
		if id < 1 || id > len(c.Insights) || c.Insights[id-1].Withdrawn {
			return refuse(journal.ErrNotFound, "campaign %s has no insight %d in force", name, id)
		}
		c.Insights = slices.Clone(c.Insights)
		c.Insights[id-1].Withdrawn = true
		return c.saveWithEvent(journal.InsightWithdrawn, journal.Data{Text: c.Insights[id-1].Text})
	})
}
