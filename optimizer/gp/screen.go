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
// suspect is cleared once the others predict it, or its neighbours bear it out.
func (s *Space) Screen(e Ensemble, data Dataset, o Options) Ensemble {
	e = e.sized(s.hyperSize(data, o))
	var suspects []int
	for i := range data.Y {
		if detail := data.detail(i); has(e.Suspects, detail.Run) && detail.doubtable() {
			suspects = append(suspects, detail.Run)
		}
	}
	clean, fresh := data.Without(suspects), math.MaxInt // the first run that has not been screened
	if e.Screened < len(data.Y) {
		fresh = data.detail(e.Screened).Run
	}
	// Bounds would pass for a flat response. The best results would hold all wild ones of a long table.
	exact := clean.where(func(detail Detail) bool { return detail.Side == 0 })
	core := exact.Pick(exact.Core(maxScreened, Options{}))
	if len(core.Y) < minScreened-min(len(suspects), 1) || !core.Varies() {
		e.Suspects = nil
		return e
	}
	h, due := make(Hyper, s.hyperSize(data, o)), true
	warm := len(e.Members) > 0 && len(clean.Y)-e.Results <= max(coldStart, relearnAfter(e.Results))
	if !warm || !e.precedes(clean) {
		fresh = 0
	}
	if warm {
		h = e.Members[0]
		due = fresh == 0 || len(data.Y)/screenEvery != e.Screened/screenEvery || s.surprises(core, fresh, o, h)
	} else {
		h = newLikelihood(s, core, o).mode(h)
	}
	var found []int
	if e.Screened = len(data.Y); due {
		found, h = s.findSpoiled(core, o, h, warm)
	}
	if e.Suspects = nil; len(suspects)+len(found) == 0 && len(core.Y) == len(exact.Y) {
		return e
	}
	model, err := s.Fit(Ensemble{Members: []Hyper{h}, Suspects: found}, core, o, nil)
	if err != nil {
		return e
	}
	found = append(found, model.farOff(exact, fresh)...)
	e.Suspects = model.uncleared(slices.Sorted(slices.Values(slices.Concat(suspects, found))), found, data)
	if slices.ContainsFunc(found, func(run int) bool { return has(e.Suspects, run) && e.knew(run, clean) }) {
		e.Members, e.Digest = []Hyper{rounded(slices.Clone(h))}, 0 // the others had made room for it
	}
	return e
}

// surprises reports whether any run from the first on looks odd.
func (s *Space) surprises(data Dataset, first int, o Options, h Hyper) bool {
	if slices.ContainsFunc(data.standingApart(), func(run int) bool { return run >= first }) {
		return true
	}
	_, deviations := newLikelihood(s, data, o).oddest(h, first)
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
		if path = slices.Sorted(slices.Values(append(path, run))); deviations < threshold || try(path) < -hopeless {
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
		if has(spoiled, data.detail(i).Run) {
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

// farOff returns those of the runs from the first on that the model had no room for,
// and that lie far from it.
func (m *Model) farOff(data Dataset, first int) (runs []int) {
	const far = 10
	for i := range data.Y {
		if detail := data.detail(i); detail.Run >= first && detail.doubtable() && !has(m.runs, detail.Run) && math.Abs(m.deviations(data, i)) > far {
			runs = append(runs, detail.Run)
		}
	}
	return runs
}

// uncleared returns those of the suspects that neither the model nor their neighbours
// bear out. Of very many, only the latest and those just found are set beside their neighbours.
func (m *Model) uncleared(suspects, found []int, data Dataset) (left []int) {
	const latest = 50
	if len(suspects) == 0 {
		return nil
	}
	indices := data.Core(maxResults, m.options)
	for i := range data.Y {
		if has(suspects, data.detail(i).Run) {
			indices = append(indices, i)
		}
	}
	slices.Sort(indices)
	data = data.Pick(slices.Compact(indices))
	off, features := make([]float64, len(data.Y)), m.space.encode(data.Points)
	for i, detail := range data.Details {
		if has(suspects, detail.Run) {
			off[i] = m.deviations(data, i)
		}
	}
	for i, detail := range data.Details {
		if math.Abs(off[i]) < surprising {
			continue
		}
		if detail.Run >= suspects[max(0, len(suspects)-latest)] || slices.Contains(found, detail.Run) {
			gaps := m.space.gapsFrom(data.Points[i], features, len(off))
			if gaps[i] = math.Inf(1); agreed(i, off, gaps) || onASlope(i, data.Y, off, gaps) {
				continue
			}
		}
		left = append(left, detail.Run)
	}
	return left
}

// agreed reports whether most neighbours of result i, weighted by nearness, lie as far off as it does.
func agreed(i int, off, gaps []float64) bool {
	const near = 0.05 // within this distance all count about alike
	votes := 0.0
	for k, gap := range gaps {
		weight := 1 / ((gap + near*near) * (gap + near*near))
		if ratio := off[k] / off[i]; ratio < 0.5 || ratio > 2 {
			weight = -weight
		}
		votes += weight
	}
	return votes > 0
}

// onASlope reports whether result i lies between the values of its nearest four that
// are not suspect, as it does on the step of a titration. It overwrites the gaps.
func onASlope(i int, y, off, gaps []float64) bool {
	few, below, above := 4, false, false
	for k := floats.MinIdx(gaps); few > 0 && !math.IsInf(gaps[k], 1); k = floats.MinIdx(gaps) {
		if gaps[k] = math.Inf(1); off[k] == 0 {
			below, above, few = below || y[k] <= y[i], above || y[k] >= y[i], few-1
		}
	}
	return below && above
}
