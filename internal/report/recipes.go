package report

import (
	"cmp"
	"fmt"
	"slices"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

const maxRecipes = 10

// mixtures finds the sets of inputs that are amounts of ingredients: those with
// a limit on their plain sum, those to choose from, and those that may be left out.
func mixtures(d *domain.Domain) [][]int {
	var sets [][]int
	for _, row := range d.Linear {
		var members []int
		for i, k := range row.Coefficients {
			if k != 0 {
				members = append(members, i)
			}
		}
		if !slices.ContainsFunc(members, func(i int) bool { return row.Coefficients[i] != row.Coefficients[members[0]] }) {
			sets = append(sets, members)
		}
	}
	for _, g := range d.Groups {
		sets = append(sets, g.Members)
	}
	var optional []int
	for i, in := range d.Inputs {
		if in.AllowZero {
			optional = append(optional, i)
		}
	}
	sets = append(sets, optional)
	slices.SortStableFunc(sets, func(a, b []int) int { return len(b) - len(a) })

	var found [][]int
	taken := map[int]bool{}
	for _, members := range sets {
		unfit := func(i int) bool {
			in := d.Inputs[i]
			return taken[i] || in.Type == domain.Categorical || in.Lo < 0 || in.Unit != d.Inputs[members[0]].Unit
		}
		if len(members) < 2 || slices.ContainsFunc(members, unfit) {
			continue
		}
		found = append(found, members)
		for _, i := range members {
			taken[i] = true
		}
	}
	return found
}

// topRuns returns the best few runs: the optimal ones, then by the first objective.
func (c Campaign) topRuns(o domain.Output) []*journal.Run {
	best := c.bestSet()
	runs := slices.DeleteFunc(c.measured(o), func(r *journal.Run) bool { return !c.mayBeBest(r) })
	slices.SortStableFunc(runs, func(a, b *journal.Run) int {
		switch {
		case best[a.ID] == best[b.ID]:
			return cmp.Compare(o.Loss(a.Outputs[o.Key]), o.Loss(b.Outputs[o.Key]))
		case best[a.ID]:
			return -1
		}
		return 1
	})
	return head(runs, maxRecipes)
}

// recipes draws the best runs' ingredients as stacked bars.
func (c Campaign) recipes(n int, members []int) Chart {
	chart := Chart{ID: fmt.Sprint("recipes:", n+1), Title: "Best recipes"}
	objectives := c.Domain.Objectives()
	if len(objectives) == 0 {
		return chart
	}
	o := objectives[0]
	runs := c.topRuns(o)
	used, largest := c.ingredientsUsed(members, runs)
	if len(used) == 0 {
		return chart
	}
	const pitch = 21
	p := &plot{xs: scale{title: withUnit("amount", used[0].Unit), hi: largest}, left: textWidth(fmt.Sprint("run ", c.Runs[len(c.Runs)-1].ID)) + 8, right: wide - 64, top: 20}
	p.bottom = p.top + float64(len(runs))*pitch + 2
	p.width, p.height = wide, p.bottom+40
	p.drawXAxis()
	p.text(wide, 12, "end name", shorten(withUnit(o.Key, o.Unit), 50))
	suspicions, anySuspect := c.suspicions(o), false
	for row, r := range runs {
		y := p.top + float64(row)*pitch
		p.text(0, y+13, "", fmt.Sprint("run ", r.ID))
		p.text(wide, y+13, "end name", number(r.Outputs[o.Key], 4))
		p.stack(y, r, used)
		if why := suspicions[r.ID]; why != "" {
			p.ring(p.right+9, y+9, 5, r.ID, why)
			anySuspect = true
		}
	}
	var legend []legendEntry
	for i, in := range head(used, colours) {
		legend = append(legend, legendEntry{in.Key, series(i)})
	}
	if len(used) > colours {
		legend = append(legend, legendEntry{spec.Counted(len(used)-colours, "other"), series(colours)})
	}
	p.legend(append(legend, suspectLegend(anySuspect)...))
	chart.Caption = fmt.Sprintf("What went into the best %s, best first: %d of the %d ingredients.", spec.Counted(len(runs), "run"), len(used), len(members))
	chart.SVG = []string{p.svg(chart.Caption)}
	return chart
}

// ingredientsUsed returns the members that occur in the runs, and the largest
// total. They keep the file's order unless there are more of them than colours.
func (c Campaign) ingredientsUsed(members []int, runs []*journal.Run) (used []domain.Input, largest float64) {
	amounts := map[string]float64{}
	for _, r := range runs {
		total := 0.0
		for _, i := range members {
			key := c.Domain.Inputs[i].Key
			total += r.Inputs[key].Float()
			amounts[key] += r.Inputs[key].Float()
		}
		largest = max(largest, total)
	}
	for _, i := range members {
		if in := c.Domain.Inputs[i]; amounts[in.Key] > 0 {
			used = append(used, in)
		}
	}
	if len(used) > colours {
		slices.SortStableFunc(used, func(a, b domain.Input) int { return cmp.Compare(amounts[b.Key], amounts[a.Key]) })
	}
	return used, largest
}

// stack draws one run's bar. A part that has room carries its name, so that
// colour is not the only clue.
func (p *plot) stack(y float64, r *journal.Run, ingredients []domain.Input) {
	sum := 0.0
	for i, in := range ingredients {
		amount := r.Inputs[in.Key].Float()
		if amount <= 0 {
			continue
		}
		from, to := p.x(sum), p.x(sum+amount)
		sum += amount
		p.printf(`<rect x="%.1f" y="%.0f" width="%.1f" height="18" rx="2" class="dot %s" data-run="%d"><title>%s: %s</title></rect>`,
			from, y, to-from, series(i), r.ID, escape(in.Key), escape(quantity(amount, in.Unit)))
		if textWidth(in.Key)+6 < to-from {
			p.text((from+to)/2, y+13, "middle inside", in.Key)
		}
	}
}
