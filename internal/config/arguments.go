package config

import (
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// argument is the formula that a task gives to a parameter of a device's action, or of a routine.
type argument struct {
	formula   *spec.Formula
	parameter hal.Parameter
	target    string // DEVICE.ACTION, or the routine
	task      *procedure.Task
}

func (p *Protocol) arguments() iter.Seq[argument] {
	return func(yield func(argument) bool) {
		for task := range procedure.All(p.WithCleanup()...) {
			var taker hal.Action
			switch verb := task.Verb.(type) {
			case *procedure.Call:
				taker = hal.Action{Name: verb.Device.Name + "." + verb.Action.Name, Parameters: verb.Action.Parameters}
			case *procedure.Group:
				if verb.Routine != nil {
					taker = hal.Action{Name: verb.Routine.Name, Parameters: verb.Routine.Parameters}
				}
				// A fixed number is checked with its loop.
				if l := verb.Loop; l != nil && l.Times != nil && len(l.Times.Names()) > 0 && !yield(argument{l.Times, l.Parameter(), "the loop " + task.Name, task}) {
					return
				}
			}
			for _, a := range task.Assignments() {
				if declared, err := parameter(taker, a.Name); err == nil && !yield(argument{a.Formula, declared, taker.Name, task}) {
					return
				}
			}
		}
	}
}

// skipped reports whether an if may keep the argument from being sent when
// the varying name has its value in values.
func (a argument) skipped(values spec.Values, varying string) bool {
	return slices.ContainsFunc(a.task.Conditions, func(condition *spec.Formula) bool {
		holds, err := condition.Holds(values)
		return !holds && (err == nil || slices.Contains(condition.Names(), varying))
	})
}

// check refuses an argument that the known values decide and the device does not take.
func (a argument) check(known spec.Values) error {
	if len(a.formula.Bind(known).Names()) > 0 || a.skipped(known, "") {
		return nil
	}
	v, err := a.formula.Value(known)
	if err == nil {
		_, err = a.parameter.Prepare(v)
	}
	if err != nil {
		return fmt.Errorf("%s cannot take this: %w", a.target, err)
	}
	return nil
}

// fit is for an argument that is just an input. It refuses values that the device
// does not take as they are, and gives the input the resolution of the device's format.
func (a argument) fit(in *inputDraft, constants spec.Values) error {
	for _, n := range in.node.Get("values").Items() {
		var x float64 // such as 01
		if a.parameter.Text && in.Type == domain.Discrete && n.Decode(&x) == nil && spec.Number(x).String() != n.Text() {
			return n.Errorf("%s takes %s as text, and %s would go out as %v; write it so, or make the input categorical", a.target, a.parameter.Name, n.Text(), spec.Number(x))
		}
	}
	values := maps.Clone(constants)
	exact := in.Type != domain.Continuous || in.Step > 0
	for _, v := range valuesToTry(in.Input, a.parameter.Text) {
		if values[in.Key] = v; a.skipped(values, in.Key) {
			continue
		}
		sent, err := a.parameter.Prepare(v)
		if a.parameter.Integer && !exact {
			sent, err = a.parameter.Prepare(spec.Number(math.Round(v.Float())))
		}
		switch {
		case err != nil && v == spec.Number(0) && in.AllowZero:
			return fmt.Errorf("%s may be 0, which %s cannot take (%w); skip the task with if: %s > 0", in.Key, a.target, err, in.Key)
		case err != nil:
			return fmt.Errorf("%s goes beyond what %s can take: %w", in.Key, a.target, err)
		case exact && !sent.IsText() && math.Abs(sent.Float()-v.Float()) > 1e-12*math.Abs(v.Float()):
			return fmt.Errorf("%s cannot carry the value %v of %s: it would go out as %v", a.target, v, in.Key, sent)
		}
	}
	if !exact {
		in.Resolution = max(in.Resolution, resolution(a.parameter, in.Input))
	}
	return nil
}

// valuesToTry returns the values that decide whether a device takes all of an input's.
// Numbers that go out as text may be refused in the middle of their range too.
func valuesToTry(in domain.Input, asText bool) (values []spec.Value) {
	for _, name := range in.Names {
		values = append(values, spec.Text(name))
	}
	numbers := in.Values
	switch {
	case in.Type != domain.Continuous:
	case in.Step > 0 && asText:
		numbers = in.OuterLevels(1000)
	case in.Step > 0:
		numbers = in.OuterLevels(10) // a format is coarsest at one end of the range
	case asText:
		numbers = []float64{in.Lo, in.Hi, in.Lo + (in.Hi-in.Lo)/math.Pi}
	default:
		numbers = []float64{in.Lo, in.Hi}
	}
	if in.AllowZero {
		numbers = append(numbers, 0)
	}
	for _, x := range numbers {
		values = append(values, spec.Number(x))
	}
	return values
}

// resolution returns the coarsest spacing of a parameter over an input's range.
func resolution(p hal.Parameter, in domain.Input) float64 {
	if p.Integer {
		return 1
	}
	if p.Resolution == nil {
		return 0
	}
	low, high := p.Resolution(in.Lo), p.Resolution(in.Hi)
	// A format of so many significant digits is fine enough everywhere, but its
	// spacing at the top would wipe out the low decades of a log scale.
	if in.Log && high > low && high > in.Lo/10 {
		return 0
	}
	return max(low, high)
}
