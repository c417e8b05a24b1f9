package agent

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"labagent/internal/results"
	"labagent/journal"
)

// blocker is a reason why a campaign cannot go on.
type blocker struct {
	kind string // as in Need
	text string
	// supply is what is lacking, and run the queued run that lacks it.
	supply string
	run    int
	// temporary marks a blocker that may well lift by itself.
	temporary bool
}

// assess derives the campaign's status, and adds it to a change if it is new.
// An end stands until somebody asks for more.
func (c *campaign) assess(change *journal.Change) {
	if !c.Status.Ended() {
		switch c.Status, c.Reason = c.deriveStatus(); {
		case !c.Status.Ended():
			c.EndTime = time.Time{}
		case c.EndTime.IsZero():
			c.EndTime = c.agent.now()
		}
	}
	if c.Status.Ended() && !c.onBench() && !c.owesAfter() {
		c.Halted = false // nothing is left that could move
	}
	now := c.statusFields()
	if now != c.saved {
		change.Campaign = &c.Campaign
	}
	if now.status != c.saved.status || now.reason != c.saved.reason {
		change.Events = append(change.Events, c.event(journal.CampaignChanged, journal.Data{Status: c.Status, Text: c.Reason}))
	}
	c.saved = now
}

func (c *campaign) deriveStatus() (journal.CampaignStatus, string) {
	if why := c.satisfied(); why != "" && !slices.ContainsFunc(c.open, c.outstanding) && c.dueControl() == nil && !c.owesAfter() {
		return journal.CampaignCompleted, why
	}
	switch b := c.blocker(); {
	case b != nil && c.Paused != "" && b.text != c.whyPaused():
		return journal.CampaignSuspended, "it is paused, and " + b.text
	case b != nil:
		return journal.CampaignSuspended, b.text
	}
	why := cmp.Or(c.whyWaiting(), c.agent.whyKept(c.plan.Devices))
	if c.StartTime.IsZero() {
		return journal.CampaignCreated, why
	}
	return journal.CampaignRunning, why
}

