package domain

import (
	"errors"
	"fmt"
	"slices"
)

// Check is the feasibility check. It returns every reason why p cannot be made
// as written, joined.
func (d *Domain) Check(p Point) error {
	if d.Feasible(p) {
		return nil
	}
	if len(p) != len(d.Inputs) {
		return fmt.Errorf("a point needs %d values, not %d", len(d.Inputs), len(p))
	}
	var faults []error
	for j, x := range p {
		if a := &d.axes[j]; !a.has(x) {
			faults = append(faults, a.refuse(x))
		}
	}
	for i, c := range d.Constraints {
		if k := slices.IndexFunc(d.whole.rules, func(r rule) bool { return r.source == i && !r.Holds(p) }); k >= 0 {
			r := d.whole.rules[k]
			faults = append(faults, fmt.Errorf("the constraint %v does not hold with %s%s", c, d.describe(p, r.inputs()), r.explain(p)))
		}
	}
	if len(faults) == 0 {
		return errors.New("the point is not a row of the table of candidates")
	}
	return errors.Join(faults...)
}

// Feasible reports whether p passes [Domain.Check], without the cost of saying why not.
func (d *Domain) Feasible(p Point) bool { return d.admits(p, (*axis).has) }

// Contains is like [Domain.Feasible] but ignores Resolution, which limits what
// a device can be sent and not what a result is worth. Only such points are
// named best.
func (d *Domain) Contains(p Point) bool { return d.admits(p, (*axis).contains) }

// Outside gives the first reason why the domain does not contain p, or "" if it
// does. The reason leaves out p's own values, so that points can be grouped by it.
func (d *Domain) Outside(p Point) string {
	if d.Contains(p) {
		return ""
	}
	if len(p) != len(d.axes) {
		return "it does not have a value for each input"
	}
	for j, x := range p {
		if a := &d.axes[j]; !a.contains(x) {
			return a.Key + " is " + a.misses(x)
		}
	}
	for _, r := range d.whole.rules {
		if !r.Holds(p) {
			return fmt.Sprintf("the constraint %v does not hold", d.Constraints[r.source])
		}
	}
	return "it is not among the candidates"
}

func (d *Domain) admits(p Point, has func(*axis, float64) bool) bool {
	if len(p) != len(d.axes) {
		return false
	}
	for j, x := range p {
		if !has(&d.axes[j], x) {
			return false
		}
	}
	if len(d.Candidates) > 0 {
		if _, listed := slices.BinarySearchFunc(d.Candidates, d.Tidy(p), slices.Compare); !listed {
			return false
		}
	}
	return d.whole.holds(p)
}

// CheckBatch checks each point, and that they agree where a batch must.
func (d *Domain) CheckBatch(batch []Point) error {
	var faults []error
	for i, p := range batch {
		if err := d.Check(p); err != nil {
			faults = append(faults, fmt.Errorf("point %d: %w", i+1, err))
		}
		if len(p) != len(d.Inputs) || len(batch[0]) != len(p) {
			continue
		}
		for _, j := range d.SameInBatch {
			if in := &d.Inputs[j]; p[j] != batch[0][j] {
				faults = append(faults, fmt.Errorf("point %d: %s must be the same in the whole batch, but is %v here and %v in point 1",
					i+1, in.Key, in.value(p[j]), in.value(batch[0][j])))
			}
		}
	}
	return errors.Join(faults...)
}

// Tidy removes rounding error from a point that came from a person or a
// program, and rounds it to each Resolution. It repairs nothing else, and never
// turns an amount into 0.
func (d *Domain) Tidy(p Point) Point {
	tidy := slices.Clone(p)
	for j := range min(len(p), len(d.axes)) {
		if a := &d.axes[j]; finite(p[j]) {
			x := a.intended(p[j])
			if a.Resolution > 0 && a.Lo <= x && x <= a.Hi && a.nearest(x) != 0 {
				x = a.nearest(x)
			}
			tidy[j] = x
		}
	}
	return tidy
}

// has allows for rounding error between the ends of the axis, but none beyond them.
func (a *axis) has(x float64) bool {
	if !(a.Lo <= x && x <= a.Hi) {
		return x == 0 && a.AllowZero
	}
	return !a.countable() || a.near(x, a.nearest(x))
}

func (a *axis) contains(x float64) bool {
	return a.has(x) || a.Resolution > 0 && a.Lo <= x && x <= a.Hi
}

// misses says in what way x is not on the axis.
func (a *axis) misses(x float64) string {
	switch {
	case a.Type == Categorical && len(a.Names) == 1:
		return "not " + a.Names[0]
	case a.Lo == a.Hi:
		return "not " + show(a.Lo)
	case a.Type == Categorical:
		return "none of its listed names"
	case a.Type == Discrete:
		return "none of its listed values"
	case a.Lo <= x && x <= a.Hi:
		return "off its step of " + show(a.Step)
	}
	return fmt.Sprintf("outside its bounds of %s to %s", show(a.Lo), show(a.Hi))
}

func (a *axis) refuse(x float64) error {
	if a.Type == Categorical {
		return fmt.Errorf("%s must be %s", a.Key, a.describe())
	}
	return fmt.Errorf("%s is %s, but must be %s", a.Key, show(x), a.describe())
}

// describe says which values the input takes.
func (in *Input) describe() string {
	switch in.Type {
	case Categorical:
		return "one of " + list(in.Names)
	case Discrete:
		words := make([]string, len(in.Values))
		for i, v := range in.Values {
			words[i] = show(v)
		}
		return "one of " + list(words)
	}
	text := fmt.Sprintf("from %s to %s", show(in.Lo), show(in.Hi))
	if in.AllowZero {
		text = "0 or " + text
	}
	if in.Step > 0 {
		text += " in steps of " + show(in.Step)
	} else if in.Resolution > 0 {
		text += " in multiples of " + show(in.Resolution) + ", the device's resolution"
	}
	return text
}

func (d *Domain) describe(p Point, inputs []int) string {
	keys := make([]string, len(inputs))
	for i, j := range inputs {
		keys[i] = d.Inputs[j].Key
	}
	return d.Values(p).List(keys)
}
