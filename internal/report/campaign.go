// Package report draws a campaign's charts as SVG, for the dashboard and for a
// report that is one self-contained HTML page.
package report

import (
	_ "embed"
	"slices"

	"labagent/journal"
	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
)

// Stylesheet holds the colours for light and dark, and styles the charts and
// what else the report and the dashboard have in common.
//
//go:embed theme.css
var Stylesheet string

// Campaign is all that is shown of a campaign. [Charts] needs only the fields
// down to Analysis, and no run's Detail.
type Campaign struct {
	Domain     *domain.Domain
	Runs       []journal.Run       // in order of id
	Best       []int               // the ids of the optimal runs
	BestNote   string              // names the runs that, by their bounds, beat those or may do
	PassedOver map[int]string      // by id, why a run cannot be named best
	From       map[string][]string // by output, all the values that it is calculated from
	Controls   []Control
	Breaches   map[int]string  // by id, why a run of a control is not good
	Analysis   *bayes.Analysis // nil while there are too few results

	Record     journal.Campaign
	Events     []journal.Event // in order; at least those of [EventKinds]
	FailedJobs []journal.Job   // its before, after and standby routines that were not completed
	Kind       journal.Kind
	Bench      string // the bench file's text
	Version    string // of the program that writes the report
}

// Chart is one figure. Its size is bounded however many runs there are.
type Chart struct {
	ID      string `json:"id"`
	Title   string `json:"title"`
	Caption string `json:"caption"`
	// Doubt is set if the chart shows that a model's predictions are not to be relied on.
	Doubt string `json:"doubt,omitempty"`
	// SVG holds one svg element for each of the figure's panels.
	SVG []string `json:"svg"`
}

// maxOutputs bounds how many outputs get charts of their own.
const maxOutputs = 4

// Charts draws whichever charts the campaign has the results for.
func Charts(c Campaign) []Chart {
	charts := []Chart{}
	add := func(chart Chart) {
		if len(chart.SVG) > 0 {
			charts = append(charts, chart)
		}
	}
	outputs := c.Domain.Objectives()
	if len(outputs) == 0 {
		outputs = c.Domain.Outputs
	}
	for _, o := range head(outputs, maxOutputs) {
		add(c.progress(o))
	}
	add(c.pareto())
	for i, members := range head(mixtures(c.Domain), 2) {
		add(c.recipes(i, members))
	}
	for _, k := range c.Controls {
		add(c.drift(k))
	}
	if c.Analysis == nil {
		return charts
	}
	analyses := head(c.objectivesFirst(), maxOutputs)
	for _, a := range analyses {
		add(c.fit(c.output(a.Key), a))
	}
	for _, a := range analyses {
		add(c.effects(c.output(a.Key), a))
	}
	return charts
}

// objectivesFirst keeps a formula's many measurements from crowding out its result.
func (c Campaign) objectivesFirst() []bayes.OutputAnalysis {
	var objectives, others []bayes.OutputAnalysis
	for _, a := range c.Analysis.Outputs {
		if c.output(a.Key).Objective != "" {
			objectives = append(objectives, a)
		} else {
			others = append(others, a)
		}
	}
	return append(objectives, others...)
}

// output finds an output. Of a reading, only the key is known.
func (c Campaign) output(key string) domain.Output {
	for _, o := range c.Domain.Outputs {
		if o.Key == key {
			return o
		}
	}
	return domain.Output{Key: key}
}

// isValid reports whether a run's measurements are to be believed.
func isValid(r *journal.Run) bool {
	status := r.Verdict()
	return !r.Excluded && (status == journal.Completed || status == journal.Running || status == journal.Waiting)
}

// isResult reports whether they also count, which a control's never do.
func isResult(r *journal.Run) bool { return isValid(r) && r.Control == "" }

func isBadCondition(r *journal.Run) bool {
	return !r.Excluded && r.Control == "" && r.Verdict() == journal.Failed && r.Blame == journal.BlameCondition
}

// rests reports whether an output is a measurement, or is calculated from it.
func (c Campaign) rests(o domain.Output, on string) bool {
	return o.Key == on || slices.Contains(c.From[o.Key], on)
}

func (c Campaign) mayBeBest(r *journal.Run) bool { return c.PassedOver[r.ID] == "" }

// measured returns the runs that count and have all of the given outputs.
func (c Campaign) measured(outputs ...domain.Output) []*journal.Run {
	var runs []*journal.Run
	for i := range c.Runs {
		r := &c.Runs[i]
		lacks := func(o domain.Output) bool { _, ok := r.Outputs[o.Key]; return !ok }
		if isResult(r) && !slices.ContainsFunc(outputs, lacks) {
			runs = append(runs, r)
		}
	}
	return runs
}

func (c Campaign) bestSet() map[int]bool {
	best := make(map[int]bool, len(c.Best))
	for _, id := range c.Best {
		best[id] = true
	}
	return best
}

func head[T any](items []T, n int) []T { return items[:min(len(items), n)] }
