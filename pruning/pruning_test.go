package pruning_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"labagent/optimizer/solve"
	"labagent/pruning"
)

var strategies = []pruning.Strategy{pruning.Greedy, pruning.Beam, pruning.BranchAndBound, pruning.Auto, pruning.AllSupports}

// blend is a mixture of a, b, c and so on that sums to 100, each absent or at
// least 10. Its score is −Σ weight·(x − ideal)², which is concave, so that the
// top of a climb is a valid bound.
func blend(ideal, weights []float64, groups ...pruning.Group) pruning.Problem {
	sum := []solve.Row{{Coefficients: slices.Repeat([]float64{1}, len(ideal)), Bound: 100, Equal: true}}
	p := pruning.Problem{Groups: groups}
	for j := range ideal {
		p.Features = append(p.Features, pruning.Feature{Name: string(rune('a' + j)), Lo: 10, Hi: 100, Optional: true})
	}
	p.Score = func(x []float64) (score float64) {
		for j := range x {
			score -= weights[j] * (x[j] - ideal[j]) * (x[j] - ideal[j])
		}
		return score
	}
	p.Project = func(x []float64, b pruning.Box) ([]float64, bool) {
		x, err := solve.Polytope{Lo: b.Lo, Hi: b.Hi, Rows: sum}.Project(x)
		return x, err == nil
	}
	p.Improve = func(_ []float64, b pruning.Box, _ int) ([]float64, float64) {
		// By Lagrange, the top is clip(ideal − λ/weight) for the λ that keeps the sum.
		x := make([]float64, len(ideal))
		for lo, hi := -1e4, 1e4; hi-lo > 1e-11; {
			lambda, total := (lo+hi)/2, 0.0
			for j := range x {
				x[j] = min(max(ideal[j]-lambda/weights[j], b.Lo[j]), b.Hi[j])
				total += x[j]
			}
			if total > 100 {
				lo = lambda
			} else {
				hi = lambda
			}
		}
		return x, p.Score(x)
	}
	return p
}

func evenBlend(ideal []float64, groups ...pruning.Group) pruning.Problem {
	return blend(ideal, slices.Repeat([]float64{1}, len(ideal)), groups...)
}

func certify(p pruning.Problem) pruning.Problem {
	p.Certified, p.Bound = true, func(b pruning.Box) float64 {
		_, top := p.Improve(nil, b, 0)
		return top
	}
	return p
}

func randomBlend(seed uint64) pruning.Problem {
	rng := rand.New(rand.NewPCG(seed, 1))
	n := 4 + rng.IntN(5)
	ideal, weights := make([]float64, n), make([]float64, n)
	for j := range n {
		ideal[j], weights[j] = 40*rng.Float64()-5, math.Exp(4*rng.Float64()-2)
	}
	var groups []pruning.Group
	for range rng.IntN(4) {
		g := pruning.Group{Members: rng.Perm(n)[:2+rng.IntN(n-1)], NoneAlsoValid: rng.IntN(3) == 0}
		g.Max = 1 + rng.IntN(len(g.Members))
		g.Min = rng.IntN(g.Max + 1)
		groups = append(groups, g)
	}
	p := blend(ideal, weights, groups...)
	for j := range p.Features {
		p.Features[j].Lo, p.Features[j].Hi = 5+20*rng.Float64(), 40+60*rng.Float64()
	}
	return p
}

func canBeMade(p pruning.Problem, x []float64) bool {
	total := 0.0
	for j, f := range p.Features {
		if total += x[j]; (x[j] != 0 || !f.Optional) && (x[j] < f.Lo || x[j] > f.Hi) {
			return false
		}
	}
	for _, g := range p.Groups {
		n := len(slices.DeleteFunc(slices.Clone(g.Members), func(j int) bool { return x[j] == 0 }))
		if n > g.Max || n < g.Min && (n > 0 || !g.NoneAlsoValid) {
			return false
		}
	}
	return math.Abs(total-100) < 1e-6
}

// bruteForce returns the best score of any recipe, or −Inf if there is none.
func bruteForce(p pruning.Problem) float64 {
	n, best := len(p.Features), math.Inf(-1)
	for support := range 1 << n {
		b := pruning.Box{Lo: make([]float64, n), Hi: make([]float64, n)}
		for j, f := range p.Features {
			if support>>j&1 == 1 {
				b.Lo[j], b.Hi[j] = f.Lo, f.Hi
			}
		}
		if x, score := p.Improve(nil, b, 0); canBeMade(p, x) {
			best = max(best, score)
		}
	}
	return best
}

