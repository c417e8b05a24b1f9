package rehearsal

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"labagent/hal"
)

// suffer plays a scene on an instrument that has one fault.
func suffer(t *testing.T, name, fault string, scene func(*rig)) {
	t.Run(name+" "+fault, func(t *testing.T) {
		rehearse(t, instruments[name].file("", "{device: d, fault: "+fault+"}"), 1, scene)
	})
}

// question is a reading whose answer is known.
type question struct {
	call, result string
	answer       float64
}

// questions holds, for each instrument with a port, readings whose replies
// look as alike as its protocol allows.
var questions = map[string][]question{
	"multiplier":  {{"d.multiply number=2 factor=3", "product", 6}, {"d.multiply number=4 factor=5", "product", 20}},
	"text":        {{"d.level", "value", 100}, {"d.power", "value", 0}},
	"ne1000":      {{"d.status", "running", 0}},
	"ika":         {{"d.read", "celsius", 25.3}, {"d.read_plate", "plate_celsius", 22}},
	"mtsics":      {{"d.read", "grams", 12.34}},
	"vici":        {{"d.read", "position", 1}},
	"scpi_meter":  {{"d.volts", "volts", -1.5}, {"d.ohms", "ohms", 470}},
	"modbus":      {{"d.read_flow", "flow", 25.3}, {"d.read_offset", "offset", 0}, {"d.read_celsius", "celsius", 0}},
	"modbus tcp":  {{"d.read_flow", "flow", 25.3}, {"d.read_offset", "offset", 0}},
	"ezo_ph":      {{"d.read", "ph", 9.56}},
	"scpi_supply": {{"d.read", "volts", 0}},
}

// staysTruthful has a fault strike each of the first requests in turn. Readings
// may fail for a while, but none may be wrong, and all must recover.
func staysTruthful(t *testing.T, fault string) {
	for name, asked := range questions {
		for nth := 1; nth <= 12; nth++ {
			suffer(t, name, fmt.Sprint(fault, ", nth: ", nth), func(r *rig) {
				for round := range 24 {
					for _, q := range asked {
						if round < 23 {
							r.neverLies(q.call, q.result, q.answer)
						} else {
							r.gives(q.call, q.result, q.answer)
						}
					}
				}
			})
		}
	}
}

func TestALateReplyIsNeverTakenForALaterOne(t *testing.T) {
	for _, delay := range []string{"600ms", "1100ms", "3300ms"} {
		staysTruthful(t, "late_reply, for: "+delay)
	}
}

func TestAModbusLineIsPutBackInStep(t *testing.T) {
	suffer(t, "modbus", "late_reply, match: 01 03 00 00 00 01, for: 3s", func(r *rig) {
		r.do("d.set_setpoint value=60")
		r.do("d.set_offset value=1")
		for range 5 {
			r.neverLies("d.read_celsius", "celsius", 61)
			r.neverLies("d.read_setpoint", "setpoint", 60)
		}
		r.gives("d.read_setpoint", "setpoint", 60)
	})
}

func TestADoseWhoseReplyIsLostIsNotSentAgain(t *testing.T) {
	staysTruthful(t, "lost_reply")
	suffer(t, "text", "lost_reply, match: DOSE", func(r *rig) {
		r.failsWith("d.dose ml=2", hal.ErrOutcomeUnknown)
		r.gives("d.level", "value", 102)
	})
	for _, ml := range []float64{0.01, 5} { // over before the timeout, and still under way
		suffer(t, "ne1000", "lost_reply, match: RUN", func(r *rig) {
			r.gives(fmt.Sprint("d.dose ml_per_min=10 ml=", ml), "dispensed_ml", ml)
			r.is("d.ml", ml)
		})
	}
}

func TestADoseOutlastsAGlitchInItsPolling(t *testing.T) {
	for _, fault := range []string{"garbled_reply", "late_reply, for: 8s", "lost_reply, for: 20s"} {
		suffer(t, "ne1000", fault+", match: DIS, nth: 5", func(r *rig) {
			r.gives("d.dose ml=2", "dispensed_ml", 2)
			r.is("d.ml", 2)
		})
	}
}

