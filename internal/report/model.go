package report

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
	"labagent/spec"
)

const (
	// z95 standard deviations either way hold 95% of a normal distribution.
	z95         = 1.96
	maxEffects  = 12
	maxLevels   = 10
	maxWhiskers = 80
	// fewToJudge results can give a good R² by luck.
	fewToJudge       = 10
	usefulR2, goodR2 = 0.4, 0.75
)

// trust decides from cross-validation whether a model's predictions are to be
// relied on, for all that shows them, and says why in plain words.
func trust(a bayes.OutputAnalysis) (trusted bool, verdict string) {
	n := len(a.HeldOut)
	switch {
	case a.Exact:
		return true, "It is a formula of the inputs, and so exact."
	case n == 0:
		return false, "Too early to trust the model: it has not been tested on this campaign's results."
	case n < fewToJudge:
		return false, fmt.Sprintf("Too early to trust the model: it has only %s to be tested on.", spec.Counted(n, "result"))
	}
	explains := fmt.Sprintf("it explains %.0f%% of the variation in results that it had not seen", math.Floor(100*a.R2))
	ranges := fmt.Sprintf("%.0f of %d fell within its 95%% range", a.Coverage*float64(n), n)
	switch {
	case !(a.R2 > 0):
		return false, "Do not trust the model yet: on results that it had not seen, it does no better than their average."
	case a.R2 < usefulR2:
		return false, fmt.Sprintf("Do not trust the model yet: %s.", explains)
	case a.Coverage < 0.8:
		return false, fmt.Sprintf("The model has the trend but is too sure of itself: %s, and only %s.", explains, ranges)
	case a.R2 < goodR2:
		return true, fmt.Sprintf("The model is a rough guide: %s, and %s.", explains, ranges)
	}
	return true, fmt.Sprintf("The model can be trusted near the conditions tried: %s, and %s.", explains, ranges)
}

// Expectation is what the model expects of an output at the best predicted point.
type Expectation struct {
	Key, Unit string
	Value     string
	Trusted   bool
	HasRange  bool   // Value has its 95% range, as it does if it is Trusted and not exact
	Verdict   string // how far to believe the model, as a sentence
}

// Expected lists what the model expects at the best predicted point, if there is one.
func (c Campaign) Expected() (all []Expectation) {
	if c.Analysis == nil || c.Analysis.Best == nil {
		return nil
	}
	analyses := map[string]bayes.OutputAnalysis{} // none for an output that only earlier campaigns predict
	for _, a := range c.Analysis.Outputs {
		analyses[a.Key] = a
	}
	for _, o := range c.Domain.Outputs {
		p, ok := c.Analysis.Best.Predicted[o.Key]
		if !ok {
			continue
		}
		e := Expectation{Key: o.Key, Unit: o.Unit, Value: number(p.Mean, 3)}
		switch e.Trusted, e.Verdict = trust(analyses[o.Key]); {
		case analyses[o.Key].Exact:
			e.Value = number(p.Mean, 4)
		case e.Trusted:
			e.Value, e.HasRange = withRange(p.Mean, p.SD), true
		}
		all = append(all, e)
	}
	return all
}

// withRange writes a prediction and its 95% range, to the range's second digit.
func withRange(mean, sd float64) string {
	reach := z95 * sd
	digits := 4
	if reach > 0 && mean != 0 {
		digits = 2 + int(math.Floor(math.Log10(math.Abs(mean)))-math.Floor(math.Log10(reach)))
	}
	return number(mean, min(max(digits, 1), readDigits)) + " ± " + number(reach, 2)
}

func doubtAbout(o domain.Output) string { return "The model of " + o.Key + " cannot be trusted yet." }

// fit draws each result against what the model predicts without it.
func (c Campaign) fit(o domain.Output, a bayes.OutputAnalysis) Chart {
	trusted, verdict := trust(a)
	chart := Chart{ID: "fit:" + o.Key, Title: "Predicted against measured: " + o.Key, Caption: verdict}
	if len(a.HeldOut) == 0 {
		return chart
	}
	if !trusted {
		chart.Doubt = doubtAbout(o)
	}
	if len(a.From) > 0 {
		chart.Caption += fmt.Sprintf(" Here %s is %s.", o.Key, basis(a).Text)
	}
	if n := c.leftOut(a); n > 0 {
		chart.Caption += fmt.Sprintf(" Not shown: %s.", spec.Counted(n, "suspect run"))
	}
	var values []float64
	var dots []dot
	for _, h := range a.HeldOut {
		values = append(values, h.Measured, h.Predicted.Mean)
		dots = append(dots, dot{xy{h.Measured, h.Predicted.Mean}, h.ID, series(0)})
	}
	xs := spanning(withUnit("measured", o.Unit), values)
	ys := xs
	ys.title = withUnit("predicted without that run", o.Unit)
	p := newPlot(wide, tall, xs, ys)
	p.line(p.left, p.bottom, p.right, p.top, "guide")
	if len(a.HeldOut) <= maxWhiskers {
		for _, h := range a.HeldOut {
			x, reach := p.x(h.Measured), z95*h.Predicted.SD
			p.line(x, p.y(h.Predicted.Mean-reach), x, p.y(h.Predicted.Mean+reach), "whisker")
		}
	}
	p.dots(dots, func(d dot) string {
		return fmt.Sprintf("measured %s, predicted %s", quantity(d.x, o.Unit), quantity(d.y, o.Unit))
	})
	p.legend(c.ringSuspects(p, dots, o))
	chart.SVG = []string{p.svg(chart.Title + ". " + chart.Caption)}
	return chart
}

