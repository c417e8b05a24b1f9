// Package solve projects points onto constraints and minimises smooth
// functions within them. It is made for small, dense problems whose objective
// is the costly part, and is budgeted by evaluations, never by the clock.
package solve

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ErrInfeasible means that no point was found that keeps all the constraints.
// For a [Polytope] there is none.
var ErrInfeasible = errors.New("the constraints cannot all hold")

// rounding is the relative error that the terms of a row may add up to.
const rounding = 1e-12

// Polytope is the points of a box that keep some linear rows. Lo and Hi have
// one entry per variable, and may be infinite or equal.
type Polytope struct {
	Lo, Hi []float64
	Rows   []Row
}

// Row says that Coefficients·x is at most Bound, or equal to it.
type Row struct {
	Coefficients []float64 `json:"coefficients"`
	Bound        float64   `json:"bound"`
	Equal        bool      `json:"equal"`
}

// excess returns by how much x exceeds the bound, and how much of that could
// be rounding error.
func (r Row) excess(x []float64) (excess, slack float64) {
	excess, size := -r.Bound, math.Abs(r.Bound)
	for j, c := range r.Coefficients {
		excess += c * x[j]
		size += math.Abs(c) * (math.Abs(x[j]) + 1e-3)
	}
	return excess, rounding * size
}

func (r Row) holds(x []float64) bool {
	excess, slack := r.excess(x)
	return excess <= slack && (!r.Equal || excess >= -slack)
}

// Project returns the point of p nearest to x, or [ErrInfeasible]. The bounds
// hold exactly, and the rows to rounding error.
func (p Polytope) Project(x []float64) ([]float64, error) {
	return Set{Polytope: p}.Project(x)
}

func (p Polytope) clip(to, x []float64) {
	for j, v := range x {
		to[j] = min(max(v, p.Lo[j]), p.Hi[j])
	}
}

// projector keeps its buffers from one projection to the next.
type projector struct {
	breakpoints []float64
	active      activeSet
}

// onto writes the point of p nearest to x, and reports whether there is one.
func (w *projector) onto(p Polytope, to, x []float64) bool {
	for j, v := range x {
		if !(p.Lo[j] <= p.Hi[j]) || math.IsNaN(v) {
			return false
		}
	}
	p.clip(to, x)
	broken := func(r Row) bool { return !r.holds(to) }
	i := slices.IndexFunc(p.Rows, broken)
	if i < 0 {
		return true
	}
	// The nearest point that keeps one row is the answer if it keeps them all.
	w.ontoRow(p, p.Rows[i], to, x)
	if !slices.ContainsFunc(p.Rows, broken) || w.active.solve(p, to, x) {
		return true
	}
	// A long way from x leaves rounding errors the size of x, which can swamp a
	// small answer. A second pass, from where the first ended, removes them.
	return w.active.solve(p, to, to)
}

// ontoRow makes one row tight within the box, if it can be. The answer is
// clip(x − λc), and c·clip(x − λc) falls with λ, linearly between the
// breakpoints at which a variable meets a bound.
func (w *projector) ontoRow(p Polytope, r Row, to, x []float64) {
	excess := func(lambda float64) float64 {
		floats.AddScaledTo(to, x, -lambda, r.Coefficients)
		p.clip(to, to)
		return floats.Dot(r.Coefficients, to) - r.Bound
	}
	at := append(w.breakpoints[:0], 0)
	for j, c := range r.Coefficients {
		for _, bound := range [2]float64{p.Lo[j], p.Hi[j]} {
			if c != 0 && p.Lo[j] < p.Hi[j] && !math.IsInf(bound, 0) {
				at = append(at, (x[j]-bound)/c)
			}
		}
	}
	// One more on each side gives the slope where a variable has no bound.
	at = append(at, 2*slices.Min(at)-1, 2*slices.Max(at)+1)
	slices.Sort(at)
	w.breakpoints = at

	lo, hi := 0, len(at)-1
	for hi-lo > 1 {
		if mid := (lo + hi) / 2; excess(at[mid]) > 0 {
			lo = mid
		} else {
			hi = mid
		}
	}
	if above, below := excess(at[lo]), excess(at[hi]); above > below {
		excess(at[lo] + (at[hi]-at[lo])*above/(above-below))
	}
}
