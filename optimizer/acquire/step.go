// Package acquire decides where to measure next, as an algebra of one type.
//
// A [Step] goes from the evidence and a state to a value and the next state.
// An acquisition builder is a Step[Acquisition], a search region is a
// Step[Region], and [Map], [Map2] and [Reduce] put them together:
//
//	Map2(builder, region, maximiser)  efficient global optimization
//	Map(LCB(o, beta), Negate)         the negative lower confidence bound
//	Reduce(Product, EI(o), PoF(c))    constrained improvement
//
// Probabilities and expected improvements are logarithms throughout, so that
// they keep a slope where they would otherwise round to zero.
package acquire

import (
	"hash/crc32"
	"math/rand/v2"
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

// Step computes a T from the evidence. It changes neither argument, and returns
// the state for the next step.
type Step[T any] func(Evidence, State) (T, State)

// Evidence is all that is known when a point is to be chosen.
type Evidence struct {
	Domain *domain.Domain
	// Results holds the runs that have measurements, by id.
	Results []optimizer.Result
	// Tried holds the point of every run, however it went.
	Tried []domain.Point
	// Pending holds the points whose measurements are still to come, and UnderWay
	// those of them whose runs are not over.
	Pending, UnderWay []domain.Point
	// Data and Models are by output key. An output has no model until there is
	// something to learn from.
	Data   map[string]gp.Dataset
	Models map[string]gp.Posterior
	// Success models 1 for a run that worked and −1 for one that failed. It is
	// nil unless there are both.
	Success gp.Posterior
	// Foreseen is how far, from 0 to 1, sources are trusted to tell what untried names will give.
	Foreseen float64
	// Seed is for the random choices of this point.
	Seed uint64
}

// State is what steps carry from one point to the next. It is journaled.
type State struct {
	Trust  Trust     `json:"trust,omitzero"`
	Pareto ParetoSet `json:"pareto,omitzero"`
}

// Pure returns the step that always gives value.
func Pure[T any](value T) Step[T] {
	return func(_ Evidence, s State) (T, State) { return value, s }
}

// Map applies f to a step's value.
func Map[A, B any](step Step[A], f func(A) B) Step[B] {
	return func(e Evidence, s State) (B, State) {
		a, s := step(e, s)
		return f(a), s
	}
}

// Map2 combines the values of two steps. The state passes through the first,
// then the second.
func Map2[A, B, C any](first Step[A], second Step[B], f func(A, B) C) Step[C] {
	return func(e Evidence, s State) (C, State) {
		a, s := first(e, s)
		b, s := second(e, s)
		return f(a, b), s
	}
}

// Reduce folds the values of steps, and passes the state, from left to right.
func Reduce[T any](f func(T, T) T, first Step[T], rest ...Step[T]) Step[T] {
	for _, step := range rest {
		first = Map2(first, step, f)
	}
	return first
}

// Objectives returns the objectives that have a model.
func (e Evidence) Objectives() []domain.Output {
	return slices.DeleteFunc(e.Domain.Objectives(), func(o domain.Output) bool { return e.Models[o.Key] == nil })
}

// Made returns the conditions at which a run really took place.
func Made(r optimizer.Result) domain.Point {
	if r.Actual != nil {
		return r.Actual
	}
	return r.Point
}

// rand returns a generator of its own for each purpose.
func (e Evidence) rand(purpose string) *rand.Rand {
	return rand.New(rand.NewPCG(e.Seed, uint64(crc32.ChecksumIEEE([]byte(purpose)))))
}
