package soak

import (
	_ "embed"
	"fmt"
	"io/fs"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"labagent/configs"
	"labagent/internal/testing/labtest"
	"labagent/spec"
)

// example is a bench file, and what someone who watches its wires knows of it.
type example struct {
	name, text string
	pace       time.Duration // about one run, once shortened
	// shorten and spoil are pairs of a pattern and its replacement. One saves
	// work on most weekends; the other changes what results mean.
	shorten, spoil []string
	// acts holds, by the start of an action's name, the request that makes it
	// happen. Named groups are its parameters.
	acts map[string]string
	// moving variables are 0 on a safe bench, and those of the vessel nearly so when it is clean.
	moving, vessel []string
	// kept holds, by a request, the variables that a run has set by then. most holds those that have a limit.
	kept map[string][]string
	most map[string]float64
	// provesRefusals says that an instrument can prove that a dose which was sent did not happen.
	provesRefusals bool
	// swapped are two devices whose ports change places for a while.
	swapped string
	// Faults strike devices on ports, and others. The tripping one is a sensor
	// with a value that its interlock does not allow.
	onPorts, others []string
	tripping        string
	// requestsByHand are what a person may ask for.
	requestsByHand []string
	// notForRuns are variables that are 0 when a run begins, whatever a person or a standby did. onlyByHand are set by nothing else.
	notForRuns, onlyByHand []string
	// prepared are variables that a before sets for the runs.
	prepared []string
	// total is the output that sums the mL of the action titrant.
	total, titrant string
	// rinses holds how often each routine rinses, and a run's cleanup.
	rinses map[string]int
	// calibrated is a number near 1 that a person changes and accepts. The pattern's group is the text before it.
	calibrated calibration
	// wrong gives the error of a completed run's result, where the truth is known.
	wrong func(v map[string]float64) float64
}

type calibration struct{ place, pattern string }

//go:embed testdata/routines.yaml
var routines string

//go:embed testdata/by-hand.yaml
var byHand string

//go:embed testdata/two-supplies.yaml
var twoSupplies string

func multiplying(name string) example {
	return example{
		name: name, pace: 2 * time.Second, spoil: []string{"=mult_1.product", "=mult_1.product + 1"}, onPorts: []string{"multiplier", "analyzer"},
		wrong: func(v map[string]float64) float64 {
			return v["score_multiplication.loss"] - math.Abs(v["mult_1.number"]*v["mult_1.factor"]*v["mult_2.factor"]-1024)
		},
	}
}

