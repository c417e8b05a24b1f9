package report

import (
	"reflect"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/bayes"
)

func suspect(id int, key string, measured float64) bayes.Suspect {
	return bayes.Suspect{ID: id, Key: key, Measured: measured, Predicted: optimizer.Prediction{Mean: 88, SD: 5 / 1.96}}
}

func chartIDs(c Campaign) (ids []string) {
	for _, chart := range Charts(c) {
		ids = append(ids, chart.ID)
	}
	return ids
}

func TestASuspectRunIsNamedOnceAndStillCounts(t *testing.T) {
	c := blend(t, 10, 20, 99)
	c.Analysis.Suspects = []bayes.Suspect{suspect(1, "a", 1), suspect(1, "b", 2), suspect(1, "c", 3), suspect(1, "d", 4), suspect(3, "yield", 99)}
	found := c.Findings().Suspects
	if len(found) != 2 || len(found[0].Values) != 4 {
		t.Fatalf("want run 1 with four values, and run 3; got %+v", found)
	}
	sentence := "Run 3 is suspect: yield is 99 " + markup + ", where the other runs predict 88 ± 5 " + markup + "."
	wantText(t, found[0].Text, "Run 1 is suspect: a is 1, where the other runs predict 88 ± 5; b is 2", "; and 1 more value.")
	wantText(t, pageText(t, c), "completed 3", "3 completed suspect", "2 completed bayes", sentence, "Repeat the run, correct it or exclude it.")
	chart, _ := drawn(t, c, "progress:yield", "dot")
	wantText(t, chart.Caption, "is 99", "from run 3", sentence)
}

func TestEveryChartOfRunsRingsTheSuspect(t *testing.T) {
	c := blend(t, 10, 20, 30)
	c.Analysis.Suspects = []bayes.Suspect{suspect(2, "yield", 20)}
	for _, id := range []string{"progress:yield", "pareto", "recipes:1", "fit:yield"} {
		_, dots := drawn(t, c, id, "dot")
		_, rings := drawn(t, c, id, "suspect")
		if len(rings) != 2 || rings[0].Run != 2 {
			t.Fatalf("%s: want a ring for run 2 and one in the legend, got %v", id, rings)
		}
		if around := func(d element) bool { return d.Run == 2 && d.X == rings[0].X && d.Y == rings[0].Y }; id != "recipes:1" && !slices.ContainsFunc(dots, around) {
			t.Errorf("%s: %v is not around run 2 of %v", id, rings[0], dots)
		}
	}
	c.Analysis.Outputs[0].HeldOut = slices.Delete(c.Analysis.Outputs[0].HeldOut, 1, 2)
	chart, _ := drawn(t, c, "fit:yield", "dot")
	wantText(t, chart.Caption, "Not shown: 1 suspect run.")

	c = manyRuns(t)
	c.Analysis.Suspects = []bayes.Suspect{suspect(777, "yield", 20)}
	if _, rings := drawn(t, c, "progress:yield", "suspect"); len(rings) != 2 || rings[0].Run != 777 {
		t.Errorf("among many runs: %v", rings)
	}
}

func TestASourcesTrustIsTheMeanOverItsKeys(t *testing.T) {
	c := blend(t, 1, 2, 3)
	c.Analysis.Sources = []bayes.Source{
		{Name: markup, Key: "yield", Trust: 0.03125}, {Name: "first", Key: "yield", Trust: 0.75}, {Name: bayes.ExpectName, Key: "yield", Trust: 0.125},
		{Name: markup, Key: "cost", Trust: 0.03125}, {Name: "first", Key: "cost", Trust: 0.25},
	}
	want := []SourceTrust{{"first", 0.5, "trusted much"}, {"your expectations", 0.125, "trusted a little"}, {markup, 0.03125, "ignored"}}
	if got := c.Findings().Sources; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
	wantText(t, pageText(t, c), "first trusted much (50%)", markup+" ignored (3%)")
}

func TestAnExactOutputIsTrustedWithoutARangeOrATest(t *testing.T) {
	c := blend(t, 1, 2, 3)
	c.Analysis.Outputs[0].From = []string{"uv.area", "uv.blank"}
	c.Analysis.Outputs = append(c.Analysis.Outputs, bayes.OutputAnalysis{Key: "cost", Exact: true, Effects: []bayes.Effect{
		{Input: 0, At: []float64{0, 4}, Mean: []float64{5, 5}, SD: []float64{0, 0}},
		{Input: 1, At: []float64{0, 4}, Mean: []float64{0, 8}, SD: []float64{0, 0}},
	}})
	c.Analysis.Best.Predicted["cost"] = optimizer.Prediction{Mean: 5.125}
	if cost := c.Expected()[1]; cost.Value != "5.125" || !cost.Trusted || cost.HasRange {
		t.Errorf("cost: %+v", cost)
	}
	if slices.Contains(chartIDs(c), "fit:cost") {
		t.Error("cost is cross-validated")
	}
	if chart, _ := drawn(t, c, "effects:cost", "mean"); len(chart.SVG) != 1 || chart.Doubt != "" || strings.Contains(chart.Caption, "95%") {
		t.Errorf("want only sugar's effect, without doubt or range; got %d panels, %q, %q", len(chart.SVG), chart.Doubt, chart.Caption)
	}
	wantText(t, pageText(t, c), "yield calculated from the predicted uv.area, uv.blank", "cost exact: a formula of the inputs")
}

func TestMeasurementsDoNotCrowdOutTheObjective(t *testing.T) {
	c := blend(t, 1, 2, 3)
	for _, key := range []string{"a", "b", "c", "d"} {
		c.Analysis.Outputs = slices.Insert(c.Analysis.Outputs, 0, bayes.OutputAnalysis{Key: key, HeldOut: c.Analysis.Outputs[0].HeldOut})
	}
	if ids := chartIDs(c); !slices.Contains(ids, "fit:yield") {
		t.Errorf("the charts are %v", ids)
	}
}

func TestAPredictionFromEarlierCampaignsAloneIsNotTrusted(t *testing.T) {
	c := blend(t)
	c.Analysis.Outputs, c.Analysis.Sources = nil, []bayes.Source{{Name: "first", Key: "yield", Trust: 0.6}}
	text := pageText(t, c)
	if wantText(t, text, "yield 81.2", "not been tested on this campaign's results", "first trusted much (60%)"); strings.Contains(text, "±") {
		t.Errorf("there is a range in %s", text)
	}
}

func TestARingIsOnlyInChartsOfWhatRestsOnTheSuspectValue(t *testing.T) {
	c := blend(t, 10, 20, 30)
	c.From = map[string][]string{"cost": {"grams"}}
	for key, want := range map[string][]string{"yield": {"progress:yield", "pareto", "recipes:1", "fit:yield"}, "grams": {"progress:cost", "pareto"}, "colour": nil} {
		c.Analysis.Suspects = []bayes.Suspect{suspect(2, key, 20)}
		var ringed []string
		for _, chart := range Charts(c) {
			if strings.Contains(strings.Join(chart.SVG, ""), `class="suspect"`) {
				ringed = append(ringed, chart.ID)
			}
		}
		if !slices.Equal(ringed, want) {
			t.Errorf("a suspect %s is ringed in %v, want %v", key, ringed, want)
		}
		wantText(t, pageText(t, c), "2 completed suspect")
	}
}
