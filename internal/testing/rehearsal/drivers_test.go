package rehearsal

import (
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"labagent/devices"
	"labagent/hal"
)

// instrument is a device d, with a scene that uses what its driver offers.
type instrument struct {
	options, description string
	quirks               []string
	scene                func(*rig)
}

func (i instrument) file(quirk, faults string) string {
	return fmt.Sprintf("devices: {d: {driver: %s}}\nsim: {state: {ml: 0, watts: 0}, faults: [%s], devices: {d: {quirks: [%s], %s}}}",
		i.options, faults, quirk, i.description)
}

const (
	pump  = "ne1000, port: line, diameter_mm: 26.59"
	board = `text, port: line, reply_end: "\r\n", timeout: 500ms, identify: {send: "ID?", expect: "^RIG "}, safe: [{send: STOP, expect: ^OK$}],
    actions: {
      dose: {parameters: {ml: {min: 0, max: 5}}, steps: [{send: "DOSE {ml:.3f}", expect: ^OK$}]},
      heat: {repeat: safe, parameters: {watts: {min: 0, max: 99}}, steps: [{send: "HEAT {watts:.0f}", expect: ^OK$}]},
      level: {repeat: reading, steps: [{send: "LEVEL?", expect: '^VAL (?P<value>\S+)$'}]},
      power: {repeat: reading, steps: [{send: "POWER?", expect: '^VAL (?P<value>\S+)$'}]}}`
	sketch = `rules: [
      {match: '^ID\?$', reply: RIG 1}, {match: ^STOP$, set: {watts: 0}, reply: OK},
      {match: '^DOSE (?P<v>.*)', set: {ml: =ml + v}, takes: 20ms, reply: OK},
      {match: '^HEAT (?P<w>.*)', set: {watts: =w}, reply: OK},
      {match: '^LEVEL\?$', reply: "VAL {100 + ml:.3f}"}, {match: '^POWER\?$', reply: "VAL {watts}"}]`
	oven = `modbus, port: line, safe: {setpoint: 5}, registers: {
      celsius: {address: 0, scale: 0.1, invalid: [3276.7]},
      setpoint: {address: 1, scale: 0.1, writable: true, min: 0, max: 200},
      flow: {address: 8, table: input, type: float32, word_order: low_first},
      offset: {address: 262, type: int32, scale: 0.1, writable: true, min: -50, max: 50}}`
)

func ovenScene(r *rig) {
	r.gives("d.read", "flow", 25.3)
	r.do("d.set_setpoint value=60")
	r.do("d.set_offset value=-32.1")
	r.gives("d.read_celsius", "celsius", 60-32.1)
	r.safe("d")
	r.is("d.setpoint", 5)
}

func phScene(r *rig) { r.gives("d.read celsius=30", "ph", 9.56) }

