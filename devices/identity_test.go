package devices

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"labagent/hal/haltest"
)

func TestOnlyTheInstrumentThatAnsweredAtFirstIsUsed(t *testing.T) {
	always := func(s string) func(int) string { return func(int) string { return s } }
	garbledAt := func(at int) func(int) string {
		return func(n int) string { return map[bool]string{false: "RIG SN17", true: "RIG SN1?"}[n == at] }
	}
	uptime := func(serial string) func(int) string {
		return func(int) string { return fmt.Sprintf("RIG %s up %d s", serial, time.Now().Unix()) }
	}
	counting := func(n int) string { return fmt.Sprint("RIG SN17,", n) }
	for name, c := range map[string]struct {
		before, after func(asked int) string
		expect, want  string
	}{
		"the same":        {before: always("RIG SN17"), after: always("RIG SN17")},
		"its twin":        {before: always("RIG SN17"), after: always("RIG SN18"), want: `! "RIG SN18", where "RIG SN17" was`},
		"another kind":    {before: always("RIG SN17"), after: always("OVEN"), want: `! "OVEN\r\n"; it used to answer "RIG SN17"`},
		"garbled first":   {before: garbledAt(1), after: always("RIG SN17")},
		"garbled second":  {before: garbledAt(2), after: always("RIG SN17")},
		"garbled later":   {before: always("RIG SN17"), after: garbledAt(3)},
		"uptime":          {before: uptime("SN17"), after: uptime("SN17")},
		"a twin's uptime": {before: uptime("SN17"), after: uptime("SN18"), want: "! another instrument"},
		"counter":         {before: counting, after: counting},
		"a part":          {before: always("RIG SN17 IDLE"), after: always("RIG SN17 BUSY"), expect: `'^RIG (?P<identity>\S+)'`},
	} {
		options := rigOptions
		if c.expect != "" {
			options = strings.Replace(options, `"^RIG "`, c.expect, 1)
		}
		for _, replug := range []bool{true, false} {
			onRig(t, name, options, func(t *testing.T, f *firmware, r rig) {
				asked, answer, respond := 0, c.before, f.Respond
				f.Respond = func(request string) string {
					if request != "ID?\n" {
						return respond(request)
					}
					asked++
					return answer(asked) + "\r\n"
				}
				r.want("read", "value:1")
				if answer = c.after; replug {
					f.Unplug(time.Second)
				} else {
					f.says("READ?", "")
					r.want("read", "! no reply")
				}
				time.Sleep(time.Minute)
				before := len(f.Requests())
				if r.want("dose ml=1", c.want); c.want == "" {
					return
				}
				if replug || name != "another kind" { // on a line that never closed, that may be noise, and a stop must get through
					r.want("SAFE", c.want)
				}
				if sent := slices.Compact(f.Requests()[before:]); len(sent) != 1 {
					t.Errorf("the stranger was sent %q", sent)
				}
				answer = c.before
				r.want("dose ml=1", "")
			})
		}
	}
}

func TestEachStockDriverRefusesTheRepliesOfAllOthers(t *testing.T) {
	drivers := map[string]struct {
		options, call string
		own, other    []string
	}{
		"ika":    {"", "read", []string{"RCT digital", "IKARET", "C-MAG HS7", "RET control-visc", "Plate_2", "Erlenmeyer"}, []string{"25.3 1", "OUT_WD1@30"}},
		"mtsics": {"", "read", []string{`I4 A "B207696838"`}, []string{"ES", "ET", "EL", "S S     100.00 g", "S I", "M21 A", "Z A"}},
		"vici":   {"", "read", []string{"NP10", "NP = 10"}, []string{"CP03", "Position is  = 3", "AM3", "Bad command", "IN_NAME = Bad command"}},
		"ezo_ph": {"", "read", []string{"?i,pH,2.16"}, []string{"*OK", "*ER", "*RS", "7.001", "?i,ORP,1.0"}},
		"ne1000": {", diameter_mm: 9", "status", []string{"\x0200SNE1000V3.919\x03"}, []string{"\x0200S?\x03"}},
		"scpi_supply": {", max_volts: 1, max_amps: 1", "read", []string{
			"Keysight Technologies,E36312A,MY1,1.0", "RIGOL TECHNOLOGIES,DP832,DP8A1,00.01", "Siglent Technologies,SPD3303X,S1,1.0",
			"Keithley Instruments Inc.,Model 2260B-30-36,1,1.0", "Rohde&Schwarz,HMC8043,1,1.0",
		}, []string{`-113,"Undefined header"`, "ERR,unknown,command,1"}},
		"scpi_meter": {"", "read", []string{
			"HEWLETT-PACKARD,34401A,0,11-5-2", "KEITHLEY INSTRUMENTS,MODEL DMM6500,1,1.0", "KEITHLEY INSTRUMENTS INC.,MODEL 2000,1,A19",
			"Rigol Technologies,DM3058,DM3L1,01", "Siglent Technologies,SDM3055,S1,1.0", "FLUKE,8846A,1,1.0",
		}, []string{"+4.99870000E+00", "+1.0E+00VDC,+1.2SECS,+1RDNG#,000"}},
		"multiplier": {"", "multiply number=1 factor=1", []string{"MULTIPLIER 1.0"}, []string{"PRODUCT 4", "ERR unknown"}},
		"analyzer":   {"", "score product=1", []string{"ANALYZER 1.0"}, []string{"LOSS 4", "OK"}},
	}
	// accepts reports whether a driver goes on to anything but its first question. With no reply, it is echoed.
	accepts := func(name, reply string) (accepted bool) {
		virtually(t, name, func(t *testing.T) {
			port := &haltest.Port{Respond: func(request string) string {
				if reply == "" {
					return request + "\r\n"
				}
				return reply + "\r\n"
			}}
			_, _ = newRig(t, port, "{port: /dev/x, driver: "+name+drivers[name].options+"}").try(t.Context(), drivers[name].call)
			questions := slices.DeleteFunc(port.Requests(), func(request string) bool { return request[0] == stx })
			accepted = len(slices.Compact(questions)) > 1
		})
		return accepted
	}
	for name := range drivers {
		if accepts(name, "") {
			t.Errorf("%s accepts its own echo", name)
		}
		for speaker, d := range drivers {
			for _, reply := range slices.Concat(d.own, d.other) {
				if want := speaker == name && slices.Contains(d.own, reply); accepts(name, reply) != want {
					t.Errorf("%s accepts %q: %v", name, reply, !want)
				}
			}
		}
	}
}

func TestAPlateMustAlsoGiveASetpoint(t *testing.T) {
	virtually(t, "", func(t *testing.T) {
		port := &haltest.Port{Respond: func(string) string { return "RIG 1\r\n" }}
		r := newRig(t, port, "{driver: ika, port: /dev/x}")
		r.want("heat celsius=60", `! "RIG 1" may be another kind`)
		r.want("SAFE", "! another kind")
		if slices.ContainsFunc(port.Requests(), func(request string) bool { return !strings.HasPrefix(request, "IN_") }) {
			t.Errorf("it was sent %q", port.Requests())
		}
	})
}