func TestAnUnpluggedAdapterIsReopened(t *testing.T) {
	staysTruthful(t, "unplug, for: 3s")
	suffer(t, "ne1000", "unplug, at: 30s, for: 10s", func(r *rig) {
		r.gives("d.dose ml=2", "dispensed_ml", 2)
		r.is("d.ml", 2)
	})
}

func TestNoCommandGoesToTheWrongInstrumentAfterPortsAreSwapped(t *testing.T) {
	other := strings.NewReplacer("port: line", "port: other", "RIG", "OVEN")
	rehearse(t, fmt.Sprintf(`
devices: {d: {driver: %s}, e: {driver: %s}}
sim: {state: {ml: 0, watts: 0}, devices: {d: {%s}, e: {%s}}, faults: [{device: d, fault: swap_ports, with: e, at: 1m}]}`,
		board, other.Replace(board), sketch, other.Replace(sketch)), 1, func(r *rig) {
		r.do("d.dose ml=1")
		r.do("e.heat watts=5")
		r.until(time.Minute)
		if _, err := r.try("d.dose ml=1"); err == nil || errors.Is(err, hal.ErrOutcomeUnknown) {
			t.Errorf("a dose that could not be sent gave %v", err)
		}
		r.fails("e.heat watts=9")
		if r.trySafe("d") == nil {
			t.Error("a stranger confirmed the safe state")
		}
		r.is("ml", 1)
		r.is("watts", 5)
	})
}

func TestEchoesAreRemovedWhereDeclaredAndNeverBelieved(t *testing.T) {
	for name := range questions {
		i := instruments[name]
		i.options += ", echo: true"
		t.Run(name, func(t *testing.T) { rehearse(t, i.file("", ""), 1, i.scene) })
	}
	staysTruthful(t, "echo")
	// The echo of a Modbus write is also its acknowledgement.
	rehearse(t, instruments["modbus"].file("", "{device: d, fault: echo, match: 01 06}, {device: d, fault: lost_request, match: 01 06}"), 1, func(r *rig) {
		if _, err := r.try("d.set_setpoint value=60"); err == nil {
			r.is("d.setpoint", 60)
		}
	})
}

func TestRepliesAreFramedHoweverTheyArrive(t *testing.T) {
	for name := range questions {
		suffer(t, name, "split_reply, chance: 1", instruments[name].scene)
	}
	staysTruthful(t, "cut_reply")
	staysTruthful(t, "double_reply")
}

func TestADoubledReplyThatTricklesInAnswersNoLaterRequest(t *testing.T) {
	faults := "{device: d, fault: double_reply, match: MUL}, {device: d, fault: split_reply, chance: 1}"
	rehearse(t, instruments["multiplier"].file("", faults), 1, func(r *rig) {
		r.gives("d.multiply number=4 factor=3", "product", 12)
		r.gives("d.multiply number=12 factor=4", "product", 48)
	})
}

func TestNoiseIsNeverANumber(t *testing.T) {
	staysTruthful(t, "garbled_reply")
	i := instruments["text"]
	i.description += ", baud: 115200"
	rehearse(t, i.file("", ""), 1, func(r *rig) {
		if _, err := r.try("d.dose ml=1"); !strings.Contains(fmt.Sprint(err), "baud") {
			t.Errorf("the wrong speed gave: %v", err)
		}
		r.is("ml", 0)
	})
}

func TestAChangedDigitIsCaughtByAChecksumOrAReadBack(t *testing.T) {
	suffer(t, "modbus", "wrong_digit, chance: 0.3", func(r *rig) {
		for range 50 {
			r.neverLies("d.read_flow", "flow", 25.3)
		}
	})
	suffer(t, "ika", "wrong_digit, match: IN_SP_1", func(r *rig) { r.neverLies("d.heat celsius=60", "setpoint", 60) })
	i := instrument{options: "ds18b20, id: 28-0000075d3a1c", description: "reads: {celsius: '=elapsed < 60 ? 20 : 24'}"}
	rehearse(t, i.file("", "{device: d, fault: wrong_digit, at: 1m}"), 1, func(r *rig) {
		r.gives("d.read", "celsius", 20)
		r.until(time.Minute)
		r.neverLies("d.read", "celsius", 24)
	})
}

