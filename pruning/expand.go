package pruning

import (
	"cmp"
	"context"
	"math"
	"slices"
)

// search is one call of Prune.
type search struct {
	Problem
	Options
	ctx   context.Context
	best  state              // the incumbent; its x is nil until there is one
	tried map[string]bool    // the supports that were tried
	left  map[string]float64 // those that swaps set out from, and at what score
	nodes int
}

// state is a point, and the decisions that led to it.
type state struct {
	x       []float64
	score   float64
	decided []presence
	path    []move
}

type move struct {
	kind    Kind
	off, on []int
	score   float64 // once made
}

func (m move) apply(pattern []presence) []presence {
	pattern = slices.Clone(pattern)
	for _, j := range m.off {
		pattern[j] = off
	}
	for _, j := range m.on {
		pattern[j] = on
	}
	return pattern
}

// allows is false for a move that takes a group under its least count, other than
// to none where that is valid, or over its greatest.
func (p Problem) allows(before []presence, m move) bool {
	after := m.apply(before)
	return !slices.ContainsFunc(p.Groups, func(g Group) bool {
		wasLeast, wasMost := g.count(before)
		least, most := g.count(after)
		return least > wasLeast && least > g.Max || most < wasMost && !g.reaches(least, most)
	})
}

// expand makes each move that the counts allow, and returns the states
// that could be projected and scored, best first. Ties keep the order of the
// moves. The features are counted as they are in counted.
func (s *search) expand(from state, counted []presence, moves []move) []state {
	moves = slices.DeleteFunc(moves, func(m move) bool { return !s.allows(counted, m) })
	children := s.all(len(moves), func(i int) state { return s.step(from, moves[i]) })
	for _, child := range children {
		s.note(child)
	}
	return children
}

func (s *search) note(t state) {
	if pattern := s.pattern(t.x); s.feasible(pattern) {
		s.tried[string(pattern)] = true
	}
}

// step makes one move. What is zero stays zero and what is active stays active
// if that can be; otherwise the projection would spread a freed share over
// every ingredient. Failing that, only the decisions hold.
func (s *search) step(from state, m move) state {
	to := state{decided: m.apply(from.decided)}
	start := from.x
	if m.kind == Swap {
		start = slices.Clone(start)
		start[m.on[0]] = start[m.off[0]]
	}
	held := s.pattern(from.x)
	for j, decision := range to.decided {
		if decision != open {
			held[j] = decision
		}
	}
	within := s.box(held)
	x, ok := s.Project(start, within)
	if !ok && !slices.Equal(held, to.decided) {
		within = s.box(to.decided)
		x, ok = s.Project(start, within)
	}
	switch {
	case !ok:
		return state{}
	case s.PerStepLocalReopt:
		to.x, to.score = s.Improve(x, within, briefly)
	default:
		to.x, to.score = x, s.Score(x)
	}
	m.score = to.score
	to.path = append(slices.Clip(from.path), m)
	return to
}

// all builds n states, and returns those that have a point and a finite score,
// best first.
func (s *search) all(n int, build func(i int) state) []state {
	states := make([]state, n)
	do := func(i int) {
		if s.ctx.Err() == nil {
			states[i] = build(i)
		}
	}
	if s.Each != nil {
		s.Each(n, do)
	} else {
		for i := range n {
			do(i)
		}
	}
	return ranked(slices.DeleteFunc(states, func(t state) bool {
		return t.x == nil || math.IsNaN(t.score) || math.IsInf(t.score, 0)
	}))
}

func ranked(states []state) []state {
	slices.SortStableFunc(states, func(a, b state) int { return cmp.Compare(b.score, a.score) })
	return states
}

func first(n int, states []state) []state { return states[:min(n, len(states))] }
