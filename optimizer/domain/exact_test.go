package domain_test

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer/domain"
)

// strictRow is a weighted sum of x0, x1... that is at most a bound, or at least.
type strictRow struct {
	weights []float64
	bound   float64
	atLeast bool
}

func (r strictRow) String() string {
	var terms []string
	for j, w := range r.weights {
		terms = append(terms, fmt.Sprintf("%v*x%d", w, j))
	}
	return fmt.Sprint(strings.Join(terms, " + "), map[bool]string{false: " <= ", true: " >= "}[r.atLeast], r.bound)
}

// keeps checks with no tolerance, in float64 and in the printed decimals.
func (r strictRow) keeps(p Point) bool {
	printed := func(x float64) *big.Rat { exact, _ := new(big.Rat).SetString(fmt.Sprint(x)); return exact }
	sum, exact := 0.0, new(big.Rat)
	for j, w := range r.weights {
		sum += float64(w * p[j])
		exact.Add(exact, new(big.Rat).Mul(printed(w), printed(p[j])))
	}
	if r.atLeast {
		return sum >= r.bound && exact.Cmp(printed(r.bound)) >= 0
	}
	return sum <= r.bound && exact.Cmp(printed(r.bound)) <= 0
}

func TestExactPointsPassAStrictCheck(t *testing.T) {
	rng, moved := seeded(), 0
	short := func(x float64) (y float64) { _, _ = fmt.Sscan(fmt.Sprintf("%.4g", x), &y); return y }
	for range *problems {
		n, size := 2+rng.IntN(4), math.Pow10(rng.IntN(10)-4)
		ins := amounts(n, domain.Input{Hi: size})
		var rows []strictRow
		var constraints []any
		if n > 2 && rng.IntN(3) == 0 {
			constraints = append(constraints, fmt.Sprint(sum(n), " == ", short(size*float64(n)/2)))
		} else if rng.IntN(3) == 0 {
			ins[0].Step = size / 10
		}
		for range 1 + rng.IntN(4) { // each passes near the middle, so they meet in corners
			r, middle := strictRow{atLeast: rng.IntN(2) == 0}, 0.0
			for range n {
				w := []float64{1, 1, 0.3, 1.7, -1, 3, -0.07}[rng.IntN(7)]
				r.weights, middle = append(r.weights, w), middle+w*size/2
			}
			if r.bound = short(middle + size/10); r.atLeast {
				r.bound = short(middle - size/10)
			}
			rows, constraints = append(rows, r), append(constraints, r.String())
		}
		d := build(t, ins, constraints...)
		for range 10 {
			target := make(Point, n)
			for j := range target {
				target[j] = size * (2*rng.Float64() - 0.5)
			}
			near, _ := d.Nearest(target, nil)
			p := d.Tidy(near)
			exact := d.Exact(p)
			if !slices.Equal(exact, p) {
				moved++
			}
			for j := range p {
				if math.Abs(exact[j]-p[j]) > 1e-9*size || p[j] == 0 && exact[j] != 0 {
					t.Fatalf("%v: %v has become %v", constraints, p, exact)
				}
			}
			if !d.Feasible(exact) || !slices.Equal(d.Exact(d.Tidy(exact)), exact) {
				t.Fatalf("%v: %v is infeasible, or would be moved again", constraints, exact)
			}
			onlySteps := ins[0].Step > 0 && slices.Max(p[1:]) == 0
			if i := slices.IndexFunc(rows, func(r strictRow) bool { return !r.keeps(exact) }); i >= 0 && !onlySteps {
				t.Errorf("%v: %v, from %v, breaks %v", constraints, exact, p, rows[i])
			}
		}
	}
	if moved < *problems {
		t.Errorf("only %d points needed a move", moved)
	}
}

func TestExactMovesOnlyWhatItMust(t *testing.T) {
	for _, c := range []struct {
		step       float64
		constraint string
		p          Point
		moves      bool
	}{
		{0.1, "x0 + x1 <= 0.3", Point{0.1, 0.2}, false},
		{0, "x0 + x1 <= 0.3", Point{0.1, 0.2}, true},
		{0, "x0 + x1 <= 1", Point{0.7, 0.3}, false},
		{0, "x0 + x1 <= 1", Point{0.7, 0.31}, false},
		{0, "x0 > 0.5 or x0 + x1 <= 0.3", Point{0.1, 0.2}, true},
		{0, "x0 * x1 <= 0.02", Point{0.1, 0.2}, true},
		{0, "x0 / (x0 + x1) >= 0.75", Point{0.3, 0.1}, true},
	} {
		d := build(t, amounts(2, domain.Input{Hi: 1, Step: c.step}), c.constraint)
		if got := d.Exact(c.p); slices.Equal(got, c.p) == c.moves {
			t.Errorf("%s on steps of %v: %v becomes %v", c.constraint, c.step, c.p, got)
		}
	}
}

func TestAnExactBatchStillAgrees(t *testing.T) {
	row := strictRow{weights: []float64{3, 1}, bound: 0.3}
	d := build(t, amounts(2, domain.Input{Hi: 1}), row.String(), domain.Constraint{SameInBatch: "x0"})
	for _, batch := range [][]Point{{{0.1, 0}, {0.1, 0}}, {{0.05, 0.1}, {0.05, 0.15}}} {
		exact := d.ExactBatch(batch)
		if err := d.CheckBatch(exact); err != nil || !row.keeps(exact[0]) || !row.keeps(exact[1]) {
			t.Errorf("%v becomes %v: %v", batch, exact, err)
		}
	}
}
