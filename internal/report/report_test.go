package report

import (
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"

	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
	"labagent/spec"
)

const markup = "<script>&\"\x01"

// blend is a campaign with every kind of chart: two ingredients, a category and
// two objectives. Its names hold markup.
func blend(t testing.TB, yields ...float64) Campaign {
	d, err := domain.New([]domain.Input{
		{Key: "salt", Type: domain.Continuous, Lo: 1, Hi: 4, AllowZero: true, Unit: "g"},
		{Key: "sugar", Type: domain.Continuous, Lo: 1, Hi: 4, AllowZero: true, Unit: "g"},
		{Key: "solvent", Type: domain.Categorical, Names: []string{markup, "water"}},
	}, []domain.Output{
		{Key: "yield", Objective: domain.Maximize, Unit: markup},
		{Key: "cost", Objective: domain.Minimize, Max: new(100.0)},
	}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	c := Campaign{Domain: d, Record: journal.Campaign{Name: markup}, Bench: markup}
	model := bayes.OutputAnalysis{Key: "yield", R2: 0.9, Effects: []bayes.Effect{
		{Input: 0, At: []float64{0, 4}, Mean: []float64{1, 2}, SD: []float64{1, 1}},
		{Input: 2, At: []float64{0, 1}, Mean: []float64{1, 5}, SD: []float64{1, 1}},
	}}
	rng, front := rand.New(rand.NewPCG(1, 1)), domain.NewFront(d)
	for i, y := range yields {
		r := journal.Run{ID: i + 1, Source: "bayes", Inputs: spec.Values{"salt": spec.Number(1), "sugar": spec.Number(3), "solvent": spec.Text(markup)}}
		r.Status, r.Outputs = journal.Completed, map[string]float64{"yield": y, "cost": 100 * rng.Float64()}
		c.Runs = append(c.Runs, r)
		front.Add(r.ID, r.Outputs)
		model.HeldOut = append(model.HeldOut, bayes.HeldOut{ID: r.ID, Measured: y, Predicted: optimizer.Prediction{Mean: y + rng.Float64(), SD: 1}})
	}
	c.Best = front.IDs()
	c.Analysis = &bayes.Analysis{Outputs: []bayes.OutputAnalysis{model}, Best: &bayes.Recommendation{
		Point: domain.Point{0, 2.5, 1}, Predicted: map[string]optimizer.Prediction{"yield": {Mean: 81.2345, SD: 1.5}},
	}}
	return c
}

type element struct {
	Run      int     `xml:"data-run,attr"`
	X        float64 `xml:"cx,attr"`
	Y        float64 `xml:"cy,attr"`
	Width    float64 `xml:"width,attr"`
	Class    string  `xml:"class,attr"`
	Geometry string  `xml:"d,attr"`
}

// drawn returns the elements of a chart's first panel that have a class.
func drawn(t *testing.T, c Campaign, id, class string) (Chart, []element) {
	t.Helper()
	charts := Charts(c)
	i := slices.IndexFunc(charts, func(chart Chart) bool { return chart.ID == id })
	if i < 0 {
		t.Fatalf("no chart %s", id)
	}
	var svg struct {
		Elements []element `xml:",any"`
	}
	if err := xml.Unmarshal([]byte(charts[i].SVG[0]), &svg); err != nil {
		t.Fatal(err)
	}
	return charts[i], slices.DeleteFunc(svg.Elements, func(e element) bool { return !strings.HasPrefix(e.Class, class) })
}

func wantText(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("no %q in %.3000q", part, got)
		}
	}
}

func TestBestSoFarPassesOverRunsThatCannotBeBest(t *testing.T) {
	c := blend(t, 10, 30, 20, 91, 92, 93, 94)
	c.Runs[3].Excluded = true
	c.PassedOver = map[int]string{5: "cost does not keep its limit", 6: "salt is off its step of 5"}
	c.Runs[6].Status, c.Runs[6].Blame = journal.Failed, journal.BlameCondition
	chart, dots := drawn(t, c, "progress:yield", "dot")
	wantText(t, chart.Caption, "that counts is 30", "from run 2", "Run 6, with 93", "is passed over: salt is off its step of 5")
	wantText(t, chart.SVG[0], "bad condition")
	if len(dots) != 5 || math.Abs((dots[0].Y+dots[1].Y)/2-dots[2].Y) > 0.1 || dots[1].Y >= dots[0].Y {
		t.Errorf("want five dots, and 20 halfway up from 10 to 30; got %v", dots)
	}
	if _, line := drawn(t, c, "progress:yield", "best"); !strings.HasSuffix(line[0].Geometry, fmt.Sprintf(" %.1f", dots[1].Y)) {
		t.Errorf("the line %s does not end at the height of run 2", line[0].Geometry)
	}
}

