package agent

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"labagent/journal"
)

// hold is a reason why a campaign cannot go on.
type hold struct {
	kind string // as in Need
	text string
	// supply is what is lacking, and run the queued run that lacks it.
	supply string
	run    int
	// passing marks a hold that may well lift by itself.
	passing bool
}

// patience is how long a device may fail before it takes a person to mend it.
const patience = time.Minute

// assess derives the campaign's status, and adds it to a change if it is new.
// An end stands until somebody asks for more.
func (c *campaign) assess(change *journal.Change) {
	if !c.Status.Ended() {
		switch c.Status, c.Reason = c.derive(); {
		case !c.Status.Ended():
			c.EndTime = time.Time{}
		case c.EndTime.IsZero():
			c.EndTime = c.agent.now()
		}
	}
	if c.Status.Ended() && !c.onBench() {
		c.Halted = false // nothing is left that could move
	}
	now := c.standing()
	if now != c.saved {
		change.Campaign = &c.Campaign
	}
	if now.status != c.saved.status || now.reason != c.saved.reason {
		change.Events = append(change.Events, c.event(journal.CampaignChanged, journal.Data{Status: c.Status, Text: c.Reason}))
	}
	c.saved = now
}

func (c *campaign) derive() (journal.CampaignStatus, string) {
	if why := c.satisfied(); why != "" && !slices.ContainsFunc(c.open, c.outstanding) {
		return journal.CampaignCompleted, why
	}
	switch h := c.hold(); {
	case h != nil && c.Paused != "" && h.text != c.pause():
		return journal.CampaignSuspended, "it is paused, and " + h.text
	case h != nil:
		return journal.CampaignSuspended, h.text
	}
	if c.StartTime.IsZero() {
		return journal.CampaignCreated, ""
	}
	return journal.CampaignRunning, ""
}

// satisfied says why the campaign wants no more points, if it does not.
func (c *campaign) satisfied() string {
	switch budget := c.plan.MaxRuns; {
	case c.stopped():
		return "a run met stop_when: " + c.plan.StopWhen
	case budget > 0 && c.counts.Spent() >= budget:
		return fmt.Sprintf("its budget of %d runs is used up", budget)
	case c.given < len(c.plan.First) || c.plan.Repeat:
		return ""
	case !*c.plan.Optimize && c.counts.Spent() < c.given:
		return fmt.Sprintf("every given point has been tried, but %d of %d gave no result", c.given-c.counts.Spent(), c.given)
	case !*c.plan.Optimize:
		return "every given point has been run"
	case c.Exhausted:
		return "the space is exhausted: every feasible point has been tried"
	}
	return ""
}

// outstanding reports whether an unfinished run keeps the campaign from ending.
// Once the goal is met, results that people still owe do not.
func (c *campaign) outstanding(r *run) bool {
	return !c.stopped() || r.Stage != journal.OffBench || r.Status != journal.Waiting
}

// room is how many more points the budget allows.
func (c *campaign) room(limit int) int {
	switch {
	case c.satisfied() != "":
		return 0
	case c.plan.MaxRuns > 0:
		return min(limit, c.plan.MaxRuns-c.counts.Spent())
	}
	return limit
}

// next returns the run to begin now, or else how many points to sample.
//
// The bench takes one sample at a time, so its next point is chosen as late as
// can be, with every result known. A batch that must share a value is sampled
// whole, once the one before is over.
func (c *campaign) next() (queued *run, sample int) {
	begun := 0
	for _, r := range c.open {
		if r.Stage != journal.Queued {
			begun++
		} else if queued == nil {
			queued = r
		}
	}
	free := c.plan.MaxConcurrentRuns - begun
	switch shared := len(c.plan.Domain.SameInBatch) > 0; {
	case c.drivenFromOutside() || free <= 0:
		return nil, 0
	case queued != nil:
		return queued, 0
	case shared && begun > 0:
		return nil, 0
	case !shared && c.usesBench():
		free = 1
	}
	return nil, c.room(free)
}

func (c *campaign) usesBench() bool { return len(c.plan.Protocol.OnBench.Devices) > 0 }

// onBench reports whether a sample of the campaign is on the bench.
func (c *campaign) onBench() bool {
	return slices.ContainsFunc(c.open, func(r *run) bool { return r.HoldsDevices() })
}

// hold returns what keeps the campaign from beginning a run, but for a busy bench.
func (c *campaign) hold() *hold {
	a := c.agent
	if latch := a.guard.latched(); latch != nil && c.usesBench() {
		return &hold{kind: "stopped", text: fmt.Sprintf("the bench is stopped (%s): when it is safe, `labagent reset`", latch.Reason)}
	}
	if i := slices.IndexFunc(c.open, (*run).needsDecision); i >= 0 {
		return &hold{kind: "interrupted", text: c.open[i].interruption()}
	}
	switch {
	case c.shelved != "":
		return &hold{kind: "suspended", text: c.shelved}
	case c.Paused != "" || c.Halted:
		return &hold{kind: "suspended", text: c.pause()}
	case a.lowDisk && !c.drivenFromOutside():
		return &hold{kind: "blocked", text: "the journal's disk is nearly full: free some space"}
	}
	if h := c.deviceHold(); h != nil {
		return h
	}
	return c.supplyHold()
}

// pause says why the campaign waits to be resumed.
func (c *campaign) pause() string {
	return fmt.Sprintf("%s: `labagent resume %s` goes on", cmp.Or(c.Paused, "it was halted by a stop, which has been reset"), c.Name)
}

