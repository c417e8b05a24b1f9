package domain_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer/domain"
	"labagent/optimizer/optimizertest"
)

func TestRoundFindsTheNearestRecipe(t *testing.T) {
	dose := domain.Input{Lo: 10, Hi: 80, Step: 5, AllowZero: true}
	for name, c := range map[string]struct {
		d    *domain.Domain
		from Point
		want string
	}{
		"whole numbers keep their limit": {
			build(t, amounts(3, domain.Input{Lo: 1, Hi: 10, Step: 1}), sum(3)+" <= 10"), Point{3.7, 3.7, 2.6}, "[4 4 2]"},
		"thirds keep their sum": {
			build(t, amounts(3, domain.Input{Hi: 1, Step: 0.1}), sum(3)+" == 1"), Point{0.3333, 0.3333, 0.3334}, "[0.3 0.3 0.4]"},
		"a bound is not passed by rounding error": {
			build(t, amounts(1, domain.Input{Hi: 0.32121})), Point{math.Nextafter(0.32121, 1)}, "[0.32121]"},
		"the last step is below the bound": {
			build(t, amounts(1, domain.Input{Lo: 0.05, Hi: 1, Step: 0.3})), Point{1}, "[0.95]"},
		"a limit is met without rounding error": {
			build(t, amounts(2, domain.Input{Lo: 0.1, Hi: 1, AllowZero: true}), "x0 + x1 <= 0.7", "x0 <= 0.4"), Point{0.9, 0.5}, "[0.4 0.3]"},
		"logic is met at its border": {
			build(t, append(amounts(1, domain.Input{Hi: 120}), solvent), `solvent != "water" or x0 <= 95`), Point{110, 0}, "[95 0]"},
		"only the least dose fits": {
			build(t, amounts(1, domain.Input{Lo: 0.2, Hi: 1}), "x0^2 <= 0.04"), Point{1}, "[0.2]"},
		"the smallest parts go": {
			build(t, amounts(4, dose), choose(0, 4, 0, 2), sum(4)+" == 100"), Point{12, 48, 12, 28}, "[0 60 0 40]"},
		"a trace becomes a dose if the count needs it": {
			build(t, amounts(4, dose), choose(0, 4, 3, 3), sum(4)+" == 100"), Point{0, 60, 2, 38}, "[0 55 10 35]"},
		"what is absent stays so": {
			build(t, amounts(3, dose), sum(3)+" == 100"), Point{30, 0, 30}, "[50 0 50]"},
		"the category stays": {
			build(t, append(amounts(1, domain.Input{Hi: 120, Step: 1}), solvent), `not (solvent == "water" and x0 > 95)`), Point{110, 0}, "[95 0]"},
		"a product is met on the steps": {
			build(t, amounts(2, domain.Input{Lo: 1, Hi: 100, Step: 1}), "x0 * x1 == 91"), Point{8, 12}, "[7 13]"},
	} {
		if p, ok := c.d.Nearest(c.from, nil); !ok || fmt.Sprint(p) != c.want {
			t.Errorf("%s: got %v, %v; want %s", name, p, ok, c.want)
		}
	}
}

func TestRandomProblemsAreRoundedAndDrawnFeasibly(t *testing.T) {
	rng := seeded()
	for seed := range uint64(*problems) {
		problem := optimizertest.NewProblem(seed, seed%3 == 0)
		d, err := problem.Domain()
		if err != nil {
			t.Fatalf("a satisfiable problem is refused: %v\n%v", err, problem)
		}
		if p, _ := d.Nearest(problem.Witness, nil); !slices.Equal(p, problem.Witness) {
			t.Fatalf("the feasible %v is rounded to %v\n%v", problem.Witness, p, problem)
		}
		for range 5 {
			u := make([]float64, len(d.Inputs))
			for j := range u {
				u[j] = rng.Float64()
			}
			rounded, ok := d.Nearest(d.FromUnit(u), nil)
			drawn, err := d.Draw(rng, d.Shared(problem.Witness))
			if !ok || err != nil {
				t.Fatalf("problem %d: rounded %v: %v; draw: %v\n%v", seed, rounded, ok, err, problem)
			}
			if err := errors.Join(problem.Verify(rounded), problem.Verify(problem.Witness, drawn), d.Check(d.Tidy(rounded)), d.Check(d.Tidy(drawn))); err != nil {
				t.Fatalf("problem %d: %v\n%v", seed, err, problem)
			}
		}
	}
}

