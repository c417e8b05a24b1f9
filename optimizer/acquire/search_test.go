package acquire

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"labagent/optimizer/domain"
	"labagent/optimizer/optimizertest"
	"labagent/pruning"
	"labagent/spec"
)

// searchSpace names the inputs x0, x1 and so on. A constraint is a formula or a Choose.
func searchSpace(t testing.TB, inputs []domain.Input, constraints ...any) *domain.Domain {
	t.Helper()
	scope := spec.Scope{Names: map[string]spec.Kind{}}
	inputs = slices.Clone(inputs)
	for j := range inputs {
		in := &inputs[j]
		in.Key, in.Type = fmt.Sprint("x", j), domain.Continuous
		scope.Names[in.Key] = spec.KindNumber
		if in.Values != nil {
			in.Type = domain.Discrete
		} else if in.Names != nil {
			in.Type, scope.Names[in.Key] = domain.Categorical, spec.KindText
		}
	}
	var compiled []domain.Constraint
	for _, c := range constraints {
		if choose, ok := c.(domain.Choose); ok {
			compiled = append(compiled, domain.Constraint{Choose: &choose})
			continue
		}
		condition, err := spec.CompileCondition(c.(string), scope)
		if err != nil {
			t.Fatal(err)
		}
		compiled = append(compiled, domain.Constraint{Condition: condition})
	}
	d, err := domain.New(inputs, []domain.Output{{Key: "y", Objective: domain.Maximize}}, compiled, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

// blendSpace is a mixture of least to most of n like ingredients that sums to 100.
func blendSpace(t testing.TB, like domain.Input, least, most, n int, more ...any) *domain.Domain {
	t.Helper()
	var keys []string
	for j := range n {
		keys = append(keys, fmt.Sprint("x", j))
	}
	more = append(more, domain.Choose{Keys: keys, Min: least, Max: most}, strings.Join(keys, " + ")+" == 100")
	return searchSpace(t, slices.Repeat([]domain.Input{like}, n), more...)
}

// peakAt falls with the squared distance from a point, in ranges of each input.
func peakAt(d *domain.Domain, peak ...float64) Acquisition {
	return func(p domain.Point, grad []float64) (value float64) {
		for j, in := range d.Inputs {
			gap, slope := (p[j]-peak[j])/in.Hi, 1/in.Hi
			if in.Log && !in.AllowZero {
				gap, slope = math.Log(p[j]/peak[j]), 1/p[j]
			}
			if value -= gap * gap; grad != nil && in.Type != domain.Categorical {
				grad[j] = -2 * gap * slope
			}
		}
		return value
	}
}

func mustFind(t testing.TB, s Search, a Acquisition) Found {
	t.Helper()
	found, err := s.Maximize(context.Background(), a)
	if err != nil {
		t.Fatal(err)
	}
	if err := s.Domain.Check(found.Point); err != nil {
		t.Fatalf("%v: %v", found.Point, err)
	}
	if want := a(found.Point, nil); found.Value != want {
		t.Fatalf("%v is said to score %v, but scores %v", found.Point, found.Value, want)
	}
	return found
}

func TestSearchFindsKnownMaxima(t *testing.T) {
	unit, dosed := domain.Input{Hi: 1}, domain.Input{Lo: 10, Hi: 100, AllowZero: true}
	solvent := domain.Input{Names: []string{"water", "ethanol", "acetone"}}
	two := []domain.Input{unit, unit}
	for name, c := range map[string]struct {
		search     Search
		peak, want []float64
	}{
		"every kind of input": {
			Search{Domain: searchSpace(t, []domain.Input{{Hi: 1e6}, {Lo: 1e-9, Hi: 1, Log: true}, {Hi: 1, Step: 0.1}, {Values: []float64{1, 2, 8}}, solvent})},
			[]float64{1234, 3e-8, 0.31, 6, 2}, []float64{1234, 3e-8, 0.3, 8, 2},
		},
		"linear":    {Search{Domain: searchSpace(t, two, "x0 + x1 <= 1")}, []float64{1, 0.6}, []float64{0.7, 0.3}},
		"nonlinear": {Search{Domain: searchSpace(t, two, "x0*x0 + x1*x1 <= 0.25")}, []float64{0.6, 0.8}, []float64{0.3, 0.4}},
		"logic":     {Search{Domain: searchSpace(t, two, "x0 <= 0.2 or x1 <= 0.2")}, []float64{0.6, 0.8}, []float64{0.2, 0.8}},
		"a continuous input makes up for a step": {
			Search{Domain: searchSpace(t, []domain.Input{{Hi: 1, Step: 0.25}, unit, unit}, "x0 + x1 + x2 == 1")},
			[]float64{0.3, 0.5, 0.2}, []float64{0.25, 0.525, 0.225},
		},
		"region": {Search{Domain: searchSpace(t, two), Region: Region{[]float64{0, 0}, []float64{0.5, 0.5}}}, []float64{0.9, 0.2}, []float64{0.5, 0.2}},
		"an infeasible region gives way": {
			Search{Domain: searchSpace(t, two, "x0 >= x1 + 0.6"), Region: Region{[]float64{0, 0}, []float64{0.5, 0.5}}},
			[]float64{0.9, 0.2}, []float64{0.9, 0.2},
		},
		"zero is in every region": {
			Search{Domain: searchSpace(t, []domain.Input{dosed, unit}), Region: Region{[]float64{40, 0}, []float64{60, 1}}},
			[]float64{12, 0.5}, []float64{0, 0.5},
		},
		"fixed":        {Search{Domain: searchSpace(t, two, "x0 + x1 <= 1"), Fixed: map[int]float64{0: 0.9}}, []float64{0, 1}, []float64{0.9, 0.1}},
		"minimum dose": {Search{Domain: searchSpace(t, []domain.Input{dosed, dosed})}, []float64{4, 6}, []float64{0, 10}},
		"two of four":  {Search{Domain: blendSpace(t, dosed, 0, 2, 4)}, []float64{10, 40, 20, 30}, []float64{0, 55, 0, 45}},
		"a fixed ingredient counts": {
			Search{Domain: blendSpace(t, dosed, 0, 2, 4), Fixed: map[int]float64{0: 25}}, []float64{10, 40, 20, 30}, []float64{25, 75, 0, 0},
		},
		"ingredients that exclude each other": {
			Search{Domain: blendSpace(t, dosed, 0, 2, 4, "x1 * x3 == 0")}, []float64{10, 40, 20, 30}, []float64{0, 60, 40, 0},
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := mustFind(t, c.search, peakAt(c.search.Domain, c.peak...)).Point
			for j, want := range c.want {
				if math.Abs(got[j]-want) > 0.01*want {
					t.Fatalf("got %v, want %v", got, c.want)
				}
			}
		})
	}
}

// Each answer is taken in turn, so they must come in the order of their values.
func TestSearchReturnsTheBestPointNotTaken(t *testing.T) {
	stepped := domain.Input{Hi: 30, Step: 1}
	for name, d := range map[string]*domain.Domain{
		"small grid":       searchSpace(t, []domain.Input{stepped, {Values: []float64{1, 2, 30}}}),
		"large grid":       searchSpace(t, []domain.Input{stepped, stepped, stepped}),
		"stepped mixture":  blendSpace(t, domain.Input{Lo: 10, Hi: 100, Step: 5, AllowZero: true}, 0, 3, 5),
		"discrete mixture": blendSpace(t, domain.Input{Values: []float64{0, 10, 20, 40, 50, 70}}, 2, 3, 5),
	} {
		t.Run(name, func(t *testing.T) {
			a := peakAt(d, 11.3, 27.1, 22.45, 31.7, 8.2)
			var values []float64
			for p := range d.Cells(false) {
				values = append(values, a(p, nil))
			}
			slices.Sort(values)
			taken := map[string]bool{}
			for i := range 15 {
				found := mustFind(t, Search{Domain: d, Seed: uint64(i), Taken: func(p domain.Point) bool { return taken[p.Key()] }}, a)
				if want := values[len(values)-1-i]; found.Value != want {
					t.Fatalf("answer %d is %v, which scores %v and not %v", i, found.Point, found.Value, want)
				}
				taken[found.Point.Key()] = true
			}
		})
	}
}

func TestSearchStepsOffATakenCorner(t *testing.T) {
	d := searchSpace(t, []domain.Input{{Hi: 1}, {Hi: 1}})
	corner := func(p domain.Point) bool { return p[0] == 1 && p[1] == 1 }
	if p := mustFind(t, Search{Domain: d, Taken: corner}, peakAt(d, 2, 2)).Point; corner(p) || p[0]+p[1] < 1.99 {
		t.Errorf("got %v, want a point next to the corner", p)
	}
}

func TestSearchIsExhaustedOnlyWhenNothingIsLeft(t *testing.T) {
	d := searchSpace(t, slices.Repeat([]domain.Input{{Hi: 20, Step: 1}}, 3))
	last := domain.Point{20, 0, 20}
	s := Search{Domain: d, Taken: func(p domain.Point) bool { return !slices.Equal(p, last) }}
	if p := mustFind(t, s, peakAt(d, 0, 20, 0)).Point; !slices.Equal(p, last) {
		t.Errorf("got %v, want %v", p, last)
	}
	last = nil
	if _, err := s.Maximize(t.Context(), peakAt(d, 0, 20, 0)); !errors.Is(err, domain.ErrExhausted) {
		t.Errorf("got %v, want exhaustion", err)
	}
}

func TestSearchScoresPartOfALongTable(t *testing.T) {
	box, rng := searchSpace(t, slices.Repeat([]domain.Input{{Hi: 1}}, 5)), rand.New(rand.NewPCG(1, 2))
	a, best := peakAt(box, 0.1, 0.9, 0.5, 0.3, 0.7), math.Inf(-1)
	rows := make([]domain.Point, 100_000)
	for i := range rows {
		rows[i], _ = box.Draw(rng, nil)
		best = max(best, a(rows[i], nil))
	}
	d, err := domain.New(box.Inputs, box.Outputs, nil, rows)
	if err != nil {
		t.Fatal(err)
	}
	var calls atomic.Int64
	found := mustFind(t, Search{Domain: d}, func(p domain.Point, grad []float64) float64 { calls.Add(1); return a(p, grad) })
	if found.Value != best || calls.Load() > 10_000 {
		t.Errorf("got %v in %d evaluations, want %v in at most 10,000", found.Value, calls.Load(), best)
	}
}

func TestSearchDoesNotDependOnTheCores(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	s, a := blendCase(t, 3, 8, 1, 1)
	want := mustFind(t, s, a)
	runtime.GOMAXPROCS(7)
	if got := mustFind(t, s, a); !reflect.DeepEqual(got, want) || got.Trace == nil || got.Trace.Final != got.Value {
		t.Errorf("seven cores give %+v, one gives %+v", got, want)
	}
}

func TestSearchStopsWithItsContext(t *testing.T) {
	s, a := blendCase(t, 3, 8, 1, 1)
	for _, limit := range []int64{1, 450, 900} {
		ctx, cancel := context.WithCancel(t.Context())
		var calls, late atomic.Int64
		_, err := s.Maximize(ctx, func(p domain.Point, grad []float64) float64 {
			if ctx.Err() != nil {
				late.Add(1)
			} else if calls.Add(1) == limit {
				cancel()
			}
			return a(p, grad)
		})
		if cancel(); !errors.Is(err, context.Canceled) || late.Load() > int64(runtime.GOMAXPROCS(0)) {
			t.Errorf("cancelled at call %d: %v, after %d more", limit, err, late.Load())
		}
	}
}

func TestSearchPanicsWhereItCanBeRecovered(t *testing.T) {
	defer func() {
		if r := recover(); r != "broken" {
			t.Errorf("recovered %v", r)
		}
	}()
	mustFind(t, Search{Domain: searchSpace(t, []domain.Input{{Hi: 1}})}, func(domain.Point, []float64) float64 { panic("broken") })
}

func TestSearchSurvivesAnUndefinedAcquisition(t *testing.T) {
	d := blendSpace(t, domain.Input{Lo: 5, Hi: 100, AllowZero: true}, 0, 2, 4)
	for _, v := range []float64{math.NaN(), math.Inf(-1), math.Inf(1), 0} {
		found, err := Search{Domain: d}.Maximize(t.Context(), func(domain.Point, []float64) float64 { return v })
		if err != nil || !d.Feasible(found.Point) {
			t.Errorf("with %v everywhere: got %v, %v", v, found.Point, err)
		}
	}
}

func TestEveryStrategyKeepsRandomConstraints(t *testing.T) {
	strategies := []pruning.Strategy{pruning.Auto, pruning.Greedy, pruning.Beam, pruning.BranchAndBound}
	for seed := range uint64(160) {
		problem, rng := optimizertest.NewProblem(seed, seed%3 == 0), rand.New(rand.NewPCG(seed, 0))
		d, err := problem.Domain()
		if err != nil {
			t.Fatal(err)
		}
		peak, _ := d.Draw(rng, nil)
		s := Search{Domain: d, Seed: seed, Samples: 60, Pruning: pruning.Defaults(), Fixed: d.Shared(peak), Around: []domain.Point{peak}}
		s.Pruning.Strategy = strategies[seed%4]
		if seed%5 < 2 {
			s.Region = around(d, peak, func(int) float64 { return 0.2 })
		}
		if err := problem.Verify(peak, mustFind(t, s, peakAt(d, peak...)).Point); err != nil {
			t.Errorf("seed %d, %v: %v", seed, problem, err)
		}
	}
}
