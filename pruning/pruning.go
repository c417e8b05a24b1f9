// Package pruning turns the best point of a relaxed problem into a recipe that
// can be made: each ingredient absent or at least its minimum dose, and each
// group of ingredients within its counts.
//
// The relaxation ignores the counts and the gap between zero and the minimum
// dose, and keeps every other constraint. The package knows those others, and
// the score, only as the functions of a [Problem].
package pruning

import (
	"context"
	"errors"
	"math"
)

// ErrDeadEnd means that the strategy found no recipe. One may still exist.
var ErrDeadEnd = errors.New("pruning found no feasible recipe")

// Feature is one coordinate of a point.
type Feature struct {
	Name string
	// Lo and Hi are its range when it is present.
	Lo, Hi float64
	// Optional means that it may also be zero. No other feature is acted on.
	Optional bool
}

// Group limits how many of its members, which index the features, are not zero.
type Group struct {
	Members       []int
	Min, Max      int
	NoneAlsoValid bool
}

// Box is a range for each feature.
type Box struct{ Lo, Hi []float64 }

// Problem is what is to be pruned. Its functions leave their arguments as they
// are. Those that are given a box return a point within it.
type Problem struct {
	Features []Feature
	Groups   []Group
	// Score is higher for better points. A point whose score is not finite is
	// never chosen.
	Score func(x []float64) float64
	// Project returns the point nearest to x that keeps the other constraints,
	// or false if the box holds none.
	Project func(x []float64, within Box) ([]float64, bool)
	// Improve climbs from a projected point, for at most so many evaluations
	// of the score, and returns where it got and the score there.
	Improve func(x []float64, within Box, evaluations int) ([]float64, float64)

	// Round, if set, returns a recipe as it can be made and its score, or refuses it.
	Round func(x []float64) (rounded []float64, score float64, ok bool)
	// Bound, if set, estimates the highest score in a box. Without it the
	// estimate is a local maximum, which can fall short.
	Bound func(within Box) float64
	// Certified promises that no feasible point ever scores above Bound.
	Certified bool
	// Each, if set, calls do(0) to do(n-1), perhaps at once, and waits for them.
	Each func(n int, do func(i int))
}

// Strategy is a way to search. Each starts from greedy's recipe, and so is
// never worse.
type Strategy string

// The strategies. AllSupports is what Auto picks when the supports, the sets of
// features that may be present together, are few.
const (
	Auto           Strategy = "auto"
	Greedy         Strategy = "greedy"
	Beam           Strategy = "beam"
	BranchAndBound Strategy = "branch_and_bound"
	AllSupports    Strategy = "all_supports"
)

// Options choose and size a strategy. Start from [Defaults].
type Options struct {
	Strategy Strategy
	// Swap goes on from a feasible recipe by exchanging, adding and dropping
	// ingredients, for as long as that raises the score.
	Swap bool
	// BeamWidth is how many states beam search keeps at each depth.
	BeamWidth int
	// NodeBudget is how many nodes branch-and-bound may expand.
	NodeBudget int
	// PerStepLocalReopt improves each variant before it is scored.
	PerStepLocalReopt bool
	// FinalLocalReopt improves a recipe with its zeros fixed.
	FinalLocalReopt bool
}

// Defaults returns options that need no tuning.
func Defaults() Options {
	return Options{Strategy: Auto, Swap: true, BeamWidth: 4, NodeBudget: 64, FinalLocalReopt: true}
}

// fewSupports is the most that Auto tries one by one.
const fewSupports = 200

// Relaxation returns the box in which every optional feature may take any
// value between zero and its range.
func (p Problem) Relaxation() Box { return p.box(p.undecided()) }

// Prune returns the best recipe it finds from relaxed, a maximum of the score
// within the [Problem.Relaxation]. Auto also searches onwards from the known
// recipes, since a score with many peaks hides some from any one start.
//
// The error is [ErrDeadEnd] or the context's; no infeasible point is returned.
func (p Problem) Prune(ctx context.Context, o Options, relaxed []float64, known ...[]float64) ([]float64, Trace, error) {
	s := &search{Problem: p, Options: o, ctx: ctx, tried: map[string]bool{}, left: map[string]float64{}, best: state{score: math.Inf(-1)}}
	root := state{x: relaxed, decided: p.undecided(), score: p.Score(relaxed)}
	supports, few := p.supports(fewSupports)
	if o.Strategy == Auto && few {
		s.Strategy = AllSupports
	}

	s.finish(s.beam(root, 1))
	s.swap(s.best)
	ceiling := root.score
	switch s.Strategy {
	case Beam:
		s.swap(s.finish(s.beam(root, o.BeamWidth))...)
	case BranchAndBound:
		ceiling = s.branchAndBound(root)
	case AllSupports:
		if !few {
			supports, _ = p.supports(math.MaxInt)
		}
		s.swap(s.finish(append(s.adopt(known), s.visit(root, supports)...))...)
		ceiling = s.best.score
	case Auto:
		s.swap(s.finish(append(s.adopt(known), s.beam(root, o.BeamWidth)...))...)
		if s.best.x == nil {
			ceiling = s.branchAndBound(root)
		}
	}
	if err := ctx.Err(); err != nil {
		return nil, Trace{}, err
	}
	if s.best.x == nil {
		return nil, Trace{}, ErrDeadEnd
	}
	if p.Bound != nil && s.Strategy != BranchAndBound {
		ceiling = p.Bound(p.Relaxation())
	}
	trace := s.trace(root, ceiling)
	if few {
		trace.SupportsTotal = len(supports)
	}
	return s.best.x, trace, nil
}