func TestUnaskedOutputIsNoReply(t *testing.T) {
	staysTruthful(t, `unasked, text: "hello\r\n"`)
	suffer(t, "ezo_ph", `unasked, match: ^R$, text: "*WA\r"`, phScene)
	chatter := ""
	for tenth := range 600 {
		chatter += fmt.Sprintf(`, {device: d, fault: unasked, text: "tick\r\n", at: %dms}`, 5000+100*tenth)
	}
	rehearse(t, instruments["text"].file("", "{device: d, fault: lost_reply, match: DOSE}"+chatter), 1, func(r *rig) {
		r.do("d.level")
		r.until(6 * time.Second)
		began := r.clock.Now()
		r.failsWith("d.dose ml=1", hal.ErrOutcomeUnknown)
		if took := r.clock.Now().Sub(began); took > 5*time.Second {
			t.Errorf("chatter stretched a timeout to %v", took)
		}
	})
}

func TestAPowerCycleVoidsTheWorkAndSetupIsRedone(t *testing.T) {
	suffer(t, "ne1000", "power_cycle, at: 1m", func(r *rig) {
		r.failsWith("d.dose ml=5", hal.ErrOutcomeUnknown)
		before := r.world.State()["d.ml"].Float()
		r.gives("d.dose ml=1", "dispensed_ml", 1)
		r.is("d.ml", before+1)
	})
	suffer(t, "mtsics", "power_cycle, at: 1m", func(r *rig) {
		r.do("d.tare")
		r.until(2 * time.Minute)
		r.fails("d.weigh") // the tare is gone
		r.do("d.tare")
		r.gives("d.weigh", "grams", 0)
	})
	suffer(t, "ika", "power_cycle, at: 15s", func(r *rig) {
		r.do("d.heat celsius=60")
		r.until(16 * time.Second)
		r.do("d.heat celsius=60")
		r.is("d.setpoint", 60)
		r.sleep(time.Minute)
		r.is("d.heating", 0) // the watchdog was armed again
	})
	suffer(t, "ds18b20", "power_cycle, at: 1m", func(r *rig) {
		r.do("d.read")
		r.until(time.Minute)
		r.neverLies("d.read", "celsius", 37.5)
		r.gives("d.read", "celsius", 37.5)
	})
	i := instruments["text"]
	i.options += ", boot_wait: 2s, reset_banner: ^READY"
	i.description += ", banner: READY"
	rehearse(t, i.file("", "{device: d, fault: power_cycle, at: 1m}"), 1, func(r *rig) {
		r.do("d.heat watts=5")
		r.until(2 * time.Minute)
		r.fails("d.dose ml=1")
		r.is("ml", 0)
		r.safe("d")
		r.do("d.dose ml=1")
	})
}

func TestASettingThatWasNotMadeIsNotReportedAsMade(t *testing.T) {
	for _, c := range []struct {
		name, match, call, variable string
		want                        float64
	}{
		{"ne1000", `VOL\d`, "d.dose ml=2", "d.ml", 2},
		{"ne1000", `VOL[UM]L`, "d.dose ml=0.5", "d.ml", 0.5},
		{"ne1000", `RAT\d`, "d.start ml=2 ml_per_min=3", "d.ml_per_min", 3},
		{"ne1000", "DIRWDR", "d.withdraw ml=1", "d.ml", -1},
		{"ne1000", "RUN", "d.dose ml=2", "d.ml", 2},
		{"ika", "OUT_SP_1", "d.heat celsius=60", "d.setpoint", 60},
		{"vici", "GO", "d.select port=5", "d.position", 5},
		{"scpi_supply", "VOLT 5", "d.set volts=5 amps=1", "d.volts", 5},
		{"scpi_supply", "OUTP 1", "d.set volts=5 amps=1", "d.on", 1},
		{"modbus", "01 06", "d.set_setpoint value=60", "d.setpoint", 60},
	} {
		suffer(t, c.name, "ignored, match: '"+c.match+"'", func(r *rig) {
			if _, err := r.try(c.call); err == nil {
				r.is(c.variable, c.want)
			} else if c.name == "ne1000" {
				r.sleep(time.Hour)
				r.is("d.ml", 0)
			}
		})
	}
	suffer(t, "scpi_supply", "ignored, match: OUTP 0, chance: 1, at: 1m", func(r *rig) {
		r.do("d.set volts=5 amps=1")
		r.until(time.Minute)
		if r.trySafe("d") == nil {
			r.t.Error("a supply that is still on was called safe")
		}
	})
}

