package config

import (
	"fmt"
	"strings"
	"testing"

	"labagent/spec"
)

const titration = `devices:
  base: {driver: ne1000, port: /dev/a, diameter_mm: 14.43}
  meter: {driver: ezo_ph, port: /dev/b}
  lamp: {driver: relay, pin: GPIO17}
supplies:
  naoh: {amount: 500, unit: mL}
routines:
  flush:
    tasks: [{name: twice, do: give, with: {ml: 1}, times: 2}, {name: light, run: lamp.on}]
  give:
    parameters: {ml: {default: 2, max: 10}}
    tasks:
      - {name: push, run: base.dose, with: {ml: =ml}}
protocols:
  p:
    inputs: [{key: first, type: continuous, bounds: [1, 3]}]
    tasks:
      - {name: start, do: give, with: {ml: =first}}
      - name: titrate
        until: probe.ph > 7
        at_most: 40
        tasks:
          - {name: stock, take: naoh, amount: "=previous(probe.ph, 0) < 5 ? 0.5 : 0.1"}
          - {name: add, do: give, with: {ml: =stock.amount}}
          - {name: probe, run: meter.read}
      - {name: total, compute: {ml: =sum(add.push.ml) - blank.titrate.turns}}
    cleanup: [{name: empty, wait: 1s}]
    outputs: [{key: total.ml, objective: minimize}, {key: titrate.turns}]
campaigns:
  - name: c
    protocol: p
    max_protocol_runs: 5
    before: flush
    standby: {do: give, for: 2h}
    controls:
      - {name: blank, every: 5, inputs: {first: 0.5}, limits: {titrate.turns: {max: 3}}}
`

func titrationWith(t *testing.T, pairs ...string) Source {
	t.Helper()
	text := titration
	for i := 0; i < len(pairs); i += 2 {
		if !strings.Contains(text, pairs[i]) {
			t.Fatalf("the file has no %q", pairs[i])
		}
		text = strings.Replace(text, pairs[i], pairs[i+1], 1)
	}
	return Source{Path: "bench.yaml", Text: []byte(text)}
}

func titrationPlan(t *testing.T, pairs ...string) *Plan {
	t.Helper()
	b := must(Read(titrationWith(t, pairs...), stockParts()))
	return must(b.Plan(b.Campaigns[0].Submission))
}

func TestOneMistakeInARoutineLoopOrControlGivesOneFault(t *testing.T) {
	for _, c := range []struct {
		old, new, want string
		line           int
	}{
		{"do: give, with: {ml: =first}", "do: giv", `did you mean "give"`, 18},
		{"do: give, with: {ml: =first}", "do: base.dose", "write run: base.dose", 18},
		{"{ml: =first}", "{mL: =first}", `did you mean "ml"`, 18},
		{"bounds: [1, 3]", "bounds: [1, 30]", "goes beyond what give can take", 16},
		{"with: {ml: 1}", "with: {ml: 11}", "above the maximum of 10", 9},
		{"run: base.dose, with: {ml: =ml}", "do: flush", "flush calls give calls flush", 13},
		{"with: {ml: =ml}", "with: {ml: =first}", `unknown name "first"`, 13},
		{"{default: 2, max: 10}", "{default: 20, max: 10}", "above the maximum", 11},
		{"{default: 2, max: 10}", "2", "is written ml: {default: 2}", 11},
		{"{default: 2, max: 10}", "{default: 2, max: 10, text: true}", "are for numbers", 11},
		{"times: 2", "times: 2.5", "whole number", 9},
		{"times: 2", "times: 0", "whole number", 9},
		{"times: 2", "times: 2, retries: 1", "never be sent twice", 9},
		{"times: 2", "times: 2, until: twice.turns > 1", "either times or until", 9},
		{"times: 2", "times: 2, at_most: 3", "at_most goes with", 9},
		{"run: meter.read", "run: meter.read, times: 2", "times goes with tasks or parallel or do", 25},
		{"        at_most: 40\n", "", "until needs at_most", 20},
		{"at_most: 40", "at_most: 100001", "from 1 to 100000", 21},
		{"with: {ml: =stock.amount}", "times: 99999", "the limit is 1000000", 21},
		{"{name: total,", "{name: more, do: give, times: =round(probe.ph)}\n      - {name: total,", "needs at_most", 26},
		{"previous(probe.ph, 0)", "previous(probe.ph)", "no value in the first turn", 23},
		{"{name: probe,", "{name: some, if: first > 2, tasks: [{name: r, run: meter.read}, {name: d, wait: \"=previous(r.ph, 0)\"}]}\n          - {name: probe,", "when some is skipped", 25},
		{"probe.ph > 7", "probe.ph > blank.total.ml", "before it has been run", 36},
		{"previous(probe.ph, 0)", "previous(probe.pH, 0)", `did you mean "probe.ph"`, 23},
		{"previous(probe.ph, 0)", "previous(first, 0)", "is in none", 23},
		{"previous(probe.ph, 0)", "sum(total.ml)", "not known yet", 23},
		{"sum(add.push.ml)", "previous(add.push.ml)", "only within the loop titrate", 26},
		{"sum(add.push.ml)", "sum(2 * add.push.ml)", "takes one value", 26},
		{"sum(add.push.ml)", "sum(start.push.ml)", "is in none", 26},
		{"blank.titrate.turns", "blank.titrate.turn", `did you mean "blank.titrate.turns"`, 26},
		{"{name: empty, wait: 1s}", "{name: empty, take: naoh, amount: 1}", "cannot depend on a supply", 27},
		{"before: flush", "before: flsh", `did you mean "flush"`, 33},
		{"before: flush", "before: {do: flush, for: 1h}", "for goes with standby", 33},
		{"before: flush", "before: {do: give, with: {ml: 11}}", "above the maximum", 33},
		{"{name: light, run: lamp.on}", "{name: light, manual: Look}", "waits for a person", 33},
		{"{do: give, for: 2h}", "give", "how long it may last", 34},
		{"for: 2h", "for: 2", "with its unit", 34},
		{"every: 5", "every: 0", "at least 1", 36},
		{"{first: 0.5}", "{}", "needs a value for the input first", 36},
		{"{first: 0.5}", "{frst: 0.5}", `did you mean "first"`, 36},
		{"{first: 0.5}", "{first: 12}", "cannot be made", 36},
		{"{titrate.turns: {max: 3}}", "{turns: {max: 3}}", `unknown output "turns"`, 36},
		{"{max: 3}", "{min: 4, max: 3}", "above its max", 36},
		{"campaigns:", "campaigns:\n  - {name: other, protocol: p, max_protocol_runs: 1}", "needs a control called blank", 30},
	} {
		faults := faultsOf(titrationWith(t, c.old, c.new))
		if len(faults) != 1 || position(faults[0]).Line != c.line || !strings.Contains(faults[0].Error(), c.want) {
			t.Errorf("%q -> %q: want one fault with %q on line %d, got %q", c.old, c.new, c.want, c.line, faults)
		}
	}
}