// leftOut counts the suspect runs that an output's cross-validation passes over.
func (c Campaign) leftOut(a bayes.OutputAnalysis) int {
	runs := map[int]bool{}
	for _, s := range c.Analysis.Suspects {
		if s.Key == a.Key || slices.Contains(a.From, s.Key) {
			runs[s.ID] = true
		}
	}
	for _, h := range a.HeldOut {
		delete(runs, h.ID)
	}
	return len(runs)
}

// effects draws how the model's prediction changes with each input, on one
// scale and strongest first.
func (c Campaign) effects(o domain.Output, a bayes.OutputAnalysis) Chart {
	chart := Chart{ID: "effects:" + o.Key, Title: "Effect of each input on " + o.Key}
	span := func(e bayes.Effect) float64 { return slices.Max(e.Mean) - slices.Min(e.Mean) }
	effects := slices.DeleteFunc(slices.Clone(a.Effects), func(e bayes.Effect) bool { return len(e.At) < 2 || a.Exact && span(e) == 0 })
	slices.SortStableFunc(effects, func(e, f bayes.Effect) int { return cmp.Compare(span(f), span(e)) })
	others := "at the best predicted conditions"
	if c.Analysis.Best == nil {
		others = "as in the latest run"
	}
	what := "What the model expects, with its 95% range,"
	if a.Exact {
		what = "What its formula gives"
	}
	chart.Caption = what + " as one input changes and the others stay " + others + ", whatever the constraints. Strongest first."
	if len(effects) > maxEffects {
		chart.Caption += fmt.Sprintf(" Not shown: %s.", spec.Counted(len(effects)-maxEffects, "weaker input"))
	}
	if trusted, verdict := trust(a); !trusted {
		chart.Caption, chart.Doubt = chart.Caption+" "+verdict, doubtAbout(o)
	}
	effects = head(effects, maxEffects)
	var values []float64
	for _, e := range effects {
		for i, mean := range e.Mean {
			values = append(values, mean-z95*e.SD[i], mean+z95*e.SD[i])
		}
	}
	response := spanning(withUnit(o.Key, o.Unit), values)
	for _, e := range effects {
		in := c.Domain.Inputs[e.Input]
		draw := curve
		if in.Type == domain.Categorical {
			draw = func(in domain.Input, e bayes.Effect, response scale) *plot { return levels(in, o, e, response) }
		}
		description := fmt.Sprintf("%s moves %s between %s and %s.", in.Key, o.Key, quantity(slices.Min(e.Mean), o.Unit), quantity(slices.Max(e.Mean), o.Unit))
		chart.SVG = append(chart.SVG, draw(in, e, response).svg(description))
	}
	return chart
}

func curve(in domain.Input, e bayes.Effect, response scale) *plot {
	xs := scale{title: withUnit(in.Key, in.Unit), lo: slices.Min(e.At), hi: slices.Max(e.At)}
	xs.log = in.Log && xs.lo > 0
	p := newPlot(narrow, short, xs, response)
	var mean, upper, lower []xy
	for i, x := range e.At {
		mean = append(mean, xy{x, e.Mean[i]})
		upper = append(upper, xy{x, e.Mean[i] + z95*e.SD[i]})
		lower = append(lower, xy{x, e.Mean[i] - z95*e.SD[i]})
	}
	slices.Reverse(lower)
	p.path("band", append(upper, lower...))
	p.path("mean", mean)
	if in.Type == domain.Discrete && len(mean) <= maxLevels {
		for _, at := range mean {
			p.printf(`<circle cx="%.1f" cy="%.1f" r="3" class="s0"/>`, p.x(at.x), p.y(at.y))
		}
	}
	return p
}

// levels draws the names of a category as rows, best first.
func levels(in domain.Input, o domain.Output, e bayes.Effect, response scale) *plot {
	order := make([]int, len(e.At))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(o.Loss(e.Mean[i]), o.Loss(e.Mean[j])) })
	title := shorten(in.Key, 24)
	if len(order) > maxLevels {
		title += fmt.Sprintf(": best %d of %d", maxLevels, len(order))
	}
	order = head(order, maxLevels)
	name := func(i int) string { return shorten(in.Names[int(e.At[i])], 15) }
	p := &plot{width: narrow, height: short, xs: response, right: narrow - 14, top: 20, bottom: short - 40}
	for _, i := range order {
		p.left = max(p.left, textWidth(name(i))*1.1+10)
	}
	p.text(0, 12, "name", title)
	p.drawXAxis()
	for row, i := range order {
		y := p.top + (float64(row)+0.5)*(p.bottom-p.top)/float64(len(order))
		p.text(p.left-6, y+4, "end", name(i))
		p.line(p.left, y, p.right, y, "grid")
		p.line(p.x(e.Mean[i]-z95*e.SD[i]), y, p.x(e.Mean[i]+z95*e.SD[i]), y, "range")
		p.printf(`<circle cx="%.1f" cy="%.1f" r="3.5" class="s0"/>`, p.x(e.Mean[i]), y)
	}
	return p
}
