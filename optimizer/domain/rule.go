package domain

import "fmt"

// limit is a [row], a [Group] or a [condition].
type limit interface {
	inputs() []int
	Holds(Point) bool
	// narrow drops from a box only points at which the limit does not hold.
	narrow(*box)
	// explain says how a point misses the limit, if more than its values tell.
	explain(Point) string
}

// rule is a limit, with the position of the constraint that it came from.
type rule struct {
	limit
	source int
}

func (g Group) inputs() []int { return g.Members }

func (g Group) allows(count int) bool {
	return count >= g.Min && count <= g.Max || count == 0 && g.NoneAlsoValid
}

func (g Group) count(p Point) (present int) {
	for _, j := range g.Members {
		if p[j] != 0 {
			present++
		}
	}
	return present
}

// Holds reports whether p has an allowed number of the members.
func (g Group) Holds(p Point) bool { return g.allows(g.count(p)) }

func (g Group) explain(p Point) string {
	if n := g.count(p); n > g.Max {
		return fmt.Sprintf("; set %d more to 0", n-g.Max)
	}
	return fmt.Sprintf("; %d more must be above 0", g.Min-g.count(p))
}

// needs returns how many more members must be present, given so many that are.
func (g Group) needs(present int) int {
	if g.allows(present) {
		return 0
	}
	return max(g.Min-present, 0)
}

func (g Group) narrow(b *box) {
	sure, possible := g.count(b.lo), g.count(b.hi)
	none, all := sure == g.Max || possible < g.Min, g.needs(sure) == possible-sure
	switch {
	case sure > g.Max || g.needs(sure) > possible-sure:
		b.empty = true
	case none || all:
		for _, j := range g.Members {
			if b.undecided(j) {
				b.decide(j, !none)
			}
		}
	}
}
