package agent

import (
	"context"
	"slices"
	"sync"
	"time"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// campaign is a campaign in memory. Of its runs only the unfinished are kept:
// the rest are in the journal, summed up in the totals.
type campaign struct {
	journal.Campaign
	agent *Agent
	plan  *config.Plan
	// whyNotRun says why this agent does not run it.
	whyNotRun       string
	protocolChanged bool // its plan is of an earlier bench file, with devices that reach nothing
	inFile          bool

	// tables is held by withTables. It is taken after the advisor's lock, and before the agent's lock.
	tables sync.Mutex
	// entering is set between the slices of a table. No run begins, and the agent does not end.
	entering bool
	totals
	open []*run // by id

	saved       statusFields
	toldWaiting bool // a person was told that it waits for them
	lastRun     int  // the agent's turn at which it last began a run
	pace        pace
	revision    int64
	// taking is the run off the bench that may take from a supply before it next
	// waits. Later ones hold back, so that run 1 has vial 1.
	taking *run

	forecast struct { // the last
		plan  *config.Plan
		given spec.Values
		needs procedure.Needs
	}

	job        *job        // its before, standby or after, while that is under way
	prepared   *config.Job // its before, once done and until its after
	leftBench  time.Time   // when it last used the bench; zero once a standby has followed, or must not
	leftAtStop int         // the bench's count of stops by then

	advisor      advisor
	choosesBest  bool               // its optimizer has a say in what is optimal
	optimal      []int              // the last such say
	news         []optimizer.Result // that the optimizer has yet to hear
	memory       memory
	suspects     []int // the runs that the optimizer last left out, and the log has named
	sampling     bool
	stopSampling context.CancelFunc
}

// statusFields is the part of a campaign's row that changes without a request.
type statusFields struct {
	status         journal.CampaignStatus
	reason, paused string
	failures       int
	exhausted      bool
	started        bool
	halted         bool
	after          journal.After
}

func (c *campaign) statusFields() statusFields {
	return statusFields{c.Status, c.Reason, c.Paused, c.Failures, c.Exhausted, !c.StartTime.IsZero(), c.Halted, c.After}
}

// pace measures the time per run since this agent took the campaign up.
type pace struct {
	since time.Time
	done  int // runs finished by then
}

func (c *campaign) drivenFromOutside() bool { return len(c.plan.Protocol.Tasks) == 0 }

// save commits a change together with the runs' states and the status that follows from them.
func (c *campaign) save(change journal.Change, runs ...*run) error {
	change.Name = c.Name
	for i := 0; i < len(runs); i++ {
		r := runs[i]
		followers, err := c.noteControl(r, runs)
		if err != nil {
			return c.agent.breakDown(err)
		}
		runs = append(slices.Clip(runs), followers...)
		c.updateTotals(r)
		c.agent.leases.update(r)
		c.track(r)
		change.Runs = append(change.Runs, r.Run)
		r.log(journal.RunChanged, journal.Data{State: r.saved})
		change.Events = append(change.Events, r.drain()...)
	}
	if len(runs) > 0 {
		c.reopenIfCorrected()
	}
	before := c.saved
	c.assess(&change)
	if isEmpty(change) {
		return nil
	}
	if err := c.agent.commit(change); err != nil {
		return err
	}
	c.revision = c.agent.journal.Seq()
	c.announce(before, runs)
	return nil
}

// reopenIfCorrected has a completed campaign assessed again, since a result that ended
// it may have been corrected. The bench may have been cleared by now, so a
// correction alone does not set it going.
func (c *campaign) reopenIfCorrected() {
	const why = "it had ended, but a result that ended it was changed"
	switch wantsMore := c.satisfied() == "" || c.dueControl() != nil; {
	case c.Status == journal.CampaignCompleted:
		if c.reopen(); wantsMore && c.usesBench() {
			c.Paused = why
		}
	case c.Paused == why && !wantsMore:
		c.Paused = ""
	}
}

// updateTotals brings the totals and the news up to date with a run.
func (c *campaign) updateTotals(r *run) {
	const mostCopied = 10_000
	c.count(&r.Run, r.saved)
	result := c.rank(c.plan, &r.Run)
	if len(c.news) == cap(c.news) && len(c.news) > mostCopied {
		c.news, c.memory = nil, lost // growing it would take long under the lock, and reading it again needs none
	}
	if c.memory != lost && result.Point != nil {
		c.news = append(c.news, result)
	}
	if result.Status == optimizer.Withdrawn && r.Control == "" && !c.Status.Ended() {
		c.Exhausted = false
	}
	state := r.State
	r.saved = &state
}

// event is something that happened to the campaign as a whole.
func (c *campaign) event(kind journal.EventKind, data journal.Data) journal.Event {
	return journal.Event{Kind: kind, Campaign: c.Name, Data: data}
}

// saveWithEvent commits a change to the campaign's row.
func (c *campaign) saveWithEvent(kind journal.EventKind, data journal.Data) error {
	return c.save(journal.Change{Campaign: &c.Campaign, Events: []journal.Event{c.event(kind, data)}})
}
