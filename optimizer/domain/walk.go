package domain

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"labagent/optimizer/solve"
)

// sweeps is how often a walk moves each input. A mixture of n parts forgets its
// start after about ln n sweeps.
const sweeps = 8

// walk moves a feasible point at random within a box whose ingredients are all
// decided. It is a Gibbs sampler: each move redraws one input from the range that
// the others leave it, while one pivot input for each equality makes up the
// difference. So it stays feasible, on the steps, and tends to an even spread.
func (p *part) walk(rng *rand.Rand, b *box, x Point) {
	w := walker{part: p, box: b, rng: rng, at: slices.Clone(x), next: slices.Clone(x)}
	movers := slices.DeleteFunc(slices.Clone(p.inputs), func(j int) bool { return !b.free(j) || p.onCurve(j) })
	movers = w.eliminate(movers)
	for range sweeps {
		rng.Shuffle(len(movers), func(i, k int) { movers[i], movers[k] = movers[k], movers[i] })
		for _, j := range movers {
			w.move(j)
		}
	}
	if p.snap(b, w.at, w.next) {
		copy(x, w.next)
	}
}

// onCurve reports whether a nonlinear equality would refuse every move of input j.
func (p *part) onCurve(j int) bool {
	return slices.ContainsFunc(p.conditions, func(c *condition) bool {
		return slices.Contains(c.on, j) && slices.ContainsFunc(c.curves, func(c solve.Curve) bool { return c.Equal })
	})
}

type walker struct {
	*part
	box      *box
	rng      *rand.Rand
	at, next Point
	pivots   []pivot
}

// pivot is an input that falls by rate[j] for each unit that input j rises.
type pivot struct {
	input int
	rate  []float64
}

// eliminate solves each equality for one of the movers, by Gauss-Jordan
// elimination, and returns the others.
func (w *walker) eliminate(movers []int) []int {
	for _, r := range w.rows {
		if !r.Equal {
			continue
		}
		rate := slices.Clone(r.Coefficients)
		for _, earlier := range w.pivots {
			floats.AddScaled(rate, -rate[earlier.input], earlier.rate)
		}
		// The input with most levels, then most reach, can make up most moves.
		j := w.best(func(j int) (float64, bool) {
			reach := math.Abs(rate[j]) * (w.box.hi[j] - w.box.lo[j])
			eligible := math.Abs(rate[j]) > sumError*floats.Norm(r.Coefficients, 1) && slices.Contains(movers, j)
			if a := &w.axes[j]; a.countable() {
				return -math.Abs(rate[j]) * (a.hi - a.lo) / (a.count - 1) * (1 + 1e-6/(1+reach)), eligible
			}
			return reach, eligible
		})
		if j < 0 {
			continue // the equality follows from earlier ones
		}
		floats.Scale(1/rate[j], rate)
		for _, earlier := range w.pivots {
			floats.AddScaled(earlier.rate, -earlier.rate[j], rate)
		}
		w.pivots = append(w.pivots, pivot{j, rate})
		movers = slices.DeleteFunc(movers, func(k int) bool { return k == j })
	}
	return movers
}

// chord returns the values that the box and the rows leave to input j.
func (w *walker) chord(j int) (lo, hi float64) {
	x, a := w.at[j], &w.axes[j]
	lo, hi = w.box.lo[j], w.box.hi[j]
	keep := func(slope, room float64) {
		if slope > 0 {
			hi = min(hi, x+max(room, 0)/slope)
		} else if slope < 0 {
			lo = max(lo, x+max(room, 0)/slope)
		}
	}
	for _, p := range w.pivots {
		if rate := p.rate[j]; math.Abs(rate)*a.width() > sumError*w.axes[p.input].width() {
			keep(rate, w.at[p.input]-w.box.lo[p.input])
			keep(-rate, w.box.hi[p.input]-w.at[p.input])
		}
	}
	for _, r := range w.rows {
		if !r.Equal {
			slope := r.Coefficients[j]
			for _, p := range w.pivots {
				slope -= r.Coefficients[p.input] * p.rate[j]
			}
			excess, tolerance := r.excess(w.at)
			keep(slope, min(tolerance, 0)-excess)
		}
	}
	if a.countable() {
		return a.ceil(lo - sumError*a.width()), a.floor(hi + sumError*a.width())
	}
	if hi-lo < 1e3*sumError*max(-lo, hi) {
		return x, x // a move within rounding error would pass for a new point
	}
	return lo, hi
}

// move redraws input j. After each refusal the range shrinks towards where the
// input is, which finds the way in a thin region and keeps the spread even.
func (w *walker) move(j int) {
	lo, hi := w.chord(j)
	for try := 0; try < 4 && lo < hi; try++ {
		v := w.axes[j].between(lo, hi, w.rng.Float64())
		copy(w.next, w.at)
		w.next[j] = v
		for _, p := range w.pivots {
			k := p.input
			w.next[k] = clamp(w.axes[k].nearest(w.at[k]-p.rate[j]*(v-w.at[j])), w.box.lo[k], w.box.hi[k])
		}
		switch {
		case v == w.at[j] || w.holds(w.next):
			w.at, w.next = w.next, w.at
			return
		case w.axes[j].Type == Categorical: // names have no order to shrink along
		case v < w.at[j]:
			lo = w.axes[j].above(v)
		default:
			hi = w.axes[j].below(v)
		}
	}
}