var instruments = map[string]instrument{
	"multiplier": {"multiplier, port: line", "", nil, func(r *rig) { r.gives("d.multiply number=4 factor=16", "product", 64) }},
	"analyzer":   {"analyzer, port: line", "", nil, func(r *rig) { r.gives("d.score product=64", "loss", 960) }},
	"text": {board, sketch, nil, func(r *rig) {
		r.do("d.dose ml=1.5")
		r.gives("d.level", "value", 101.5)
		r.do("d.heat watts=40")
		r.safe("d")
		r.is("watts", 0)
	}},
	"ne1000": {pump + ", address: 3", "", []string{"refuses_idle_stop", "left_in_safe_mode"}, func(r *rig) {
		r.safe("d")
		r.gives("d.dose ml=0.05 ml_per_min=20", "dispensed_ml", 0.05)
		r.gives("d.withdraw ml=0.0125 ml_per_min=20", "withdrawn_ml", 0.0125)
		r.is("d.ml", 0.0375)
		r.fails("d.dose ml=1 ml_per_min=90") // too fast for the syringe
		r.do("d.start ml=12 ml_per_min=0.25")
		r.is("d.ml_per_min", 0.25)
		r.gives("d.status", "running", 1)
		r.do("d.stop")
		r.do("d.start ml=1 ml_per_min=2")
		r.safe("d")
		r.is("d.ml_per_min", 0)
	}},
	"ika": {"ika, port: line", "reads: {probe: 25.3}", []string{"start_keeps_setpoint", "whole_degrees"}, func(r *rig) {
		r.gives("d.heat celsius=60", "setpoint", 60)
		r.do("d.stir rpm=300")
		r.is("d.heating", 1)
		r.is("d.setpoint", 60)
		r.gives("d.read", "celsius", 25.3)
		r.is("d.rpm", 300)
		r.safe("d")
		r.is("d.heating", 0)
		r.is("d.rpm", 0)
	}},
	"mtsics": {"mtsics, port: line", "reads: {grams: 12.34}", []string{"tare_says_a", "lacks_m21"}, func(r *rig) {
		r.gives("d.weigh", "grams", 12.34)
		r.gives("d.tare", "tare_grams", 12.34)
		r.gives("d.read", "grams", 0)
		r.do("d.zero")
	}},
	"vici": {"vici, port: line, safe_port: 2, id: /Z", "", []string{"short_replies", "leading_nul", "silent_while_moving", "microelectric"}, func(r *rig) {
		r.gives("d.select port=4", "position", 4)
		r.gives("d.select port=4", "position", 4)
		r.is("d.position", 4)
		r.safe("d")
		r.gives("d.read", "position", 2)
	}},
	"scpi_supply": {"scpi_supply, port: line, max_volts: 100, max_amps: 3, remote: true", "reads: {amps: =d.volts / 50}", []string{"plus_signs", "on_and_off"}, func(r *rig) {
		r.gives("d.set volts=5 amps=0.5", "set_amps", 0.5)
		r.gives("d.read", "amps", 0.1)
		r.gives("d.read", "output", 1)
		r.fails("d.set volts=90 amps=1") // more than this model gives
		r.do("d.set volts=6 amps=0.5")
		r.is("d.on", 1)
		r.safe("d")
		r.is("d.on", 0)
		r.gives("d.read", "output", 0)
	}},
	"scpi_meter": {"scpi_meter, port: line", "reads: {volts: -1.5, amps: 2e-6, ohms: 470, value: 3}", []string{"plus_signs"}, func(r *rig) {
		r.gives("d.volts", "volts", -1.5)
		r.gives("d.amps", "amps", 2e-6)
		r.gives("d.ohms", "ohms", 470)
		r.gives("d.read", "value", 3)
	}},
	"sourcemeter": {"scpi_meter, port: line", "reads: {volts: -1.5, amps: 2e-6}", []string{"sourcemeter"}, func(r *rig) {
		r.gives("d.volts", "volts", -1.5)
		r.gives("d.amps", "amps", 2e-6)
	}},
	"modbus":     {oven, "reads: {celsius: =d.setpoint + d.offset, flow: 25.3}", []string{"reads_gaps"}, ovenScene},
	"modbus tcp": {oven + ", framing: tcp", "reads: {celsius: =d.setpoint + d.offset, flow: 25.3}", nil, ovenScene},
	"ezo_ph":     {"ezo_ph, port: line", "reads: {ph: 9.56}", []string{"ok_disabled", "capital_identity"}, phScene},
	"ezo_ph i2c": {"ezo_ph, bus: 1", "reads: {ph: 9.56}", []string{"capital_identity"}, phScene},
	"ads1115": {"ads1115, address: 0x49", "reads: {a0: 2, a3: 0.5}", nil, func(r *rig) {
		r.gives("d.read", "volts", 2)
		r.gives("d.read channel=3", "volts", 0.5)
	}},
	"tcs34725": {"tcs34725, gain: 16", "reads: {red: '=elapsed < 60 ? 100 : 300'}", []string{"tcs34727"}, func(r *rig) {
		r.gives("d.read", "red", 400)
		r.until(time.Minute)
		r.gives("d.read", "r", 300.0/800)
		r.safe("d")
	}},
	"max31855": {"max31855", "reads: {celsius: -10.25}", nil, func(r *rig) { r.gives("d.read", "celsius", -10.25) }},
	"ds18b20":  {"ds18b20, id: 28-0000075d3a1c", "reads: {celsius: 37.5}", []string{"counterfeit"}, func(r *rig) { r.gives("d.read", "celsius", 37.5) }},
	"gpio_input": {"gpio_input, pin: GPIO5, active_low: true", "reads: {active: '=elapsed < 1 ? 0 : 1'}", nil, func(r *rig) {
		r.gives("d.read", "active", 0)
		r.sleep(time.Second)
		r.gives("d.read", "active", 1)
	}},
	"relay": {"relay, pin: GPIO17, active_low: true", "", nil, func(r *rig) {
		r.do("d.pulse seconds=2.5")
		r.is("d.seconds_on", 2.5)
		r.do("d.on")
		r.is("d.on", 1)
		r.safe("d")
		r.is("d.on", 0)
	}},
	"gpio_pump": {"gpio_pump, pin: GPIO17, ml_per_s: 0.4", "", nil, func(r *rig) {
		r.gives("d.dose ml=2", "seconds", 5)
		r.sleep(time.Minute)
		r.is("d.ml", 2)
	}},
	"command": {
		"command, command: [never-run], safe: true, actions: {assay: {parameters: {ul: {}}, results: {area: {}}}}",
		"rules: [{match: assay, if: ul > 9, results: {bad_condition: overloaded}}, {match: assay, takes: 5m, results: {area: =3 * ul}}]", nil,
		func(r *rig) {
			r.gives("d.assay ul=5", "area", 15)
			r.failsWith("d.assay ul=10", hal.ErrBadCondition)
			r.safe("d")
		},
	},
}

