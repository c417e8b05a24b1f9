package config

import (
	"fmt"
	"strings"
	"testing"

	"labagent/spec"
)

// protocolWith returns a bench whose protocol blend has some lines beside its inputs and constants.
func protocolWith(lines string) Source {
	return Source{Path: "bench.yaml", Text: []byte(`
devices:
  multiplier: {driver: multiplier}
supplies:
  vials: {to: 9}
protocols:
  blend:
    constants: {want: 120}
    inputs:
      - {key: ml, type: continuous, bounds: [1, 3]}
      - {key: base, type: categorical, values: [KOH, DBU]}
    ` + strings.ReplaceAll(strings.TrimSpace(lines), "\n", "\n    "))}
}

func planOf(t *testing.T, s Source, fields string) *Plan {
	t.Helper()
	b, err := Read(s, stockParts())
	if err != nil {
		t.Fatal(err)
	}
	return must(submit(b, fields))
}

func texts(formulas map[string]*spec.Formula) map[string]string {
	all := map[string]string{}
	for key, f := range formulas {
		all[key] = f.Canonical()
	}
	return all
}

func TestFormulasStopAtTheFirstOutput(t *testing.T) {
	b := must(Load("../../configs/colour-mixing.yaml", stockParts()))
	p := must(submit(b, `"protocol": "match_colour", "global_parameters": {"want": {"r": 10, "g": 20, "b": 30}}`))
	distance := p.Setup.Knowledge.Formulas["colour.distance"]
	at := spec.Values{"colour.r": spec.Number(12), "colour.g": spec.Number(23), "colour.b": spec.Number(36)}
	equal(t, "distance", must(distance.Number(at)), 7)
	equal(t, "formulas", len(p.Setup.Knowledge.Formulas), 1)
	equal(t, "readings", len(p.Readings), 0)
}

func TestFormulasFollowTasks(t *testing.T) {
	const ask = "{name: m, manual: Measure, values: [a, b]}"
	for name, c := range map[string]struct {
		tasks, outputs string
		formulas       map[string]string
		readings       string
	}{
		"down to readings": {`{name: c, compute: {ratio: =m.a / m.b, miss: =abs(ratio - want)}}`, "c.miss",
			map[string]string{"c.miss": "abs((m.a / m.b) - 120)"}, "m.a m.b"},
		"through later outputs": {`{name: c, compute: {ratio: =m.a / m.b, off: =ratio - want, miss: =abs(off) + m.b}}`, "c.ratio c.off c.miss",
			map[string]string{"c.off": "c.ratio - 120", "c.miss": "abs(c.ratio - 120) + m.b"}, "m.b"},
		"through exact outputs": {`{name: c, compute: {cost: '=base == "KOH" ? ml : 9', gain: =m.a - cost}}`, "c.cost c.gain",
			map[string]string{"c.cost": `(base == "KOH") ? ml : 9`, "c.gain": `m.a - ((base == "KOH") ? ml : 9)`}, "m.a"},
		"another name": {`{name: c, compute: {yield: =m.a}}`, "c.yield m.b", map[string]string{}, ""},
		"arguments": {`{name: x, run: multiplier.multiply, with: {number: =2 * ml, factor: =want}}, {name: c, compute: {y: =x.product / x.number + x.factor}}`, "c.y",
			map[string]string{"c.y": "(x.product / (2 * ml)) + 120"}, "x.product"},
		"under an if": {`{name: i, if: ml > 2, compute: {v: =2 * m.a}, else: {v: 0}}, {name: c, compute: {y: =i.v + ml}}`, "c.y",
			map[string]string{"c.y": "i.v + ml"}, "i.v"},
		"text": {`{name: vial, take: vials}, {name: c, compute: {v: '=vial.name == "x" ? m.a : 0', y: =v * vial.amount}}`, "c.y",
			map[string]string{"c.y": "c.v * 1"}, "c.v"},
	} {
		t.Run(name, func(t *testing.T) {
			outputs := "{key: " + strings.ReplaceAll(c.outputs, " ", "}, {key: ") + ", objective: minimize}"
			p := planOf(t, protocolWith(fmt.Sprintf("tasks: [%s, %s]\noutputs: [%s]", ask, c.tasks, outputs)), "")
			equal(t, "formulas", texts(p.Setup.Knowledge.Formulas), c.formulas)
			equal(t, "readings", strings.Join(p.Readings, " "), c.readings)
		})
	}
}

func TestAChainThatIsTooLongEndsInAMeasurement(t *testing.T) {
	chain := "v0: =m.a"
	for i := range 40 {
		chain += fmt.Sprintf(", v%d: =v%d + v%[2]d", i+1, i)
	}
	p := planOf(t, protocolWith("tasks: [{name: m, manual: Measure, values: [a]}, {name: c, compute: {"+chain+", y: =v40 - ml}}]\noutputs: [{key: c.y, objective: minimize}]"), "")
	values := p.Forecast(spec.Values{"ml": spec.Number(2)}, spec.Values{"m.a": spec.Number(1)}).Values
	equal(t, "readings", len(p.Readings) == 1 && strings.HasPrefix(p.Readings[0], "c.v"), true)
	equal(t, "value", must(p.Setup.Knowledge.Formulas["c.y"].Number(values)), 1<<40-2)
}

func TestTooManyMeasurementsGiveNoFormula(t *testing.T) {
	for count, want := range map[int]int{31: 2, 32: 1} {
		var names []string
		for i := range count {
			names = append(names, fmt.Sprint("a", i))
		}
		p := planOf(t, protocolWith(fmt.Sprintf("tasks: [{name: m, manual: Measure, values: [b, %s]}, {name: c, compute: {sum: =m.%s, twice: =2 * m.b}}]\n"+
			"outputs: [{key: c.sum, objective: minimize}, {key: c.twice, max: 1}]", strings.Join(names, ", "), strings.Join(names, " + m."))), "")
		equal(t, "formulas", len(p.Setup.Knowledge.Formulas), want)
		equal(t, "the small one", p.Setup.Knowledge.Formulas["c.twice"].String(), "2 * m.b")
	}
}
