package domain

import (
	"fmt"
	"slices"
	"strings"

	"labagent/optimizer/solve"
)

// conflict returns constraints that are proven not to hold together, none of
// which can be left out of the proof. It returns none if there is no proof.
func (p *part) conflict() (sources []int) {
	if !p.impossible() {
		return nil
	}
	for _, r := range p.rules {
		sources = append(sources, r.source)
	}
	sources = slices.Compact(sources)
	for i := range slices.Backward(sources) {
		fewer := slices.Delete(slices.Clone(sources), i, i+1)
		rules := slices.DeleteFunc(slices.Clone(p.rules), func(r rule) bool { return !slices.Contains(fewer, r.source) })
		if slices.ContainsFunc(newPart(p.axes, rules).split(), (*part).impossible) {
			sources = fewer
		}
	}
	return sources
}

func (p *part) impossible() bool {
	b := newBox(p.axes, nil)
	if !p.narrow(b) || !p.countsFit(b) {
		return true
	}
	s := search{part: p, target: b.centre(), budget: proofBudget}
	return !s.find(b, make(Point, len(p.axes))) && !s.unsure
}

// countsFit decides in one step what would take a search through every support. It
// gives each member a presence y between 0 and 1, with dose·y ≤ amount ≤ hi·y, and
// asks whether the counts and the rows can hold even then.
func (p *part) countsFit(b *box) bool {
	if len(p.groups) < 2 {
		return true
	}
	n := len(p.axes)
	relaxed := solve.Polytope{Lo: make([]float64, 2*n), Hi: make([]float64, 2*n)} // amounts in widths, then presences
	add := func(bound float64) []float64 {
		relaxed.Rows = append(relaxed.Rows, solve.Row{Coefficients: make([]float64, 2*n), Bound: bound})
		return relaxed.Rows[len(relaxed.Rows)-1].Coefficients
	}
	for _, j := range p.inputs {
		a := &p.axes[j]
		relaxed.Lo[j], relaxed.Hi[j] = b.lo[j]/a.width(), b.hi[j]/a.width()
		if p.optional[j] && b.hi[j] > 0 {
			most, least := add(0), add(0)
			most[j], most[n+j] = 1, -relaxed.Hi[j]
			least[j], least[n+j] = -1, a.above(0)/a.width()
			relaxed.Hi[n+j] = 1
		}
	}
	for _, r := range p.rows {
		for _, sign := range r.signs() {
			c := add(sign * r.Bound)
			for _, j := range r.on {
				c[j] = sign * r.Coefficients[j] * p.axes[j].width()
			}
		}
	}
	for _, g := range p.groups {
		most, least := add(float64(g.Max)), add(-float64(g.needs(0)))
		for _, j := range g.Members {
			most[n+j], least[n+j] = 1, -1
		}
	}
	_, err := relaxed.Project(relaxed.Lo)
	return err == nil
}

func (d *Domain) conflictFault(p *part, sources []int) error {
	var texts, ranges []string
	for _, i := range sources {
		texts = append(texts, d.Constraints[i].String())
	}
	for _, j := range p.inputs {
		involves := func(r rule) bool { return slices.Contains(sources, r.source) && slices.Contains(r.inputs(), j) }
		if slices.ContainsFunc(p.rules, involves) {
			ranges = append(ranges, fmt.Sprintf("%s is %s", d.Inputs[j].Key, d.Inputs[j].describe()))
		}
	}
	message := "the constraint " + texts[0] + " can never hold"
	if len(texts) > 1 {
		message = "these constraints conflict, and can never hold together: " + strings.Join(texts, "; ")
	}
	if len(ranges) > 0 && len(ranges) <= 8 {
		message += " (" + strings.Join(ranges, "; ") + ")"
	} else if len(ranges) > 0 {
		message += " (given the inputs' bounds and steps)"
	}
	return &Fault{"constraints", sources[len(sources)-1], message}
}
