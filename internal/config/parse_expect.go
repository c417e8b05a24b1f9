package config

import (
	"slices"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// expected reads where in an input a person expects the best results.
func (p parser) expected(n spec.Node, in domain.Input) (e optimizer.Expected) {
	items := n.Items()
	if n.IsScalar() {
		items = []spec.Node{n}
	}
	if in.Type == domain.Categorical {
		return p.expectedNames(n, items, in)
	}
	if !n.IsScalar() && len(items) != 2 {
		p.fail(n, "expect is one value, or a range such as [60, 80]")
		return e
	}
	if !p.decode(items[0], &e.Lo) || !p.decode(items[len(items)-1], &e.Hi) {
		return e
	}
	lo, hi := in.Lo, in.Hi
	if in.Type == domain.Discrete {
		lo, hi = slices.Min(in.Values), slices.Max(in.Values)
	}
	inside := func(x float64) bool { return lo <= x && x <= hi || in.AllowZero && x == 0 }
	switch {
	case e.Lo > e.Hi:
		p.fail(n, "the lower end of expect comes first")
	case !inside(e.Lo) || !inside(e.Hi):
		p.fail(n, "expect lies outside %s, which goes from %g to %g", in.Key, lo, hi)
	case in.Type == domain.Discrete && !slices.ContainsFunc(in.Values, func(x float64) bool { return e.Lo <= x && x <= e.Hi }):
		p.fail(n, "expect holds none of the values of %s", in.Key)
	}
	return e
}

func (p parser) expectedNames(n spec.Node, items []spec.Node, in domain.Input) (e optimizer.Expected) {
	if len(items) == 0 {
		p.fail(n, "expect is one of the values of %s, or a list of them", in.Key)
	}
	for _, item := range items {
		var name string
		switch {
		case !p.decode(item, &name):
		case !slices.Contains(in.Names, name):
			p.fail(item, "%s", spec.Unknown("value", name, in.Names))
		case slices.Contains(e.Names, name):
			p.fail(item, "%s is listed twice", name)
		}
		e.Names = append(e.Names, name)
	}
	return e
}
