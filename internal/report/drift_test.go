package report

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"labagent/journal"
)

// withControl makes every second run of a campaign a control, whose yield must lie from 10 to 30.
func withControl(c Campaign) Campaign {
	k := Control{Name: "std", Outputs: []string{"yield", "cost"}, Limits: map[string]Limit{"yield": {new(10.0), new(30.0)}}}
	c.Best, c.Analysis, c.Breaches = nil, nil, map[int]string{}
	for i := 0; i < len(c.Runs); i += 2 {
		r := &c.Runs[i]
		r.Source, r.Control, k.Runs = journal.SourceControl, k.Name, append(k.Runs, r)
		if y := r.Outputs["yield"]; y < 10 || y > 30 {
			c.Breaches[r.ID] = "yield is off"
		}
	}
	c.Controls = []Control{k}
	return c
}

func TestDriftShowsAControlBetweenItsLimits(t *testing.T) {
	c := withControl(blend(t, 10, 1, 20, 2, 40, 3, 0))
	delete(c.Runs[6].Outputs, "yield")
	chart, dots := drawn(t, c, "drift:std", "dot")
	wantText(t, chart.Caption, "4 runs.", "2 runs that cannot be relied on: 5, 7")
	_, limits := drawn(t, c, "drift:std", "limit")
	_, strokes := drawn(t, c, "drift:std", "bad")
	if len(chart.SVG) != 2 || len(dots) != 3 || len(limits) != 2 || len(strokes) != 1 || dots[2].Class != "dot bad" || dots[0].Class == "dot bad" {
		t.Fatalf("got %d panels, with %v, %v and %v", len(chart.SVG), dots, limits, strokes)
	}
	for i, want := range []float64{dots[0].Y, (dots[1].Y + dots[2].Y) / 2} {
		var x, y float64
		if _, err := fmt.Sscanf(limits[i].Geometry, "M%f %f", &x, &y); err != nil || math.Abs(y-want) > 0.15 {
			t.Errorf("the limit %s is not at the height %v", limits[i].Geometry, want)
		}
	}
}

func TestNoChartOfResultsShowsAControl(t *testing.T) {
	c := withControl(blend(t, 99, 1, 98, 2, 97, 3))
	c.Runs[4].Status, c.Runs[4].Blame = journal.Failed, journal.BlameCondition
	for _, id := range []string{"progress:yield", "pareto", "recipes:1"} {
		chart, dots := drawn(t, c, id, "dot")
		if len(dots) == 0 || slices.ContainsFunc(dots, func(d element) bool { return d.Run%2 == 1 }) || strings.Contains(chart.SVG[0], "bad condition") {
			t.Errorf("%s shows %v", id, dots)
		}
	}
}

func TestDriftOfThousandsOfRunsIsSmallAndKeepsItsOneBadRun(t *testing.T) {
	yields := make([]float64, 40_000)
	for i := range yields {
		yields[i] = 20 + 10*math.Sin(float64(i))
	}
	yields[2000] = 30.001
	chart, bad := drawn(t, withControl(blend(t, yields...)), "drift:std", "dot bad")
	if size := len(strings.Join(chart.SVG, "")); size > 200_000 || len(bad) != 1 {
		t.Errorf("got %d bytes, and %d bad runs", size, len(bad))
	}
}