func options(strategy pruning.Strategy, swap bool) pruning.Options {
	o := pruning.Defaults()
	o.Strategy, o.Swap = strategy, swap
	return o
}

// prune starts from the top of the relaxation. A dead end has a Final of −Inf.
func prune(t *testing.T, p pruning.Problem, o pruning.Options) ([]float64, pruning.Trace) {
	t.Helper()
	relaxed, _ := p.Improve(nil, p.Relaxation(), 0)
	x, trace, err := p.Prune(t.Context(), o, relaxed)
	if errors.Is(err, pruning.ErrDeadEnd) && x == nil {
		return nil, pruning.Trace{Final: math.Inf(-1)}
	}
	if err != nil || !canBeMade(p, x) || trace.Final != p.Score(x) {
		t.Fatalf("%+v gave %v, %+v, %v", o, x, trace, err)
	}
	if _, err := json.Marshal(trace); err != nil {
		t.Fatal(err)
	}
	return x, trace
}

func TestBranchAndBoundWithAValidBoundEqualsBruteForce(t *testing.T) {
	for seed := range uint64(300) {
		p, o := certify(randomBlend(seed)), options(pruning.BranchAndBound, false)
		want := bruteForce(p)
		o.NodeBudget = 1000
		x, trace := prune(t, p, o)
		if trace.Final < want-1e-6 || x != nil && (trace.Gap > 1e-6 || trace.GapKind != pruning.Certified) {
			t.Errorf("seed %d: got %+v, want %v and no gap", seed, trace, want)
		}
		o.NodeBudget = 2
		if x, trace := prune(t, p, o); x != nil && (trace.Nodes > 2 || trace.Final+trace.Gap < want-1e-6) {
			t.Errorf("seed %d: the gap of %+v does not reach %v", seed, trace, want)
		}
	}
}

func TestNoStrategyIsWorseThanGreedy(t *testing.T) {
	deadEnds := 0
	for seed := range uint64(300) {
		p, o := randomBlend(seed), options(pruning.Greedy, seed%2 == 0)
		o.PerStepLocalReopt, o.FinalLocalReopt = seed%3 == 0, seed%5 != 0
		possible := !math.IsInf(bruteForce(p), -1)
		x, greedy := prune(t, p, o)
		if x == nil && possible {
			deadEnds++
		}
		for _, o.Strategy = range strategies[1:] {
			x, trace := prune(t, p, o)
			if trace.Final < greedy.Final || o.Strategy == pruning.Auto && possible && x == nil {
				t.Errorf("seed %d: %s scores %v, and greedy %v", seed, o.Strategy, trace.Final, greedy.Final)
			}
			if x != nil && trace.GapKind != pruning.Heuristic {
				t.Errorf("seed %d: %s certifies a gap without a bound", seed, o.Strategy)
			}
		}
	}
	if deadEnds == 0 {
		t.Error("no case made auto recover from a dead end")
	}
}

// With exactly so many ingredients, none can be added or dropped alone.
func TestSwapBeatsGreedy(t *testing.T) {
	greedyMisses, swapMisses := 0, 0
	for seed := range uint64(100) {
		p := randomBlend(seed)
		p.Groups = []pruning.Group{{Members: rand.New(rand.NewPCG(seed, 2)).Perm(len(p.Features)), Min: 3, Max: 3}}
		best := bruteForce(p)
		_, greedy := prune(t, p, options(pruning.Greedy, false))
		_, swapped := prune(t, p, options(pruning.Greedy, true))
		if greedy.Final < best-1e-3 {
			greedyMisses++
		}
		if swapped.Final < best-1e-3 {
			swapMisses++
		}
		if swapped.Final < greedy.Final || swapped.Final > greedy.Final+1e-3 && swapped.Actions[len(swapped.Actions)-1].Kind != pruning.Swap {
			t.Errorf("seed %d: greedy has %+v, and with swaps %+v", seed, greedy, swapped)
		}
	}
	if 4*swapMisses >= greedyMisses {
		t.Errorf("greedy misses the best recipe %d times, and with swaps %d times", greedyMisses, swapMisses)
	}
}