// satisfied says why the campaign wants no more points, if it does not.
func (c *campaign) satisfied() string {
	switch budget := c.plan.MaxRuns; {
	case len(c.meeting) > 0:
		return "a run met stop_when: " + c.plan.StopWhen
	case c.metStopWhen():
		return "its time is up, by stop_when: " + c.plan.StopWhen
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
	return !c.metStopWhen() || !r.is(askingOffBench) || r.Control != ""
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
// whole, once the one before is over. A control goes first, and runs that read it wait for its result.
func (c *campaign) next() (next *run, sample int) {
	begun, awaitsControl := 0, false
	for _, r := range c.open {
		if r.Stage != journal.Queued {
			begun++
			awaitsControl = awaitsControl || r.Control != "" && len(c.plan.Protocol.Reads(r.Control)) > 0
		} else if next == nil || r.urgency() > next.urgency() {
			next = r
		}
	}
	free := c.plan.MaxConcurrentRuns - begun
	switch shared := len(c.plan.Domain.SameInBatch) > 0; {
	case c.drivenFromOutside() || free <= 0 || awaitsControl:
		return nil, 0
	case next != nil:
		return next, 0
	case shared && begun > 0, c.awaited() != nil:
		return nil, 0
	case !shared && c.usesBench():
		free = 1
	}
	return nil, c.room(free)
}

func (c *campaign) usesBench() bool { return c.plan.Protocol.UsesBench() }

// onBench reports whether a sample of the campaign is on the bench.
func (c *campaign) onBench() bool {
	return slices.ContainsFunc(c.open, func(r *run) bool { return r.HoldsDevices() })
}

// blocker returns what keeps the campaign from beginning a run, but for a busy bench.
func (c *campaign) blocker() *blocker {
	a := c.agent
	if latch := a.safety.Latch(); latch != nil && c.usesBench() {
		return &blocker{kind: "stopped", text: fmt.Sprintf("the bench is stopped (%s): when it is safe, `labagent reset`", latch.Reason)}
	}
	if i := slices.IndexFunc(c.open, (*run).needsDecision); i >= 0 {
		return &blocker{kind: "interrupted", text: c.open[i].interruption()}
	}
	switch {
	case c.whyNotRun != "":
		return &blocker{kind: "suspended", text: c.whyNotRun}
	case c.Paused != "" || c.Halted:
		return &blocker{kind: "suspended", text: c.whyPaused()}
	case a.lowDisk && !c.drivenFromOutside():
		return &blocker{kind: "blocked", text: "the journal's disk is nearly full: free some space"}
	}
	if b := a.deviceBlocker(c.nextDevices()); b != nil {
		return b
	}
	return c.supplyBlocker()
}

// whyPaused says why the campaign waits to be resumed.
func (c *campaign) whyPaused() string {
	return fmt.Sprintf("%s: `labagent resume %s` goes on", cmp.Or(c.Paused, "it was halted by a stop, which has been reset"), c.Name)
}

// supplyBlocker names the supply that the next run is short of, once no other run is at work.
func (c *campaign) supplyBlocker() *blocker {
	if len(c.agent.bench.Supplies) == 0 || slices.ContainsFunc(c.open, (*run).busy) || c.job != nil && c.job.Occasion != journal.CampaignStandby {
		return nil
	}
	next, sample := c.next()
	short := c.shortFor(next, sample)
	if short == nil {
		return nil
	}
	b := &blocker{kind: "supply", supply: short.supply.Name, text: "the next run"}
	if next != nil {
		b.run, b.text = next.ID, fmt.Sprintf("run %d", next.ID)
	}
	if before := c.dueBefore(); before != nil && before.Needs[short.supply] > 0 {
		b.text += fmt.Sprintf(", with the routine %s before it,", before.Name)
	}
	b.text += " " + short.String()
	if !short.overCapacity() {
		b.text += fmt.Sprintf(": fill it, then `labagent refill %s`", b.supply)
		return b
	}
	b.kind = "blocked"
	b.text += ", so no refill can help. In the bench file, make the supply larger or have the protocol take less, and start labagent again"
	if next != nil {
		b.text += fmt.Sprintf(". To go on without this run, withdraw it: `labagent withdraw %s %d`", c.Name, next.ID)
	}
	return b
}

func (c *campaign) shortFor(next *run, sample int) *shortage {
	if len(c.agent.bench.Supplies) == 0 || next == nil && sample == 0 {
		return nil
	}
	trial := journal.Run{ID: c.lastID + 1}
	if next != nil {
		trial = next.Run
	}
	_, trial.FromControls = c.latestControls()
	g := givenTo(c.plan, &trial)
	// The loop asks in every pass, and a forecast goes through every turn of a loop.
	if f, given := &c.forecast, results.Merged(g.Inputs, g.Campaign); f.plan != c.plan || !maps.Equal(f.given, given) {
		f.plan, f.given, f.needs = c.plan, given, c.plan.Protocol.Forecast(g).Needs
	}
	needs := maps.Clone(c.forecast.needs)
	if before := c.dueBefore(); before != nil {
		for s, amount := range before.Needs {
			needs[s] += amount
		}
	}
	return c.agent.stock.shortOf(needs)
}

// waitsForPeople reports whether nothing can happen until a prompt is answered.
func (c *campaign) waitsForPeople() bool {
	waiting, onBench := false, false
	for _, r := range c.open {
		switch {
		case r.asking() && len(r.Prompts) > 0:
			waiting, onBench = true, onBench || r.HoldsDevices()
		case r.Stage != journal.Queued:
			return false
		}
	}
	next, sample := c.next()
	return waiting && (onBench || next == nil && sample == 0)
}

// announce logs what a commit has changed, and alerts people to what needs them.
func (c *campaign) announce(before statusFields, runs []*run) {
	log := c.agent.log.With("campaign", c.Name)
	for _, r := range runs {
		r.logEnd(log)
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
		case c.Reason != "":
			log.Info(c.Reason)
		}
	}
	waiting := !c.drivenFromOutside() && !c.Status.Ended() && c.waitsForPeople()
	if waiting && !c.toldWaiting {
		text := fmt.Sprintf("Campaign %s needs a person: %s", c.Name, c.waitingFor())
		log.Warn("needs a person: " + c.waitingFor())
		c.agent.notify(Notice{Event: "needs_person", Campaign: c.Name, Text: text})
	}
	c.toldWaiting = waiting
}

// tell alerts people to something that does not show in the campaign's status.
func (c *campaign) tell(what string) {
	c.agent.log.Warn("needs a person: "+what, "campaign", c.Name)
	c.agent.notify(Notice{Event: "needs_person", Campaign: c.Name, Text: fmt.Sprintf("In campaign %s, %s", c.Name, what)})
}

// waitingFor says what the campaign's runs are waiting for, the one on the bench first.
func (c *campaign) waitingFor() string {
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
	var command strings.Builder
	fmt.Fprintf(&command, "labagent result %s %d", c.Name, first.ID)
	for _, name := range first.Prompts[0].Values {
		command.WriteString(" " + name + "=VALUE")
	}
	if p := first.Prompts[0]; len(p.Values) == 0 {
		command.WriteString(" --task " + p.Task)
	}
	text := fmt.Sprintf("run %d waits for %q (`%s`)", first.ID, first.Prompts[0].Text, command.String())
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
