package results_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/testing/labtest"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/spec"
)

const relatedProtocols = `
protocols:
  now:
    constants: {want: 50}
    inputs:
      - {key: temp, type: continuous, bounds: [20, 60], unit: °C}
      - {key: base, type: categorical, values: [KOH, NaOH]}
      - {key: hours, type: continuous, bounds: [1, 9]}
      - {key: rpm, type: continuous, bounds: [1, 9]}
    outputs:
      - {key: size, sd: 2, valid: [0, 100000]}
      - {key: miss, formula: =abs(size - want), objective: minimize}
  before:
    constants: {want: 10, hours: 4}
    inputs:
      - {key: base, type: categorical, values: [NaOH, LiOH]}
      - {key: temp, type: continuous, bounds: [50, 150]}
      - {key: bar, type: continuous, bounds: [1, 2]}
    outputs:
      - {key: size, sd: 7}
      - {key: miss, formula: =abs(size - want), objective: minimize}
  kelvin:
    inputs: [{key: temp, type: continuous, bounds: [300, 400], unit: K}]
    outputs: [{key: size, objective: minimize}]
  weighed:
    inputs: [{key: temp, type: continuous, bounds: [20, 60]}]
    outputs: [{key: mass, objective: minimize}]
`

func relatedPlan(t *testing.T, protocol string) *config.Plan {
	t.Helper()
	bench, err := config.Read(config.Source{Path: "bench.yaml", Text: []byte(relatedProtocols)},
		config.Parts{Optimizers: []optimizer.Type{bayes.Type()}, Hardware: hal.NewBench(hal.WallClock{})})
	labtest.Must(t, err)
	plan, err := bench.Plan(config.Submission{Name: protocol, Protocol: protocol})
	labtest.Must(t, err)
	return plan
}

func heard(plan *config.Plan, s results.Source) []optimizer.Result {
	return results.Setup(plan, 1, nil, []journal.Lesson{s.Lesson}).Knowledge.Earlier[0].Results
}

func wantHeard(t *testing.T, plan *config.Plan, s results.Source, want ...string) {
	t.Helper()
	var lines []string
	for _, r := range heard(plan, s) {
		lines = append(lines, fmt.Sprint(r.ID, " ", r.Status, " ", r.Point, r.Actual, r.Outputs, r.Bounds, r.SD))
	}
	if got, want := strings.Join(lines, "\n"), strings.Join(want, "\n"); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func TestAnEarlierCampaignIsMatchedByKey(t *testing.T) {
	j, err := journal.Open(filepath.Join(t.TempDir(), "journal.db"), journal.Real)
	labtest.Must(t, err)
	defer j.Close()
	number := spec.Number
	var runs []journal.Run
	for i, state := range []journal.State{
		{Status: journal.Completed, Outputs: map[string]float64{"size": 30, "miss": 20}, Actual: spec.Values{"temp": number(99), "bar": number(2)}},
		{Status: journal.Completed, Outputs: map[string]float64{"miss": 3}},
		{Status: journal.Completed, Bounds: spec.Values{"size": spec.Bound("<", 5)}},
		{Status: journal.Failed, Blame: journal.BlameCondition},
		{Status: journal.Failed, Blame: journal.BlameInstrument},
		{Status: journal.Completed, Outputs: map[string]float64{"size": 1}, Excluded: true},
		{Status: journal.Waiting, Outputs: map[string]float64{"size": 1}},
		{Status: journal.Completed, Outputs: map[string]float64{"size": -1}},
	} {
		runs = append(runs, journal.Run{ID: i + 1, State: state, Inputs: spec.Values{"base": spec.Text([]string{"NaOH", "LiOH"}[i%2]), "temp": number(100), "bar": number(1)}})
	}
	labtest.Must(t, j.Commit(journal.Change{Campaign: &journal.Campaign{Name: "before"}, Name: "before", Runs: runs}))

	plan := relatedPlan(t, "now")
	source, err := results.ReadSourceCampaign(j.Reader, plan, relatedPlan(t, "before"))
	labtest.Must(t, err)
	wantHeard(t, plan, source,
		"1 measured [100 1 4 NaN] [99 1 4 NaN] map[miss:20 size:30] map[] map[size:7]",
		"2 measured [100 -1 4 NaN] [] map[miss:3] map[] map[]",
		"3 measured [100 1 4 NaN] [] map[] map[miss:≥45 size:<5] map[size:7]",
		"4 failed [100 -1 4 NaN] [] map[] map[] map[]")
	labtest.Contains(t, source.Account, "in common: temp, base", "there: hours", "lacks: rpm", "ignored: bar", "base LiOH",
		"formulas read: miss", "1 run left out: a value is outside")

	for protocol, says := range map[string]string{
		"kelvin":  "has temp in K, and this one in °C",
		"weighed": "shares no output or reading with this one: it has mass, and this one has size, miss",
	} {
		_, err := results.ReadSourceCampaign(j.Reader, plan, relatedPlan(t, protocol))
		labtest.Contains(t, fmt.Sprint(err), says)
	}
}

func TestAnEarlierTableIsWorkedOutAgain(t *testing.T) {
	plan := relatedPlan(t, "now")
	source, err := results.ReadSourceTable(plan, "old.csv", []byte("temp,size,size_sd,miss,failed\n30,12,0.5,2,\n40,70,,60,\n50,,,,yes\n60,,,,\n"))
	labtest.Must(t, err)
	wantHeard(t, plan, source,
		"2 measured [30 NaN NaN NaN] [] map[miss:38 size:12] map[] map[size:0.5]",
		"3 measured [40 NaN NaN NaN] [] map[miss:20 size:70] map[] map[size:2]",
		"4 failed [50 NaN NaN NaN] [] map[] map[] map[]")
}

func TestOfALongSourceTheBestAndAnEvenSpreadAreKept(t *testing.T) {
	const rows = 10_000
	var text strings.Builder
	text.WriteString("temp,size\n")
	for i := range rows {
		fmt.Fprintf(&text, "%d,%d\n", i%5, 50+i)
	}
	plan := relatedPlan(t, "now")
	source, err := results.ReadSourceTable(plan, "long.csv", []byte(text.String()))
	labtest.Must(t, err)
	kept := heard(plan, source)
	if len(kept) != 2000 || kept[199].Outputs["miss"] != 199 {
		t.Fatalf("%d runs are kept, and the 200th is %v", len(kept), kept[199])
	}
	var cells [5][5]int // by fifth of the table, and by temp
	for _, r := range kept[200:] {
		cells[int(r.Outputs["miss"])*5/rows][int(r.Point[0])]++
	}
	for _, fifth := range cells {
		for _, n := range fifth {
			if n < 60 || n > 80 {
				t.Fatalf("the spread is uneven: %v", cells)
			}
		}
	}
}

func TestTheAccountTellsOfInputsOutOfRangeAndOfMissingResults(t *testing.T) {
	for text, want := range map[string]string{
		"temp,hours,size\n330,9,1\n316,20,2\n388,20,3\n": "range: temp (316 to 388 there, 20 to 60 here)\n  results: size, miss",
		"temp,size,failed\n30,,gel\n70,,gel\n":           "rpm\n  results that no run has: size, miss\n  bad conditions: 2 of 2 runs",
		"temp,size,miss\n30,,4\n":                        "rpm\n  results: miss\n  results that no run has: size\n",
	} {
		source, err := results.ReadSourceTable(relatedPlan(t, "now"), "old.csv", []byte(text))
		labtest.Must(t, err)
		labtest.Contains(t, source.Account, want)
	}
}
