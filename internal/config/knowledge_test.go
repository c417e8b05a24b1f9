package config

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

const dye = `outputs:
  - {key: score, formula: =miss + cost, objective: minimize}
  - {key: miss, formula: =abs(red - want)}
  - {key: red, sd: =want / 100, expect: =want / ml}
  - {key: cost, formula: =0.5 * ml, max: 1}`

func rewritten(s Source, pairs ...string) Source {
	s.Text = []byte(strings.NewReplacer(pairs...).Replace(string(s.Text)))
	return s
}

func TestOutputFormulasReadEachOtherInAnyOrder(t *testing.T) {
	p := planOf(t, protocolWith(dye), `"global_parameters": {"want": 50}`)
	known := p.Setup.Knowledge
	equal(t, "formulas", texts(known.Formulas), map[string]string{"score": "abs(red - 50) + (0.5 * ml)", "miss": "abs(red - 50)", "cost": "0.5 * ml"})
	equal(t, "rough", known.Rough["red"].String(), "50 / ml")
	equal(t, "sd", must(p.SD["red"].Number(nil)), 0.5)
	equal(t, "score", p.Forecast(spec.Values{"ml": spec.Number(2)}, spec.Values{"red": spec.Number(43)}).Values["score"], spec.Number(8))
	equal(t, "too dear to propose", p.Setup.Domain.Feasible(domain.Point{2.5, 0}), false)
	equal(t, "too dear to list", p.Domain.Feasible(domain.Point{2.5, 0}), true)
	equal(t, "modelled", p.Protocol.Modelled(), []string{"In blend, score is modelled from red.", "In blend, cost follows from the inputs exactly, and needs no model."})
}

func TestOnlyAFormulaIsPartOfTheMeaning(t *testing.T) {
	was := planOf(t, protocolWith(dye), "").Meaning()
	differences := func(pairs ...string) []string {
		return was.Differences(planOf(t, rewritten(protocolWith(dye), pairs...), "").Meaning())
	}
	equal(t, "beliefs", differences("=want / 100", "3", "=want / ml", "7", "[1, 3]", "[1, 3], expect: 2", "0.5 * ml", "0.50*ml"), nil)
	equal(t, "formula", differences("0.5 * ml", "ml"), []string{`outputs.cost.formula was "=0.5 * ml", is now "=ml"`})
}

func TestExpectOnInputs(t *testing.T) {
	s := rewritten(protocolWith(dye), "[1, 3]", "[1, 3], expect: [1.5, 2]", "[KOH, DBU]", "[KOH, DBU], expect: DBU")
	equal(t, "both", planOf(t, s, "").Setup.Knowledge.Expected, map[string]optimizer.Expected{"ml": {Lo: 1.5, Hi: 2}, "base": {Names: []string{"DBU"}}})
	equal(t, "one fixed", planOf(t, s, `"global_parameters": {"base": "KOH"}`).Setup.Knowledge.Expected, map[string]optimizer.Expected{"ml": {Lo: 1.5, Hi: 2}})
	s = rewritten(protocolWith(dye), "[1, 3]", "[1, 3], allow_zero: true, expect: 0")
	equal(t, "none of it", planOf(t, s, "").Setup.Knowledge.Expected, map[string]optimizer.Expected{"ml": {}})
}

func TestFaultsInWhatIsKnown(t *testing.T) {
	const task = "tasks: [{name: red, manual: Look, values: [x]}]\n    outputs:"
	for says, pairs := range map[string][]string{
		"score is calculated from itself: score reads miss reads score": {"red - want", "score - want"},
		"cost is calculated from itself: cost reads cost":               {"0.5 * ml", "cost"},
		"a formula starts with =":                                       {"=0.5 * ml", "0.5 * ml"},
		"base is text":                                                  {"=0.5 * ml", "=base"},
		"unknown name \"rde\"":                                          {"red - want", "rde - want"},
		"nothing is measured":                                           {"sd: =want / 100, expect:", "formula:"},
		"red.x is already a task's value":                               {"outputs:", task, "key: red, sd: =want / 100, expect:", "key: red.x, formula:", "red - want", "want"},
		"put sd on red":                                                 {"key: miss,", "key: miss, sd: 1,"},
		"so it takes no sd":                                             {"key: cost,", "key: cost, sd: {column: SD},"},
		"so it takes no expect":                                         {"key: cost,", "key: cost, expect: 1,"},
		"the sd of red must be a number that is not negative":           {"=want / 100", "=-want"},
		`"column" is missing`:                                           {"=want / 100", "{}"},
		"write sd: =red_sd":                                             {"=want / 100", "{column: SD}", "want: 120", "want: 120, red_sd: 1"},
		"red is known only after the run; expect reads":                 {"=want / ml", "=red"},
		"on an output, expect is a number":                              {"=want / ml", "[1, 2]"},
		"expect lies outside ml, which goes from 1 to 3":                {"[1, 3]", "[1, 3], expect: [2, 4]"},
		"lower end":                {"[1, 3]", "[1, 3], expect: [3, 2]"},
		"one value, or a range":    {"[1, 3]", "[1, 3], expect: [1, 2, 3]"},
		"none of the values of ml": {"continuous, bounds: [1, 3]", "discrete, values: [1, 3], expect: 2"},
		"unknown value \"DBN\"":    {"[KOH, DBU]", "[KOH, DBU], expect: [DBN]"},
		"or a list of them":        {"[KOH, DBU]", "[KOH, DBU], expect: []"},
	} {
		if faults := faultsOf(rewritten(protocolWith(dye), pairs...)); len(faults) != 1 || !strings.Contains(faults[0].Error(), says) {
			t.Errorf("want one fault that says %q, got: %v", says, errors.Join(faults...))
		}
	}
	if _, err := submit(must(Read(protocolWith(dye), stockParts())), `"global_parameters": {"want": -1}`); err == nil || !strings.Contains(err.Error(), "the sd of red") {
		t.Errorf("a constant made the sd negative: %v", err)
	}
}

func TestAnExpectWithNoValueIsWarnedOf(t *testing.T) {
	warnings := func(expect, campaigns string) []error {
		s := rewritten(protocolWith(dye), "=want / ml", expect)
		s.Text = append(s.Text, campaigns...)
		return slices.DeleteFunc(must(Read(s, stockParts())).Warnings, func(w error) bool { return strings.Contains(w.Error(), "no task") })
	}
	equal(t, "of a sound one", len(warnings("=sqrt(ml - 1)", "")), 0)
	const campaign = "\ncampaigns: [{name: c, protocol: blend, global_parameters: {want: 9}}]"
	for _, c := range []struct{ expect, campaigns, says string }{
		{"=sqrt(ml - 20)", "", "ml = "},
		{"=sqrt(ml - 20)", campaign, "ml = "},
		{"=log(ml - 1)", "", "ml = 1)"},
		{"=1 / (3 - ml)", "", "ml = 3)"},
		{"=log(want - 9)", campaign, "want = 9)"},
	} {
		got := warnings(c.expect, c.campaigns)
		if len(got) != 1 || position(got[0]).Line == 0 || !strings.Contains(got[0].Error(), "the expect of red") || !strings.Contains(got[0].Error(), c.says) {
			t.Errorf("%s: want one placed warning with %q, got %q", c.expect, c.says, got)
		}
	}
}

func TestWhatAnOutputIsCalculatedFrom(t *testing.T) {
	equal(t, "from", planOf(t, protocolWith(dye), "").Protocol.CalculatedFrom(),
		map[string][]string{"score": {"cost", "miss", "red"}, "miss": {"red"}, "red": nil, "cost": nil})
}