func TestParetoMarksTheFront(t *testing.T) {
	c := blend(t, 5, 1, 4, 2, 3, 9, 7, 8, 6, -1000)
	chart, dots := drawn(t, c, "pareto", "dot s0")
	wantText(t, chart.Caption, "Not shown: 1 run far from it")
	var marked []int
	for _, d := range dots {
		marked = append(marked, d.Run)
	}
	if slices.Sort(marked); !slices.Equal(marked, c.Best) {
		t.Errorf("marked %v, want %v", marked, c.Best)
	}
}

func TestRecipesAreDrawnToScale(t *testing.T) {
	_, bars := drawn(t, blend(t, 5), "recipes:1", "dot")
	if len(bars) != 2 || math.Abs(bars[1].Width/bars[0].Width-3) > 0.01 {
		t.Errorf("1 g and 3 g gave %v", bars)
	}
}

func TestStrongestEffectComesFirst(t *testing.T) {
	chart, _ := drawn(t, blend(t, 5), "effects:yield", "")
	wantText(t, chart.SVG[0], "solvent moves yield")
	wantText(t, chart.SVG[1], "salt moves yield")
}

func TestTrust(t *testing.T) {
	for _, c := range []struct {
		results      int
		r2, coverage float64
		want         string
	}{
		{5, 0.99, 0, "Too early"},
		{20, -0.5, 0, "no better than their average"},
		{20, math.NaN(), 0, "Do not trust"},
		{20, 0.2, 0, "Do not trust the model yet: it explains 20%"},
		{20, 0.9, 0.5, "too sure of itself"},
		{20, 0.6, 1, "rough guide"},
		{20, 0.9, 0.95, "can be trusted near the conditions tried: it explains 90% of the variation in results that it had not seen, and 19 of 20"},
	} {
		chart := blend(t).fit(domain.Output{}, bayes.OutputAnalysis{R2: c.r2, Coverage: c.coverage, HeldOut: make([]bayes.HeldOut, c.results)})
		wantText(t, chart.Caption, c.want)
		if usable := strings.HasPrefix(chart.Caption, "The model") && c.coverage > 0.8; usable != (chart.Doubt == "") {
			t.Errorf("%q comes with the doubt %q", chart.Caption, chart.Doubt)
		}
	}
}

func TestExtremeValuesGiveWellFormedCharts(t *testing.T) {
	extremes := []float64{0, 1, math.Nextafter(1, 2), -1e-9, 1e15, math.SmallestNonzeroFloat64, math.MaxFloat64, -math.MaxFloat64}
	for i, a := range extremes {
		for _, b := range extremes[i:] {
			for _, chart := range Charts(blend(t, a, b)) {
				svg := strings.Join(chart.SVG, "")
				var err error
				for decoder := xml.NewDecoder(strings.NewReader(svg)); err == nil; {
					_, err = decoder.Token()
				}
				if !errors.Is(err, io.EOF) || strings.Contains(svg, "NaN") || strings.Contains(svg, "Inf") {
					t.Fatalf("%s of %g and %g: %v in %s", chart.ID, a, b, err, svg)
				}
			}
		}
	}
}

func manyRuns(t testing.TB) Campaign {
	rng := rand.New(rand.NewPCG(2, 2))
	yields := make([]float64, 10_000)
	for i := range yields {
		yields[i] = 100 * rng.Float64()
	}
	yields[4321] = -50
	return blend(t, yields...)
}

func TestManyRunsMakeSmallChartsThatKeepAnOutlier(t *testing.T) {
	c := manyRuns(t)
	for _, chart := range Charts(c) {
		if size := len(strings.Join(chart.SVG, "")); size > 100<<10 {
			t.Errorf("%s takes %d bytes", chart.ID, size)
		}
	}
	_, dots := drawn(t, c, "progress:yield", "s0")
	if low := slices.DeleteFunc(dots, func(d element) bool { return d.Y < 180 || d.Y > tall-40 }); len(low) != 1 {
		t.Errorf("want the one outlier near the axis, got %v", low)
	}
}

