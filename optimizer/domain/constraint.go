package domain

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"labagent/optimizer/solve"
	"labagent/spec"
)

// Constraint is a limit on points. Exactly one field is set.
type Constraint struct {
	Condition *spec.Formula
	Choose    *Choose
	// SameInBatch is the key of an input that a whole batch shares.
	SameInBatch string
}

// Choose limits how many of some ingredients are present, that is, not 0.
type Choose struct {
	Keys          []string `json:"keys"`
	Min           int      `json:"min_count"`
	Max           int      `json:"max_count"`
	NoneAlsoValid bool     `json:"none_also_valid"`
}

// String returns the constraint as a bench file has it.
func (c Constraint) String() string {
	switch {
	case c.Condition != nil:
		return c.Condition.String()
	case c.Choose == nil:
		return "{same_in_batch: " + c.SameInBatch + "}"
	}
	text := "{choose: [" + strings.Join(c.Choose.Keys, ", ") + "]"
	if c.Choose.Min > 0 {
		text += fmt.Sprintf(", min_count: %d", c.Choose.Min)
	}
	text += fmt.Sprintf(", max_count: %d", c.Choose.Max)
	if c.Choose.NoneAlsoValid {
		text += ", none_also_valid: true"
	}
	return text + "}"
}

// Linear says that Coefficients·x is at most Bound, or equal to it.
type Linear = solve.Row

// Group is a [Choose] with its members given by position. Each of them can be
// 0, unless it has only one value, and is otherwise at least its [Domain.Dose].
type Group struct {
	Members       []int
	Min, Max      int
	NoneAlsoValid bool
}

// Nonlinear is a condition that linear rows cannot express.
type Nonlinear struct {
	Inputs []int
	Holds  func(Point) bool
	// Curves are its nonlinear comparisons, for a solver to follow. Logic has none.
	Curves []solve.Curve
}

func (d *Domain) addConstraints() (faults []error) {
	var rules []rule
	for i, c := range d.Constraints {
		more, err := d.compile(c)
		if err != nil {
			faults = append(faults, &Fault{"constraints", i, fmt.Sprintf("constraint %v: %v", c, err)})
		}
		for _, r := range more {
			rules = append(rules, rule{r, i})
		}
	}
	if faults = append(faults, d.checkMembers()...); len(faults) > 0 {
		return faults
	}
	d.whole = newPart(d.axes, rules)
	d.parts = d.whole.split()
	for _, p := range d.parts {
		if conflict := p.conflict(); len(conflict) > 0 {
			faults = append(faults, d.conflictFault(p, conflict))
		}
	}
	return faults
}

func (d *Domain) compile(c Constraint) ([]limit, error) {
	switch {
	case c.Condition != nil:
		return d.compileCondition(c.Condition.Within(equalWithin))
	case c.Choose != nil:
		return d.compileChoose(*c.Choose)
	}
	j, err := d.find(c.SameInBatch)
	if !slices.Contains(d.SameInBatch, j) {
		d.SameInBatch = append(d.SameInBatch, j)
	}
	return nil, err
}

func (d *Domain) findAll(keys []string) ([]int, error) {
	inputs := make([]int, len(keys))
	for i, key := range keys {
		var err error
		if inputs[i], err = d.find(key); err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func (d *Domain) compileChoose(c Choose) ([]limit, error) {
	members, err := d.findAll(c.Keys)
	switch {
	case err != nil:
	case c.Min < 0 || c.Max < 0:
		err = errors.New("a count cannot be negative")
	case c.Min > len(members):
		err = fmt.Errorf("min_count is %d, but there are only %d to choose from", c.Min, len(members))
	case c.Min > c.Max:
		err = errors.New("min_count is above max_count")
	default:
		err = checkList(c.Keys)
	}
	if err != nil {
		return nil, err
	}
	g := Group{members, c.Min, min(c.Max, len(members)), c.NoneAlsoValid}
	d.Groups = append(d.Groups, g)
	return []limit{g}, nil
}

// checkMembers insists that whatever is counted is either absent or a real dose.
func (d *Domain) checkMembers() (faults []error) {
	for j, in := range d.Inputs {
		if !slices.ContainsFunc(d.Groups, func(g Group) bool { return slices.Contains(g.Members, j) }) {
			continue
		}
		var why string
		switch {
		case in.Type == Categorical:
			why = "it must be an amount and not a category"
		case in.Lo < 0:
			why = "it must be an amount that is never negative"
		case in.Lo == in.Hi && in.Type == Discrete: // held at one value on purpose
			continue
		case in.Lo > 0 && in.Type == Discrete:
			why = "it must be able to be absent: add 0 to its values"
		case in.Lo > 0 && !in.AllowZero:
			why = "it must be able to be absent: add allow_zero: true"
		case in.Type == Continuous && in.Lo == 0 && in.Hi > 0 && in.Step == 0:
			why = fmt.Sprintf("it needs a minimum, or an amount too small to dispense would count as present: "+
				"write bounds: [LEAST, %s] with allow_zero: true, or give a step", show(in.Hi))
		default:
			continue
		}
		faults = append(faults, &Fault{"inputs", j, fmt.Sprintf("input %s is counted by choose, so %s", in.Key, why)})
	}
	return faults
}

// compileCondition makes a row of each linear comparison. If there is anything
// else, the whole formula is kept as a condition too.
func (d *Domain) compileCondition(f *spec.Formula) ([]limit, error) {
	inputs, err := d.findAll(f.Names())
	if err != nil {
		return nil, err
	}
	comparisons, onlyComparisons := f.Comparisons()
	c := &condition{formula: f, axes: d.axes, on: inputs, logic: !onlyComparisons, comparisons: comparisons}
	d.conditions = append(d.conditions, c)
	var rows []*row
	var limits []limit
	rows, c.curves = c.translate(comparisons)
	for _, r := range rows {
		l := r.Linear
		l.Bound -= r.margin(newBox(d.axes, nil))
		limits, d.Linear = append(limits, r), append(d.Linear, l)
	}
	if c.logic || len(c.curves) > 0 {
		limits, d.Nonlinear = append(limits, c), append(d.Nonlinear, Nonlinear{inputs, c.Holds, c.curves})
	}
	return limits, nil
}
