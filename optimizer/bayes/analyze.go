package bayes

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

const (
	minAnalyzed = 4
	maxHeldOut  = 300 // results of each output
	effectSteps = 25
)

// errTooFew means that no output has enough differing results to be modelled.
var errTooFew = errors.New("too few differing results for a model")

// Analysis is a model's view of a campaign.
type Analysis struct {
	// Best is nil if no point is expected to keep the limits. With several
	// objectives it is the best compromise, all weighed alike.
	Best    *Recommendation
	Outputs []OutputAnalysis
	// Suspects are in the order of their runs.
	Suspects []Suspect
	Sources  []Source
}

// Suspect is a measurement that the others contradict, and that the model leaves out.
type Suspect struct {
	ID int
	// Key names an output or a reading.
	Key       string
	Measured  float64
	Predicted optimizer.Prediction
}

// Source is an earlier campaign or an expectation, and how far the model follows it.
type Source struct {
	// Name is that of an earlier campaign, or [ExpectName].
	Name string
	// Key names the output or reading that it predicts.
	Key string
	// Trust runs from 0, if it is ignored, to 1. Those of one key add up to 1 at most.
	Trust float64
}

// ExpectName is the [Source] that a person's expectations are. No campaign can have that name.
const ExpectName = "your expectations"

// Recommendation is the feasible point with the best prediction, tried or not,
// allowing one standard deviation for doubt.
type Recommendation struct {
	Point     domain.Point
	Predicted map[string]optimizer.Prediction
}

// OutputAnalysis says what an output depends on, and how far to trust that.
type OutputAnalysis struct {
	Key string
	// From names the measurements that its predictions are calculated from. It is
	// empty if the output is modelled directly, or is exact.
	From []string
	// Exact says that it is a formula of inputs alone. Then nothing is held out.
	Exact   bool
	Effects []Effect
	HeldOut []HeldOut
	// R2 is the share of the variance that the held-out predictions explain.
	// Coverage is the share of results within their 95% intervals.
	R2, Coverage float64
}

// Effect is the prediction as one input moves and the others stay at the best
// point, or at the latest run if there is none. Constraints are ignored. For a
// category At holds indices.
type Effect struct {
	Input        int
	At, Mean, SD []float64
}

// HeldOut is a result beside what the others predict for it, noise included.
type HeldOut struct {
	ID        int
	Measured  float64
	Predicted optimizer.Prediction
}

