package agent

import (
	"context"
	"encoding/json"
	"errors"
	"sync"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
)

// memory is how much a campaign's optimizer knows.
type memory int

const (
	lost    memory = iota // it must be rebuilt, and news is not being gathered
	blank                 // it must be rebuilt, and the news holds every run
	current               // it lacks only the news
)

// advisor is a campaign's optimizer. It is called without the agent's lock,
// so however long it thinks, the bench and the API go on.
type advisor struct {
	mu     sync.Mutex // taken before the agent's lock
	beacon *beacon.Beacon
}

// briefing is all that an optimizer is told before it is asked.
type briefing struct {
	// afresh has it rebuilt from plan, seed, lessons and state.
	afresh   bool
	plan     *config.Plan
	seed     uint64
	lessons  func() ([]journal.Lesson, error) // they are long, and so are read without the lock
	state    journal.OptimizerState
	news     []optimizer.Result
	params   optimizer.Params
	insights []string
	asOf     int64
}

func lessonsIn(r *journal.Reader, terms journal.Terms) func() ([]journal.Lesson, error) {
	return func() ([]journal.Lesson, error) { return r.Lessons(terms) }
}

// update passes a briefing on to Beacon, which brings the optimizer up to date.
func (ad *advisor) update(b briefing) (err error) {
	if b.afresh {
		ad.closeBeacon()
		lessons, err := b.lessons()
		if err != nil {
			return err
		}
		kind, setup := b.plan.Protocol.Optimizer, results.Setup(b.plan, b.seed, b.params, lessons)
		if b.state.Type != kind.Name {
			b.state.State = nil // of an optimizer that the campaign no longer uses
		}
		if ad.beacon, err = beacon.Resume(kind, setup, b.state.State); err != nil {
			return err
		}
	}
	if err := ad.beacon.Tune(b.params); err != nil {
		return err
	}
	ad.beacon.SetInsights(b.insights)
	ad.beacon.Report(b.news...)
	return nil
}

// advice is an optimizer's answer. Without suggestions, the space is used up.
type advice struct {
	suggestions []optimizer.Suggestion
	state       json.RawMessage
}

func (ad *advisor) sample(ctx context.Context, b briefing, n int) (a advice, err error) {
	if err := ad.update(b); err != nil {
		return a, err
	}
	if a.suggestions, err = ad.beacon.Sample(ctx, n); err != nil && !errors.Is(err, optimizer.ErrExhausted) {
		return a, err
	}
	a.state, err = ad.beacon.State()
	return a, err
}

func (ad *advisor) closeBeacon() {
	if ad.beacon != nil {
		_ = ad.beacon.Close() // all that it knew is in the journal
		ad.beacon = nil
	}
}

func (ad *advisor) close() {
	ad.mu.Lock()
	defer ad.mu.Unlock()
	ad.closeBeacon()
}

// brief hands over the news, which must not be lost.
func (c *campaign) brief() (b briefing, err error) {
	b = briefing{
		afresh: c.memory == blank, plan: c.plan, seed: c.Terms.Seed, insights: results.InForce(c.Insights),
		news: c.news, params: results.TunedParams(c.plan, c.Tuned), asOf: c.agent.journal.Seq(),
	}
	if b.afresh {
		b.lessons = lessonsIn(c.agent.journal.Spare, c.Terms)
		if b.state, err = c.agent.journal.Own().OptimizerState(c.Name); err != nil {
			return b, c.agent.breakDown(err)
		}
	}
	c.news, c.memory = nil, current
	return b, nil
}

// dropOptimizer ends any sample under way. The optimizer is rebuilt from the journal when next needed.
func (c *campaign) dropOptimizer() {
	if c.stopSampling != nil {
		c.stopSampling()
	}
	c.news, c.memory = nil, lost
}
