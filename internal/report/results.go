package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// progress draws an output run by run, with the best so far as a line.
func (c Campaign) progress(o domain.Output) Chart {
	chart := Chart{ID: "progress:" + o.Key, Title: "Best so far: " + o.Key}
	runs := c.measured(o)
	if len(runs) == 0 {
		return chart
	}
	var values []float64
	var dots []dot
	var steps []xy
	var best *journal.Run
	var legend sources
	for _, r := range runs {
		at := xy{float64(r.ID), r.Outputs[o.Key]}
		values, dots = append(values, at.y), append(dots, dot{at, r.ID, legend.class(r.Source)})
		if o.Objective == "" || best != nil && o.Loss(at.y) >= o.Loss(best.Outputs[o.Key]) || !c.mayBeBest(r) {
			continue
		}
		if best != nil {
			steps = append(steps, xy{at.x, best.Outputs[o.Key]})
		}
		steps, best = append(steps, at), r
	}
	if o.Objective == domain.Target {
		values = append(values, o.Target)
	}
	last := float64(c.Runs[len(c.Runs)-1].ID)
	p := newPlot(wide, tall, c.runAxis(), spanning(withUnit(o.Key, o.Unit), values))
	switch {
	case o.Objective == "":
		chart.Title, chart.Caption = o.Key+" by run", spec.Counted(len(runs), "result")+"."
	case best == nil:
		chart.Caption = "No run can be named best yet." + c.passedOver(o, runs, nil)
	default:
		p.path("best", append(steps, xy{last, best.Outputs[o.Key]}))
		chart.Caption = fmt.Sprintf("The %s of %s is %s, from run %d.", superlative(o), spec.Counted(len(runs), "result"), quantity(best.Outputs[o.Key], o.Unit), best.ID)
		if better := c.passedOver(o, runs, best); better != "" {
			chart.Caption = fmt.Sprintf("The %s that counts is %s, from run %d.%s", superlative(o), quantity(best.Outputs[o.Key], o.Unit), best.ID, better)
		}
		if why := c.suspicions(o)[best.ID]; why != "" {
			chart.Caption += " " + why
		}
	}
	if n := c.bounds(o); n > 0 {
		chart.Caption += fmt.Sprintf(" Not shown: %s known only as a bound.", spec.Counted(n, "result"))
	}
	if n := c.unbounded(o); n > 0 {
		chart.Caption += fmt.Sprintf(" Not shown: %s with no number, since %s is calculated from a bound.", spec.Counted(n, "result"), o.Key)
	}
	if o.Objective == domain.Target {
		p.line(p.left, p.y(o.Target), p.right, p.y(o.Target), "guide")
	}
	p.dots(dots, func(d dot) string { return quantity(d.y, o.Unit) })
	if c.markBadConditions(p) {
		legend.entries = append(legend.entries, legendEntry{"bad condition", "bad"})
	}
	p.legend(append(legend.entries, c.ringSuspects(p, dots, o)...))
	chart.SVG = []string{p.svg(chart.Title + ". " + chart.Caption)}
	return chart
}

func (c Campaign) runAxis() scale {
	return scale{title: "run", lo: 0.5, hi: max(float64(c.Runs[len(c.Runs)-1].ID), 5)*1.01 + 0.5, whole: true}
}

// passedOver says why the run with the best value of all is not the one named, if it is not.
func (c Campaign) passedOver(o domain.Output, runs []*journal.Run, named *journal.Run) string {
	byLoss := func(a, b *journal.Run) int { return cmp.Compare(o.Loss(a.Outputs[o.Key]), o.Loss(b.Outputs[o.Key])) }
	top := slices.MinFunc(runs, byLoss)
	if named != nil && byLoss(top, named) == 0 {
		return ""
	}
	return fmt.Sprintf(" Run %d, with %s, is passed over: %s.", top.ID, quantity(top.Outputs[o.Key], o.Unit), c.PassedOver[top.ID])
}

// bounds counts the runs that have only a bound for an output.
func (c Campaign) bounds(o domain.Output) (n int) {
	for i := range c.Runs {
		if _, bound := c.Runs[i].Bounds[o.Key]; bound && isResult(&c.Runs[i]) {
			n++
		}
	}
	return n
}

// unbounded counts the runs whose bounds leave an objective with no number and no limit.
func (c Campaign) unbounded(o domain.Output) (n int) {
	for i := range c.Runs {
		if c.Runs[i].Values[o.Key].IsUnbounded() && isResult(&c.Runs[i]) {
			n++
		}
	}
	return n
}

func superlative(o domain.Output) string {
	switch o.Objective {
	case domain.Minimize:
		return "lowest"
	case domain.Maximize:
		return "highest"
	}
	return "closest to " + quantity(o.Target, o.Unit)
}

