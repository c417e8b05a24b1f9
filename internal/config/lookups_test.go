package config

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/beacon"
	"labagent/optimizer/grid"
	"labagent/optimizer/random"
	"labagent/spec"
)

const withFields = `
devices: {valve: {driver: vici, port: /dev/v, positions: 10}}
supplies: {plate: {rows: 8, columns: 12}}
protocols:
  p:
    inputs:
      - key: solvent
        type: categorical
        values: &solvents
          water: {port: 2, density: 1.0, kind: protic, boils: 100}
          toluene: {port: 3, density: 0.87, kind: aprotic, boils: 111}
      - {key: ml, type: discrete, values: [1, 2]}
    constraints: [ml * 50 < solvent.boils]
    tasks:
      - {name: prime, each: *solvents, run: valve.select, with: {port: $port}}
      - {name: pick, run: valve.select, with: {port: =solvent.port}}
      - {name: spot, take: plate}
      - {name: ask, manual: "{solvent.kind} in {spot.well}", values: [g]}
    outputs:
      - {key: ask.g, expect: =ml * solvent.density}
      - {key: share, formula: =ask.g / solvent.density, objective: maximize}
campaigns: [{name: c, protocol: p, stop_when: share > solvent.port}]
`

func planOfText(text string, edits ...string) (*Plan, error) {
	parts := stockParts()
	parts.Optimizers = []optimizer.Type{bayes.Type(), grid.Type(), random.Type()}
	bench, err := Read(Source{Path: "b.yaml", Text: []byte(strings.NewReplacer(edits...).Replace(text))}, parts)
	if err != nil {
		return nil, err
	}
	return bench.Plan(bench.Campaigns[0].Submission)
}

func TestFormulasReadFields(t *testing.T) {
	plan := must(planOfText(withFields))
	values := plan.Forecast(spec.Values{"solvent": spec.Text("toluene"), "ml": spec.Number(2)}, spec.Values{"ask.g": spec.Number(1.74)}).Values
	equal(t, "values", values.List([]string{"pick.port", "prime_water.port", "share"}), "pick.port = 3, prime_water.port = 2, share = 2")
	equal(t, "points", len(slices.Collect(plan.Domain.Cells(false))), 3)
	equal(t, "the optimizer's formula", plan.Setup.Knowledge.Formulas["share"].Canonical(), "ask.g / solvent.density")
	equal(t, "stops", must(plan.Stop.Holds(spec.Values{"solvent": spec.Text("water"), "share": spec.Number(2.5)})), true)
}

func TestFaultsInFieldsAndPlates(t *testing.T) {
	for _, c := range []struct{ old, text, want string }{
		{", boils: 111", "", "11:11: toluene has no boils, as water has"},
		{"boils: 111", "boils: hot", "11:67: the boils of toluene is text, but that of water is a number"},
		{"boils: 111", "boils: ", "the boils of toluene needs a value"},
		{"boils: 111", "b-p: 1", "cannot name a field"},
		{"=solvent.port", "=solvent.prot", `16:54: unknown field of solvent "prot"; did you mean "port"?`},
		{"=solvent.port", "=solvent.kind", "solvent.kind is text"},
		{"=solvent.port", "=solvent.boils", "10:63: for water, solvent.boils goes beyond what valve.select can take"},
		{"name: pick", "name: solvent", "16:16: solvent.boils is a field of the input solvent, so no task"},
		{"    tasks:", "    constants: {solvent.port: 1}\n    tasks:", "10:25: solvent.port is already the name of another value"},
		{"{solvent.kind}", "{solvent.knd}", `did you mean "kind"?`},
		{"values: [1, 2]", "values: {1: {a: 1}}", "expected a list"},
		{"rows: 8, ", "", "3:12: a plate needs rows and columns"},
		{"rows: 8", "rows: 53", "from 1 to 52 rows"},
		{"rows: 8", "rows: 8, border: 4", "leave some wells"},
		{"rows: 8", "rows: 8, amount: 4", "either numbered"},
		{"rows: 8", "rows: 8, from: 13", `"13" is no well`},
		{"rows: 8", "rows: 8, from: I1", "I1 is not among the wells A1 to H12"},
		{"rows: 8", "rows: 8, by: column, from: A2, to: H1", "H1 comes before A2, since the plate is filled by column"},
	} {
		if _, err := planOfText(withFields, c.old, c.text); len(spec.Split(err)) != 1 || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s: got %v, want only %s", c.text, err, c.want)
		}
	}
}

func TestAChangedFieldChangesTheMeaning(t *testing.T) {
	before := must(planOfText(withFields)).Meaning()
	for edit, want := range map[[2]string]string{
		{"density: 0.87", "density: 0.9"}: `fields.solvent.toluene.density was "0.87", is now "0.9"`,
		{"kind: protic", "kind: wet"}:     `fields.solvent.water.kind was "protic", is now "wet"`,
		{"boils: 111", "boils: 110"}:      "",
	} {
		equal(t, edit[1], strings.Join(before.Differences(must(planOfText(withFields, edit[:]...)).Meaning()), ""), want)
	}
}

