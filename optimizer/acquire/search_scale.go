package acquire

import (
	"math"
	"slices"

	"labagent/optimizer/domain"
	"labagent/optimizer/solve"
	"labagent/pruning"
)

// scaling puts a domain in coordinates in which every input's range is about 1,
// so that the solver's steps and distances do not depend on units.
type scaling struct {
	scales []scale
	rows   []solve.Row
	curves []solve.Curve
}

// scale maps one input to those coordinates. A logarithmic one is straight below its
// knee, which gives zero a place.
type scale struct {
	knee, span float64
	nominal    bool
}

func (r scale) unit(x float64) float64 {
	if x > r.knee {
		return (1 + math.Log(x/r.knee)) * r.knee / r.span
	}
	return x / r.span
}

func (r scale) real(u float64) float64 {
	if x := u * r.span; x > r.knee {
		return r.knee * math.Exp(x/r.knee-1)
	}
	return u * r.span
}

// slope is the derivative of real at the value x.
func (r scale) slope(x float64) float64 { return r.span * max(1, x/r.knee) }

// newScale gives input j a range of 1, in ratios if it is logarithmic and may be.
func newScale(d *domain.Domain, j int, mayBeLog bool) scale {
	in := d.Inputs[j]
	r := scale{knee: math.Inf(1), span: 1, nominal: in.Type == domain.Categorical}
	switch lo, hi := d.Range(j); {
	case r.nominal || lo == hi:
	case in.Log && mayBeLog && 0 < in.Lo && in.Lo < in.Hi:
		r.knee, r.span = in.Lo, in.Lo*math.Log(in.Hi/in.Lo)
	default:
		r.span = hi - lo
	}
	return r
}

func newScaling(d *domain.Domain) scaling {
	c := scaling{scales: make([]scale, len(d.Inputs))}
	for j := range d.Inputs {
		// A linear constraint would not stay linear on a logarithmic scale.
		inRow := slices.ContainsFunc(d.Linear, func(r solve.Row) bool { return r.Coefficients[j] != 0 })
		r := newScale(d, j, !inRow)
		if math.IsInf(r.knee, 1) { // a power of two, so that scaling loses no digit
			r.span = math.Exp2(math.Round(math.Log2(r.span)))
		}
		c.scales[j] = r
	}
	for _, row := range d.Linear {
		row.Coefficients = slices.Clone(row.Coefficients)
		for j, r := range c.scales {
			row.Coefficients[j] *= r.span
		}
		c.rows = append(c.rows, row)
	}
	for _, n := range d.Nonlinear {
		c.curves = append(c.curves, n.Curves...)
	}
	return c
}

func (c scaling) unit(p []float64) []float64 {
	u := make([]float64, len(p))
	c.unitInto(u, p)
	return u
}

func (c scaling) unitInto(u, p []float64) {
	for j, r := range c.scales {
		u[j] = r.unit(p[j])
	}
}

// distance is squared, and counts two different categories as 1 apart.
func (c scaling) distance(u, v []float64) (sum float64) {
	for j, r := range c.scales {
		if gap := u[j] - v[j]; !r.nominal {
			sum += gap * gap
		} else if gap != 0 {
			sum++
		}
	}
	return sum
}

// solverSet is the scaled part of the domain that lies in a box and has the categories of p.
// It also returns the way back to real units, which reuses one point.
func (c scaling) solverSet(p []float64, b pruning.Box) (solve.Set, func(u []float64) domain.Point) {
	set := solve.Set{Lo: c.unit(b.Lo), Hi: c.unit(b.Hi), Rows: c.rows}
	for j, r := range c.scales {
		if r.nominal {
			set.Lo[j], set.Hi[j] = p[j], p[j]
		}
	}
	x := make(domain.Point, len(p))
	back := func(u []float64) domain.Point {
		for j, r := range c.scales {
			x[j] = min(max(r.real(u[j]), b.Lo[j]), b.Hi[j])
		}
		return x
	}
	for _, curve := range c.curves {
		excess := func(u []float64) float64 { return curve.Excess(back(u)) }
		set.Curves = append(set.Curves, solve.Curve{Excess: excess, Equal: curve.Equal})
	}
	return set, back
}

// project returns the point of the box nearest to p that keeps the linear and
// nonlinear constraints. It heeds no steps, counts or logic.
func (c scaling) project(p []float64, b pruning.Box) ([]float64, bool) {
	set, back := c.solverSet(p, b)
	u, err := set.Project(c.unit(p))
	if err != nil {
		return nil, false
	}
	return back(u), true
}

// climb follows the gradient from p, among the points that project can return.
func (m *maximizer) climb(p []float64, b pruning.Box, evaluations int) scored {
	set, back := m.solverSet(p, b)
	loss := func(u, grad []float64) float64 {
		x := back(u)
		value := m.score(x, grad)
		for j := range grad {
			grad[j] *= -m.scales[j].slope(x[j])
		}
		return -value
	}
	u, lowest := solve.Minimizer{Evaluations: evaluations, Step: 0.05, Tolerance: 1e-5}.Minimize(loss, m.unit(p), set)
	if math.IsInf(lowest, 1) { // no slope to follow
		return m.at(back(u))
	}
	return scored{back(u), -lowest}
}