func (c *campaign) deviceHold() *hold {
	if !c.usesBench() {
		return nil
	}
	holders := c.agent.holders()
	for _, d := range c.plan.Protocol.OnBench.Devices {
		if r := holders[d.Name]; r != nil && r.needsDecision() {
			return &hold{kind: "blocked", text: fmt.Sprintf("device %s is blocked: in campaign %s, %s", d.Name, r.campaign.Name, r.interruption())}
		}
		if r := holders[d.Name]; r != nil && r.campaign.Halted {
			return &hold{kind: "blocked", text: fmt.Sprintf("device %s is blocked: campaign %s has a sample on it, and %s", d.Name, r.campaign.Name, r.campaign.pause())}
		}
		if s := c.agent.guard.safetyOf(d); s.fault != nil {
			return &hold{
				kind:    "blocked",
				text:    fmt.Sprintf("device %s has not confirmed its safe state, and is being asked again: check its power and cable", d.Name),
				passing: c.agent.clock.Now().Sub(s.since) < patience,
			}
		}
	}
	return nil
}

// supplyHold names the supply that the next run is short of, once no other run is at work.
func (c *campaign) supplyHold() *hold {
	if len(c.agent.bench.Supplies) == 0 || slices.ContainsFunc(c.open, (*run).atWork) {
		return nil
	}
	queued, sample := c.next()
	short := c.shortFor(queued, sample)
	if short == nil {
		return nil
	}
	h := &hold{kind: "supply", supply: short.supply.Name, text: "the next run " + short.String()}
	if queued != nil {
		h.run, h.text = queued.ID, fmt.Sprintf("run %d %s", queued.ID, short)
	}
	if !short.overCapacity() {
		h.text += fmt.Sprintf(": fill it, then `labagent refill %s`", h.supply)
		return h
	}
	h.kind = "blocked"
	h.text += ", so no refill can help. In the bench file, make the supply larger or have the protocol take less, and start labagent again"
	if queued != nil {
		h.text += fmt.Sprintf(". To go on without this run, withdraw it: `labagent withdraw %s %d`", c.Name, queued.ID)
	}
	return h
}

func (c *campaign) shortFor(queued *run, sample int) *shortage {
	switch {
	case queued != nil:
		return c.agent.shortOf(c.plan.Forecast(queued.Inputs, nil).Needs)
	case sample > 0:
		return c.agent.shortOf(c.plan.Forecast(nil, nil).Needs)
	}
	return nil
}

// waitsForPeople reports whether nothing can happen until a prompt is answered.
func (c *campaign) waitsForPeople() bool {
	waiting, onBench := false, false
	for _, r := range c.open {
		switch {
		case r.Status == journal.Waiting && len(r.Prompts) > 0:
			waiting, onBench = true, onBench || r.HoldsDevices()
		case r.Stage != journal.Queued:
			return false
		}
	}
	queued, sample := c.next()
	return waiting && (onBench || queued == nil && sample == 0)
}

// tell logs what a commit has changed, and alerts people to what needs them.
func (c *campaign) tell(before standing, runs []*run) {
	log := c.agent.log.With("campaign", c.Name)
	for _, r := range runs {
		r.tell(log)
	}
	if c.Status != before.status || c.Reason != before.reason {
		switch {
		case c.Status == journal.CampaignSuspended:
			log.Warn("suspended: " + c.Reason)
			c.agent.notify(Notice{Event: "suspended", Campaign: c.Name, Text: fmt.Sprintf("Campaign %s is suspended: %s", c.Name, c.Reason)})
		case c.Status.Ended():
			log.Info("ended: " + c.Reason)
			c.agent.notify(Notice{Event: "ended", Campaign: c.Name,
				Text: fmt.Sprintf("Campaign %s has ended after %d completed runs: %s", c.Name, c.counts.Completed, c.Reason)})
		}
	}
	parked := !c.drivenFromOutside() && !c.Status.Ended() && c.waitsForPeople()
	if parked && !c.parked {
		text := fmt.Sprintf("Campaign %s needs a person: %s", c.Name, c.owed())
		log.Warn("needs a person: " + c.owed())
		c.agent.notify(Notice{Event: "needs_person", Campaign: c.Name, Text: text})
	}
	c.parked = parked
}

// owed says what the campaign's runs are waiting for, the one on the bench first.
func (c *campaign) owed() string {
	var first *run
	waiting := 0
	for _, r := range c.open {
		if len(r.Prompts) > 0 {
			if waiting++; r.HoldsDevices() {
				first = r
			}
			first = cmp.Or(first, r)
		}
	}
	command := fmt.Sprintf("labagent result %s %d", c.Name, first.ID)
	for _, name := range first.Prompts[0].Values {
		command += " " + name + "=VALUE"
	}
	if p := first.Prompts[0]; len(p.Values) == 0 {
		command += " --task " + p.Task
	}
	text := fmt.Sprintf("run %d waits for %q (`%s`)", first.ID, first.Prompts[0].Text, command)
	if waiting > 1 {
		text += fmt.Sprintf("; %d runs wait in all", waiting)
	}
	return text
}

// reviewAll journals each status that a change to the bench has altered.
func (a *Agent) reviewAll() error {
	for _, c := range a.campaigns {
		if err := c.save(journal.Change{}); err != nil {
			return err
		}
	}
	return nil
}