// Analyze models the results of any optimizer. Given the state of a Bayesian
// optimizer with that setup, it shows the very model that chooses the next point.
// The state may be nil.
func Analyze(ctx context.Context, setup optimizer.Setup, state json.RawMessage, results []optimizer.Result) (*Analysis, error) {
	b := newBayes(setup)
	if len(state) > 0 {
		if err := b.Restore(state); err != nil {
			return nil, err
		}
	}
	b.Report(results...)
	rec := b.newRecord(b.Results())
	f, err := b.newFit(ctx, rec, func(domain.Output) bool { return true })
	if err != nil {
		return nil, err
	}
	analysis, e := &Analysis{Suspects: f.listSuspects(), Sources: f.listSources()}, f.evidence()
	for _, o := range b.domain.Outputs {
		if data := rec.data[o.Key].Without(f.doubted(o.Key)); f.posteriors[o.Key] != nil && len(data.Y) >= minAnalyzed && data.Varies() {
			analysis.Outputs = append(analysis.Outputs, f.validate(o, data))
		} else {
			delete(e.Models, o.Key)
		}
	}
	if !slices.ContainsFunc(analysis.Outputs, func(out OutputAnalysis) bool { return !out.Exact }) && len(analysis.Sources) > 0 {
		return &Analysis{Sources: analysis.Sources}, nil
	}
	if len(analysis.Outputs) == 0 {
		return nil, errTooFew
	}
	through := rec.tried[len(rec.tried)-1]
	if analysis.Best = f.recommend(ctx, e); analysis.Best != nil {
		through = analysis.Best.Point
	}
	for i := range analysis.Outputs {
		out := &analysis.Outputs[i]
		for j := range b.domain.Inputs {
			out.Effects = append(out.Effects, effect(b.domain, f.posteriors[out.Key], through, j))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return analysis, nil
}

func (f *fit) listSuspects() (suspects []Suspect) {
	for _, key := range f.shown() {
		data, runs := f.data[key], f.suspects(key)
		for i, detail := range data.Details {
			if _, suspect := slices.BinarySearch(runs, detail.Run); suspect {
				suspects = append(suspects, Suspect{ID: detail.Run, Key: key, Measured: data.Y[i], Predicted: heldOut(f.models[key], data, i)})
			}
		}
	}
	slices.SortStableFunc(suspects, func(a, b Suspect) int { return a.ID - b.ID })
	return suspects
}

func (f *fit) listSources() (all []Source) {
	for _, key := range f.inUse() {
		for s, trust := range f.models[key].Trust() {
			source := Source{Name: f.sources[key].names[s], Key: key, Trust: trust}
			if last := len(all) - 1; last >= 0 && all[last].Name == source.Name && all[last].Key == key {
				all[last].Trust += trust // what is expected of the inputs, and of the output
			} else {
				all = append(all, source)
			}
		}
	}
	return all
}

func heldOut(posterior gp.Posterior, data gp.Dataset, i int) optimizer.Prediction {
	b := posterior.HeldOut(data.Details[i].Run, data.Points[i])
	defer b.Release()
	mean, sd := b.Moments()
	return optimizer.Prediction{Mean: mean, SD: sd}
}

// validate holds out each result in turn or, of very many, the best, the latest and an even spread.
func (f *fit) validate(o domain.Output, data gp.Dataset) OutputAnalysis {
	out := OutputAnalysis{Key: o.Key, From: f.partsInUse(o.Key), Exact: f.exact(o.Key)}
	if out.Exact {
		out.R2, out.Coverage = 1, 1
		return out
	}
	var measured, predicted []float64
	for _, i := range data.Core(maxHeldOut, gp.Options{Better: direction(o)}) {
		if data.Details[i].Side != 0 {
			continue
		}
		y, p := data.Y[i], heldOut(f.posteriors[o.Key], data, i)
		out.HeldOut, measured, predicted = append(out.HeldOut, HeldOut{data.Details[i].Run, y, p}), append(measured, y), append(predicted, p.Mean)
		if math.Abs(y-p.Mean) <= 1.96*p.SD {
			out.Coverage++
		}
	}
	if (gp.Dataset{Y: measured}).Varies() {
		out.R2, out.Coverage = stat.RSquaredFrom(predicted, measured, nil), out.Coverage/float64(len(measured))
	} else {
		out.Coverage = 0
	}
	return out
}

// recommend maximises the predicted objectives where the limits probably hold.
func (f *fit) recommend(ctx context.Context, e acquire.Evidence) *Recommendation {
	if len(e.Objectives()) == 0 {
		return nil
	}
	score := feasibly(e.Domain, acquire.Predicted)
	search := acquire.Search{Domain: e.Domain}
	chosen, _ := acquire.Map2(score, within(acquire.Everywhere(), search), maximiser(ctx))(e, acquire.State{})
	if chosen.err != nil {
		return nil
	}
	best := &Recommendation{e.Domain.Exact(chosen.Point), f.predict(chosen.Point)}
	maps.DeleteFunc(best.Predicted, func(key string, _ optimizer.Prediction) bool { return e.Models[key] == nil })
	for _, o := range e.Domain.Outputs {
		if predicted, ok := best.Predicted[o.Key]; ok && !o.Keeps(predicted.Mean) {
			return nil
		}
	}
	return best
}

func effect(d *domain.Domain, model gp.Posterior, through domain.Point, input int) Effect {
	effect, p := Effect{Input: input, At: sweep(d, input)}, slices.Clone(through)
	for _, x := range effect.At {
		p[input] = x
		mean, sd := gp.Predict(model, p)
		effect.Mean, effect.SD = append(effect.Mean, mean), append(effect.SD, sd)
	}
	return effect
}

// sweep returns every category of an input, or values across its range.
func sweep(d *domain.Domain, input int) []float64 {
	in := d.Inputs[input]
	var at []float64
	for i := range in.Names {
		at = append(at, float64(i))
	}
	if in.Type == domain.Categorical {
		return at
	}
	u := make([]float64, len(d.Inputs))
	for i := range effectSteps {
		u[input] = float64(i) / (effectSteps - 1)
		at = append(at, d.FromUnit(u)[input])
	}
	return slices.Compact(at)
}
