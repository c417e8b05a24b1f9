package agent_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

const dye = `
protocols:
  dye:
    constants: {want: 120}
    inputs: [{key: ml, type: discrete, values: [1, 2, 3, 4]}]
    outputs:
      - {key: miss, formula: =abs(red - want), objective: minimize}
      - {key: red}
      - {key: dark, formula: =log10(red)}
      - {key: cost, formula: =2 * ml, max: 7}
    optimizer: {type: grid}
campaigns:
  - {name: c, protocol: dye, stop_when: miss < 1}
`

func TestOutputsWithFormulasAreNeverAskedFor(t *testing.T) {
	l := newLab(t, dye)
	a := l.serve()
	asked := a.ask(4)
	equal(t, "points within the cost", len(asked), 3)
	equal(t, "asked for", fmt.Sprint(asked[0].Prompts[0].Values), "[red]")
	entry := func(id int, key string, value spec.Value) string {
		r := a.says(id, agent.Entry{Values: spec.Values{key: value}})
		return fmt.Sprint(r.Status, " ", r.Results().List(nil))
	}
	equal(t, "a reading", entry(1, "red", spec.Number(100)), "COMPLETED cost = 2, dark = 2, miss = 20, red = 100")
	equal(t, "a bound", entry(1, "red", spec.Text("<10")), "COMPLETED cost = 2, dark = ≤1, miss = ≥110, red = <10")
	equal(t, "the score alone", entry(2, "miss", spec.Number(5)), "COMPLETED cost = 4, miss = 5")
	equal(t, "and then its reading", entry(2, "red", spec.Number(1000)), "COMPLETED cost = 4, dark = 3, miss = 880, red = 1000")

	_, err := a.enterByID("id,red,miss,cost\n3,120,77,6.1\n")
	must(t, err)
	mentions(t, l.runs("c")[2].Results().List(nil), "cost = 6,", "miss = 0,")
	mentions(t, l.campaign("c").Reason, "stop_when")
	entry(3, "red", spec.Number(0))
	equal(t, "a recorded formula with no value", l.runs("c")[2].Results().List(nil), "cost = 6, miss = 120, red = 0")
	l.replays()
}

func TestAFormulaFollowsTheTasks(t *testing.T) {
	l := newLab(t, edit(t, dosing, "{key: probe.value, objective: maximize}", "{key: gain, formula: =probe.value / (dose.ml - 2), objective: maximize}"))
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed failed completed")
	equal(t, "gains", l.have("gain"), "-10 - 30")
	l.replays()
}

// summer proposes the sum of all readings and errors, so a replay fails if it hears others.
type summer struct{ *optimizer.History }

func (s summer) Sample(context.Context, int) ([]optimizer.Suggestion, error) {
	sum := 0.0
	for _, r := range s.All() {
		sum += 1000 + r.Readings["hplc.area"] + r.SD["hplc.purity"]
	}
	return []optimizer.Suggestion{{Point: domain.Point{sum}}}, nil
}

func TestReadingsAndErrorsOutlastCorrectionsRestartsAndEdits(t *testing.T) {
	l := newLab(t, `
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 9000]}]
    tasks: [{name: hplc, manual: Inject it, values: [area, purity]}]
    outputs: [{key: rate, formula: =2 * hplc.area, objective: maximize}, {key: hplc.purity, sd: =hplc.area / 10}]
    optimizer: {type: summer}
campaigns: [{name: c, protocol: p, max_protocol_runs: 4}]
`)
	l.Optimizers = append(l.Optimizers, optimizer.Type{Name: "summer", New: func(s optimizer.Setup) (optimizer.Optimizer, error) {
		return summer{optimizer.NewHistory(s)}, nil
	}})
	a := l.serve()
	next := func(id int, values map[string]float64) float64 {
		l.await("c", journal.CampaignRunning, strings.Repeat("completed ", id-1)+"waiting")
		must(t, a.enter(id, values))
		l.await("c", journal.CampaignRunning, strings.Repeat("completed ", id)+"waiting")
		return l.runs("c")[id].Inputs["x"].Float()
	}
	equal(t, "with the file's error", next(1, map[string]float64{"area": 50, "purity": 90}), 1055)
	must(t, a.enter(1, map[string]float64{"area": 70}))
	equal(t, "with a correction, and an error of its own", next(2, map[string]float64{"area": 100, "purity": 90, "purity_sd": 3}), 2180)
	refused(t, a.enter(2, map[string]float64{"purity_sd": -3}), agent.ErrInvalid, "hplc.purity_sd", "not negative")
	must(t, a.shutDown())

	l.Text = edit(t, l.Text, "=hplc.area / 10", "1", "9000]", "9000], expect: 5")
	a = l.serve()
	equal(t, "after an edit", next(3, map[string]float64{"area": 200, "purity": 90}), 3375)
	l.replays()

	summary, err := a.Summary("c")
	must(t, err)
	var export strings.Builder
	must(t, table.Export(&export, "csv", summary.Plan.Domain, l.runs("c")))
	rows, _, err := results.ReadRows(summary.Plan, []results.DataFile{{Name: "export.csv", Data: []byte(export.String())}})
	must(t, err)
	equal(t, "exported and read again", fmt.Sprint(rows[1].Readings, rows[1].SD), "map[hplc.area:100] map[hplc.purity:3]")
}

const ratios = `
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1, 2, 3, 4]}]
    outputs:
      - {key: yield}
      - {key: dimer}
      - {key: ratio, formula: =yield / dimer}
      - {key: size, formula: =log10(yield)}
      - {key: score, formula: =2 * size, objective: maximize}
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p}]
`

func TestAFormulaWithNoValueFailsARunOnlyIfItIsJudged(t *testing.T) {
	l := newLab(t, ratios)
	a := l.serve()
	a.ask(2)
	must(t, a.enter(1, map[string]float64{"yield": 100, "dimer": 0}))
	must(t, a.enter(2, map[string]float64{"yield": 0, "dimer": 5}))
	summary, err := a.Summary("c")
	must(t, err)
	importRows := func() agent.Imported {
		rows, reading, err := summary.Plan.ReadResults("old.csv", []byte("x,yield,dimer\n3,100,0\n4,0,5\n"))
		must(t, err)
		imported, err := a.Import("c", rows, reading, false)
		must(t, err)
		mentions(t, reading.String(), "bad condition")
		return imported
	}
	equal(t, "added", importRows().Added, 2)
	equal(t, "known the second time", importRows().Known, 2)
	const kept, bad = "COMPLETED  dimer = 0, score = 4, size = 2, yield = 100", "FAILED condition "
	outcome := func(id int) string {
		r := l.runs("c")[id-1]
		return fmt.Sprint(r.Status, " ", r.Blame, " ", r.Results().List(nil))
	}
	for i, want := range []string{kept, bad, kept, bad} {
		equal(t, fmt.Sprint("run ", i+1), outcome(i+1), want)
	}
	equal(t, "the row's reason", l.runs("c")[3].Reason, l.runs("c")[1].Reason)
	for _, id := range []int{2, 4} {
		must(t, a.enter(id, map[string]float64{"yield": 10}))
		equal(t, "corrected", outcome(id), "COMPLETED  dimer = 5, ratio = 2, score = 2, size = 1, yield = 10")
		must(t, a.enter(id, map[string]float64{"yield": -1}))
		equal(t, "spoilt again", outcome(id), bad)
	}
	must(t, a.shutDown())

	l.Text = edit(t, l.Text, "=yield / dimer", "=yield / dimer, min: 1")
	must(t, l.serve().shutDown())
	l.replays()
}
