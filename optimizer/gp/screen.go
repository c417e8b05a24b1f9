package gp

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

const (
	// Of fewer than minScreened results, none can be told to be the odd one.
	minScreened = 6
	// maxScreened bounds the results that the others are judged by.
	maxScreened = 80
	// They are judged again after so many results, or after one that surprises.
	screenEvery = 5
)

const (
	// A result is surprising if it lies so many deviations from what the others predict.
	surprising = 3
	// nearlySurprising serves where the hyperparameters may have made room for it.
	nearlySurprising = 2.4
	// logSpoiled is the log of the prior odds that a result is spoiled.
	logSpoiled = -4
)

// Screen returns the ensemble with its Suspects brought up to date. A result
// becomes suspect if the data are more probable with it as a spoiled number than
// with it as a measurement, each under the hyperparameters that suit it best. So a
// rough or noisy response is not mistaken for a smooth one with bad numbers. A
// suspect is cleared once the others predict it, or its neighbours agree with it.
func (s *Space) Screen(e Ensemble, data Dataset, o Options) Ensemble {
	e = e.sized(s.hyperSize(data, o))
	var suspects []int
	for i := range data.Y {
		if detail := data.detail(i); slices.Contains(e.Suspects, detail.Run) && detail.doubtable() {
			suspects = append(suspects, detail.Run)
		}
	}
	clean := data.Without(suspects)
	if len(clean.Y) < minScreened-1 || len(data.Y) < minScreened || !clean.Varies() {
		e.Suspects = nil
		return e
	}
	core, due := clean.Pick(clean.Core(maxScreened, o)), true
	h, warm := make(Hyper, s.hyperSize(data, o)), len(e.Members) > 0 && len(clean.Y)-e.Results <= max(coldStart, relearnAfter(e.Results))
	if warm {
		h = e.Members[0]
		due = !e.precedes(clean) || len(data.Y)/screenEvery != e.Screened/screenEvery || s.surprises(core, data, e.Screened, o, h)
	} else {
		h = newLikelihood(s, core, o).mode(h)
	}
	var found []int
	screened := e.Screened
	if e.Screened = len(data.Y); due {
		found, h = s.findSpoiled(core, o, h, warm)
	}
	suspects = append(suspects, found...)
	if len(suspects) == 0 && len(core.Y) == len(data.Y) {
		e.Suspects = nil
		return e
	}
	model, err := s.Fit(Ensemble{Members: []Hyper{h}, Suspects: suspects}, core, o, nil)
	if err != nil {
		return e
	}
	if !warm || len(data.Y)-screened > maxScreened/6 {
		suspects = append(suspects, model.farOff(clean)...)
	}
	e.Suspects = model.uncleared(suspects, data)
	if slices.ContainsFunc(found, func(run int) bool { return slices.Contains(e.Suspects, run) && e.knew(run, clean) }) {
		e.Members = []Hyper{rounded(slices.Clone(h))} // the others had made room for it
		e.Digest = 0
	}
	return e
}

// surprises reports whether any of the data from an index on looks odd in the core.
func (s *Space) surprises(core, data Dataset, from int, o Options, h Hyper) bool {
	if from >= len(data.Y) {
		return false
	}
	first := data.detail(from).Run
	if slices.ContainsFunc(core.standingApart(), func(run int) bool { return run >= first }) {
		return true
	}
	_, deviations := newLikelihood(s, core, o).oddest(h, first)
	return deviations > nearlySurprising
}

// knew reports whether the ensemble has learned from a run of the data.
func (e Ensemble) knew(run int, data Dataset) bool {
	return e.Results > 0 && run <= data.detail(min(e.Results, len(data.Y))-1).Run
}

// findSpoiled returns the runs that are better left out, and the hyperparameters that
// suit the rest. One bad number hides another. So it tries those that stand apart in
// value all together, and then the most surprising again and again, past a few misses.
func (s *Space) findSpoiled(data Dataset, o Options, h Hyper, warm bool) (runs []int, suited Hyper) {
	const hopeless = 8
	threshold := nearlySurprising
	if warm {
		threshold = surprising
	}
	// A wide range of values is no sign of a bad number, so the judge may always warp.
	judge := o
	judge.Warp = o.Warp || !o.Smooth
	start, suited, best := h, h, math.NaN()
	try := func(path []int) (gain float64) {
		if math.IsNaN(best) {
			_, best = s.evidence(data, nil, judge, start)
		}
		var evidence float64
		h, evidence = s.evidence(data, path, judge, h)
		if gain = evidence - best; gain > 0 {
			runs, suited, best = slices.Clone(path), h, evidence
		}
		return gain
	}
	if group := data.standingApart(); len(group) > 0 && try(group) <= 0 {
		h = start
	}
	for path := slices.Clone(runs); len(path) <= len(data.Y)/6 && len(data.Y)-len(path) >= minScreened; {
		run, deviations := newLikelihood(s, data.Without(path), o).oddest(h, 0)
		if path = append(path, run); deviations < threshold || try(path) < -hopeless {
			break
		}
	}
	return runs, suited
}

