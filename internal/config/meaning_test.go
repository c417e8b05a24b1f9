package config

import (
	"slices"
	"strings"
	"testing"
)

func meaningOf(b *Bench) Meaning { return must(b.Plan(b.Campaigns[0].Submission)).Meaning() }

func TestHarmlessEditsKeepTheMeaning(t *testing.T) {
	before := meaningOf(restored(t))
	for _, pairs := range [][]string{
		{"/dev/ttyRIG", "tcp://rig:5025"},
		{"baud: 9600", "baud: 115200"},
		{"timeout: 500ms", "timeout: 2s"},
		{"timeout: 20m", "timeout: 1h"},
		{"retries: 2", "retries: 5"},
		{"max_protocol_runs: 20", "max_protocol_runs: 40"},
		{"[30, 90]", "[40, 60]"},
		{"max: 100}", "max: 95}"},
		{"send: SPARE", "send: OTHER"},
		{"send: STOP", "send: HALT"},
		{"# Uses", "# Now uses"},
		{"=minutes * 60", "=(minutes)*6e1"},
		{"(volts - 0.5) * 5", "(volts-0.5)*5"},
		{"wait: 90s", "wait: 1m30s"},
		{"{name: vial, take: vials}", "take: vials\n        name: vial"},
		{"  oven: {", "  idle: {driver: multiplier}\n  oven: {"},
		{"profile: oven.yaml", "profile: ./oven.yaml, actions: {door: {steps: [{send: OPEN}]}}"},
		{"target: 80", "target: 70"},
		{"type: random", "type: bayes"},
	} {
		if differences := before.Differences(meaningOf(restored(t, pairs...))); differences != nil {
			t.Errorf("%q: %q", pairs, differences)
		}
	}
}

func TestEditsThatChangeResultsAreNamed(t *testing.T) {
	before := meaningOf(restored(t))
	for want, pairs := range map[string][]string{
		`tasks.dose_kcl.with.ml was "=kcl", is now "=2 * kcl"`: {"ml: =$each", "ml: =2*$each"},
		`tasks.select_kcl.with.port was "3", is now "4"`:       {"port: 3", "port: 4"},
		`constants.rinse.ml was "2", is now "3"`:               {"seed:", "global_parameters: {rinse: {ml: 3}}\n    seed:"},
		`devices.rig.actions.dose.steps.1.send was`:            {"DOSE {", "PUMP {"},
		`devices.oven.actions.heat.steps.1.send was`:           {"SET {", "SETF {"},
		`devices.rig.derive.bar was`:                           {"* 5}", "* 4}"},
		`tasks.probe.samples was "5"`:                          {"samples: 5", "samples: 3"},
		`tasks.settle.for was "30s"`:                           {"for: 30s", "for: 5s"},
		`tasks.add_kcl.else.dose_kcl.ml was`:                   {"dose.ml: 0", "dose.ml: 1"},
		`cleanup.drain.wait was "90 seconds", and is gone`:     {"      - {name: drain, wait: 90s}\n", ""},
		`tasks was "vial, draw,`:                               {"      - {name: vial, take: vials}\n", "", "      - {name: mark", "      - {name: vial, take: vials}\n      - {name: mark"},
		`inputs.kcl was "a number in mL"`:                      {"        unit: mL", "        unit: L"},
		`outputs.probe.bar is new`:                             {"key: probe.bar_sd", "key: probe.bar"},
	} {
		differences := before.Differences(meaningOf(restored(t, pairs...)))
		if !slices.ContainsFunc(differences, func(d string) bool { return strings.HasPrefix(d, want) }) {
			t.Errorf("want %q among %q", want, differences)
		}
	}
}

func TestAnEmulatorIsNotTheInstrument(t *testing.T) {
	with := func(options string) Meaning {
		return meaningOf(must(Read(Source{Path: "f", Text: []byte(`
devices: {a: {driver: analyzer` + options + `}}
protocols:
  p:
    inputs: [{key: s.product, type: discrete, values: [1, 2]}]
    tasks: [{name: s, run: a.score}]
    outputs: [{key: s.loss, objective: minimize}]
campaigns: [{name: c, protocol: p}]`)}, stockParts())))
	}
	equal(t, "a slower emulator", with("").Differences(with(", delay: 1s")), nil)
	equal(t, "a real port", with("").Differences(with(", port: /dev/ttyUSB0")), []string{`devices.a.driver was "analyzer, emulated", is now "analyzer"`})
}

// Differences names each place where now is not the same as m.
func (m Meaning) Differences(now Meaning) []string {
	var differences []string
	for _, e := range m.Edits(now) {
		differences = append(differences, DescribeEdit(e))
	}
	return differences
}
