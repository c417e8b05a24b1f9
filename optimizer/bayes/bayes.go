// Package bayes is the default optimizer. It models each output with package gp
// and chooses points by a rule put together from the steps of package acquire.
// [Analyze] gives the same model's view of any campaign.
package bayes

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

type bayes struct {
	*optimizer.History
	domain    *domain.Domain
	knowledge optimizer.Knowledge
	space     *gp.Space
	seed      uint64
	params    optimizer.Params
	state     state

	values  []domain.Output      // the outputs, and then the readings that formulas need
	parts   map[string][]string  // by calculated output: the measurements that it reads
	sources map[string]sources   // by output or reading, once it has been modelled
	fitted  map[string]*gp.Model // the latest, which saves work on the next
}

// state is what the reports do not tell.
type state struct {
	acquire.State
	Ensembles map[string]gp.Ensemble `json:"ensembles"`
	// Earlier holds, by output or reading, the ensemble of each earlier campaign.
	Earlier map[string][]gp.Ensemble `json:"earlier,omitempty"`
}

func newState() state {
	return state{Ensembles: map[string]gp.Ensemble{}, Earlier: map[string][]gp.Ensemble{}}
}

func newBayes(s optimizer.Setup) *bayes {
	b := &bayes{
		History: optimizer.NewHistory(s), domain: s.Domain, knowledge: s.Knowledge, space: gp.NewSpace(s.Domain.Inputs), seed: s.Seed, params: s.Params,
		state: newState(), values: slices.Clone(s.Domain.Outputs),
		parts: map[string][]string{}, sources: map[string]sources{}, fitted: map[string]*gp.Model{},
	}
	inputs := s.Domain.InputKeys()
	for _, o := range s.Domain.Outputs {
		if formula := s.Knowledge.Formulas[o.Key]; formula != nil {
			b.parts[o.Key] = slices.DeleteFunc(formula.Names(), func(name string) bool { return slices.Contains(inputs, name) })
		}
		for _, key := range b.parts[o.Key] {
			if !slices.ContainsFunc(b.values, func(v domain.Output) bool { return v.Key == key }) {
				b.values = append(b.values, domain.Output{Key: key})
			}
		}
	}
	return b
}

func (b *bayes) Report(results ...optimizer.Result) {
	for _, r := range results {
		b.History.Report(b.overruled(r))
	}
}

func (b *bayes) Tune(p optimizer.Params) error {
	b.params = p
	return nil
}

func (b *bayes) State() (json.RawMessage, error) { return json.Marshal(b.state) }

func (b *bayes) Restore(saved json.RawMessage) error {
	restored := newState()
	if err := json.Unmarshal(saved, &restored); err != nil {
		return fmt.Errorf("the Bayesian optimizer's state: %w", err)
	}
	b.state = restored
	return nil
}

func (b *bayes) Sample(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	rec, rng := b.newRecord(b.Results()), b.Rand()
	design := b.newDesign(rec, n)
	f, fitErr := &fit{bayes: b, record: rec}, error(nil)
	if len(rec.tried)+n > design.runs || design.guided {
		var fitted *fit
		if fitted, fitErr = b.newFit(ctx, rec, domain.Output.Judged); fitErr == nil {
			f = fitted
		}
	}
	e := f.searchEvidence()
	start, suspects := e.Models, f.suspects(f.shown()...)
	return b.Batch(ctx, n, func(slot optimizer.Slot) (s optimizer.Suggestion, err error) {
		if len(slot.Earlier) > 0 {
			e = withPending(e, slot.Earlier[len(slot.Earlier)-1].Point)
		}
		// Each point that is assumed makes the next dearer. So a long batch is chosen in
		// rounds, which only keep apart from one another.
		if len(slot.Earlier)%acquire.Round == 0 {
			e.Models = start
		}
		checking, due := f.check(e, slot)
		switch index := len(e.Tried); {
		case index < design.runs:
			s, err = design.next(ctx, f, e, slot, rng)
		case fitErr != nil:
			s, err = b.spread(e, slot, rng, "The model could not be fitted, so this point fills a gap between the others.")
		case len(e.Objectives()) == 0:
			s, err = b.spread(e, slot, rng, noSignal(b.domain, rec))
		case due:
			s = checking
		case index%2 == 1 && b.params.Text("acquisition") == "ei" && stalled(e):
			s, err = b.spread(e, slot, rng, "The best result has stood for a while, so this point looks for a better peak in a gap between the others.")
		default:
			s, err = b.choose(ctx, e, slot, rng)
			if err != nil && ctx.Err() == nil && !errors.Is(err, optimizer.ErrExhausted) {
				s, err = b.spread(e, slot, rng, fmt.Sprintf("The search failed (%v), so this point fills a gap between the others.", err))
			}
		}
		if rec.tooLarge != 0 {
			s.Note += fmt.Sprintf(" A result of run %d is too large to learn from, and is passed over.", rec.tooLarge)
		}
		if s.Note = strings.TrimSpace(s.Note); err == nil {
			s.Predicted, s.Suspects = f.predict(s.Point), suspects
		}
		return s, err
	})
}

// noSignal says why no objective has a model. One result needs no explanation.
func noSignal(d *domain.Domain, rec record) string {
	var keys []string
	most := 0
	for _, o := range d.Objectives() {
		keys, most = append(keys, o.Key), max(most, len(rec.data[o.Key].Y))
	}
	switch {
	case len(keys) == 0:
		return "No output has an objective, so nothing is optimized: this point fills a gap between the others."
	case len(rec.results) == 0 && len(rec.data[successKey].Y) == len(rec.tried):
		return "There is no signal yet: every run has failed, so this point fills a gap between them."
	case most == 0:
		return fmt.Sprintf("There is no signal yet: no run has a number for %s, so this point fills a gap between the others.", strings.Join(keys, " or "))
	case most == 1:
		return ""
	}
	return "There is no signal yet: the results do not differ, so this point fills a gap between them."
}

// choose follows the model.
func (b *bayes) choose(ctx context.Context, e acquire.Evidence, slot optimizer.Slot, rng *rand.Rand) (optimizer.Suggestion, error) {
	e.Seed = rng.Uint64()
	search := acquire.Search{Domain: b.domain, Taken: slot.Taken, Fixed: slot.Fixed, Seed: rng.Uint64(), Pruning: pruningOptions(b.params)}
	chosen, next := rule(ctx, b.params, e.Objectives(), search)(e, b.state.State)
	if chosen.err != nil {
		return optimizer.Suggestion{}, chosen.err
	}
	b.state.State = next
	s := optimizer.Suggestion{Point: chosen.Point}
	var err error
	if chosen.Trace != nil {
		s.Trace, err = json.Marshal(chosen.Trace)
	}
	return s, err
}

// predict asks the models as they were fitted: runs under way are assumed for the sake
// of the search, and take no real doubt away. Sources alone give no prediction, as
// nothing yet tells how far off they are.
func (f *fit) predict(p domain.Point) map[string]optimizer.Prediction {
	if len(f.posteriors) == 0 || len(f.results) == 0 {
		return nil
	}
	predicted := map[string]optimizer.Prediction{}
	for key, posterior := range f.posteriors {
		mean, sd := gp.Predict(posterior, p)
		if f.exact(key) {
			sd = 0
		}
		if math.Abs(mean)+sd <= math.MaxFloat64 {
			predicted[key] = optimizer.Prediction{Mean: mean, SD: sd}
		}
	}
	return predicted
}
