package config

import (
	"errors"
	"fmt"
	"slices"

	"labagent/internal/procedure"
	"labagent/spec"
)

// loop is a loop with the name of its task.
type loop struct {
	*procedure.Loop
	task string
}

// tally is a use of previous or sum that can be checked only at the end of the loop's tasks.
type tally struct {
	spec.TurnsCall
	at spec.Node
}

// group resolves a task of several, which may be a loop.
func (r resolver) group(d *taskDraft, s *scope) procedure.Verb {
	if !d.Times.Exists() && !d.Until.Exists() {
		if g := r.members(d, s); g != nil {
			return g
		}
		return nil
	}
	l := &procedure.Loop{}
	if d.AtMost != nil {
		l.AtMost = *d.AtMost
	}
	if d.Times.Exists() {
		l.Times = r.formula(d.Times, s, spec.KindNumber)
	}
	r.ok(d.node, s.define(d.Name+".turns", spec.KindNumber))
	inside := s.open(scope{loop: &loop{l, d.Name}})
	defer inside.end()
	s.around[d.Name] = inside.openLoops()
	g := r.members(d, inside)
	for _, t := range inside.ahead {
		r.ok(t.at, inside.checkAhead(t.TurnsCall))
	}
	if g == nil {
		return nil
	}
	if g.Loop = l; d.Until.Exists() {
		inside.turnEnded, s.pending[d.Name] = true, false
		l.Until = r.condition(d.Until, inside.formulas())
	}
	return g
}

func (r resolver) members(d *taskDraft, s *scope) *procedure.Group {
	switch d.verb {
	case "do":
		return r.do(d, s)
	case "parallel":
		return r.parallel(d, s)
	}
	return &procedure.Group{Tasks: r.tasks(d.members, s)}
}

// openLoops lists the loops that s is in, outermost first.
func (s *scope) openLoops() (loops []loop) {
	for in := s; in != nil; in = in.parent {
		if in.loop != nil {
			loops = slices.Insert(loops, 0, *in.loop)
		}
	}
	return loops
}

// noteLoopsAround notes the loops around the tasks that a routine has brought.
func (s *scope) noteLoopsAround(tasks []*procedure.Task, outer []loop) {
	for _, t := range tasks {
		s.around[t.Name] = outer
		if g, ok := t.Verb.(*procedure.Group); ok {
			if g.Loop != nil {
				s.around[t.Name] = append(slices.Clip(outer), loop{g.Loop, t.Name})
			}
			s.noteLoopsAround(g.Tasks, s.around[t.Name])
		}
	}
}

// loopsAround lists the loops in whose turns a value is given, and reports whether its task has been met.
func (s *scope) loopsAround(name string) ([]loop, bool) {
	loops, met := s.around[procedure.TaskOf(name)]
	if last := len(loops) - 1; last >= 0 && name == loops[last].task+".turns" {
		loops = loops[:last]
	}
	return loops, met
}

// innermostLoop returns the scope of the loop that s is in, or nil, and whether a parallel branch lies between.
func (s *scope) innermostLoop() (in *scope, inBranch bool) {
	for in = s; in != nil && in.loop == nil; in = in.parent {
		inBranch = inBranch || in.hide != nil
	}
	return in, inBranch
}

// turns resolves previous(x) and sum(x), and has the loops keep them.
//
// A sum is over the outermost loop around x that has ended, or whose until reads
// it. Within x's own loop, it is the sum so far.
func (s *scope) turns(call spec.TurnsCall) (names spec.TurnsNames, err error) {
	call.Of = s.fullName(call.Of)
	s.used[call.Of] = true
	here, inBranch := s.innermostLoop()
	loops, met := s.loopsAround(call.Of)
	_, found := s.lookup(call.Of)
	switch ahead := here != nil && !here.turnEnded && (!found || !met); {
	case ahead && inBranch && call.Function == spec.Sum:
		err = fmt.Errorf("%s may come from a task that runs at the same time; read its sum before or after the parallel group", call.Of)
	case ahead:
		loops, here.ahead = here.openLoops(), append(here.ahead, tally{call, s.current})
	default:
		err = s.checkTallied(call, loops)
	}
	if err != nil {
		return names, err
	}
	open, own := s.openLoops(), loops[len(loops)-1]
	if call.Function == spec.Previous {
		switch {
		case !slices.Contains(open, own):
			return names, fmt.Errorf("previous(%s) can be read only within the loop %s; for a loop around that, copy the value with a compute task", call.Of, own.task)
		case !call.HasFirst && (!here.turnEnded || *here.loop != own):
			return names, fmt.Errorf("previous(%s) has no value in the first turn; give it one, as in previous(%[1]s, 0)", call.Of)
		}
		for in := s; in != nil; in = in.parent { // an if may keep a turn from giving it
			if in.loop != nil && *in.loop == own && !in.turnEnded {
				in.ahead = append(in.ahead, tally{call, s.current})
			}
		}
		own.Previous = distinct(own.Previous, []string{call.Of})
		return spec.TurnsNames{Value: procedure.Tally(spec.Previous, call.Of), Turns: own.task + ".turns"}, nil
	}
	if here != nil && here.turnEnded {
		open = open[:len(open)-1]
	}
	names.Value = call.Of
	for i, l := range slices.Backward(loops) {
		if i == len(loops)-1 || !slices.Contains(open, l) {
			l.Sums, names.Value = distinct(l.Sums, []string{names.Value}), procedure.Tally(spec.Sum, names.Value)
		}
	}
	s.sums[names.Value] = true
	return names, nil
}

