package pruning

import "slices"

// Budgets for Improve, in evaluations.
const (
	briefly    = 6
	thoroughly = 40
)

const (
	// heat is the least number of feasible states that are improved briefly.
	heat = 12
	// finalists is how many of those are then improved thoroughly and rounded.
	finalists = 4
)

// finish makes recipes of the most promising feasible states, returns them
// best first, and keeps the best as the incumbent if it is better. A score
// straight after a projection says little, so the states run a short heat
// before the few finalists are chosen.
func (s *search) finish(states []state) (recipes []state) {
	for _, t := range states {
		s.note(t)
	}
	if states = ranked(states); len(states) > finalists && s.FinalLocalReopt {
		runners := first(max(heat, len(states)/4), states)
		copy(states, s.all(len(runners), func(i int) state { return s.polish(runners[i], briefly) }))
	}
	states = distinct(states, func(t state) []presence { return s.pattern(t.x) })
	for len(recipes) == 0 && len(states) > 0 {
		last := first(finalists, states)
		recipes, states = s.all(len(last), func(i int) state { return s.recipe(last[i]) }), states[len(last):]
	}
	if len(recipes) > 0 && recipes[0].score > s.best.score {
		s.best = recipes[0]
	}
	return recipes
}

// polish improves t with its zeros fixed and all else at least its minimum.
func (s *search) polish(t state, evaluations int) state {
	t.decided = s.pattern(t.x)
	within := s.box(t.decided)
	// Projecting again turns negligible amounts into zeros, and near misses into doses.
	x, ok := s.Project(t.x, within)
	switch {
	case !ok:
		return state{}
	case s.FinalLocalReopt:
		t.x, t.score = s.Improve(x, within, evaluations)
	default:
		t.x, t.score = x, s.Score(x)
	}
	return t
}

func (s *search) recipe(t state) state {
	t = s.polish(t, thoroughly)
	ok := t.x != nil
	if ok && s.Round != nil {
		t.x, t.score, ok = s.Round(t.x)
	}
	if !ok || !s.feasible(s.pattern(t.x)) {
		return state{}
	}
	t.decided = s.pattern(t.x)
	return t
}

// restart is the move to a support from nothing.
func (p Problem) restart(support []presence) move {
	m := move{kind: Support}
	for j, f := range p.Features {
		if f.Optional && support[j] == on {
			m.on = append(m.on, j)
		}
	}
	return m
}

// adopt makes states of the feasible ones among the points.
func (s *search) adopt(points [][]float64) []state {
	return s.all(len(points), func(i int) state {
		support := s.pattern(points[i])
		if !s.feasible(support) {
			return state{}
		}
		m := s.restart(support)
		m.score = s.Score(points[i])
		return state{x: points[i], score: m.score, decided: support, path: []move{m}}
	})
}

// visit projects root onto each support.
func (s *search) visit(root state, supports [][]presence) []state {
	for _, support := range supports {
		s.tried[string(support)] = true
	}
	return s.all(len(supports), func(i int) state {
		return s.step(state{x: root.x, decided: slices.Clone(supports[i])}, s.restart(supports[i]))
	})
}
