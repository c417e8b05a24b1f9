package spec

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
)

// inequality compiles <, <=, > or >=. Categories compare by the places of their
// names in their lists, which are lookups with no name.
func (c *compiler) inequality(op operator, a, b *term) (*term, error) {
	t := &term{op: op, kind: kindTruth, args: []*term{a, b}}
	if a.kind != KindText || b.kind != KindText {
		for _, side := range t.args {
			if side.kind != KindNumber {
				return nil, fmt.Errorf("%q needs %s, but %s is %s", symbols[op], KindNumber, side, side.kind)
			}
		}
		return t, nil
	}
	if op == opGreater || op == opAtLeast {
		a, b = b, a
	}
	names, err := c.order(a, b)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", t, err)
	}
	places := make(Values, len(names))
	for i, name := range names {
		places[name] = Number(float64(i))
	}
	for i, side := range t.args {
		t.args[i] = &term{op: opLookup, args: []*term{side}, table: places}
	}
	return t, nil
}

// order lists the names of two texts, of which the first is to be the lesser.
func (c *compiler) order(lesser, greater *term) ([]string, error) {
	listOf := func(t *term) []string {
		if t.op != opName {
			return nil
		}
		return c.Choices[t.name]
	}
	first, second := listOf(lesser), listOf(greater)
	switch {
	case first != nil && second != nil:
		return joinLists(lesser.name, greater.name, first, second)
	case first != nil && greater.op == opLiteral, second != nil && lesser.op == opLiteral:
		return slices.Concat(first, second), cmp.Or(c.among(lesser, greater), c.among(greater, lesser))
	}
	return nil, errors.New("text has no order; compare a categorical input with another, or with one of its names in quotes")
}

// joinLists returns the one order of two lists. A pair with a name that only one
// of them has cannot be turned round, so it stays possible only if the lesser's
// own names come before the shared ones, and the greater's after.
func joinLists(lesser, greater string, first, second []string) ([]string, error) {
	inSecond := make(map[string]bool, len(second))
	for _, name := range second {
		inSecond[name] = true
	}
	start := slices.IndexFunc(first, func(name string) bool { return inSecond[name] })
	if start < 0 {
		return nil, fmt.Errorf("%s and %s have no name in common, so no pair can come twice; leave this out", lesser, greater)
	}
	shared := first[start:]
	for _, name := range shared {
		if !inSecond[name] {
			return nil, fmt.Errorf("this would rule out %q with %q, since %s cannot be %[1]q; in the values of %[4]s, list the names that %[3]s lacks first", name, shared[0], greater, lesser)
		}
	}
	for i, name := range shared {
		switch other := second[i]; {
		case other == name:
		case slices.Contains(shared, other):
			return nil, fmt.Errorf("%s lists %q before %q, and %s lists them the other way round; give both the same order", lesser, name, other, greater)
		default:
			return nil, fmt.Errorf("this would rule out %q with %q, since %s cannot be %[1]q; in the values of %[4]s, list the names that %[3]s lacks last", other, name, lesser, greater)
		}
	}
	return slices.Concat(first[:start], second), nil
}
