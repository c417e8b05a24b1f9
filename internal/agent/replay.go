package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
)

// Replayed says how much of a campaign was derived again and found to agree.
type Replayed struct {
	Samples  int `json:"samples"`
	Recorded int `json:"recorded_samples"` // of a language model or a program: checked for feasibility only
	Runs     int `json:"runs"`
}

// Replay derives a campaign again from the journal, with no hardware: each
// sample from what the optimizer had been told, and each run from what its
// devices answered. The error names the first difference.
func Replay(ctx context.Context, r *journal.Reader, restore results.Restorer, name string) (Replayed, error) {
	r, release, err := r.Snapshot()
	if err != nil {
		return Replayed{}, err
	}
	defer release()
	if _, err := r.Campaign(name); err != nil {
		return Replayed{}, err
	}
	p := replayer{journal: r, restore: restore, name: name, runs: map[int]*journal.Run{}}
	defer p.advisor.closeBeacon()
	for e, err := range r.Events(name, journal.ChangeAccepted, journal.CampaignTerms, journal.SourcesRead, journal.ParamsChanged, journal.Sampled, journal.RunChanged) {
		if err == nil {
			err = p.follow(ctx, e)
		}
		if err != nil {
			return p.Replayed, err
		}
	}
	if err := p.readUpTo(math.MaxInt64); err != nil {
		return p.Replayed, err
	}
	return p.Replayed, p.checkAll()
}

type replayer struct {
	Replayed
	journal *journal.Reader
	restore results.Restorer
	name    string

	unread  []journal.Event      // the events that no briefing has covered yet
	runs    map[int]*journal.Run // as the history has them so far
	tuned   map[string]json.RawMessage
	advisor advisor
	next    briefing
	former  []config.Former
	version string // of the program that took the current terms
}

func (p *replayer) follow(ctx context.Context, e journal.Event) error {
	if e.Kind != journal.Sampled {
		p.unread = append(p.unread, e)
		return nil
	}
	if err := p.readUpTo(e.Sample.AsOf); err != nil {
		return err
	}
	made, err := journal.Collect(p.journal.RunsByID(p.name, e.Sample.Runs))
	if err != nil {
		return err
	}
	if len(made) != len(e.Sample.Runs) {
		return fmt.Errorf("of the runs %v that were sampled together, some are missing", e.Sample.Runs)
	}
	p.Samples++
	if e.Sample.External || p.next.plan.Protocol.Optimizer.External {
		return p.takeRecorded(e.Sample, made)
	}
	return p.sample(ctx, e.Sample, made)
}

// readUpTo gathers the events up to seq into the next briefing.
func (p *replayer) readUpTo(seq int64) error {
	for ; len(p.unread) > 0 && p.unread[0].Seq <= seq; p.unread = p.unread[1:] {
		switch e := p.unread[0]; e.Kind {
		case journal.ChangeAccepted:
			p.former = append(p.former, config.Former{Plan: p.next.plan, Until: *e.Accepted})
		case journal.CampaignTerms, journal.SourcesRead:
			plan, _, err := results.PlanOf(p.journal, p.restore, *e.Terms)
			if err != nil {
				return err
			}
			plan.Succeed(p.former)
			p.next.plan, p.next.seed, p.next.afresh = plan, e.Terms.Seed, true
			p.next.lessons, p.version = lessonsIn(p.journal, *e.Terms), e.Terms.Version
		case journal.ParamsChanged:
			p.tuned = results.Merged(p.tuned, e.Params)
		case journal.RunChanged:
			if err := p.change(e); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *replayer) change(e journal.Event) error {
	r := p.runs[e.Run]
	if r == nil {
		saved, err := p.journal.Run(p.name, e.Run)
		if err != nil {
			return err
		}
		r = &journal.Run{ID: saved.ID, Source: saved.Source, Inputs: saved.Inputs, Values: saved.Values}
		p.runs[e.Run] = r
	}
	r.State = *e.State
	if r.Verdict() == journal.Completed && r.Source != journal.SourceImported { // the journal has only its latest values
		events, err := p.journal.RunEvents(p.name, r.ID)
		if err != nil {
			return err
		}
		r.Values = deriveFrom(p.next.plan.OfRun(r.ID), r, events).Values
	}
	p.report(r)
	return nil
}

func (p *replayer) report(r *journal.Run) {
	if result := results.ForOptimizer(p.next.plan, r); result.Point != nil {
		p.next.news = append(p.next.news, result)
	}
}

// takeRecorded accepts points that came from outside, and the state that they left.
func (p *replayer) takeRecorded(s *journal.Sample, made []journal.Run) error {
	for _, r := range made {
		if _, err := p.next.plan.Domain.CheckedPoint(r.Inputs); err != nil {
			return fmt.Errorf("run %d is not feasible: %w", r.ID, err)
		}
	}
	p.Recorded++
	p.next.afresh, p.next.state = true, journal.OptimizerState{Type: p.next.plan.Protocol.Optimizer.Name, State: s.State}
	return nil
}

func (p *replayer) sample(ctx context.Context, s *journal.Sample, made []journal.Run) error {
	b := &p.next
	if b.afresh {
		b.news = nil
		for id := 1; id <= len(p.runs); id++ {
			p.report(p.runs[id])
		}
	}
	b.params = results.TunedParams(b.plan, p.tuned)
	advice, err := p.advisor.sample(ctx, *b, s.Asked)
	if err != nil {
		return fmt.Errorf("sampling runs %v again: %w", s.Runs, err)
	}
	b.afresh, b.news, b.state = false, nil, journal.OptimizerState{Type: b.plan.Protocol.Optimizer.Name, State: advice.state}
	if len(advice.suggestions) != len(made) {
		return fmt.Errorf("runs %v: the optimizer now gives %d points", s.Runs, len(advice.suggestions))
	}
	for i, r := range made {
		if inputs := b.plan.Domain.Values(advice.suggestions[i].Point); !maps.Equal(inputs, r.Inputs) {
			return fmt.Errorf("run %d: the optimizer now gives %s, but the journal has %s. Suggestions agree only within one version, and the campaign was set up with labagent %s",
				r.ID, inputs.List(nil), r.Inputs.List(nil), p.version)
		}
	}
	return nil
}

func (p *replayer) checkAll() error {
	for r, err := range p.journal.Results(p.name) {
		if err != nil {
			return err
		}
		if err := p.check(p.next.plan.OfRun(r.ID), &r); err != nil {
			return fmt.Errorf("run %d: %w", r.ID, err)
		}
		p.Runs++
	}
	return nil
}

// check compares a run with its history, and with what its tasks come to.
func (p *replayer) check(plan *config.Plan, r *journal.Run) error {
	last := p.runs[r.ID]
	switch {
	case last == nil:
		return errors.New("it has no history")
	case last.Status != r.Status:
		return fmt.Errorf("it is %s, but its history ends with %s", r.Status, last.Status)
	case !maps.Equal(last.Outputs, r.Outputs):
		return fmt.Errorf("its outputs are %v, but its history ends with %v", r.Outputs, last.Outputs)
	case r.Source == journal.SourceImported || r.Stage == journal.Queued:
		return nil
	}
	events, err := p.journal.RunEvents(p.name, r.ID)
	if err != nil {
		return err
	}
	return checkDerived(plan, r, events)
}
