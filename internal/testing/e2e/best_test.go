package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"labagent/internal/api"
	"labagent/internal/testing/labtest"
)

func TestEveryViewNamesTheSameBestRun(t *testing.T) {
	t.Parallel()
	p := newFolder(t, `
protocols:
  p:
    inputs: [{key: temp, type: continuous, bounds: [20, 120], step: 5}]
    tasks: [{name: m, manual: Measure, values: [yield, colour]}]
    outputs: [{key: m.yield, objective: maximize}, {key: m.colour}]
campaigns: [{name: c, protocol: p, max_protocol_runs: 4, max_concurrent_protocol_runs: 4}]
`).Serve()
	eventually(t, "four runs wait", func() bool { return len(labtest.Get[api.Overview](p, "/overview").Needs) == 4 })
	for i, values := range []string{`"yield": 60, "colour": 1`, `"yield": 85`, `"yield": ">99", "colour": 1`, `"yield": 90, "colour": 1`} {
		p.Send(200, fmt.Sprintf("POST /api/campaigns/c/runs/%d/result", i+1), `{"outputs": {`+values+`}}`)
	}
	p.Steer("exclude", "c", "4", "air in the line")

	if best := labtest.Get[api.Overview](p, "/overview").Campaigns[0].BestRun; best != 2 {
		t.Errorf("the card names run %d", best)
	}
	const note = "Better than the best measured, but known only as a bound: run 3"
	contains(t, labtest.Get[api.Charts](p, "/campaigns/c/charts").Charts[0].Caption, "is 85, from run 2")
	contains(t, strings.Join(strings.Fields(p.Steer("status", "c")), " "), "m.colour 2 ", " 85 - "+note)
	contains(t, p.Steer("report", "c"), "is 85, from run 2", note, "&gt;99</td>", `<td class="prose">air in the line`)
	contains(t, p.Steer("export", "c"), ",>99,", "excluded,excluded_because", ",yes,air in the line")

	book, err := excelize.OpenReader(strings.NewReader(p.Send(200, "GET /api/campaigns/c/export?format=xlsx", "")))
	must(t, err)
	rows, err := book.GetRows(book.GetSheetName(0))
	must(t, err)
	contains(t, fmt.Sprint(rows), " >99 ", " yes air in the line ")
}

func TestEveryViewTellsOfAnObjectiveCalculatedFromABound(t *testing.T) {
	t.Parallel()
	p := newFolder(t, `
protocols:
  p:
    inputs: [{key: temp, type: continuous, bounds: [20, 120], step: 5}]
    tasks: [{name: m, manual: Measure, values: [prod, imp]}]
    outputs: [{key: m.prod, min: 10}, {key: purity, formula: =100 * m.prod / (m.prod + m.imp), objective: maximize}]
campaigns: [{name: c, protocol: p, max_protocol_runs: 4, max_concurrent_protocol_runs: 4}]
`).Serve()
	eventually(t, "four runs wait", func() bool { return len(labtest.Get[api.Overview](p, "/overview").Needs) == 4 })
	contains(t, p.Steer("status", "c"), "No completed runs so far.")
	contains(t, p.Steer("report", "c"), "No completed runs so far.")
	enter := func(id int, values string) {
		p.Send(200, fmt.Sprintf("POST /api/campaigns/c/runs/%d/result", id), `{"outputs": {`+values+`}}`)
	}
	enter(1, `"prod": 40, "imp": 10`)
	enter(2, `"prod": 90, "imp": "<0.1"`)
	enter(3, `"prod": 5, "imp": "<0.1"`) // it breaks the limit, so it cannot be the best

	const note = "an objective is calculated from a bound and has no number: run 2 (m.imp "
	contains(t, p.Steer("status", "c"), note+"<0.1).")
	contains(t, p.Steer("report", "c"), note+"&lt;0.1).")
	contains(t, labtest.Get[api.Charts](p, "/campaigns/c/charts").Charts[0].Caption, "is 80, from run 1", "purity is calculated from a bound")

	enter(2, `"imp": 10`)
	if status := p.Steer("status", "c"); strings.Contains(status, "from a bound") {
		t.Errorf("after a correction: %s", status)
	}
}