func TestGreedyTakesTheBestActionThatIsAllowed(t *testing.T) {
	all := []int{0, 1, 2, 3}
	for name, c := range map[string]struct {
		ideal   []float64
		groups  []pruning.Group
		actions string
		want    []float64
	}{
		"a trace is dropped":   {[]float64{58, 40, 2, 0}, nil, "[zero(c)]", []float64{59, 41, 0, 0}},
		"a near dose is kept":  {[]float64{52, 40, 8, 0}, nil, "[active(c)]", []float64{51, 39, 10, 0}},
		"ties go to the first": {[]float64{40, 30, 30, 0}, []pruning.Group{{Members: all, Max: 2}}, "[zero(b)]", []float64{55, 0, 45, 0}},
		"the least count guards": {
			[]float64{58, 40, 2, 0}, []pruning.Group{{Members: all, Min: 3, Max: 4}}, "[active(c)]", []float64{54, 36, 10, 0},
		},
		"a short group is filled": {
			[]float64{60, 40, -1, -9}, []pruning.Group{{Members: all, Min: 3, Max: 3}}, "[activate(c)]", []float64{55, 35, 10, 0},
		},
		"a full group blocks filling": {
			[]float64{60, 40, -1, -9},
			[]pruning.Group{{Members: all, Min: 3, Max: 3}, {Members: []int{1, 2}, Max: 1}},
			"[activate(d)]",
			[]float64{55, 35, 0, 10},
		},
		"none is reached past forbidden counts": {
			[]float64{97, 1, 1, 1},
			[]pruning.Group{{Members: all[1:], Min: 3, Max: 3, NoneAlsoValid: true}},
			"[zero(b, c, d)]",
			[]float64{100, 0, 0, 0},
		},
		"a dose stays out of its gap": {
			[]float64{42.5, 40.5, 9, 8}, nil, "[active(c) active(d)]", []float64{41, 39, 10, 10},
		},
	} {
		x, trace := prune(t, evenBlend(c.ideal, c.groups...), options(pruning.Greedy, false))
		if got := fmt.Sprintf("%v %.3f", trace.Actions, x); got != fmt.Sprintf("%s %.3f", c.actions, c.want) {
			t.Errorf("%s: got %s, want %s %v", name, got, c.actions, c.want)
		}
	}
}

func TestOtherFeaturesAreNeitherActedOnNorPinnedAtZero(t *testing.T) {
	p := evenBlend([]float64{60, 40, 0}, pruning.Group{Members: []int{0, 1}, Max: 1})
	p.Features[2] = pruning.Feature{Name: "water", Hi: 100}
	x, trace := prune(t, p, options(pruning.Greedy, true))
	if got := fmt.Sprintf("%v %.0f", trace.Actions, x); got != "[zero(b)] [80 0 20]" {
		t.Errorf("got %s", got)
	}
}

func TestAPointWithoutAScoreIsNeverChosen(t *testing.T) {
	p := evenBlend([]float64{50, 45, 5})
	p.Score = func([]float64) float64 { return math.Inf(-1) }
	for _, strategy := range strategies {
		o := options(strategy, true)
		o.FinalLocalReopt = false
		if x, _ := prune(t, p, o); x != nil {
			t.Errorf("%s chose %v", strategy, x)
		}
	}
}

func TestARefusedRecipeGivesWayToTheNext(t *testing.T) {
	p := evenBlend([]float64{50, 30, 20}, pruning.Group{Members: []int{0, 1, 2}, Max: 2})
	p.Round = func(x []float64) ([]float64, float64, bool) { return x, p.Score(x), x[1] == 0 }
	x, trace := prune(t, p, pruning.Defaults())
	if got := fmt.Sprintf("%.0f", x); got != "[65 0 35]" || trace.Strategy != pruning.AllSupports || trace.SupportsTotal != 7 || trace.SupportsSearched != 7 {
		t.Errorf("got %s, %+v", got, trace)
	}
}

func TestPruningStopsWithItsContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, strategy := range strategies {
		if x, _, err := evenBlend([]float64{95, 5}).Prune(ctx, options(strategy, true), []float64{95, 5}); !errors.Is(err, context.Canceled) {
			t.Errorf("%s gave %v, %v", strategy, x, err)
		}
	}
}
