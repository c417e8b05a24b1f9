package bayes

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
	"labagent/spec"
)

// exact reports whether an output is a formula of inputs alone.
func (b *bayes) exact(key string) bool {
	return b.knowledge.Formulas[key] != nil && len(b.parts[key]) == 0
}

// isPart reports whether a formula reads an output or a reading.
func (b *bayes) isPart(key string) bool {
	return slices.ContainsFunc(b.domain.Outputs, func(o domain.Output) bool { return slices.Contains(b.parts[o.Key], key) })
}

// operands returns what an output's formula reads of a run at p.
func (b *bayes) operands(key string, r optimizer.Result, p domain.Point) spec.Values {
	values := b.domain.Values(p)
	for _, part := range b.parts[key] {
		if y, side, known := value(r, part); known && side == 0 {
			values[part] = spec.Number(y)
		}
	}
	return values
}

// overruled returns a run without the measurements behind any score that a person
// or a table has put in place of the formula's, since that is the score that counts.
func (b *bayes) overruled(r optimizer.Result) optimizer.Result {
	for _, o := range b.domain.Outputs {
		y, known := r.Outputs[o.Key]
		if !known || !o.Judged() || len(b.parts[o.Key]) == 0 {
			continue
		}
		differs := func(p domain.Point) bool {
			calculated, err := b.knowledge.Formulas[o.Key].Number(b.operands(o.Key, r, p))
			_, decimals, _ := strings.Cut(strconv.FormatFloat(y, 'f', -1, 64), ".") // it may only be rounded
			rounding := min(math.Pow10(-len(decimals)), math.Abs(calculated)) / 2
			return err == nil && math.Abs(y-calculated) > max(0.1*math.Abs(calculated), rounding)
		}
		if differs(r.Point) && differs(acquire.Made(r)) {
			for _, part := range b.parts[o.Key] {
				if !slices.ContainsFunc(b.domain.Outputs, func(v domain.Output) bool { return v.Key == part && v.Judged() }) {
					r.Outputs, r.Readings = without(r.Outputs, part), without(r.Readings, part)
				}
			}
		}
	}
	return r
}

// better returns 1 if more of a measurement would have served the sole objective in
// each of the latest runs, −1 if less would have, and otherwise 0.
func (f *fit) better(key string) float64 {
	const runs = 24
	objectives := f.domain.Objectives()
	if len(objectives) != 1 || !slices.Contains(f.parts[objectives[0].Key], key) {
		return 0
	}
	o, helps, harms := objectives[0], 0.0, 0.0
	for _, r := range f.results[max(0, len(f.results)-runs):] {
		values := f.operands(o.Key, r, acquire.Made(r))
		now, err := f.knowledge.Formulas[o.Key].Number(values)
		y := values[key].Float()
		values[key] = spec.Number(y + 1e-6*math.Abs(y))
		if more, errMore := f.knowledge.Formulas[o.Key].Number(values); err == nil && errMore == nil {
			change := float64(cmp.Compare(o.Loss(now), o.Loss(more)))
			helps, harms = max(helps, change), min(harms, change)
		}
	}
	return helps + harms
}

// posterior chooses between an output's formula and its own model. It may be nil.
func (f *fit) posterior(o domain.Output) gp.Posterior {
	direct, calculated := f.models[o.Key], f.calculated(o)
	switch {
	case calculated != nil && (direct == nil || !f.directIsBetter(o, direct, calculated)):
		return calculated
	case direct != nil:
		return direct
	}
	return nil
}

// calculated returns the posterior of an output's formula, if it has one and its
// measurements have models. They must tell something, or it would seem exact.
func (f *fit) calculated(o domain.Output) *gp.Calculated {
	formula := f.knowledge.Formulas[o.Key]
	if formula == nil {
		return nil
	}
	var parts []gp.Measurement
	telling := f.exact(o.Key) || o.Objective == ""
	for _, key := range f.parts[o.Key] {
		if f.models[key] == nil {
			return nil
		}
		parts = append(parts, gp.Measurement{Key: key, Model: f.models[key]})
		telling = telling || f.data[key].Varies() || len(f.models[key].Trust()) > 0
	}
	if !telling {
		return nil
	}
	with := func(usual []float64) *gp.Calculated {
		return gp.NewCalculated(o, formula, f.domain.Inputs, parts, usual, rand.New(rand.NewPCG(f.seed, uint64(len(f.results)))))
	}
	return with(f.usual(o, with(nil)).Y)
}

// directIsBetter compares how well each predicts the latest results from the
// others. The formula fails where its measurements drift together and cancel, or
// where most runs have only the score. Chance alone should not overrule it.
func (f *fit) directIsBetter(o domain.Output, direct *gp.Model, calculated *gp.Calculated) bool {
	const fewest, most, clearly = 8, 24, 0.7
	data := f.data[o.Key].Without(slices.Sorted(slices.Values(slices.Concat(f.state.Ensembles[o.Key].Suspects, f.suspects(f.parts[o.Key]...)))))
	guided := len(direct.Trust()) > 0
	for _, key := range f.parts[o.Key] {
		if n := len(f.data[key].Y); n < fewest && len(f.models[key].Trust()) == 0 && (guided || 2*n < len(data.Y)) {
			return true
		}
	}
	if len(data.Y) < fewest {
		return false
	}
	miss := func(posterior gp.Posterior) (sum float64) {
		for _, i := range data.Core(most, gp.Options{Better: direction(o)}) {
			if data.Details[i].Side == 0 {
				sum += math.Abs(heldOut(posterior, data, i).Mean - data.Y[i])
			}
		}
		return sum
	}
	return miss(direct) < clearly*miss(calculated)
}

// partsInUse returns the measurements that an output's posterior is calculated from, if it is.
func (f *fit) partsInUse(key string) []string {
	if _, direct := f.posteriors[key].(*gp.Model); direct {
		return nil
	}
	return f.parts[key]
}