func TestAnInputIsKeptToTheFormatOfADeviceWithinARoutine(t *testing.T) {
	direct := titrationPlan(t, "do: give, with: {ml: =first}", "run: base.dose, with: {ml: =first}").Domain.Inputs[0].Resolution
	equal(t, "the pump has a resolution", direct > 0, true)
	equal(t, "resolution", titrationPlan(t).Domain.Inputs[0].Resolution, direct)
}

func TestAnInputThatCountsTurnsIsKeptWhole(t *testing.T) {
	equal(t, "resolution", titrationPlan(t, "with: {ml: =first}", "times: =first", "first: 0.5", "first: 0").Domain.Inputs[0].Resolution, 1)
}

func TestSuppliesAreReservedForTheWorstCase(t *testing.T) {
	const amount = `"=previous(probe.ph, 0) < 5 ? 0.5 : 0.1"`
	for _, c := range []struct {
		pairs []string
		want  float64
	}{
		{nil, 40 * 0.5},
		{[]string{amount, "=titrate.turns / 10"}, 40 * 41 / 2 / 10.0},
		{[]string{amount, `"=min(0.25, 7 - previous(probe.ph, 0))"`}, 40 * 0.25},
		{[]string{amount, "=first", "probe.ph > 7", "sum(stock.amount) >= 6 or probe.ph > 7"}, 6},
		{[]string{amount, "=first", "until: probe.ph > 7\n        at_most: 40", "times: =2 * first"}, 8},
	} {
		p := titrationPlan(t, c.pairs...)
		for _, needed := range p.Forecast(spec.Values{"first": spec.Number(2)}, nil).Needs {
			equal(t, fmt.Sprint(c.pairs), fmt.Sprintf("%.9g", needed), fmt.Sprint(c.want))
		}
	}
}

func TestAForecastKnowsNothingOfALoopThatMeasures(t *testing.T) {
	values := titrationPlan(t).Forecast(spec.Values{"first": spec.Number(2)}, spec.Values{"probe.ph": spec.Number(8)}).Values
	equal(t, "values", values.List([]string{"start.push.ml", "probe.ph", "titrate.turns", "add.push.ml", "sum(add.push.ml)"}), "start.push.ml = 2, probe.ph = 8")
}

func TestRoutinesThatDoubleAtEachLevelAreRefusedQuickly(t *testing.T) {
	text := "routines:\n  r0: {tasks: [{name: a, wait: 1s}]}\n"
	for i := range 100 {
		text += fmt.Sprintf("  r%d: {tasks: [{name: a, do: r%d}, {name: b, do: r%[2]d}]}\n", i+1, i)
	}
	faults := faultsOf(Source{Path: "bench.yaml", Text: []byte(text)})
	equal(t, "refused", len(faults) > 0 && strings.Contains(faults[0].Error(), "past its limit of 5000 tasks"), true)
}

func TestMeaningOfRoutinesLoopsAndControls(t *testing.T) {
	was := titrationPlan(t).Meaning()
	for _, c := range []struct{ old, new, place string }{
		{"at_most: 40", "at_most: 50", ""},
		{"every: 5", "every: 3", ""},
		{"for: 2h", "for: 3h", ""},
		{"times: 2", "times: 3", "before.twice.times"},
		{"probe.ph > 7", "probe.ph > 8", "tasks.titrate.until"},
		{"=stock.amount", "=stock.amount / 2", "tasks.add.push.with.ml"},
		{"GPIO17", "GPIO18", "devices.lamp.pin"},
		{"{first: 0.5}", "{first: 0.6}", "controls.blank.inputs.first"},
		{"lamp.on", "lamp.off", "before.light.run"},
	} {
		got := strings.Join(was.Differences(titrationPlan(t, c.old, c.new).Meaning()), "\n")
		if !strings.HasPrefix(got, c.place) || c.place == "" && got != "" {
			t.Errorf("%s -> %s: got %q, want a change at %q", c.old, c.new, got, c.place)
		}
	}
}

func TestARequestCannotPutAControlOutsideTheBounds(t *testing.T) {
	b := must(Read(titrationWith(t), stockParts()))
	s := b.Campaigns[0].Submission
	for first, allowed := range map[float64]bool{0.5: true, 2: true, 9: false} {
		s.Controls = []Control{{Name: "blank", Every: 1, Inputs: Parameters{"first": spec.Number(first)}}}
		equal(t, fmt.Sprint(first), must(b.Plan(s)).CheckRequest() == nil, allowed)
	}
}
