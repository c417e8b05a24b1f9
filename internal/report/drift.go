package report

import (
	"fmt"
	"slices"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Control is a blank or a standard, and how it has fared.
type Control struct {
	Name    string
	Outputs []string // the most telling first
	Limits  map[string]Limit
	// Runs holds those that are completed and not excluded, in order.
	Runs   []*journal.Run
	Doubts []Doubt
}

// Limit is the range that a control's output must keep to. Either end may be open.
type Limit struct{ Min, Max *float64 }

func (l Limit) keeps(y float64) bool {
	return (l.Min == nil || y >= *l.Min) && (l.Max == nil || y <= *l.Max)
}

// Doubt is a spell in which a control was outside its limits.
type Doubt struct {
	Control  string
	Outside  string // its runs in that spell, in words
	Why      string // of the first of them
	LastGood int    // 0 if it had never been good
	InDoubt  string // the other runs since then, in words
}

func (c Campaign) doubts() (all []Doubt) {
	for _, k := range c.Controls {
		all = append(all, k.Doubts...)
	}
	return all
}

// drift draws a control against the run number, a panel for each output.
func (c Campaign) drift(k Control) Chart {
	chart := Chart{ID: "drift:" + k.Name, Title: "Drift of the control " + k.Name, Caption: spec.Counted(len(k.Runs), "run") + "."}
	keys := slices.DeleteFunc(slices.Clone(k.Outputs), func(key string) bool {
		return !slices.ContainsFunc(k.Runs, func(r *journal.Run) bool { _, ok := r.Outputs[key]; return ok })
	})
	var outside []int
	for _, r := range k.Runs {
		if c.Breaches[r.ID] != "" {
			outside = append(outside, r.ID)
		}
	}
	if slices.ContainsFunc(keys, func(key string) bool { return k.Limits[key] != Limit{} }) {
		chart.Caption += " Dashed lines are its limits."
	}
	if outside != nil {
		chart.Caption += fmt.Sprintf(" Red marks %s that cannot be relied on: %s.", spec.Counted(len(outside), "run"), firstRuns(outside))
	} else if len(k.Limits) > 0 {
		chart.Caption += " No run is outside its limits."
	}
	if more := len(keys) - maxOutputs; more > 0 {
		chart.Caption += fmt.Sprintf(" Not shown: %s.", spec.Counted(more, "more output"))
	}
	width, height := float64(narrow), float64(short)
	if len(keys) == 1 {
		width, height = wide, tall
	}
	for _, key := range head(keys, maxOutputs) {
		chart.SVG = append(chart.SVG, c.driftOf(k, c.output(key), width, height).svg(fmt.Sprintf("%s: %s. %s", chart.Title, key, chart.Caption)))
	}
	return chart
}

func (c Campaign) driftOf(k Control, o domain.Output, width, height float64) *plot {
	limit := k.Limits[o.Key]
	var values, ends []float64
	var line []xy
	var inside, outside []dot
	var unmeasured []int // the runs that are not good, and have no number to show for it
	for _, r := range k.Runs {
		y, measured := r.Outputs[o.Key]
		at := xy{float64(r.ID), y}
		switch {
		case !measured && c.Breaches[r.ID] != "":
			unmeasured = append(unmeasured, r.ID)
		case !measured:
		case limit.keeps(y):
			inside = append(inside, dot{at, r.ID, series(0)})
		default:
			outside = append(outside, dot{at, r.ID, "bad"})
		}
		if measured {
			values, line = append(values, y), append(line, at)
		}
	}
	for _, end := range []*float64{limit.Min, limit.Max} {
		if end != nil {
			ends = append(ends, *end)
		}
	}
	p := newPlot(width, height, c.runAxis(), spanning(withUnit(o.Key, o.Unit), append(values, ends...)))
	for _, y := range ends {
		p.line(p.left, p.y(y), p.right, p.y(y), "limit")
	}
	if len(line) <= maxLabelledDot {
		p.path("trend", line)
	}
	label := func(d dot) string { return quantity(d.y, o.Unit) }
	p.dots(inside, label)
	p.dots(outside, label) // apart, so that thinning never drops one for a good run beside it
	p.strokes(unmeasured)
	return p
}