var examples = []example{
	multiplying("multiplication"),
	multiplying("wide-multiplication"),
	{
		name: "himmelblau", pace: time.Second, spoil: []string{"- 11", "- 12"},
		wrong: func(v map[string]float64) float64 {
			a, b := v["x"]*v["x"]+v["y"]-11, v["x"]+v["y"]*v["y"]-7
			return v["f.value"] - a*a - b*b
		},
	},
	{
		name: "arduino", pace: time.Minute, shorten: []string{"wait: 2m", "wait: 10s", "/ 45", "/ 4"}, spoil: []string{"ml: 0.1}", "ml: 0.2}"},
		acts:   map[string]string{"rig.dose": `DOSE (?P<pump>\d) (?P<ml>\S+)`, "rig.heat": `HEAT (?P<celsius>\S+)`, "rig.drain": "DRAIN"},
		moving: []string{"setpoint"}, vessel: []string{"substrate", "enzyme"}, onPorts: []string{"rig"},
		requestsByHand: []string{"rig.heat celsius=30", "rig.dose pump=1 ml=0.5", "rig.drain", "rig.temperature"},
	},
	{
		name: "colour-mixing", pace: 80 * time.Second, spoil: []string{"ml_per_s: 0.2,", "ml_per_s: 0.3,"},
		requestsByHand: []string{"rinse", "red.dose ml=0.2", "drain.on", "sensor.read"}, notForRuns: []string{"drain.on"},
		calibrated: calibration{"devices.water.ml_per_s", `(GPIO23, ml_per_s: )[\d.]+`},
		acts: map[string]string{
			"red.": "GPIO17 High", "yellow.": "GPIO27 High", "blue.": "GPIO22 High", "water.": "GPIO23 High", "drain.": "GPIO24 High",
		},
		provesRefusals: true, // a pin that cannot be had
		moving:         []string{"red.on", "yellow.on", "blue.on", "water.on", "drain.on"}, vessel: []string{"r", "y", "b"},
		others: []string{"red", "water", "drain", "sensor"}, tripping: "waste_float, value: 1",
	},
	{
		name: "flow-reaction", pace: 4 * time.Minute, spoil: []string{"rpm: 600", "rpm: 700"},
		shorten: []string{`residence \* 60`, "residence", `takes: \d+m`, "takes: 20s", `(?m)^    (b|para): =.*\n`, "", `to_ortho: =.*`, "to_ortho: =a / 99",
			"< 1, for: 2m", "< 99, for: 10s", "every: 1s, max_age: 5s", "every: 5s, max_age: 20s"},
		acts: map[string]string{
			"substrate.start": `pumps 0*RUN`, "amine.start": `pumps 0?1RUN`, "valve.": `GO(?P<port>[2-9]|\d\d)`,
			"plate.heat": `OUT_SP_1 (?P<celsius>[1-9]\d*)`, "plate.stir": `OUT_SP_4 (?P<rpm>[1-9]\d*)`, "hplc.": `"vial":(?P<vial>\d+).*`,
		},
		kept: map[string][]string{`"action":"assay"`: {"plate.setpoint"}}, provesRefusals: true,
		moving:  []string{"substrate.ml_per_min", "amine.ml_per_min", "plate.setpoint"},
		onPorts: []string{"substrate", "amine", "plate", "valve"}, others: []string{"gauge", "hplc"}, tripping: "gauge, value: 2",
		requestsByHand: []string{"trickle", "plate.heat celsius=50", "valve.select port=3", "plate.read"},
	},
	{
		name: "formulation", pace: 4 * time.Minute, shorten: []string{"wait: 30m", "wait: 10s", `.*loaded == \d \? inflow.*\n`, ""},
		spoil: []string{"{ml: 5}", "{ml: 4}"},
		acts: map[string]string{
			"syringe.": "RUN", "valve.": `GO(?P<port>\d+)`, "protein.": "GPIO17 High", "water.": "GPIO27 High", "drain.": "GPIO22 High",
		},
		provesRefusals: true,
		moving:         []string{"syringe.ml_per_min", "protein.on", "water.on", "drain.on"}, vessel: []string{"grams"},
		onPorts: []string{"syringe", "valve", "balance"}, others: []string{"ph_probe", "turbidity", "water"},
	},
	{
		name: "by-hand", text: byHand, pace: 30 * time.Second, spoil: []string{"DOSE {ml:.3f}", "DOSE {ml:.2f}"},
		acts:   map[string]string{"rig.dose": `DOSE (?P<ml>\S+)`, "rig.heat": "HEAT", "rig.drain": "DRAIN", "rig.rinse": "RINSE"},
		moving: []string{"hot"}, vessel: []string{"ml"}, onPorts: []string{"rig"}, tripping: "lid, value: 1",
		requestsByHand: []string{"rig.dose ml=1", "rig.heat", "rig.read"},
		wrong:          func(v map[string]float64) float64 { return v["probe.value"] - 10*v["dose.ml"] },
	},
	{
		name: "two-supplies", text: twoSupplies, pace: 25 * time.Second, spoil: []string{"volts: 2,", "volts: 1,"},
		acts:   map[string]string{"heater.": "heater OUTP 1", "led.": "led OUTP 1"},
		moving: []string{"heater.on", "led.on"}, kept: map[string][]string{`MEAS:VOLT\?`: {"heater.on"}}, most: map[string]float64{"led.volts": 3},
		onPorts: []string{"heater", "led"}, swapped: "heater, with: led",
		requestsByHand: []string{"heater.set volts=12 amps=1", "led.set volts=1 amps=0.01"},
	},
	{
		name: "routines", text: routines, pace: 30 * time.Second, spoil: []string{"DOSE {ml:.3f}", "DOSE {ml:.2f}"},
		acts: map[string]string{
			"rig.dose": `DOSE (?P<ml>\S+)`, "rig.flow": "FLOW", "rig.drain": "DRAIN", "rig.rinse": "RINSE", "lamp.on": "GPIO17 High", "fan.on": "GPIO27 High",
		},
		moving: []string{"flowing", "lamp.on", "fan.on"}, vessel: []string{"ml"}, kept: map[string][]string{`READ\?`: {"lamp.on"}},
		onPorts: []string{"rig"}, tripping: "lid, value: 1",
		requestsByHand: []string{"wash", "air", "prime", "trickle", "rig.dose ml=1", "rig.flow", "rig.level", "lamp.off", "fan.on"},
		notForRuns:     []string{"flowing"}, onlyByHand: []string{"fan.on"}, prepared: []string{"lamp.on"}, total: "total", titrant: "rig.dose",
		rinses:     map[string]int{"wash": 2, "prime": 1, "park": 3, "trickle": 1, "cleanup": 4},
		calibrated: calibration{"constants.gain", `(gain: )[\d.]+`},
		wrong:      func(v map[string]float64) float64 { return v["probe.value"] - 10*v["total"] },
	},
	{
		name: "titration", pace: time.Minute, spoil: []string{"ml: 20}", "ml: 21}"},
		shorten: []string{"aliquot_ml: 10", "aliquot_ml: 1", "min: 24.5, max: 25.5", "min: 1", `\* 0.00037`, "* 0", `(?m)^  events:\n.*\n|^    (ka|na|excess|rough|p|q|ph): .*\n`, "",
			`"=ph \+ .*`, "'=sodium > acid ? 9 : 4'}"},
		acts: map[string]string{
			"burette.": "RUN", "valve.": `GO(?P<port>\d+)`, "sampler.": "GPIO17 High", "water.": "GPIO27 High", "drain.": "GPIO22 High", "stirrer.": "GPIO23 High",
		},
		provesRefusals: true,
		moving:         []string{"burette.ml_per_min", "sampler.on", "water.on", "drain.on", "stirrer.on"}, vessel: []string{"ml"},
		kept: map[string][]string{"GPIO17 High": {"stirrer.on"}}, onPorts: []string{"burette", "valve"}, others: []string{"meter", "water"},
		requestsByHand: []string{"rinse ml=10", "burette.dose ml=0.1", "stirrer.off", "drain.on", "meter.read"},
		notForRuns:     []string{"drain.on"}, prepared: []string{"stirrer.on"}, total: "titre", titrant: "burette.dose",
	},
}

