package pruning

import (
	"math"
	"slices"
)

// presence is what is known of a feature: one of open, off and on.
type presence = byte

const (
	open presence = iota // undecided; of a point, fractional
	off
	on
)

// negligible is the share of a feature's minimum dose that still counts as zero,
// and by which a value may fall short of that dose.
const negligible = 1e-6

func (f Feature) presence(v float64) presence {
	if !f.Optional {
		if v == 0 {
			return off
		}
		return on
	}
	switch dose := max(f.Lo, -f.Hi, 0); {
	case math.Abs(v) <= negligible*dose:
		return off
	case math.Abs(v) < (1-negligible)*dose:
		return open
	}
	return on
}

// pattern tells for each feature whether x has it zero, fractional or active.
func (p Problem) pattern(x []float64) []presence {
	pattern := make([]presence, len(x))
	for j, f := range p.Features {
		pattern[j] = f.presence(x[j])
	}
	return pattern
}

// undecided leaves open all that can be chosen.
func (p Problem) undecided() []presence {
	decided := make([]presence, len(p.Features))
	for j, f := range p.Features {
		if !f.Optional {
			decided[j] = f.presence(max(f.Hi, -f.Lo))
		}
	}
	return decided
}

func (p Problem) box(decided []presence) Box {
	n := len(decided)
	ends := make([]float64, 2*n)
	b := Box{Lo: ends[:n:n], Hi: ends[n:]}
	for j, f := range p.Features {
		if !f.Optional || decided[j] == on {
			b.Lo[j], b.Hi[j] = f.Lo, f.Hi
		} else if decided[j] == open {
			b.Lo[j], b.Hi[j] = min(f.Lo, 0), max(f.Hi, 0)
		}
	}
	return b
}

// count returns how many members are on, and how many are not off.
func (g Group) count(pattern []presence) (least, most int) {
	for _, j := range g.Members {
		if pattern[j] == on {
			least++
		}
		if pattern[j] != off {
			most++
		}
	}
	return least, most
}

// reaches reports whether some count from least to most is not too few.
func (g Group) reaches(least, most int) bool { return most >= g.Min || g.NoneAlsoValid && least == 0 }

// possible reports whether each group, taken alone, can still be kept.
func (p Problem) possible(decided []presence) bool {
	return !slices.ContainsFunc(p.Groups, func(g Group) bool {
		least, most := g.count(decided)
		return least > g.Max || !g.reaches(least, most)
	})
}

// feasible reports whether nothing is fractional and every count holds.
func (p Problem) feasible(pattern []presence) bool {
	return !slices.Contains(pattern, open) && p.possible(pattern)
}

// supports lists the patterns that the counts allow, or reports false if they
// number more than limit or are too hard to find.
func (p Problem) supports(limit int) (all [][]presence, complete bool) {
	decided, steps := p.undecided(), 0
	var walk func() bool
	walk = func() bool {
		if steps++; !p.possible(decided) {
			return steps/(10*len(decided)+1) <= limit
		}
		j := slices.Index(decided, open)
		if j < 0 {
			all = append(all, slices.Clone(decided))
			return len(all) <= limit
		}
		defer func() { decided[j] = open }()
		for _, decided[j] = range []presence{on, off} {
			if !walk() {
				return false
			}
		}
		return true
	}
	complete = walk()
	return all, complete
}