func TestEveryDriverWorksItsEmulator(t *testing.T) {
	for _, driver := range devices.All() {
		if _, ok := instruments[driver.Name]; !ok {
			t.Errorf("the driver %s is not rehearsed", driver.Name)
		}
	}
	for name, i := range instruments {
		for _, quirk := range append([]string{""}, i.quirks...) {
			t.Run(strings.TrimSpace(name+" "+quirk), func(t *testing.T) { rehearse(t, i.file(quirk, ""), 1, i.scene) })
		}
	}
}

func TestEverySerialDriverWorksThroughAPseudoTerminal(t *testing.T) {
	var scenes sync.WaitGroup // they mostly sleep, so all run at once
	for name, i := range instruments {
		if strings.Contains(i.options, "port: line") {
			scenes.Go(func() { t.Run(name, func(t *testing.T) { rehearseOnPTY(t, i.file("", ""), i.scene) }) })
		}
	}
	scenes.Wait()
}

func TestPumpsOnOneLineDoseAtOnce(t *testing.T) {
	rehearse(t, "devices: {a: {driver: "+pump+"}, b: {driver: "+pump+", address: 1}}", 1, func(r *rig) {
		began := r.clock.Now()
		hal.Join(r.clock,
			hal.Start(r.clock, func() { r.gives("a.dose ml=10", "dispensed_ml", 10) }),
			hal.Start(r.clock, func() { r.gives("b.dose ml=4 ml_per_min=0.4", "dispensed_ml", 4) }))
		r.is("a.ml", 10)
		r.is("b.ml", 4)
		if took := r.clock.Now().Sub(began); took > 11*time.Minute {
			t.Errorf("two doses of 10 minutes took %v", took)
		}
	})
}

func TestAHotplateStaysOnOnlyWhileItsWatchdogIsFed(t *testing.T) {
	rehearse(t, instruments["ika"].file("", ""), 1, func(r *rig) {
		r.do("d.heat celsius=80")
		keeper := r.devices["d"].(hal.Keeper)
		for range 100 {
			r.sleep(keeper.KeepAliveEvery())
			if err := keeper.KeepAlive(r.ctx); err != nil {
				t.Error(err)
			}
		}
		r.is("d.heating", 1)
		r.sleep(time.Minute)
		r.is("d.heating", 0)
	})
}
