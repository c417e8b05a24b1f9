package gp

import (
	"math"
	"math/rand/v2"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"labagent/optimizer/solve"
)

const (
	// maxLearned bounds the results that hyperparameters are learned from.
	maxLearned = 200
	// Beyond manyResults, one setting of the hyperparameters will do.
	manyResults = 128
	// hyperLimit bounds each hyperparameter, in deviations of its prior.
	hyperLimit = 5
	// coldStart is the number of new results beyond which a chain of draws is
	// too far behind to catch up by itself.
	coldStart = 5
)

// Ensemble is what has been learned about an output's hyperparameters: a few
// draws from their posterior, or its mode once there are many results. It is
// small, and is journaled so that learning carries on from where it was.
type Ensemble struct {
	Members []Hyper `json:"members"`
	// Suspects are the runs whose measurements are left out: see [Space.Screen].
	Suspects []int `json:"suspects,omitempty"`
	// Screened is how many results there were when that was last decided.
	Screened int `json:"screened,omitempty"`
	// Results and Digest identify the data that the members were learned from.
	Results int    `json:"results"`
	Digest  uint64 `json:"digest,string"`
}

// moves is how many steps each chain takes for a new result. Among few results
// one more can change the posterior much.
func moves(n int, o Options) int {
	if o.Smooth { // a formula reads several
		return min(max(200/n, 3), 10)
	}
	return min(max(400/n, 3), 10)
}

// ensembleSize shrinks as the results pin the hyperparameters down.
func ensembleSize(n int, o Options) int {
	switch {
	case n > manyResults:
		return 1
	case len(o.Guides) > 0: // they may differ in many more ways
		return min(max(240/n, 2), 12)
	case o.Smooth: // a formula reads several
		return min(max(120/n, 2), 8)
	}
	return min(max(240/n, 2), 5)
}

// precedes reports whether the data begin with those that the ensemble has learned from.
func (e Ensemble) precedes(data Dataset) bool {
	return e.Results > 0 && e.Results <= len(data.Y) && e.Digest == data.digest(e.Results)
}

// sized drops members that are of other inputs or guides, or of another version's model.
func (e Ensemble) sized(size int) Ensemble {
	if slices.ContainsFunc(e.Members, func(h Hyper) bool { return len(h) != size }) {
		return Ensemble{Suspects: e.Suspects, Screened: e.Screened}
	}
	return e
}

// Learn brings an ensemble, which may be the zero one, up to date with the data,
// less its suspects. It returns the same ensemble if the data are unchanged, or
// have only grown by a small share of a large number.
func (s *Space) Learn(from Ensemble, data Dataset, o Options, seed uint64) Ensemble {
	size := s.hyperSize(data, o)
	data, from = data.Without(from.Suspects), from.sized(size)
	n := len(data.Y)
	if n == 0 {
		return Ensemble{Members: []Hyper{make(Hyper, size)}}
	}
	grown := from.precedes(data)
	if grown && n-from.Results <= relearnAfter(from.Results) {
		return from
	}
	l := newLikelihood(s, data.Pick(spread(n, maxLearned)), o)
	next := Ensemble{Members: make([]Hyper, ensembleSize(n, o)), Suspects: from.Suspects, Screened: from.Screened, Results: n, Digest: data.digest(n)}
	starts := from.Members
	if len(starts) == 0 {
		starts = []Hyper{make(Hyper, size)}
	}
	switch {
	case len(next.Members) == 1:
		next.Members[0] = rounded(l.mode(starts[0]))
		return next
	case n-from.Results > coldStart:
		starts = []Hyper{l.mode(starts[0])}
	case grown:
		before := newLikelihood(s, data.Pick(spread(from.Results, maxLearned)), o)
		surprise := func(h Hyper) float64 { return before.at(h) - l.at(h) }
		starts = resample(starts, len(next.Members), surprise, rand.New(rand.NewPCG(seed, from.Digest+1)))
	}
	var chains sync.WaitGroup
	for m := range next.Members {
		chains.Go(func() {
			rng := rand.New(rand.NewPCG(seed+uint64(m), next.Digest))
			next.Members[m] = rounded(l.fork().sample(starts[m%len(starts)], moves(n, o)*min(max(n-from.Results, 1), 4), rng))
		})
	}
	chains.Wait()
	return next
}

