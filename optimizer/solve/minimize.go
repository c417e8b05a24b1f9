package solve

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Objective returns its value at x, and writes its gradient unless grad is
// nil. It keeps neither slice. NaN or +Inf marks a point to stay away from.
type Objective func(x, grad []float64) float64

// Minimizer finds a local minimum by projected L-BFGS. Each step is a
// quasi-Newton step along the face of the constraints that hold the point
// back, projected into the set, so every point evaluated is feasible.
type Minimizer struct {
	// Evaluations is the most calls of the objective.
	Evaluations int
	// Step is the farthest that the first step moves any variable.
	Step float64
	// Tolerance ends the search once two steps in a row each gain no more.
	Tolerance float64
}

// Minimize returns the best point found from the projection of x0, and its
// value; or a copy of x0 and +Inf if there is no projection.
func (m Minimizer) Minimize(f Objective, x0 []float64, within Set) (x []float64, value float64) {
	d := newDescent(f, within, len(x0), m.Evaluations)
	if !d.retract(d.here.x, x0) {
		return slices.Clone(x0), math.Inf(1)
	}
	if !d.evaluate(&d.here) {
		return d.here.x, math.Inf(1)
	}
	reach, stalls := m.Step, 0
	for moved := false; d.left > 0 && stalls < 2; {
		if !d.findFace() {
			break
		}
		if moved {
			d.remember()
		}
		curved := d.aim(reach)
		if moved = d.lineSearch(m.Tolerance); !moved {
			if !curved {
				break
			}
			d.pairs = d.pairs[:0]
			continue
		}
		d.here, d.other = d.other, d.here
		reach = 3 * floats.Distance(d.here.x, d.other.x, math.Inf(1))
		if stalls++; d.other.value-d.here.value > m.Tolerance {
			stalls = 0
		}
	}
	return d.here.x, d.here.value
}

// memory is the number of past steps that shape the next.
const memory = 10

type iterate struct {
	x, grad []float64
	along   []float64 // the gradient's part along the face
	value   float64
}

// pair is a step s and the change y of the gradient over it.
type pair struct {
	s, y         []float64
	faceS, faceY []float64 // their parts along the current face
	rho, alpha   float64
}

// descent is the state of one minimisation. It allocates nothing per step.
type descent struct {
	retractor
	f           Objective
	left        int
	here, other iterate // other is the trial point, and after a step the last point
	pairs       []pair  // oldest first

	face    retractor // the set, with the constraints that bind made equalities
	normals basis     // of the rows and curves that bind

	direction, target, probe []float64
}

func newDescent(f Objective, within Set, n, evaluations int) *descent {
	buffer := make([]float64, (11+4*memory)*n)
	vector := func() []float64 {
		v := buffer[:n:n]
		buffer = buffer[n:]
		return v
	}
	pairs := make([]pair, memory)
	for i := range pairs {
		pairs[i] = pair{s: vector(), y: vector(), faceS: vector(), faceY: vector()}
	}
	return &descent{
		Set: within, f: f, left: evaluations, pairs: pairs[:0],
		face:      retractor{Set: Set{Polytope{vector(), vector(), slices.Clone(within.Rows)}, within.Curves}},
		here:      iterate{x: vector(), grad: vector(), along: vector()},
		other:     iterate{x: vector(), grad: vector(), along: vector()},
		direction: vector(), target: vector(), probe: vector(),
	}
}

// evaluate reports whether the value and the gradient are finite.
func (d *descent) evaluate(at *iterate) bool {
	d.left--
	clear(at.grad)
	at.value = d.f(at.x, at.grad)
	return math.Abs(at.value+floats.Sum(at.grad)) < math.Inf(1)
}

