package config

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/spec"
)

// Released journals hold the texts in every-option.meaning, and a campaign resumes only if they come out the same.
func TestStockDevicesMeanWhatJournalsHold(t *testing.T) {
	bench := must(Load("testdata/every-option.yaml", stockParts()))
	for _, driver := range devices.All() {
		for _, field := range spec.Fields(driver.Options) {
			if !slices.ContainsFunc(bench.Devices, func(d *Device) bool {
				return d.Driver == driver.Name && (d.Options.Get(field.Name).Exists() || field.Name == "profile")
			}) {
				t.Errorf("every-option.yaml does not set %s of %s", field.Name, driver.Name)
			}
		}
	}
	recorded := Meaning{}
	for line := range strings.Lines(string(must(os.ReadFile("testdata/every-option.meaning")))) {
		place, text, _ := strings.Cut(strings.TrimSpace(line), " = ")
		recorded[place] = text
	}
	equal(t, "differences", recorded.Differences(devicesMeaning(bench)), nil)
}

func devicesMeaning(b *Bench) Meaning {
	m := must(b.Plan(b.Campaigns[0].Submission)).Meaning()
	maps.DeleteFunc(m, func(place, _ string) bool { return !strings.HasPrefix(place, "devices.") })
	return m
}

type gauge struct{ hal.Device }

func (gauge) Actions() []hal.Action {
	return []hal.Action{{Name: "read", Repeat: hal.Reading, Results: []hal.Result{{Name: "bar"}}}}
}

func TestADriverOfOnesOwnDeclaresWhatMatters(t *testing.T) {
	type options struct {
		Cable   string `yaml:"cable" role:"harmless"`
		Timeout int    `yaml:"timeout"`
		Stages  []struct {
			Gain  int `yaml:"gain"`
			Tries int `yaml:"tries" role:"harmless"`
		} `yaml:"stages"`
	}
	for cable, driver := range map[string]string{"/dev/gauge": "gauge", "emulated:g": "gauge, emulated"} {
		parts := stockParts()
		parts.Drivers = []hal.Driver{{Name: "gauge", Options: options{}, New: func(name string, n spec.Node, b *hal.Bench) (hal.Device, error) {
			_, err := b.Link(name, hal.Dialect{Port: hal.Port{Address: n.Get("cable").Text(), Baud: 9600, Format: "8N1"}})
			return gauge{}, err
		}}}
		bench := must(Read(Source{Path: "f", Text: []byte(`
devices: {g: {driver: gauge, cable: "` + cable + `", timeout: 5, stages: [{gain: 2, tries: 3}]}}
protocols:
  p: {inputs: [{key: x, type: discrete, values: [1, 2]}], tasks: [{name: r, run: g.read}], outputs: [{key: r.bar, objective: minimize}]}
campaigns: [{name: c, protocol: p}]`)}, parts))
		equal(t, "meaning", devicesMeaning(bench), Meaning{"devices.g.driver": driver, "devices.g.timeout": "5", "devices.g.stages.1.gain": "2"})
		equal(t, "known by its port", slices.Contains(bench.Devices[0].Instrument(), "/dev/gauge"), driver == "gauge")
	}
}

func TestAnEmulatorIsGivenItsDevicesProfile(t *testing.T) {
	bench := must(Read(Source{Path: "f", Files: map[string][]byte{
		"rig.yaml": []byte("{port: /dev/rig, send_end: ';', constants: {a: 1, b: 2}, actions: {ask: {repeat: reading, steps: [{send: A}]}}}"),
	}, Text: []byte(`devices: {rig: {driver: text, profile: rig.yaml, send_end: ~, constants: {b: 3}, actions: {more: {repeat: reading, steps: [{send: B}]}}}}`)}, stockParts()))
	options := bench.SimDevices()[0].Options
	var constants map[string]int
	equal(t, "error", options.Get("constants").Decode(&constants), nil)
	equal(t, "constants", constants, map[string]int{"a": 1, "b": 3})
	equal(t, "actions", options.Get("actions").Entries().Keys(), []string{"ask", "more"})
	equal(t, "line", options.Get("port").Text()+options.Get("send_end").Text(), "/dev/rig;")
}

func TestPromptsTakeTheFormatsOfRequests(t *testing.T) {
	values := spec.Values{"nacl": spec.Number(3.0000000000000004), "vial.name": spec.Text("A1")}
	for text, want := range map[string]string{
		"{nacl} { nacl } {nacl:.2f} {nacl:.1e} {nacl:.2g}": "3 3 3.00 3.0e+00 3",
		"{nacl:03d} {nacl:+.1f} {nacl:02X}":                "003 +3.0 03",
		"{vial.name} {vial.name:.2f} {vial.number}":        "A1 A1 ?",
		"{{nacl}} }} {": "{3} }} {",
	} {
		for manual := range procedure.Verbs[*procedure.Manual](restored(t, "Vial {vial.number}, {nacl:.2f} mL", text).Protocols[0].Tasks...) {
			text = manual.Prompt(values)
		}
		equal(t, "prompt", text, want)
	}
}