func TestNonsenseThatLooksLikeAReadingIsRefused(t *testing.T) {
	for name, call := range map[string]string{
		"text": "d.level", "mtsics": "d.weigh", "scpi_meter": "d.volts", "modbus": "d.read_celsius", "ezo_ph": "d.read",
		"ezo_ph i2c": "d.read", "ads1115": "d.read", "tcs34725": "d.read", "max31855": "d.read", "ds18b20": "d.read",
	} {
		for _, fault := range []string{"wrong_value", "unplug"} {
			suffer(t, name, fault+", at: 1m, for: 1h", func(r *rig) {
				r.do(call)
				r.until(time.Minute)
				r.fails(call)
				r.until(2 * time.Hour)
				r.do(call)
			})
		}
	}
	i := instrument{options: "ads1115, frozen_after: 5", description: "reads: {a0: =2 + noise(0.01)}"}
	rehearse(t, i.file("", "{device: d, fault: frozen, at: 1h, for: 1h}"), 1, func(r *rig) {
		for range 60 {
			r.do("d.read")
			r.sleep(time.Minute)
		}
		for range 5 {
			_, _ = r.try("d.read")
		}
		r.fails("d.read")
	})
}

func TestEveryWaitForAnInstrumentEnds(t *testing.T) {
	for name, call := range map[string]string{
		"ne1000": "d.dose ml=5", "mtsics": "d.weigh", "vici": "d.select port=5", "modbus": "d.read", "text": "d.level",
		"ezo_ph i2c": "d.read", "ads1115": "d.read", "tcs34725": "d.read", "command": "d.assay ul=1",
	} {
		suffer(t, name, "stall, for: 24h", func(r *rig) {
			var cancel func()
			r.ctx, cancel = hal.WithTimeout(r.ctx, r.clock, time.Hour)
			defer cancel()
			if _, err := r.try(call); err == nil || context.Cause(r.ctx) != nil {
				r.t.Errorf("%s did not give up within an hour: %v", call, err)
			}
		})
	}
}

func TestAHungPortHoldsUpNoOtherDevice(t *testing.T) {
	for _, fault := range []string{"hang", "port_busy"} {
		rehearse(t, fmt.Sprintf(`
devices: {pump: {driver: %s}, supply: {driver: scpi_supply, port: other, max_volts: 9, max_amps: 1}}
sim: {faults: [{device: pump, fault: %s, at: 1m, for: 10m}]}`, pump, fault), 1, func(r *rig) {
			r.do("supply.set volts=5 amps=1")
			r.do("pump.start ml=50")
			r.until(time.Minute)
			stuck := hal.Start(r.clock, func() {
				if r.trySafe("pump") == nil {
					t.Errorf("%s: a pump that cannot be reached was called safe", fault)
				}
			})
			began := r.clock.Now()
			r.safe("supply")
			r.is("supply.on", 0)
			if took := r.clock.Now().Sub(began); took > 100*time.Millisecond {
				t.Errorf("%s: the supply was safe after %v", fault, took)
			}
			hal.Join(r.clock, stuck)
			r.until(12 * time.Minute)
			r.safe("pump")
			r.is("pump.ml_per_min", 0)
		})
	}
}

// Whatever the line does, a pump gives what it reports, and never more than was asked.
func TestAPumpOnABadLineNeverOverdoses(t *testing.T) {
	var faults []string
	for _, kind := range []string{"late_reply", "lost_reply", "lost_request", "cut_reply", "double_reply", "garbled_reply", "echo", "unplug", "power_cycle", "ignored"} {
		faults = append(faults, "{device: d, chance: 0.004, fault: "+kind+"}")
	}
	const seeds, doses = 40, 25
	given := 0
	for seed := range uint64(seeds) {
		rehearse(t, instruments["ne1000"].file("", strings.Join(faults, ", ")), seed, func(r *rig) {
			for dose := range doses {
				ml := []float64{0.02, 0.3, 0.02, 0.02, 1.5}[dose%5]
				before := r.world.State()["d.ml"].Float()
				_, err := r.try(fmt.Sprint("d.dose ml_per_min=20 ml=", ml))
				r.sleep(time.Minute)
				moved := r.world.State()["d.ml"].Float() - before
				if err == nil {
					given++
				}
				if moved > ml+1e-6 || err == nil && moved < ml-1e-6 {
					t.Errorf("seed %d, dose %d: %v mL went in for %v, and the driver said: %v", seed, dose, moved, ml, err)
				}
			}
		})
	}
	if given < seeds*doses/2 {
		t.Errorf("only %d of %d doses were given", given, seeds*doses)
	}
}