// Settle returns the suspects of data that will not grow, and the most probable setting
// for the rest. It returns e if that is what e is.
func (s *Space) Settle(e Ensemble, data Dataset, o Options) Ensemble {
	const enough = 100
	n, size := len(data.Y), s.hyperSize(data, o)
	if e = e.sized(size); e.Results == n && e.precedes(data) {
		return e
	}
	suspects := s.Screen(Ensemble{}, data, o).Suspects
	clean := data.Without(suspects)
	mode := newLikelihood(s, clean.Pick(spread(len(clean.Y), enough)), o).mode(make(Hyper, size))
	return Ensemble{Members: []Hyper{rounded(mode)}, Suspects: suspects, Results: n, Digest: data.digest(n)}
}

// relearnAfter is how many results may be added to n before learning again.
func relearnAfter(n int) int {
	if n > manyResults {
		return n / 10
	}
	return n / 40
}

// rounded keeps the journal small. Models are built from the rounded values.
func rounded(h Hyper) Hyper {
	for i, v := range h {
		h[i] = math.Round(v*1000) / 1000
	}
	return h
}

// resample draws n of the members, each in proportion to exp(−surprise): to how
// well it predicted the new results. A chain is slow to leave an explanation that
// has just failed, and this way it sets out from a better one.
func resample(members []Hyper, n int, surprise func(Hyper) float64, rng *rand.Rand) []Hyper {
	shares := make([]float64, len(members))
	for i, h := range members {
		shares[i] = -surprise(h)
	}
	total := floats.LogSumExp(shares)
	for i, logShare := range shares {
		shares[i] = math.Exp(logShare - total)
	}
	floats.CumSum(shares, shares)
	drawn, offset := make([]Hyper, n), rng.Float64()
	for i := range drawn { // evenly spaced, so that no member is lost by chance alone
		at, _ := slices.BinarySearch(shares[:len(shares)-1], (float64(i)+offset)/float64(n))
		drawn[i] = members[at]
	}
	return drawn
}

// mode climbs to the most probable hyperparameters that have no tilt.
func (l *likelihood) mode(start Hyper) Hyper {
	box := solve.Polytope{Lo: slices.Repeat([]float64{-hyperLimit}, len(start)), Hi: slices.Repeat([]float64{hyperLimit}, len(start))}
	start = slices.Clone(start)
	start[atTilt] = 0
	clear(start[atLengths+len(l.features) : l.space.kernelSize()])
	// Where lengthscales are too short to link any two points there is no slope to
	// climb. Earlier data from far wider bounds lies so.
	longer := slices.Clone(start)
	if longer[atShared] = hyperLimit - 1; l.at(longer) > l.at(start) {
		start = longer
	}
	loss := func(h, grad []float64) float64 {
		value := 0.5*dot(h, h) - l.at(h)
		if grad != nil {
			l.gradient(h, grad)
			for i := range grad {
				grad[i] = h[i] - grad[i]
			}
		}
		return value
	}
	found, _ := solve.Minimizer{Evaluations: 25, Step: 1, Tolerance: 1e-9}.Minimize(loss, start, solve.Set{Polytope: box})
	return found
}

// sample takes steps along a chain of draws from the posterior. The blend leaves K
// alone, so it is cheap to move apart from the rest, and more often.
func (l *likelihood) sample(start Hyper, steps int, rng *rand.Rand) Hyper {
	rest := len(start) - l.options.blendSize()
	if rest == len(start) {
		return sliceSample(l.at, start, 0, rest, steps, rng)
	}
	h := start
	for range 2 {
		l.at(h)
		h = sliceSample(l.dataTerm, h, rest, len(h), steps, rng)
		h = sliceSample(l.at, h, 0, rest, (steps+1)/2, rng)
	}
	return h
}

// sliceSample moves h[from:to] by steps of elliptical slice sampling (Murray, Adams
// and MacKay, 2010), which leave the posterior invariant and have nothing to tune.
func sliceSample(logLikelihood func(Hyper) float64, start Hyper, from, to, steps int, rng *rand.Rand) Hyper {
	h, trial, direction := slices.Clone(start), slices.Clone(start), make(Hyper, to-from)
	value := logLikelihood(h)
	for range steps {
		for i := range direction {
			direction[i] = rng.NormFloat64()
		}
		level := value - rng.ExpFloat64()
		hi := 2 * math.Pi * rng.Float64()
		lo := hi - 2*math.Pi
		for angle := hi; hi-lo > 1e-3; angle = lo + (hi-lo)*rng.Float64() {
			sin, cos := math.Sincos(angle)
			for i, d := range direction {
				trial[from+i] = h[from+i]*cos + d*sin
			}
			if v := logLikelihood(trial); v > level {
				h, trial, value = trial, h, v
				break
			}
			if angle < 0 {
				lo = angle
			} else {
				hi = angle
			}
		}
	}
	return h
}