// checkTallied refuses a value, with the loops around it, that previous or sum cannot read here.
func (s *scope) checkTallied(call spec.TurnsCall, loops []loop) error {
	v, found := s.lookup(call.Of)
	why := s.whyUnreadable(call.Of)
	switch {
	case why != nil && (call.Function != spec.Sum || !v.skipped): // a skipped task adds nothing
		return why
	case !found:
		return unknown("value", call.Of, s.readable())
	case len(loops) == 0:
		return fmt.Errorf("%s reads the turns of a loop, and %s is in none; times or until make a group a loop", call.Function, call.Of)
	case v.kind != spec.KindNumber:
		return fmt.Errorf("%s needs a number, and %s is text", call.Function, call.Of)
	}
	return nil
}

// checkAhead checks a tally at the end of its loop's tasks.
func (s *scope) checkAhead(call spec.TurnsCall) error {
	loops, _ := s.loopsAround(call.Of)
	if err := s.checkTallied(call, loops); err != nil {
		return err
	}
	if loops[len(loops)-1] != *s.loop {
		return fmt.Errorf("%s(%s) is not known yet: its loop %s has not begun at this point", call.Function, call.Of, loops[len(loops)-1].task)
	}
	return nil
}

// previousReading lets the until of a reading compare its own results with those before.
func previousReading(d *taskDraft, scope spec.Scope) func(spec.TurnsCall) (spec.TurnsNames, error) {
	return func(call spec.TurnsCall) (spec.TurnsNames, error) {
		name, err := scope.Resolve(call.Of)
		switch kind, known := scope.Names[name]; {
		case err != nil || !known || call.Function != spec.Previous || procedure.TaskOf(name) != d.Name:
			return scope.Turns(call)
		case kind != spec.KindNumber:
			err = fmt.Errorf("previous needs a number, and %s is text", name)
		case call.HasFirst:
			err = errors.New("here previous takes no second value: the first reading has none before it, and simply is not enough")
		}
		return spec.TurnsNames{Value: procedure.Tally(spec.Previous, name)}, err
	}
}

// loopKeys checks times, until and at_most of a group.
func (p parser) loopKeys(d *taskDraft) {
	times, until, atMost := d.Times.Exists(), d.Until.Exists(), d.node.Get("at_most")
	switch {
	case times && until:
		p.fail(d.Until, "a loop has either times or until; with until, at_most limits the turns")
	case d.AtMost != nil && (*d.AtMost < 1 || *d.AtMost > procedure.MaxTurns):
		p.fail(atMost, "at_most must be from 1 to %d", procedure.MaxTurns)
	case d.Times.Text() == "0":
		p.fail(d.Times, "times must be a whole number from 1; to leave the task out, use if")
	case !d.whole:
	case until && d.AtMost == nil:
		p.fail(d.Until, "until needs at_most, the most turns that it may take, so that the loop cannot go on for ever")
	case d.AtMost != nil && !until && !d.Times.IsFormula():
		p.fail(atMost, "at_most goes with until, or with a formula in times")
	}
}

// loops checks the number of turns of each loop, also within routines. It returns the most steps that they take.
func (c checker) loops(tasks []*procedure.Task, foreseen map[string]bool) (steps float64) {
	for _, task := range tasks {
		g, isGroup := task.Verb.(*procedure.Group)
		if !isGroup {
			continue
		}
		inner, at := c.loops(g.Tasks, foreseen), c.written(task, "times", "at_most")
		if l := g.Loop; l != nil {
			turns, fixed := fixedValue(l.Times)
			_, refusal := l.Parameter().Prepare(spec.Number(turns))
			switch {
			case fixed && !c.ok(at, refusal):
				continue
			case l.Times != nil && l.AtMost == 0 && !readsOnly(l.Times, foreseen):
				c.fail(at, "the turns of %s follow from a measurement, so it needs at_most", task.Name)
			case !fixed:
				turns = max(1, float64(l.AtMost))
			}
			inner = turns * (inner + float64(procedure.Size(g.Tasks)))
		}
		if steps += inner; steps > procedure.MaxSteps {
			c.fail(at, "with %s, the turns of the loops times their tasks come to %.0f steps, and the limit is %d", task.Name, steps, procedure.MaxSteps)
			return 0
		}
	}
	return steps
}

// foreseen lists the values that are known before the run: those that formulas give from inputs and constants alone.
func (c checker) foreseen() map[string]bool {
	known := map[string]bool{RunNumber: true}
	for name := range c.draft.given {
		known[name] = true
	}
	for t := range procedure.All(c.protocol.WithCleanup()...) {
		if g, ok := t.Verb.(*procedure.Group); ok && g.Loop != nil {
			known[t.Name+".turns"] = g.Loop.Times != nil && readsOnly(g.Loop.Times, known)
		}
		for _, a := range t.Assignments() {
			known[t.Name+"."+a.Name] = readsOnly(a.Formula, known)
		}
	}
	return known
}

// readsOnly is silent about a formula that is at fault.
func readsOnly(f *spec.Formula, known map[string]bool) bool {
	return f == nil || !slices.ContainsFunc(f.Names(), func(name string) bool { return !known[name] })
}
