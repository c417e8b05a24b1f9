package config

import (
	"fmt"
	"strings"
	"testing"
)

const withTables = `
supplies: {vials: {from: 1, to: 3}}
protocols:
  p:
    inputs: [{key: s, column: Sample Name, type: categorical, values: [C1CCCCC1, O], words: {water: O}, descriptors: x.csv}]
    tasks: [{name: vial, take: vials}, {name: hplc, manual: Measure, values: [area]}]
    outputs: [{key: hplc.area, objective: maximize}]
campaigns: [{name: c, protocol: p, data: d.csv}]
`

// A journal may hold tables that an earlier release read, and this one refuses.
func restoredWithTables(t *testing.T) *Plan {
	t.Helper()
	bench, err := Restore(Source{Path: "b.yaml", Text: []byte(withTables), Files: map[string][]byte{
		"x.csv": []byte("smiles,bp\nc1ccccc1,80\nO,100"), "d.csv": []byte("s,Area (SD)\nO,1"),
	}}, stockParts())
	if err != nil {
		t.Fatal(err)
	}
	if said := fmt.Sprint(bench.Warnings); !strings.Contains(said, `no row for "C1CCCCC1"`) {
		t.Errorf("the warnings are %s", said)
	}
	plan, err := bench.Plan(bench.Campaigns[0].Submission)
	if err != nil {
		t.Fatal(err)
	}
	return plan
}

func TestLateResultsFollowTheBenchFile(t *testing.T) {
	plan := restoredWithTables(t)
	for _, c := range []struct{ key, text, want string }{
		{"s", "Sample Name,Area\nWater,5", "[{2 O map[hplc.area:5]}]"},
		{"vial.number", "Vial,Area\n91,0\nVial 3,7\n4,1", "[{3 3 map[hplc.area:7]}]"},
	} {
		if got, _, err := plan.ReadMatches("t", []byte(c.text), c.key, nil, nil); fmt.Sprint(got) != c.want {
			t.Errorf("by %s: got %v and %v, want %s", c.key, got, err, c.want)
		}
	}
}