// standingApart returns the few runs, if any, whose values lie beyond a gap half as
// wide as the range of the rest, or are exactly 0.
func (d Dataset) standingApart() (runs []int) {
	sorted := slices.Sorted(slices.Values(d.Y))
	last, few := len(sorted)-1, len(sorted)/5
	lo, hi := few, last-few
	for grown := true; grown; {
		reach := (sorted[hi] - sorted[lo]) / 2
		if grown = lo > 0 && sorted[lo]-sorted[lo-1] <= reach; grown {
			lo--
		} else if grown = hi < last && sorted[hi+1]-sorted[hi] <= reach; grown {
			hi++
		}
	}
	for i, y := range d.Y {
		if d.detail(i).doubtable() && (y < sorted[lo] || y > sorted[hi] || y == 0 && zeros(d.Y) <= few) {
			runs = append(runs, d.detail(i).Run)
		}
	}
	return runs
}

func zeros(values []float64) int { return floats.Count(func(y float64) bool { return y == 0 }, values) }

func (d Detail) doubtable() bool { return !d.Believed && d.Side == 0 }

// evidence returns the mode near h, and the log of its probability along with that
// of the data, if some runs are spoiled.
func (s *Space) evidence(data Dataset, spoiled []int, o Options, h Hyper) (Hyper, float64) {
	rest := data.Without(spoiled)
	if !rest.Varies() {
		return h, math.Inf(-1)
	}
	l := newLikelihood(s, rest, o)
	h = l.mode(h)
	evidence := l.at(h) - 0.5*dot(h, h)
	for i, y := range data.Y {
		if slices.Contains(spoiled, data.detail(i).Run) {
			evidence += logSpoiledDensity(y, rest.Y)
		}
	}
	return h, evidence
}

// oddest returns the run, from the first on, that lies farthest from what the others predict, and
// by how many deviations. Its own misfit does not count towards the deviation.
func (l *likelihood) oddest(h Hyper, first int) (run int, deviations float64) {
	l.at(h)
	alpha, n := l.residual, len(l.residual)
	misfit, scratch := dot(alpha, alpha), make([]float64, n)
	l.factor.backward(alpha)
	for i, a := range alpha {
		if l.detail(i).Run < first || !l.detail(i).doubtable() {
			continue
		}
		own := a * a / l.factor.precision(i, scratch)
		if d := math.Sqrt(own / l.prior.signalVariance(max(misfit-own, 0), n-1)); d > deviations {
			run, deviations = l.detail(i).Run, d
		}
	}
	return run, deviations
}

// logSpoiledDensity is the log density of a spoiled result y: a Cauchy as wide as
// the good ones. A botched run often gives exactly 0, so a lone 0 is likelier.
func logSpoiledDensity(y float64, good []float64) float64 {
	lo, hi := slices.Min(good), slices.Max(good)
	density := logSpoiled + distuv.StudentsT{Mu: (lo + hi) / 2, Sigma: hi - lo, Nu: 1}.LogProb(y)
	if y == 0 && 10*zeros(good) <= len(good) {
		density += 3
	}
	return density
}

// deviations returns how far measurement i, which the model lacks, lies above its
// first member's prediction.
func (m *Model) deviations(data Dataset, i int) float64 {
	detail := data.detail(i)
	b := m.heldOut(detail.Run, data.Points[i])
	defer b.Release()
	z, slope := m.members[0].warp.apply(data.Y[i])
	return (z - b.members[0].Mean) / math.Hypot(b.members[0].SD, slope*detail.SD)
}

// farOff returns the runs that are too many to have been in the model, and that lie far from it.
func (m *Model) farOff(data Dataset) (runs []int) {
	const far = 10
	for _, i := range data.Core(maxResults, m.options) {
		if detail := data.detail(i); !slices.Contains(m.runs, detail.Run) && detail.doubtable() && math.Abs(m.deviations(data, i)) > far {
			runs = append(runs, detail.Run)
		}
	}
	return runs
}

// uncleared returns, in order, those of the suspects that neither the model nor
// their neighbours bear out. A neighbour agrees if it is a suspect that lies as far off.
func (m *Model) uncleared(suspects []int, data Dataset) (left []int) {
	const near = 0.05        // within this distance all neighbours count about alike
	off := map[int]float64{} // by index
	for i := range data.Y {
		if slices.Contains(suspects, data.detail(i).Run) {
			off[i] = m.deviations(data, i)
		}
	}
	for i, deviations := range off {
		agreement := 0.0
		for k, gap := range m.space.gapsFrom(data.Points[i], data.Points) {
			switch ratio, weight := off[k]/deviations, math.Pow(gap+near*near, -2); {
			case k == i:
			case ratio > 0.5 && ratio < 2:
				agreement += weight
			default:
				agreement -= weight
			}
		}
		if math.Abs(deviations) >= surprising && agreement <= 0 {
			left = append(left, data.detail(i).Run)
		}
	}
	slices.Sort(left)
	return left
}
