package bayes

import (
	"context"
	"encoding/json"
	"errors"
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
	maxAnalyzed = 300 // results of each output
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

// ExpectName is the [Source] that a person's expectations are.
const ExpectName = "expect"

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
func Analyze(ctx context.Context, setup optimizer.Setup, _ json.RawMessage, results []optimizer.Result) (*Analysis, error) {
	d := setup.Domain
	history := optimizer.NewHistory(optimizer.Setup{Domain: d})
	history.Report(results...)
	rec, space := newRecord(d, history), gp.NewSpace(d.Inputs)
	e := acquire.Evidence{Domain: d, Results: rec.results, Data: rec.data, Models: map[string]*gp.Model{}}
	analysis := &Analysis{}
	for _, o := range d.Outputs {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		data, ids := analyzedData(rec, o)
		if len(ids) < minAnalyzed || !data.Varies() {
			continue
		}
		// A reader wants an unbiased estimate, without the search's pessimism.
		options := gp.Options{Warp: assumptions(d, o).Warp}
		model, err := space.Fit(space.Learn(gp.Ensemble{}, data, options, 0), data, options, nil)
		if err != nil {
			return nil, err
		}
		e.Models[o.Key] = model
		analysis.Outputs = append(analysis.Outputs, validate(o.Key, model, data, ids))
	}
	if len(analysis.Outputs) == 0 {
		return nil, errTooFew
	}
	through := acquire.Made(rec.results[len(rec.results)-1])
	if analysis.Best = recommend(ctx, e); analysis.Best != nil {
		through = analysis.Best.Point
	}
	for i := range analysis.Outputs {
		out := &analysis.Outputs[i]
		for j := range d.Inputs {
			out.Effects = append(out.Effects, effect(d, e.Models[out.Key], through, j))
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return analysis, nil
}

// analyzedData returns the measurements of an output that are analysed, and their runs.
func analyzedData(rec record, o domain.Output) (data gp.Dataset, ids []int) {
	var all []int
	for _, r := range rec.results {
		if _, ok := r.Outputs[o.Key]; ok {
			all = append(all, r.ID)
		}
	}
	whole := rec.data[o.Key]
	for _, i := range whole.Core(maxAnalyzed, gp.Options{Better: direction(o)}) {
		data.Add(whole.Points[i], whole.Y[i])
		ids = append(ids, all[i])
	}
	return data, ids
}

func validate(key string, model *gp.Model, data gp.Dataset, ids []int) OutputAnalysis {
	mean, sd := model.HeldOut()
	out := OutputAnalysis{Key: key, R2: stat.RSquaredFrom(mean, data.Y, nil)}
	for i, y := range data.Y {
		out.HeldOut = append(out.HeldOut, HeldOut{ids[i], y, optimizer.Prediction{Mean: mean[i], SD: sd[i]}})
		if math.Abs(y-mean[i]) <= 1.96*sd[i] {
			out.Coverage++
		}
	}
	out.Coverage /= float64(len(ids))
	return out
}

// recommend maximises the predicted objectives where the limits probably hold.
func recommend(ctx context.Context, e acquire.Evidence) *Recommendation {
	if len(e.Objectives()) == 0 {
		return nil
	}
	score := feasibly(e.Domain, acquire.Predicted)
	search := acquire.Search{Domain: e.Domain}
	chosen, _ := acquire.Map2(score, within(acquire.Everywhere(), search), maximiser(ctx))(e, acquire.State{})
	if chosen.err != nil {
		return nil
	}
	best := &Recommendation{chosen.Point, predict(e.Models, e.Models, chosen.Point)}
	for _, o := range e.Domain.Outputs {
		if predicted, ok := best.Predicted[o.Key]; ok && !o.Keeps(predicted.Mean) {
			return nil
		}
	}
	return best
}

func effect(d *domain.Domain, model *gp.Model, through domain.Point, input int) Effect {
	effect, p := Effect{Input: input, At: sweep(d, input)}, slices.Clone(through)
	for _, x := range effect.At {
		p[input] = x
		mean, sd := model.Predict(p)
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