func TestEveryExampleIsSoaked(t *testing.T) {
	files, err := fs.Glob(configs.Examples, "*.yaml")
	must(t, err)
	for _, file := range files {
		if !slices.ContainsFunc(examples, func(e example) bool { return e.name+".yaml" == file }) {
			t.Errorf("the soak does not know configs/%s", file)
		}
	}
}

var budgets = regexp.MustCompile(`max_protocol_runs: \d+`)

// file returns the bench file with a small budget, and faults within some time.
func (e example) file(t testing.TB, dice *rand.Rand, shorten bool, within time.Duration) string {
	text := e.text
	if text == "" {
		content, err := configs.Examples.ReadFile(e.name + ".yaml")
		must(t, err)
		text = string(content)
	}
	if shorten {
		text = edit(t, text, e.shorten...)
	}
	text = budgets.ReplaceAllString(text, "max_protocol_runs: 9")
	text = strings.Replace(text, "water.ml > 2000", "false", 1) // nobody here can empty the waste bottle
	if dice.IntN(2) == 0 {
		text = strings.ReplaceAll(text, ", seed: 1", ", on_interrupt: retry, seed: 1")
	}
	if !strings.Contains(text, "\nsim:") {
		text += "sim:\n"
	}
	return text + "  faults: [" + strings.Join(e.faults(dice, within), ",\n    ") + "]\n"
}

// portFaults leaves out those that no driver can notice, such as a wrong digit.
var portFaults = []string{
	"late_reply", "lost_reply", "lost_request", "unplug", "echo", "split_reply", "cut_reply", "double_reply",
	"garbled_reply", "power_cycle", "stall", "hang", "port_busy",
}

func (e example) faults(dice *rand.Rand, within time.Duration) (all []string) {
	plant := func(n int, what func() string) {
		for range n {
			all = append(all, fmt.Sprintf("{device: %s, at: %ds}", what(), dice.IntN(int(within.Seconds()))))
		}
	}
	spell := func() int { return 1 + dice.IntN(30) }
	if len(e.onPorts) > 0 {
		plant(8, func() string {
			return fmt.Sprintf("%s, fault: %s, nth: %d", pick(dice, e.onPorts), pick(dice, portFaults), 1+dice.IntN(9))
		})
		plant(3, func() string {
			return fmt.Sprintf("%s, fault: %s, match: DOSE|RUN|RINSE|MUL", pick(dice, e.onPorts), pick(dice, portFaults))
		})
	}
	if e.swapped != "" {
		plant(4, func() string { return pick(dice, e.onPorts) + ", fault: power_cycle" })
		at := 60 + dice.IntN(int(within.Seconds()))/4
		for _, at := range []int{at, at + 3*spell()} {
			all = append(all, fmt.Sprintf("{device: %s, fault: swap_ports, at: %ds}", e.swapped, at))
		}
	}
	if len(e.others) > 0 {
		plant(3, func() string {
			return fmt.Sprintf("%s, fault: unplug, nth: 1, for: %ds", pick(dice, e.others), spell())
		})
	}
	if e.tripping != "" {
		plant(3, func() string { return fmt.Sprintf("%s, fault: wrong_value, for: %ds", e.tripping, spell()) })
	}
	return all
}

var must = labtest.Must

func pick[T any](dice *rand.Rand, from []T) T { return from[dice.IntN(len(from))] }

func edit(t testing.TB, text string, pairs ...string) string {
	for pair := range slices.Chunk(pairs, 2) {
		pattern := regexp.MustCompile(pair[0])
		if !pattern.MatchString(text) {
			t.Errorf("the bench file has no %q", pair[0])
		}
		text = pattern.ReplaceAllString(text, pair[1])
	}
	return text
}

func numbers(values spec.Values) map[string]float64 {
	all := map[string]float64{}
	for name, value := range values {
		all[name] = value.Float()
	}
	return all
}
