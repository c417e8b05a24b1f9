package domain

import "slices"

// part is some inputs with all the rules on them. Its points have a number for
// every input of the domain, but it reads and writes only its own.
type part struct {
	axes   []axis
	inputs []int
	rules  []rule

	// The rules again, by kind.
	rows       []*row
	groups     []Group
	conditions []*condition
	// optional marks the ingredients: inputs that are absent or at least a dose.
	optional []bool
}

// newPart returns a part with all the inputs.
func newPart(axes []axis, rules []rule) *part {
	p := &part{axes: axes, rules: rules, optional: make([]bool, len(axes))}
	for j, a := range axes {
		p.inputs, p.optional[j] = append(p.inputs, j), a.AllowZero
	}
	for _, r := range rules {
		switch l := r.limit.(type) {
		case *row:
			p.rows = append(p.rows, l)
		case *condition:
			p.conditions = append(p.conditions, l)
		case Group:
			p.groups = append(p.groups, l)
			for _, j := range l.Members {
				p.optional[j] = true
			}
		}
	}
	return p
}

// split returns the smallest parts that share no rule. Solving them one by one
// keeps a dead end in one from being met again for every value of another.
func (p *part) split() []*part {
	// A label names a part. The last is for rules on no input.
	labels := append(slices.Clone(p.inputs), len(p.axes))
	label := func(r rule) int {
		if len(r.inputs()) == 0 {
			return len(p.axes)
		}
		return labels[r.inputs()[0]]
	}
	for _, r := range p.rules {
		for _, j := range r.inputs() {
			from, to := labels[j], label(r)
			for k := range labels {
				if labels[k] == from {
					labels[k] = to
				}
			}
		}
	}
	var parts []*part
	for _, l := range slices.Compact(slices.Sorted(slices.Values(labels))) {
		sub := newPart(p.axes, slices.DeleteFunc(slices.Clone(p.rules), func(r rule) bool { return label(r) != l }))
		sub.inputs = slices.DeleteFunc(sub.inputs, func(j int) bool { return labels[j] != l })
		if len(sub.inputs)+len(sub.rules) > 0 {
			parts = append(parts, sub)
		}
	}
	return parts
}

func (p *part) holds(x Point) bool {
	for _, r := range p.rules {
		if !r.Holds(x) {
			return false
		}
	}
	return true
}

// narrow applies the rules to a box in turn, and reports whether any of it is left.
func (p *part) narrow(b *box) bool {
	for round, before := 0, -1; round < 20 && b.changes != before; round++ {
		before = b.changes
		for _, r := range p.rules {
			if b.empty {
				return false
			}
			r.narrow(b)
		}
	}
	for _, g := range p.groups {
		if slices.ContainsFunc(g.Members, b.undecided) {
			b.empty = b.empty || slices.ContainsFunc(p.rows, func(r *row) bool { return !r.reachable(b, g) })
		}
	}
	return !b.empty
}
