package solve_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/optimize/functions"

	"labagent/optimizer/solve"
)

func box(n int, lo, hi float64) solve.Polytope {
	return solve.Polytope{Lo: slices.Repeat([]float64{lo}, n), Hi: slices.Repeat([]float64{hi}, n)}
}

func minimize(f solve.Objective, start []float64, within solve.Polytope, evaluations int) ([]float64, float64) {
	return solve.Minimizer{Evaluations: evaluations, Step: 1, Tolerance: 1e-9}.Minimize(f, start, solve.Set{Polytope: within})
}

func normal(rng *rand.Rand, n int) []float64 {
	v := make([]float64, n)
	for j := range v {
		v[j] = rng.NormFloat64()
	}
	return v
}

// randomPolytope holds at least one point. Whole coefficients make for
// dependent rows and corners where too many sides meet.
func randomPolytope(rng *rand.Rand) solve.Polytope {
	n := 1 + rng.IntN(7)
	p, inside := box(n, 0, 1), make([]float64, n)
	for j := range inside {
		switch inside[j] = float64(rng.IntN(5)) / 4; rng.IntN(8) {
		case 0:
			p.Lo[j], p.Hi[j] = inside[j], inside[j]
		case 1:
			p.Hi[j] = math.Inf(1)
		}
	}
	for range rng.IntN(6) {
		r := solve.Row{Coefficients: make([]float64, n), Equal: rng.IntN(3) == 0}
		for j := range inside {
			r.Coefficients[j] = float64(rng.IntN(5) - 2)
		}
		if r.Bound = floats.Dot(r.Coefficients, inside); !r.Equal {
			r.Bound += float64(rng.IntN(3)) / 4
		}
		p.Rows = append(p.Rows, r)
	}
	return p
}

// dykstra projects by alternating between the constraints.
func dykstra(p solve.Polytope, from []float64) []float64 {
	x := slices.Clone(from)
	boxShift, rowShift := make([]float64, len(x)), make([]float64, len(p.Rows))
	for change := 1.0; change > 1e-12; {
		change = 0
		for j := range x {
			v := x[j] + boxShift[j]
			clipped := min(max(v, p.Lo[j]), p.Hi[j])
			change += math.Abs(clipped - x[j])
			x[j], boxShift[j] = clipped, v-clipped
		}
		for i, r := range p.Rows {
			size := max(floats.Dot(r.Coefficients, r.Coefficients), 1)
			shift := rowShift[i] + (floats.Dot(r.Coefficients, x)-r.Bound)/size
			if !r.Equal {
				shift = max(shift, 0)
			}
			floats.AddScaled(x, rowShift[i]-shift, r.Coefficients)
			change += math.Abs(shift - rowShift[i])
			rowShift[i] = shift
		}
	}
	return x
}

func TestProjectionAgreesWithAlternatingProjections(t *testing.T) {
	for seed := range uint64(5000) {
		rng := rand.New(rand.NewPCG(seed, 1))
		p := randomPolytope(rng)
		x := normal(rng, len(p.Lo))
		got, err := p.Project(x)
		if want := dykstra(p, x); err != nil || !floats.EqualApprox(got, want, 1e-7) {
			t.Fatalf("seed %d: got %v, %v; want %v", seed, got, err, want)
		}
		for j, v := range got {
			if v < p.Lo[j] || v > p.Hi[j] {
				t.Fatalf("seed %d: %v leaves the box", seed, got)
			}
		}
	}
}

func TestProjectionDoesNotDependOnUnits(t *testing.T) {
	for seed := range uint64(4000) {
		rng := rand.New(rand.NewPCG(seed, 5))
		p := randomPolytope(rng)
		x := normal(rng, len(p.Lo))
		want := dykstra(p, x)
		unit := math.Pow10(rng.IntN(13) - 6)
		for _, v := range [][]float64{x, want, p.Lo, p.Hi} {
			floats.Scale(unit, v)
		}
		for i := range p.Rows {
			weight := math.Pow10(rng.IntN(9) - 4)
			floats.Scale(weight, p.Rows[i].Coefficients)
			p.Rows[i].Bound *= weight * unit
		}
		if got, err := p.Project(x); err != nil || floats.Distance(got, want, 2) > 1e-6*unit {
			t.Fatalf("seed %d, unit %g: got %v, %v; want %v", seed, unit, got, err, want)
		}
	}
}

func TestContradictionsAreInfeasible(t *testing.T) {
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 2))
		p := randomPolytope(rng)
		// The rows add up to c·x ≤ b; ask for c·x ≥ b + 1e-6.
		opposite := solve.Row{Coefficients: make([]float64, len(p.Lo)), Bound: -1e-6}
		for _, r := range p.Rows {
			floats.Sub(opposite.Coefficients, r.Coefficients)
			opposite.Bound -= r.Bound
		}
		p.Rows = append(p.Rows, opposite)
		if x, err := p.Project(normal(rng, len(p.Lo))); !errors.Is(err, solve.ErrInfeasible) {
			t.Fatalf("seed %d: got %v, %v", seed, x, err)
		}
	}
	if x, err := box(2, 1, 0).Project([]float64{0, 0}); err == nil {
		t.Errorf("an empty box gave %v", x)
	}
}

func rosenbrock(x, grad []float64) float64 {
	functions.ExtendedRosenbrock{}.Grad(grad, x)
	return functions.ExtendedRosenbrock{}.Func(x)
}