func TestTicksAreRoundAndTellValuesApart(t *testing.T) {
	for want, s := range map[string]scale{
		"0 20 40 60 80 100":       {lo: -3, hi: 105},
		"7.001 7.002 7.003 7.004": {lo: 7.0005, hi: 7.0045},
		"-0.3 -0.2 -0.1 0 0.1":    {lo: -0.3, hi: 0.1},
		"1 2":                     {lo: 0.5, hi: 2.5, whole: true},
		"1e-6 0.0001 0.01 1 100":  {lo: 5e-7, hi: 200, log: true},
	} {
		var labels []string
		for _, v := range s.ticks(6) {
			labels = append(labels, number(v, 10))
		}
		if got := strings.Join(labels, " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

// pageText returns what a reader of the report sees, and fails if it would load or run anything.
func pageText(t *testing.T, c Campaign) string {
	t.Helper()
	var page, text strings.Builder
	if err := Write(&page, c); err != nil {
		t.Fatal(err)
	}
	root, err := html.Parse(strings.NewReader(page.String()))
	if err != nil {
		t.Fatal(err)
	}
	for n := range root.Descendants() {
		refers := slices.ContainsFunc(n.Attr, func(a html.Attribute) bool { return a.Key == "src" || a.Key == "href" })
		if refers || n.Type == html.ElementNode && n.Data == "script" {
			t.Errorf("the page has a %s with %v", n.Data, n.Attr)
		}
		if n.Type == html.TextNode && n.Parent.Data != "style" {
			text.WriteString(n.Data + " ")
		}
	}
	return strings.Join(strings.Fields(text.String()), " ")
}

func TestReportTellsTheWholeStory(t *testing.T) {
	c := blend(t, 10, 30, 20, 5)
	c.Kind, c.Record.Status, c.Record.Reason = journal.Simulated, journal.CampaignCompleted, "the budget is used up"
	c.Record.Terms = journal.Terms{Seed: 77, Version: "v1.2"}
	for _, i := range []int{2, 3} {
		c.Runs[i].State = journal.State{Status: journal.Failed, Blame: journal.BlameCondition, Reason: "gelled"}
	}
	state := func(yield float64, excluded bool) journal.Data {
		return journal.Data{State: &journal.State{Outputs: map[string]float64{"yield": yield}, Excluded: excluded}}
	}
	terms := func(submission string) journal.Data {
		return journal.Data{Terms: &journal.Terms{Submission: json.RawMessage(submission)}}
	}
	c.Events = []journal.Event{
		{Kind: journal.CampaignTerms, Data: terms(`{"name":"a","max_protocol_runs":2}`)},
		{Kind: journal.RunChanged, Run: 1, Data: state(1, false)},
		{Kind: journal.RunChanged, Run: 1, Data: state(10, true)},
		{Kind: journal.ParamsChanged, Params: map[string]json.RawMessage{"descending": json.RawMessage("true")}},
		{Kind: journal.InsightAdded, Text: markup},
		{Kind: journal.CampaignChanged, Status: journal.CampaignSuspended, Text: "no vials"},
		{Kind: journal.CampaignTerms, Data: terms(`{"name":"a","max_protocol_runs":4}`)},
		{Kind: journal.CampaignChanged, Status: journal.CampaignRunning},
	}
	wantText(t, pageText(t, c),
		"simulated results", "Why it stopped: the budget is used up", "Seed 77", "v1.2", "Bench file "+markup,
		"Too early to trust", "sugar 2.5 g solvent water", "bad condition gelled 3, 4",
		"Run 1: yield corrected from 1 to 10; excluded", "descending set to true", "Insight added: "+markup,
		"Campaign suspended: no vials", "New terms: max_protocol_runs set to 4", "Campaign resumed")
}

func TestOnlyATrustedPredictionHasARange(t *testing.T) {
	if text := pageText(t, blend(t, 1, 2, 3, 4)); strings.Contains(text, "±") || !strings.Contains(text, "yield 81.2") {
		t.Errorf("after four runs: %s", text)
	}
	c := blend(t, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10)
	c.Analysis.Outputs[0].Coverage = 1
	wantText(t, pageText(t, c), "81.2 ± 2.9")
}

func TestBoundsAreShownButNeverPlotted(t *testing.T) {
	c := blend(t, 10, 20, 30)
	delete(c.Runs[2].Outputs, "yield")
	c.Runs[2].Bounds, c.BestNote = spec.Values{"yield": spec.Bound(">", 99)}, "Run 3 is better."
	chart, dots := drawn(t, c, "progress:yield", "dot")
	if wantText(t, chart.Caption, "is 20", "1 result known only as a bound"); len(dots) != 2 {
		t.Errorf("want two dots, got %v", dots)
	}
	wantText(t, pageText(t, c), "3 completed bayes >99", "Run 3 is better.")
}

func TestReportGivesReasonsAndShortNumbers(t *testing.T) {
	const long = 79.41938505687135
	c := blend(t, long, 20, 30)
	c.Runs[1].Excluded, c.Runs[1].WhyExcluded = true, "air in the line"
	c.Runs[2].State = journal.State{Status: journal.Failed, Reason: fmt.Sprintf("t < 70 does not hold (t = %v)", long)}
	c.Record.Reason = c.Runs[2].Reason
	c.Events = []journal.Event{
		{Kind: journal.RunChanged, Run: 1, State: &journal.State{Outputs: map[string]float64{"yield": 10 * long}}},
		{Kind: journal.RunChanged, Run: 1, State: &c.Runs[0].State},
		{Kind: journal.Tripped, Text: c.Runs[2].Reason},
	}
	text := pageText(t, c)
	wantText(t, text, "excluded air in the line 2", markup+" air in the line", "from 794.194 to 79.4194", "(t = 79.4194)")
	if long := regexp.MustCompile(`\d\.\d{7}`).FindString(text); long != "" {
		t.Errorf("the page has %s", long)
	}
}

func TestReportOfACampaignWithoutRuns(t *testing.T) {
	c := blend(t)
	c.Analysis = nil
	wantText(t, pageText(t, c), "completed 0", "not enough for a model")
}

func BenchmarkCharts10000(b *testing.B) {
	c := manyRuns(b)
	for b.Loop() {
		Charts(c)
	}
}