const withPairs = `
protocols:
  p:
    inputs:
      - {key: s1, type: categorical, values: {w: {most: 1}, e: {most: 2}, t: {most: 3}}}
      - {key: s2, type: categorical, values: [e, t, d]}
      - {key: a, type: continuous, bounds: [1, 2], step: 1, allow_zero: true}
      - {key: b, type: continuous, bounds: [1, 2], step: 1, allow_zero: true}
    constraints: [s1 < s2, (a > 0) == (b > 0), (s2 == "d") != (a > 1), a + b <= s1.most + 1]
    outputs: [{key: y}, {key: z, formula: =y / s1.most, objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p}]
`

// sampled runs a campaign for so many batches, or until no point is left.
func sampled(t *testing.T, plan *Plan, batches int, measure func(spec.Values) map[string]float64) (points []spec.Values) {
	t.Helper()
	b := must(beacon.New(plan.Protocol.Optimizer, plan.Setup))
	defer b.Close()
	for range batches {
		batch, err := b.Sample(t.Context(), 3)
		if errors.Is(err, optimizer.ErrExhausted) {
			break
		}
		for _, s := range must(batch, err) {
			values := plan.Domain.Values(s.Point)
			points = append(points, values)
			b.Report(optimizer.Result{ID: len(points), Status: optimizer.Measured, Point: s.Point, Outputs: measure(values)})
		}
	}
	return points
}

func TestEveryOptimizerTriesEachAllowedPairOnce(t *testing.T) {
	most := map[string]int{"w": 1, "e": 2, "t": 3}
	for _, kind := range []string{"grid", "random", "bayes"} {
		for _, fixed := range []string{"", "e"} {
			want, got := map[string]int{}, map[string]int{}
			for _, pair := range strings.Fields("we wt wd et ed td") {
				for ab := range 9 {
					s1, s2, a, b := pair[:1], pair[1:], ab/3, ab%3
					if (a > 0) == (b > 0) && (s2 == "d") != (a > 1) && a+b <= most[s1]+1 && (fixed == "" || fixed == s1) {
						want[fmt.Sprintf("a = %d, b = %d, s1 = %s, s2 = %s", a, b, s1, s2)] = 1
					}
				}
			}
			edits := []string{"grid", kind}
			if fixed != "" {
				edits = append(edits, "protocol: p", "protocol: p, global_parameters: {s1: e}")
			}
			for _, p := range sampled(t, must(planOfText(withPairs, edits...)), 100, func(p spec.Values) map[string]float64 {
				y := p["a"].Float() - p["b"].Float()/2
				return map[string]float64{"y": y, "z": y / float64(most[p["s1"].String()])}
			}) {
				got[p.List(nil)]++
			}
			if !maps.Equal(got, want) {
				t.Errorf("%s with s1 = %q tried\n%v, want\n%v", kind, fixed, got, want)
			}
		}
	}
}

func TestBayesReachesALimitThatAFieldSetsAndKeepsItStrictly(t *testing.T) {
	plan := must(planOfText(withPairs, "grid", "bayes", "step: 1, ", "", "[1, 2]", "[0.1, 2]", `(s2 == "d") != (a > 1), a + b`, "0.7*a + 1.3*b", " + 1]", " * 0.3]"))
	most, best := map[string]float64{"w": 1, "e": 2, "t": 3}, 0.0
	for _, p := range sampled(t, plan, 8, func(p spec.Values) map[string]float64 {
		y := p["a"].Float() + 2*p["b"].Float()
		return map[string]float64{"y": y, "z": y / most[p["s1"].String()]}
	}) {
		a, b, m := p["a"].Float(), p["b"].Float(), most[p["s1"].String()]
		if best = max(best, (a+2*b)/m); float64(0.7*a)+float64(1.3*b) > m*0.3 || (a > 0) != (b > 0) {
			t.Errorf("%v breaks a constraint", p)
		}
	}
	if optimum := (0.1 + 2*(0.9-0.07)/1.3) / 3; best < 0.99*optimum {
		t.Errorf("the best is %v, and the optimum %v", best, optimum)
	}
}

func TestLateResultsAreMatchedByWell(t *testing.T) {
	plan := must(planOfText(withFields))
	large := "g"
	for column := range 48 {
		large += fmt.Sprint(",", column+1)
	}
	for i, row := range append(strings.Split("ABCDEFGHIJKLMNOPQRSTUVWXYZ", ""), "AA", "AB") {
		large += "\n" + row + strings.Repeat(fmt.Sprint(",", i+1), 48)
	}
	for text, want := range map[string]string{
		"Well,g\nA01,5\nA02,6\nAB07,7\nb3,8": "[{2 A1 map[ask.g:5]} {4 AB7 map[ask.g:7]} {5 B3 map[ask.g:8]}]",
		"g,1,2,3\nA,5,0,0\nB,0,0,8":          "[{2 A1 map[ask.g:5]} {3 B3 map[ask.g:8]}]",
		large:                                "[{2 A1 map[ask.g:1]} {3 B3 map[ask.g:2]} {18 Q48 map[ask.g:17]} {29 AB7 map[ask.g:28]}]",
	} {
		if got, _, err := plan.ReadMatches("t", []byte(text), "spot.well", []string{"A1", "B3", "Q48", "AB7"}, nil); fmt.Sprint(got) != want {
			t.Errorf("got %v and %v, want %s", got, err, want)
		}
	}
}