// markBadConditions puts a stroke on the run axis for each, and reports whether
// there were any.
func (c Campaign) markBadConditions(p *plot) bool {
	var ids []int
	for i := range c.Runs {
		if isBadCondition(&c.Runs[i]) {
			ids = append(ids, c.Runs[i].ID)
		}
	}
	p.strokes(ids)
	return ids != nil
}

// sources gives each source of runs a colour. The optimizer's own is the first.
type sources struct {
	entries []legendEntry
	others  int
}

func (s *sources) class(source string) string {
	if i := slices.IndexFunc(s.entries, func(e legendEntry) bool { return e.label == source }); i >= 0 {
		return s.entries[i].class
	}
	class := map[string]string{"ai": "s1", journal.SourcePerson: "s2", journal.SourceGiven: "s3", journal.SourceImported: "faint"}[source]
	if class == "" {
		if class = series(0); s.others > 0 {
			class = series(3 + s.others)
		}
		s.others++
	}
	s.entries = append(s.entries, legendEntry{source, class})
	return class
}

// pareto draws the objectives against each other, a panel for each pair.
func (c Campaign) pareto() Chart {
	chart := Chart{ID: "pareto", Title: "Pareto front"}
	objectives := c.Domain.Objectives()
	runs := c.measured(objectives...)
	if len(objectives) < 2 || len(runs) == 0 {
		return chart
	}
	chart.Caption = fmt.Sprintf("The front has %s of %d. No other run that counts beats one of these in an objective without losing in another.",
		spec.Counted(len(c.Best), "run"), len(runs))
	shown := head(objectives, maxOutputs)
	all := len(runs)
	for _, o := range shown {
		runs = nearFront(runs, o, c.bestSet())
	}
	if len(runs) < all {
		chart.Caption += fmt.Sprintf(" Not shown: %s far from it.", spec.Counted(all-len(runs), "run"))
	}
	for i, a := range shown {
		for _, b := range shown[i+1:] {
			chart.SVG = append(chart.SVG, c.tradeOff(a, b, runs, len(objectives) == 2))
		}
	}
	return chart
}

// nearFront drops the runs that are so poor in an objective that they would
// squeeze the front into a corner: those past Tukey's outer fence.
func nearFront(runs []*journal.Run, o domain.Output, front map[int]bool) []*journal.Run {
	losses := make([]float64, len(runs))
	fence := math.Inf(-1)
	for i, r := range runs {
		if losses[i] = o.Loss(r.Outputs[o.Key]); front[r.ID] {
			fence = max(fence, losses[i])
		}
	}
	slices.Sort(losses)
	lower, upper := losses[len(losses)/4], losses[len(losses)*3/4]
	fence = max(fence, upper+3*(upper-lower))
	return slices.DeleteFunc(runs, func(r *journal.Run) bool { return o.Loss(r.Outputs[o.Key]) > fence })
}

func (c Campaign) tradeOff(a, b domain.Output, runs []*journal.Run, onlyPair bool) string {
	best := c.bestSet()
	var xs, ys []float64
	var front, others []dot
	for _, r := range runs {
		at := xy{r.Outputs[a.Key], r.Outputs[b.Key]}
		xs, ys = append(xs, at.x), append(ys, at.y)
		if best[r.ID] {
			front = append(front, dot{at, r.ID, series(0)})
		} else {
			others = append(others, dot{at, r.ID, "faint"})
		}
	}
	width, height := float64(narrow), float64(short)
	if onlyPair {
		width, height = wide, tall
	}
	p := newPlot(width, height, spanning(withGoal(a), xs), spanning(withGoal(b), ys))
	label := func(d dot) string { return quantity(d.x, a.Unit) + ", " + quantity(d.y, b.Unit) }
	p.dots(others, label)
	if onlyPair && a.Objective != domain.Target && b.Objective != domain.Target {
		p.path("best", staircase(front, a))
	}
	p.dots(front, label)
	p.legend(append([]legendEntry{{"on the front", series(0)}, {"other runs", "faint"}}, c.ringSuspects(p, append(others, front...), a, b)...))
	return p.svg(fmt.Sprintf("%s against %s, with %s on the front.", b.Key, a.Key, spec.Counted(len(front), "run")))
}

// staircase returns the edge of the region that a front of two objectives beats.
func staircase(front []dot, first domain.Output) []xy {
	slices.SortFunc(front, func(p, q dot) int { return cmp.Compare(first.Loss(p.x), first.Loss(q.x)) })
	var edge []xy
	y := math.NaN()
	for i, d := range front {
		if i > 0 {
			edge = append(edge, xy{d.x, y})
		}
		edge, y = append(edge, d.xy), d.y
	}
	return edge
}

func withGoal(o domain.Output) string {
	goal := map[domain.Objective]string{domain.Minimize: "lower is better", domain.Maximize: "higher is better"}[o.Objective]
	return withUnit(o.Key, o.Unit) + ", " + cmp.Or(goal, "target "+number(o.Target, 6))
}