// smallProblem draws constraints, satisfiable or not, over four inputs of 0 or 0.2
// to 0.5, and finds the feasible cells by trying all of them in whole tenths.
func smallProblem(rng *rand.Rand) (constraints []any, cells []Point) {
	var tests []func(x []int) bool
	for range 1 + rng.IntN(3) {
		w, bound, from := []int{rng.IntN(4) - 1, rng.IntN(3), rng.IntN(3), rng.IntN(4) - 1}, rng.IntN(14), rng.IntN(2)
		left := fmt.Sprintf("%d*x0 + %d*x1 + %d*x2 + %d*x3", w[0], w[1], w[2], w[3])
		dot := func(x []int) int { return w[0]*x[0] + w[1]*x[1] + w[2]*x[2] + w[3]*x[3] }
		add := func(c any, test func([]int) bool) { constraints, tests = append(constraints, c), append(tests, test) }
		switch rng.IntN(5) {
		case 0:
			add(fmt.Sprintf("%s == %d/10", left, bound), func(x []int) bool { return dot(x) == bound })
		case 1:
			add(fmt.Sprintf("%s > %d/10", left, bound), func(x []int) bool { return dot(x) > bound })
		case 2:
			add(fmt.Sprintf("%s <= %d/10", left, bound), func(x []int) bool { return dot(x) <= bound })
		case 3:
			add(fmt.Sprintf("x0 * x3 >= %d/100 or x1 == 0.3", 2*bound), func(x []int) bool { return x[0]*x[3] >= 2*bound || x[1] == 3 })
		default:
			c := choose(from, from+3, w[1], w[1]+w[2]/2)
			c.NoneAlsoValid = bound%2 == 0
			add(c, func(x []int) bool {
				n := min(x[from], 1) + min(x[from+1], 1) + min(x[from+2], 1)
				return c.Min <= n && n <= c.Max || n == 0 && c.NoneAlsoValid
			})
		}
	}
	tenths := []int{0, 2, 3, 4, 5}
	for i := range 625 {
		x := []int{tenths[i/125], tenths[i/25%5], tenths[i/5%5], tenths[i%5]}
		if !slices.ContainsFunc(tests, func(test func([]int) bool) bool { return !test(x) }) {
			cells = append(cells, Point{float64(x[0]) / 10, float64(x[1]) / 10, float64(x[2]) / 10, float64(x[3]) / 10})
		}
	}
	return constraints, cells
}

func useUp(t *testing.T, d *domain.Domain) (points []Point) {
	t.Helper()
	rng, taken := seeded(), map[string]bool{}
	for {
		p, err := d.Fresh(rng, func(p Point) bool { return taken[p.Key()] }, nil)
		if errors.Is(err, domain.ErrExhausted) {
			slices.SortFunc(points, slices.Compare)
			return points
		}
		if err != nil || len(points) > 1000 {
			t.Fatalf("after %d points: %v", len(points), err)
		}
		taken[p.Key()], points = true, append(points, p)
	}
}

func TestSearchesAgreeWithBruteForce(t *testing.T) {
	rng := seeded()
	for i := range *problems {
		constraints, want := smallProblem(rng)
		d, err := try(amounts(4, domain.Input{Lo: 0.2, Hi: 0.5, Step: 0.1, AllowZero: true}), constraints...)
		if (err != nil) != (len(want) == 0) {
			t.Fatalf("%v has %d cells, and New says %v", constraints, len(want), err)
		}
		if err != nil {
			continue
		}
		found := map[string][]Point{"ascending": slices.Collect(d.Cells(false)), "descending": slices.Collect(d.Cells(true))}
		slices.Reverse(found["descending"])
		if i%5 == 0 {
			found["fresh"] = useUp(t, d)
		}
		for how, got := range found {
			if !slices.EqualFunc(got, want, slices.Equal) {
				t.Fatalf("%v, %s: got %v, want %v", d.Constraints, how, got, want)
			}
		}
	}
}

func TestHugeGridsAreSkippedByTheBlock(t *testing.T) {
	additive := domain.Input{Lo: 0.5, Hi: 5, Step: 0.1, AllowZero: true}
	for first, d := range map[string]*domain.Domain{
		"[5 5 5 0 0 0 0 0]":               build(t, amounts(8, additive), choose(0, 8, 0, 3)),
		"[5 5 4.9 0 0 0 0 0]":             build(t, amounts(8, additive), choose(0, 8, 0, 3), sum(8)+" == 14.9"),
		"[5 5 5 0.8 0.5 0.5 0.5 0.5]":     build(t, amounts(8, additive), choose(0, 8, 8, 8), strings.Join(keys(0, 8), " * ")+" <= 6.5"),
		"[4.9 5 5 5 5 5 5 0.7]":           build(t, amounts(8, additive), "x0 * x7 == 3.43"),
		"[1 0 0 0 0 0 0 0 0 0 0 0 0 0 0]": build(t, amounts(15, domain.Input{Hi: 1, Step: 0.001}), sum(15)+" == 1"),
	} {
		if p, err := d.Next(nil, true, nil); err != nil || fmt.Sprint(p) != first {
			t.Errorf("%v starts at %v, %v; want %s", d.Constraints, p, err, first)
		}
	}
	// One of eight additives gives way by a step, and two others are at their limit.
	d := build(t, amounts(8, additive), choose(0, 8, 0, 3), sum(8)+" == 14.9")
	if n := len(slices.Collect(d.Cells(false))); n != 8*21 {
		t.Errorf("%d cells", n)
	}
}

func TestContinuousInputsCanRunOut(t *testing.T) {
	d := build(t, amounts(3, domain.Input{Lo: 0.1, Hi: 1, AllowZero: true}), choose(0, 3, 0, 1), sum(3)+" == 0.7")
	if got := fmt.Sprint(useUp(t, d)); got != "[[0 0 0.7] [0 0.7 0] [0.7 0 0]]" {
		t.Errorf("got %s", got)
	}
}
