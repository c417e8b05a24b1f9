package procedure

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"strconv"
	"strings"

	"labagent/hal"
	"labagent/spec"
)

const (
	// MaxTurns is the most turns of one loop.
	MaxTurns = 100_000
	// MaxSteps is the most steps in all the loops of a run: their turns times their tasks.
	MaxSteps = 1_000_000
)

// Loop repeats a group. In each turn its tasks are new steps, and its value
// "turns" is the number of that turn.
type Loop struct {
	Times  *spec.Formula // or else Until, which is tested after each turn
	Until  *spec.Formula
	AtMost int // 0 if only MaxTurns limits Times
	// The values of its turns that formulas read with previous and with sum. The
	// sum over an outer loop is that of the inner one's sums: sum(sum(add.ml)).
	Previous, Sums []string
}

// Tally is the name under which a loop keeps previous(name) or sum(name).
func Tally(function, name string) string { return function + "(" + name + ")" }

func isPrevious(name string) bool { return strings.HasPrefix(name, spec.Previous+"(") }

// turn is one turn of a loop, under way.
type turn struct {
	outer   *turn
	key     string             // with those of the loops around it, as "[2][1]"
	earlier map[string]float64 // by name: its sum over the turns before
	gave    map[string]bool    // the names that it has given, also in inner loops
}

func (t *turn) String() string {
	if t == nil {
		return ""
	}
	return t.key
}

// next returns the key of the nth turn of a loop within t.
func (t *turn) next(n int) string { return t.String() + "[" + strconv.Itoa(n) + "]" }

// verdict is what a record says of a loop after some turn.
type verdict int

const (
	undecided verdict = iota // its formulas decide
	goesOn
	ends
)

// groupFailure is a failure of a group itself, and not of a task in it.
type groupFailure struct {
	key string
	error
}

func (g groupFailure) Error() string { return g.key + ": " + g.error.Error() }
func (g groupFailure) Unwrap() error { return g.error }

func (in *interpreter) loop(ctx context.Context, s step, g *Group) error {
	if s.turn == nil {
		defer in.setEnteredAside(s.Task)()
	}
	l, mark := g.Loop, in.mark()
	times, certain, err := in.times(s, l)
	if err != nil {
		return groupFailure{s.key(), err}
	}
	in.beginLoop(s, l)
	inside := s
	inside.turn = nil
	for n := 0; ; n++ {
		over := n >= times
		if l.Until != nil {
			if over, err = in.met(l, n); err != nil && !in.partial {
				return groupFailure{s.key(), err}
			}
			certain = certain && err == nil
		}
		switch recorded := in.effects.afterTurn(s, n, over); {
		case !certain && (over || n == times || n > 0 && First[*Take](g.Tasks...) == nil): // only supplies depend on the rest
			in.forget(mark)
			return nil
		case recorded == ends, recorded == undecided && over:
			return nil
		case recorded == undecided && n == times:
			last := in.known().List(l.Until.Names())
			return groupFailure{s.key(), BadCondition(fmt.Errorf("%s still does not hold after %d turns (%s)", l.Until, n, last))}
		}
		inside.uncertain = s.uncertain || !certain
		if inside.turn, err = in.beginTurn(s, g, n+1, inside.turn); err != nil {
			return groupFailure{s.key(), err}
		}
		if err := in.members(ctx, inside, g); err != nil {
			if Unfinished(err) {
				in.withhold(s, inside.turn)
			}
			return err
		}
	}
}

// withhold keeps the values of a loop that is still under way from passing for
// its results. What it has taken stays, since that is written on a sample.
func (in *interpreter) withhold(s step, last *turn) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for _, t := range Verbs[*Take](s.Task) {
		maps.DeleteFunc(last.gave, func(name string, _ bool) bool { return TaskOf(name) == t.Name })
	}
	in.clear(last)
	in.drop(s.turn, s.Name+".turns")
	for _, name := range s.Verb.(*Group).Loop.Sums {
		in.drop(last, name)
	}
}

