package e2e

import (
	"fmt"
	"strings"
	"testing"

	"labagent/internal/api"
	"labagent/internal/testing/labtest"
)

const smoothPeak = `
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    outputs: [{key: yield, objective: maximize}]
campaigns: [{name: c, protocol: p, seed: 1}]
`

// peakTable has 24 results with a little noise. Those that are spoiled are given by run.
func peakTable(spoiled map[int]float64) string {
	var sheet strings.Builder
	sheet.WriteString("x,yield\n")
	for id := 1; id <= 24; id++ {
		x := float64(id) / 25
		y, ok := spoiled[id]
		if !ok {
			y = 90 - 100*(x-0.6)*(x-0.6) + 0.3*float64(id*7%5-2)
		}
		fmt.Fprintf(&sheet, "%g,%.2f\n", x, y)
	}
	return sheet.String()
}

func TestSoundResultsAreModelledWithoutSuspicion(t *testing.T) {
	t.Parallel()
	p := newFolder(t, smoothPeak).Serve()
	contains(t, p.Send(200, "GET /api/campaigns/c/model", ""), `"suspects":[],"sources":[],"predictions":[]`)
	p.Send(404, "GET /api/campaigns/unknown/model", "")
	p.Send(200, "POST /api/campaigns/c/results", peakTable(nil))
	eventually(t, "there is a model", func() bool { return len(labtest.Get[api.Model](p, "/campaigns/c/model").Bases) > 0 })
	for _, route := range []string{"model", "charts"} {
		contains(t, p.Send(200, "GET /api/campaigns/c/"+route, ""), `"suspects":[]`, `"key":"yield","kind":"modelled"`)
	}
	contains(t, p.Steer("status", "c", "--json"), "modelled directly")
}

func TestEveryViewNamesABotchedRun(t *testing.T) {
	t.Parallel()
	p := newFolder(t, smoothPeak).Serve()
	p.Send(200, "POST /api/campaigns/c/results", peakTable(map[int]float64{16: 0}))
	const sentence = "Run 16 is suspect: yield is 0, where the other runs predict "
	if found := labtest.Get[api.Model](p, "/campaigns/c/model").Suspects; len(found) != 1 {
		t.Errorf("want only run 16, got %v", found)
	}
	contains(t, labtest.Get[api.Charts](p, "/campaigns/c/charts").Charts[0].SVG[0], sentence)
	contains(t, p.Steer("status", "c"), sentence)
	contains(t, p.Steer("report", "c"), sentence)
	p.Steer("exclude", "c", "16", "no catalyst")
	eventually(t, "no run is suspect", func() bool { return len(labtest.Get[api.Model](p, "/campaigns/c/model").Suspects) == 0 })
}