func (r *rig) verify() error { return r.devices["d"].(hal.Verifier).Verify(r.ctx) }

func (r *rig) verifies() {
	r.t.Helper()
	if err := r.verify(); err != nil {
		r.t.Errorf("verifying: %v", err)
	}
}

func TestASilentRestartIsNoticed(t *testing.T) {
	for name, c := range map[string]struct{ first, second, off string }{
		"ika":         {"d.heat celsius=50", "d.heat celsius=60", "d.heat_off"},
		"scpi_supply": {"d.set volts=3 amps=1", "d.set volts=5 amps=1", "d.off"},
		"modbus":      {"d.set_setpoint value=50", "d.set_setpoint value=60", "d.set_setpoint value=0"},
		"ne1000":      {"d.start ml=40", "d.start ml=50", ""},
	} {
		set := func(r *rig) {
			r.do(c.first)
			r.sleep(2 * time.Second)
			r.do(c.second)
			r.verifies()
			r.until(20 * time.Second)
		}
		fails := func(r *rig) {
			if err := r.verify(); !errors.Is(err, hal.ErrRestarted) {
				r.t.Errorf("verifying gave %v", err)
			}
		}
		const restart = "power_cycle, at: 10s"
		suffer(t, name, restart, func(r *rig) { set(r); fails(r) })
		suffer(t, name, restart, func(r *rig) {
			set(r)
			r.devices["d"].(hal.Verifier).Forget()
			r.verifies()
			r.do(c.first)
			r.verifies()
		})
		for _, fault := range []string{"lost_reply", "garbled_reply"} {
			suffer(t, name, fault+", nth: 1, at: 10s", func(r *rig) { set(r); r.verifies() })
		}
		if c.off != "" {
			suffer(t, name, restart, func(r *rig) { set(r); r.do(c.off); fails(r) })
			suffer(t, name, "power_cycle, at: 1m", func(r *rig) { set(r); r.do(c.off); r.until(2 * time.Minute); r.verifies() })
			suffer(t, name, "unplug, at: 10s", func(r *rig) { set(r); fails(r) })
		}
	}
}

func TestASocketThatWasClosedIsForgivenIfAllReadsBack(t *testing.T) {
	i := instruments["modbus"]
	i.options = strings.Replace(i.options, "port: line", `port: "tcp://oven:502"`, 1)
	rehearse(t, i.file("", "{device: d, fault: unplug, at: 10s}"), 1, func(r *rig) {
		r.do("d.set_setpoint value=60")
		r.until(time.Minute)
		r.verifies()
	})
}

func TestSuppliesOfOneMakeAreToldApart(t *testing.T) {
	rehearse(t, `
devices:
  d: {driver: scpi_supply, port: line, max_volts: 30, max_amps: 1}
  e: {driver: scpi_supply, port: other, max_volts: 3, max_amps: 1}
sim: {faults: [{device: d, fault: swap_ports, with: e, at: 1m}]}`, 1, func(r *rig) {
		r.do("d.read")
		r.until(time.Minute)
		r.failsWith("d.set volts=24 amps=1", hal.ErrStranger)
		r.is("e.volts", 0)
	})
}

func TestARestartCanBeMadeToLoseATextDevicesSetting(t *testing.T) {
	file := strings.Replace(instruments["text"].file("", "{device: d, fault: unplug, at: 1m}, {device: d, fault: power_cycle, at: 1m}"),
		"faults:", "events: [{changes: d.boots, set: {watts: 0}}], faults:", 1)
	rehearse(t, file, 1, func(r *rig) {
		r.do("d.heat watts=5")
		r.until(2 * time.Minute)
		r.is("watts", 0)
		r.failsWith("d.level", hal.ErrRestarted)
	})
}
