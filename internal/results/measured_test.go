package results

import (
	"fmt"
	"strings"
	"testing"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
)

const assay = `
protocols:
  p:
    inputs: [{key: ml, type: continuous, bounds: [1, 3]}]
    tasks:
      - {name: hplc, manual: Inject it, values: [area, blank, purity]}
      - {name: net, if: ml > 0, compute: {area: =hplc.area - hplc.blank}, else: {area: 0}}
    outputs:
      - {key: rate, formula: =net.area / ml, objective: maximize}
      - {key: hplc.purity, min: 90, sd: =hplc.blank / ml}
`

// heard gives what an optimizer hears of each row of a table.
func heard(t *testing.T, bench, table string) (string, error) {
	t.Helper()
	b, err := config.Read(config.Source{Path: "bench.yaml", Text: []byte(bench)}, config.Parts{Optimizers: []optimizer.Type{bayes.Type()}, Hardware: hal.NewBench(hal.WallClock{})})
	if err != nil {
		t.Fatal(err)
	}
	plan, err := b.Plan(config.Submission{Name: "c", Protocol: "p"})
	if err != nil {
		t.Fatal(err)
	}
	rows, _, err := ReadRows(plan, []DataFile{{Name: "t.csv", Data: []byte(table)}})
	var lines []string
	for _, r := range rows {
		lines = append(lines, strings.ReplaceAll(fmt.Sprint(r.Status+" ", r.Outputs, r.Readings, r.Bounds, r.SD), "map", ""))
	}
	return strings.Join(lines, "\n"), err
}

func TestRowsGiveReadingsBoundsAndErrors(t *testing.T) {
	const table = "ml,hplc.area,blank,purity,Purity (SD),rate\n2,50,10,95,,\n2,<30,10,>99,0.5,\n2,50,-2,95,0,\n2,,,,,7\n2,,,,1,\n"
	const want = `measured [hplc.purity:95 rate:20] [net.area:40] [] [hplc.purity:5]
measured [] [] [hplc.purity:>99 net.area:≤20 rate:≤10] [hplc.purity:0.5]
measured [hplc.purity:95 rate:26] [net.area:52] [] []
measured [rate:7] [] [] []
pending [] [] [] []`
	if got, err := heard(t, assay, table); got != want || err != nil {
		t.Errorf("got %v\n%s", err, got)
	}
}

func TestTheColumnOfAnError(t *testing.T) {
	const plain = "protocols: {p: {inputs: [{key: x, type: continuous, bounds: [0, 1]}], outputs: [{key: y, objective: maximize%s}]}}"
	for _, c := range []struct{ keys, table, want string }{
		{"", "x,y,y_sd\n1,5,2\n", "[y:2]"},
		{", column: Isolated yield", "x,Isolated yield SD,Isolated yield\n1,2,5\n", "[y:2]"},
		{", sd: {column: Spread}", "x,y,Spread\n1,5,2\n", "[y:2]"},
		{"}, {key: y_sd", "x,y,y_sd\n1,5,2\n", "[y:5 y_sd:2] [] [] []"},
		{"}, {key: spread, column: Y SD", "x,y,y_sd\n1,5,2\n", "[spread:2 y:5] [] [] []"},
		{"", "x,y,y_sd\n1,5,-2\n", "not negative"},
		{"", "x,y,y_sd\n1,5,<2\n", "not a number"},
		{", unit: mg", "x,y,y SD (%)\n1,5,2\n", "mg"},
	} {
		got, err := heard(t, fmt.Sprintf(plain, c.keys), c.table)
		if !strings.Contains(fmt.Sprint(got, err), c.want) {
			t.Errorf("with %q, %q gave %s, %v; want %s", c.keys, c.table, got, err, c.want)
		}
	}
}
