package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"labagent/journal"
	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Findings is what a model makes of a campaign, beside its predictions.
type Findings struct {
	Suspects []Suspect     `json:"suspects" doc:"Runs that the others contradict, in order. They are still stored and counted."`
	Advice   string        `json:"suspect_advice,omitempty" doc:"What to do about them."`
	Sources  []SourceTrust `json:"sources" doc:"Earlier campaigns and expectations, the most trusted first."`
	Bases    []Basis       `json:"predictions" doc:"How each output is predicted."`
}

// Suspect is a run with measurements that the model leaves out.
type Suspect struct {
	Run    int            `json:"run"`
	Values []SuspectValue `json:"values"`
	Text   string         `json:"text"`
}

// SuspectValue is a measurement beside what the other runs predict for it.
type SuspectValue struct {
	Key       string             `json:"key" doc:"An output, or a task's value that a formula reads."`
	Measured  float64            `json:"measured"`
	Predicted journal.Prediction `json:"predicted"`
}

// SourceTrust is how far the model follows an earlier campaign, or the bench file's expectations.
type SourceTrust struct {
	Name  string  `json:"name" doc:"A campaign, a table, or your expectations."`
	Trust float64 `json:"trust" doc:"From 0 to 1: the mean over the measurements that it predicts."`
	Text  string  `json:"text" enum:"ignored,trusted a little,trusted much"`
}

// Basis says how an output is predicted.
type Basis struct {
	Key  string   `json:"key"`
	Kind string   `json:"kind" enum:"modelled,calculated,exact"`
	From []string `json:"from,omitempty" doc:"The measurements that it is calculated from."`
	Text string   `json:"text"`
}

// The kinds of [Basis].
const (
	Modelled   = "modelled"
	Calculated = "calculated"
	Exact      = "exact"
)

const (
	suspectAdvice = "The model leaves a suspect value out. Repeat the run, correct it or exclude it."
	// maxNamedValues keeps the sentence short when a whole spectrum has gone wrong.
	maxNamedValues         = 3
	littleTrust, muchTrust = 0.05, 0.3
)

// Findings puts the analysis into words. Without one its lists are empty.
func (c Campaign) Findings() Findings {
	f := Findings{Suspects: []Suspect{}, Sources: []SourceTrust{}, Bases: []Basis{}}
	if c.Analysis == nil {
		return f
	}
	if f.Suspects = append(f.Suspects, c.suspects()...); len(f.Suspects) > 0 {
		f.Advice = suspectAdvice
	}
	f.Sources = append(f.Sources, meanTrust(c.Analysis.Sources)...)
	for _, a := range c.Analysis.Outputs {
		f.Bases = append(f.Bases, basis(a))
	}
	return f
}

// suspects gathers the suspect measurements of each run.
func (c Campaign) suspects() (runs []Suspect) {
	if c.Analysis == nil {
		return nil
	}
	for _, s := range c.Analysis.Suspects {
		if len(runs) == 0 || runs[len(runs)-1].Run != s.ID {
			runs = append(runs, Suspect{Run: s.ID})
		}
		last := &runs[len(runs)-1]
		last.Values = append(last.Values, SuspectValue{s.Key, s.Measured, journal.Prediction(s.Predicted)})
	}
	for i, run := range runs {
		var parts []string
		for _, v := range head(run.Values, maxNamedValues) {
			unit := c.output(v.Key).Unit
			predicted := strings.TrimSpace(withRange(v.Predicted.Mean, v.Predicted.SD) + " " + unit)
			parts = append(parts, fmt.Sprintf("%s is %s, where the other runs predict %s", v.Key, quantity(v.Measured, unit), predicted))
		}
		if more := len(run.Values) - len(parts); more > 0 {
			parts = append(parts, "and "+spec.Counted(more, "more value"))
		}
		runs[i].Text = fmt.Sprintf("Run %d is suspect: %s.", run.Run, strings.Join(parts, "; "))
	}
	return runs
}

// suspicions gives, by id, why each suspect run is suspect. Given outputs, it
// gives only the runs in which one of those rests on a suspect value.
func (c Campaign) suspicions(shown ...domain.Output) map[int]string {
	why := map[int]string{}
	for _, s := range c.suspects() {
		matters := func(v SuspectValue) bool {
			return slices.ContainsFunc(shown, func(o domain.Output) bool { return c.rests(o, v.Key) })
		}
		if len(shown) == 0 || slices.ContainsFunc(s.Values, matters) {
			why[s.Run] = s.Text
		}
	}
	return why
}

func meanTrust(byKey []bayes.Source) (sources []SourceTrust) {
	sum, keys := map[string]float64{}, map[string]float64{}
	for _, s := range byKey {
		if keys[s.Name] == 0 {
			sources = append(sources, SourceTrust{Name: s.Name})
		}
		sum[s.Name] += s.Trust
		keys[s.Name]++
	}
	for i := range sources {
		s := &sources[i]
		switch s.Trust = sum[s.Name] / keys[s.Name]; {
		case s.Trust < littleTrust:
			s.Text = "ignored"
		case s.Trust < muchTrust:
			s.Text = "trusted a little"
		default:
			s.Text = "trusted much"
		}
	}
	slices.SortStableFunc(sources, func(a, b SourceTrust) int { return cmp.Compare(b.Trust, a.Trust) })
	return sources
}

// Percent is the trust as people read it.
func (s SourceTrust) Percent() string { return fmt.Sprintf("%.0f%%", 100*s.Trust) }

func basis(a bayes.OutputAnalysis) Basis {
	switch {
	case a.Exact:
		return Basis{a.Key, Exact, nil, "exact: a formula of the inputs"}
	case len(a.From) > 0:
		return Basis{a.Key, Calculated, a.From, "calculated from the predicted " + strings.Join(a.From, ", ")}
	}
	return Basis{a.Key, Modelled, nil, "modelled directly"}
}

// ringSuspects draws a ring around the dots that are suspect in the outputs shown,
// even among too many to label, and returns the legend's entry if there were any.
func (c Campaign) ringSuspects(p *plot, dots []dot, shown ...domain.Output) []legendEntry {
	why := c.suspicions(shown...)
	var ringed []dot
	for _, d := range dots {
		if why[d.run] != "" {
			ringed = append(ringed, d)
		}
	}
	for _, d := range p.thin(ringed) {
		p.ring(p.x(d.x), p.y(d.y), 7, d.run, why[d.run])
	}
	return suspectLegend(len(ringed) > 0)
}

func (c *canvas) ring(x, y, radius float64, run int, why string) {
	c.printf(`<circle cx="%.1f" cy="%.1f" r="%g" class="suspect" data-run="%d"><title>%s</title></circle>`, x, y, radius, run, escape(why))
}

func suspectLegend(shown bool) []legendEntry {
	if !shown {
		return nil
	}
	return []legendEntry{{"suspect", "suspect"}}
}
