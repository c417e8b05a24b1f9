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
	// Results and Digest identify the data that the members were learned from.
	Results int    `json:"results"`
	Digest  uint64 `json:"digest,string"`
}

// moves is how many steps each chain takes for a new result. Among few results
// one more can change the posterior much.
func moves(n int) int { return min(max(400/n, 3), 10) }

// ensembleSize shrinks as the results pin the hyperparameters down.
func ensembleSize(n int) int {
	if n > manyResults {
		return 1
	}
	return min(max(240/n, 2), 5)
}

// Learn brings an ensemble, which may be the zero one, up to date with the data.
// It returns the same ensemble if the data are unchanged, or have only grown by
// a small share of a large number.
func (s *Space) Learn(from Ensemble, data Dataset, o Options, seed uint64) Ensemble {
	n, size := len(data.Y), s.hyperSize()
	if slices.ContainsFunc(from.Members, func(h Hyper) bool { return len(h) != size }) {
		from = Ensemble{} // of other inputs, or of another version's model
	}
	grown := len(from.Members) > 0 && from.Results <= n && from.Digest == data.digest(from.Results)
	if grown && n-from.Results <= relearnAfter(from.Results) {
		return from
	}
	l := newLikelihood(s, data.pick(spread(n, maxLearned)), o)
	next := Ensemble{Members: make([]Hyper, ensembleSize(n)), Results: n, Digest: data.digest(n)}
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
		before := newLikelihood(s, data.pick(spread(from.Results, maxLearned)), o)
		surprise := func(h Hyper) float64 { return before.at(h) - l.at(h) }
		starts = resample(starts, len(next.Members), surprise, rand.New(rand.NewPCG(seed, from.Digest+1)))
	}
	var chains sync.WaitGroup
	for m := range next.Members {
		chains.Go(func() {
			rng := rand.New(rand.NewPCG(seed+uint64(m), next.Digest))
			next.Members[m] = rounded(l.fork().sliceSample(starts[m%len(starts)], moves(n)*min(max(n-from.Results, 1), 4), rng))
		})
	}
	chains.Wait()
	return next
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
	clear(start[atLengths+len(l.features):])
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

// sliceSample takes steps of elliptical slice sampling (Murray, Adams and MacKay,
// 2010), which leave the posterior invariant and have nothing to tune.
func (l *likelihood) sliceSample(start Hyper, steps int, rng *rand.Rand) Hyper {
	h, trial, direction := slices.Clone(start), make(Hyper, len(start)), make(Hyper, len(start))
	value := l.at(h)
	for range steps {
		for i := range direction {
			direction[i] = rng.NormFloat64()
		}
		level := value - rng.ExpFloat64()
		hi := 2 * math.Pi * rng.Float64()
		lo := hi - 2*math.Pi
		for angle := hi; hi-lo > 1e-3; angle = lo + (hi-lo)*rng.Float64() {
			sin, cos := math.Sincos(angle)
			for i := range trial {
				trial[i] = h[i]*cos + direction[i]*sin
			}
			if v := l.at(trial); v > level {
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