func TestMinimizeFollowsACurvedValley(t *testing.T) {
	for hi, want := range map[float64][]float64{2: {1, 1}, 0.5: {0.5, 0.25}} {
		if x, _ := minimize(rosenbrock, []float64{-1.2, 1}, box(2, -2, hi), 80); !floats.EqualApprox(x, want, 1e-4) {
			t.Errorf("below %v: got %v, want %v", hi, x, want)
		}
	}
}

// The least of Σ(wⱼ(xⱼ − cⱼ))² is a projection in the variables wⱼxⱼ.
func TestMinimizeSolvesQuadraticsUnderRows(t *testing.T) {
	for seed := range uint64(2000) {
		rng := rand.New(rand.NewPCG(seed, 3))
		p := randomPolytope(rng)
		n := len(p.Lo)
		centre, w := normal(rng, n), normal(rng, n)
		for j := range w {
			w[j] = math.Exp(w[j] / 2)
		}
		f := func(x, grad []float64) (sum float64) {
			for j := range x {
				grad[j] = 2 * w[j] * w[j] * (x[j] - centre[j])
				sum += grad[j] * (x[j] - centre[j]) / 2
			}
			return sum
		}
		times := func(v []float64) []float64 { return floats.MulTo(make([]float64, n), v, w) }
		scaled := solve.Polytope{Lo: times(p.Lo), Hi: times(p.Hi)}
		for _, r := range p.Rows {
			r.Coefficients = floats.DivTo(make([]float64, n), r.Coefficients, w)
			scaled.Rows = append(scaled.Rows, r)
		}
		want := math.Pow(floats.Distance(dykstra(scaled, times(centre)), times(centre), 2), 2)
		if _, got := minimize(f, normal(rng, n), p, 100); math.Abs(got-want) > 1e-6*(1+want) {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

func TestMinimizeOnABallAndASphere(t *testing.T) {
	for seed := range uint64(400) {
		rng := rand.New(rand.NewPCG(seed, 4))
		n := 2 + rng.IntN(5)
		c := normal(rng, n)
		sphere := solve.Curve{Excess: func(x []float64) float64 { return floats.Dot(x, x) - 1 }, Equal: seed%2 == 0}
		f := func(x, grad []float64) float64 {
			if excess := sphere.Excess(x); excess > 1e-9 || excess > 0 && !sphere.Equal {
				t.Fatalf("seed %d: evaluated %v beyond the sphere", seed, excess)
			}
			copy(grad, c)
			return floats.Dot(c, x)
		}
		m := solve.Minimizer{Evaluations: 60, Step: 0.5, Tolerance: 1e-10}
		_, got := m.Minimize(f, normal(rng, n), solve.Set{Polytope: box(n, -2, 2), Curves: []solve.Curve{sphere}})
		if want := -floats.Norm(c, 2); math.Abs(got-want) > 1e-6 {
			t.Fatalf("seed %d: got %v, want %v", seed, got, want)
		}
	}
}

// The points under a hyperbola are not convex: a step along it leaves it.
func TestMinimizeAlongAHyperbola(t *testing.T) {
	product := solve.Curve{Excess: func(x []float64) float64 { return x[0]*x[1] - 0.2 }}
	f := func(x, grad []float64) float64 {
		grad[0], grad[1] = 2*(x[0]-0.8), 2*(x[1]-0.6)
		return (grad[0]*grad[0] + grad[1]*grad[1]) / 4
	}
	want := math.Inf(1)
	for a := 0.2; a <= 1; a += 1e-5 {
		want = min(want, f([]float64{a, 0.2 / a}, make([]float64, 2)))
	}
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 6))
		m := solve.Minimizer{Evaluations: 40, Step: 0.1, Tolerance: 1e-9}
		x, got := m.Minimize(f, []float64{rng.Float64(), rng.Float64()}, solve.Set{Polytope: box(2, 0, 1), Curves: []solve.Curve{product}})
		if product.Excess(x) > 0 || math.Abs(got-want) > 1e-5 {
			t.Fatalf("seed %d: got %v at %v, want %v", seed, got, x, want)
		}
	}
}

func TestMinimizeBacksAwayFromUndefinedValues(t *testing.T) {
	f := func(x, grad []float64) float64 {
		grad[0] = 10 - 1/x[0]
		return 10*x[0] - math.Log(x[0])
	}
	if x, _ := minimize(f, []float64{0.5}, box(1, -5, 5), 50); math.Abs(x[0]-0.1) > 1e-5 {
		t.Errorf("got %v, want 0.1", x)
	}
}

func TestMinimizeKeepsItsBudgetAndAllocatesNothingPerStep(t *testing.T) {
	start, within := make([]float64, 20), box(20, -2, 2)
	allocations := func(budget int) float64 {
		return testing.AllocsPerRun(5, func() {
			calls := 0
			minimize(func(x, grad []float64) float64 { calls++; return rosenbrock(x, grad) }, start, within, budget)
			if calls != budget {
				t.Errorf("%d calls on a budget of %d", calls, budget)
			}
		})
	}
	if few, many := allocations(3), allocations(60); many > few {
		t.Errorf("%v allocations for 3 evaluations, %v for 60", few, many)
	}
}

func ExamplePolytope_Project() {
	mixture := solve.Polytope{
		Lo: []float64{0, 0, 0}, Hi: []float64{1, 1, 1},
		Rows: []solve.Row{{Coefficients: []float64{1, 1, 1}, Bound: 1, Equal: true}},
	}
	x, err := mixture.Project([]float64{0.9, 0.5, 0.1})
	fmt.Printf("%.2f %v\n", x, err)
	// Output: [0.70 0.30 0.00] <nil>
}