// findFace finds the constraints that bind: those that are still tight after a
// tiny projected step downhill. It reports false at a stationary point.
func (d *descent) findFace() bool {
	x, steepest := d.here.x, floats.Norm(d.here.grad, math.Inf(1))
	if steepest == 0 {
		return false
	}
	p := d.tangents(x)
	floats.AddScaledTo(d.target, x, -1e-6/steepest, d.here.grad)
	if !d.onto(p, d.probe, d.target) {
		return false
	}
	for j, v := range d.probe {
		if d.face.Lo[j], d.face.Hi[j] = p.Lo[j], p.Hi[j]; v == p.Lo[j] || v == p.Hi[j] {
			d.face.Lo[j], d.face.Hi[j] = v, v
		}
	}
	d.normals = d.normals[:0]
	for i, r := range p.Rows {
		excess, slack := r.excess(d.probe)
		binds := r.Equal || excess > -2*slack
		if i < len(d.face.Rows) {
			d.face.Rows[i].Equal = binds
		}
		if binds {
			d.hold(d.target, r.Coefficients)
			if length := d.normals.remainder(d.target, nil); length > independent*floats.Norm(r.Coefficients, 2) {
				d.normals = d.normals.with(d.target, length)
			}
		}
	}
	d.alongFace(d.here.along, d.here.grad)
	return floats.Norm(d.here.along, math.Inf(1)) > rounding*steepest
}

func (d *descent) hold(to, v []float64) {
	for j := range v {
		if to[j] = v[j]; d.face.Lo[j] == d.face.Hi[j] {
			to[j] = 0
		}
	}
}

func (d *descent) alongFace(to, v []float64) {
	d.hold(to, v)
	d.normals.reject(to, nil)
}

// remember keeps the step just taken, in place of the oldest.
func (d *descent) remember() {
	if len(d.pairs) == memory {
		oldest := d.pairs[0]
		copy(d.pairs, d.pairs[1:])
		d.pairs[memory-1] = oldest
	} else {
		d.pairs = d.pairs[:len(d.pairs)+1]
	}
	p := d.pairs[len(d.pairs)-1]
	floats.SubTo(p.s, d.here.x, d.other.x)
	if len(d.Curves) > 0 {
		// On a curved face, the turning of the face is part of the curvature.
		floats.SubTo(p.y, d.here.along, d.other.along)
	} else {
		floats.SubTo(p.y, d.here.grad, d.other.grad)
	}
}

// aim sets the direction by the two-loop recursion, and reports whether it
// used any curvature. Where the last step met none that is positive, it goes
// straight downhill, as far as reach.
func (d *descent) aim(reach float64) (curved bool) {
	q := d.direction
	floats.ScaleTo(q, -1, d.here.along)
	scale := reach / floats.Norm(q, math.Inf(1))
	for i := len(d.pairs) - 1; i >= 0; i-- {
		p := &d.pairs[i]
		d.alongFace(p.faceS, p.s)
		d.alongFace(p.faceY, p.y)
		sy, yy := floats.Dot(p.faceS, p.faceY), floats.Dot(p.faceY, p.faceY)
		if p.rho, p.alpha = 0, 0; sy <= 1e-8*math.Sqrt(yy*floats.Dot(p.s, p.s)) {
			if !curved {
				d.pairs = d.pairs[:0]
				break
			}
			continue
		}
		if !curved {
			scale, curved = sy/yy, true
		}
		p.rho = 1 / sy
		p.alpha = p.rho * floats.Dot(p.faceS, q)
		floats.AddScaled(q, -p.alpha, p.faceY)
	}
	floats.Scale(scale, q)
	for _, p := range d.pairs {
		floats.AddScaled(q, p.alpha-p.rho*floats.Dot(p.faceY, q), p.faceS)
	}
	// Nearly flat curvature asks for a leap that would only be taken back.
	if longest := floats.Norm(q, math.Inf(1)); longest > 30*reach {
		floats.Scale(30*reach/longest, q)
	}
	return curved
}

// lineSearch backtracks along the projected path to Armijo's condition, and
// leaves the point it accepts in other.
func (d *descent) lineSearch(tolerance float64) bool {
	step := 1.0
	for tries := 0; tries < 25 && d.left > 0; tries++ {
		floats.AddScaledTo(d.target, d.here.x, step, d.direction)
		if !d.face.retract(d.other.x, d.target) {
			step /= 3
			continue
		}
		floats.SubTo(d.probe, d.other.x, d.here.x)
		promised := -floats.Dot(d.here.grad, d.probe)
		if promised <= 0 || !d.evaluate(&d.other) {
			step /= 3
			continue
		}
		gain := d.here.value - d.other.value
		if gain >= 1e-4*promised {
			return true
		}
		if promised <= tolerance {
			return false
		}
		// To the least of the parabola through both values and the slope.
		step *= min(max(promised/(2*(promised-gain)), 0.1), 0.5)
	}
	return false
}