// times returns how many turns a loop may take. A forecast may know only the most.
func (in *interpreter) times(s step, l *Loop) (times int, certain bool, err error) {
	if l.Times == nil {
		return l.AtMost, true, nil
	}
	x, err := evaluate(in, l.Times, l.Times.Number)
	if err != nil && in.partial {
		return l.AtMost, false, nil
	}
	if err != nil {
		return 0, true, err
	}
	whole, err := l.Parameter().Prepare(spec.Number(x))
	if err != nil {
		return 0, true, in.effects.refuse(s, err)
	}
	return int(whole.Float()), true, nil
}

// Parameter describes what Times may be.
func (l *Loop) Parameter() hal.Parameter {
	return hal.Parameter{Name: "times", Integer: true, Min: new(0.0), Max: new(float64(cmp.Or(l.AtMost, MaxTurns)))}
}

// met tests a loop's condition after n turns. In the first there is nothing previous to compare with.
func (in *interpreter) met(l *Loop, n int) (bool, error) {
	if n == 0 {
		return false, nil
	}
	return evaluate(in, l.Until, func(values spec.Values) (bool, error) {
		return l.Until.HoldsWithout(values, func(name string) bool { return n == 1 && isPrevious(name) })
	})
}

func (in *interpreter) beginLoop(s step, l *Loop) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.put(s.turn, s.Name+".turns", spec.Number(0))
	in.zeroSums(s.turn, l)
}

func (in *interpreter) zeroSums(outer *turn, l *Loop) {
	for _, name := range l.Sums {
		in.put(outer, Tally(spec.Sum, name), spec.Number(0))
	}
}

// skipLoops gives the loops of a skipped task sums of 0.
func (in *interpreter) skipLoops(s step) {
	in.mu.Lock()
	defer in.mu.Unlock()
	for g := range Verbs[*Group](s.Task) {
		if g.Loop != nil {
			in.zeroSums(s.turn, g.Loop)
		}
	}
}

// beginTurn keeps what turn n reads of the last, which is nil for the first, and clears the rest.
func (in *interpreter) beginTurn(s step, g *Group, n int, last *turn) (*turn, error) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.steps += Size(g.Tasks); in.steps > MaxSteps {
		return nil, BadCondition(fmt.Errorf("the loops of one run may take %d steps in all", MaxSteps))
	}
	t := &turn{outer: s.turn, key: s.turn.next(n), earlier: make(map[string]float64, len(g.Loop.Sums)), gave: map[string]bool{}}
	for _, name := range g.Loop.Sums {
		if sum, known := in.values[Tally(spec.Sum, name)]; known {
			t.earlier[name] = sum.Float()
		}
	}
	previous := spec.Values{}
	for _, name := range g.Loop.Previous {
		if value, known := in.values[name]; known && last != nil {
			previous[name] = value
		}
	}
	if last != nil {
		in.clear(last)
	}
	for name, value := range previous {
		in.put(t, Tally(spec.Previous, name), value)
	}
	in.put(s.turn, s.Name+".turns", spec.Number(float64(n)))
	return t, nil
}

// Size counts the steps of one pass through some tasks, less those in the turns of loops.
func Size(tasks []*Task) int {
	size := len(tasks)
	for _, t := range tasks {
		if g, ok := t.Verb.(*Group); ok && g.Loop == nil {
			size += Size(g.Tasks)
		}
	}
	return size
}

// setEnteredAside keeps what people have entered for a loop's values out of its
// turns. They are the values after it, which the returned function puts back.
func (in *interpreter) setEnteredAside(loop *Task) (restore func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	aside := spec.Values{}
	for name, value := range in.given.Entered {
		for t := range All(loop) {
			if t.Name == TaskOf(name) {
				aside[name] = value
				delete(in.values, name)
			}
		}
	}
	return func() {
		in.mu.Lock()
		defer in.mu.Unlock()
		maps.Copy(in.values, aside)
	}
}

// TaskOf returns the name of the task that a value, or a tally of it, is of.
func TaskOf(value string) string {
	name := value[strings.LastIndexByte(value, '(')+1:]
	return name[:max(0, strings.LastIndexByte(name, '.'))]
}
