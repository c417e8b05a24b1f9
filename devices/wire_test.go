package devices

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"labagent/hal"
	"labagent/hal/haltest"
)

// reader is a device whose one action takes ml, and has the steps given.
func reader(steps, more string) string {
	return "driver: text\nport: /dev/rig\n" + more + "\nactions:\n  a:\n    repeat: reading\n    parameters: {ml: {default: 1}}\n    steps: [" + steps + "]"
}

func TestWhatWouldGoWrongOnTheWireIsRefused(t *testing.T) {
	limited := func(limits, place string) string {
		return strings.Replace(reader(`{send: "`+place+`"}`, ""), "default: 1", limits, 1)
	}
	refused := map[string]string{
		limited("min: -10, max: 10", "{ml:04X}"):          "holds 0 to 65535, not -10",
		limited("min: -10", "{ml:x}"):                     "not -10",
		limited("min: 0, max: 256", "{ml:02X}"):           "holds 0 to 255, not 256",
		reader(`{send: "{k:02X}"}`, "constants: {k: -1}"): "not -1",
		reader(`{send: "DOSE %.2f"}`, ""):                 "{ml:.2f}",
		`{driver: text, port: /dev/x, safe: [], actions: {dose: {steps: [{send: DOSE, expect: DONE, every: 1s, timeout: 9s}]}}}`: "again and again",
		reader(`{send: "\xCC\x01"}`, ""):                   "two bytes",
		reader(`{send: '\xCC'}`, ""):                       "four characters",
		reader(`{send: "{k}"}`, `constants: {k: "\xcc"}`):  "two bytes",
		reader(`{send: A}`, `send_end: "\xDD"`):            "two bytes",
		reader(`{send: A}`, `reply_end: "\xFF\xFF"`):       "two bytes",
		reader(`{send: A, expect: "^\xCC"}`, ""):           "two bytes",
		reader(`{send: A, expect: '^\xCC'}`, ""):           "two bytes",
		reader(`{send: A}`, `reset_banner: '[\x80-\xff]'`): "two bytes",
		`{driver: ika, port: /dev/x, send_end: "\r\xCC"}`:  "two bytes",
	}
	for _, group := range []string{`(?P<v>[0-9A-F]{4})`, `(?P<v>[0-9a-f]+)`, `(?P<v>[[:xdigit:]]+)`, `(?i)(?P<v>[\da-f]{2})`, `(?P<v>(\d|[A-F])+)`, `0x(?P<v>\w+)`} {
		refused[reader(`{send: A, expect: '`+group+`'}`, "")] = "looks hexadecimal"
	}
	for _, request := range []string{`{ml*3000:d}`, `{3000 * ml}`, `{ ml }`, `{round(ml)}`, `{=ml}`, `{:.2f}`, `{ul*2:d}`, `{"v": {ml/2}}`, `{"v": ml}`, `GO {ml:.2f`, `{ml*{ml}}`} {
		refused[reader(`{send: '`+request+`'}`, "")] = "those letters"
	}
	for options, want := range refused {
		if _, err := load(hal.NewBench(hal.WallClock{}), "x", "bench.yaml", options); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s\ngot %v, want %s", options, err, want)
		}
	}
}

func TestRequestsGoOutAsWritten(t *testing.T) {
	for request, want := range map[string]string{
		`'{M00{ml:04X}'`: "{M000001", `'{M01****'`: "{M01****", `'{"ml": {ml}, "o": {"unit": "ml", "e": 1.5}}'`: `{"ml": 1, "o": {"unit": "ml", "e": 1.5}}`,
		`'{ml: {ml}}'`: "{ml: 1}", `'{SET ml {ml}}'`: "{SET ml 1}", `"\x02{ml} °C\u00B5"`: "\x021 °Cµ",
	} {
		onRig(t, "", reader("{send: "+request+"}", "")+"\n    doc: \"in \\xB0C\"", func(t *testing.T, f *firmware, r rig) {
			r.want("a", "")
			wantRequests(t, &f.Port, want+"|")
		})
	}
	onRig(t, "", reader(`{send: "{ml:02X}"}, {send: "READ?", expect: '^VAL (?P<v>\S+)'}, {send: "{v:02X}"}`, ""), func(t *testing.T, f *firmware, r rig) {
		r.want("a ml=-1", "! below the minimum of 0")
		r.want("a ml=256", "! above the maximum of 255")
		f.says("READ?", "VAL -5\n")
		r.want("a ml=255", "! not -5")
		wantRequests(t, &f.Port, "FF|READ?|")
	})
}

func TestRepliesAreReadAsMeant(t *testing.T) {
	for _, c := range [][3]string{
		{`^(?P<v>.*) g$`, "-   12.345 g\r\n", "v:-12.345"},
		{`^(?P<v>.*) g$`, "+   12.345 g\r\n", "v:12.345"},
		{`^(?P<v>.*) g$`, "12 345 g\r\n", "! not a number"},
		{`(?P<v>-?[\d.]+) g`, "N -   12.345 g\r\n", "! could be 12.345 or -12.345"},
		{`(?P<v>[-\d.]+) g`, "1.5E-03 g\r\n", "! could be -3 or 1.5E-03"},
		{`(?P<v>[-\d.]+) g`, "12,5 g\r\n", "! could be 5 or 12,5"},
		{`(?P<v>[-\d.]+) g`, "1,234.5 g\r\n", "! could be 234.5 or 1,234.5"},
		{`^.*(?P<v>\d+\.\d+) g$`, "W 123.45 g\r\n", "! could be 3.45 or 123.45"},
		{`^V (?P<v>\d+)`, "V 12.9\r\n", "! could be 12 or 12.9"},
		{`^V (?P<v>\d+)`, "V 12,9 g\r\n", "! could be 12 or 12,9"},
		{`^V (?P<v>\d+)`, "V 12.\r\n", "v:12"},
		{`^V (?P<v>\d+)\.\d`, "V 12.9\r\n", "v:12"},
		{`^(?P<v>[\d.]+)`, "1.5,2.5\r\n", "v:1.5"},
		{`^(?P<v>\d+)`, "1,2,3\r\n", "v:1"},
		{`(?P<v>[\d.]+)$`, "1.5,2.5\r\n", "v:2.5"},
		{`^\d\d(?P<v>\d\d)`, "1234\r\n", "v:34"},
		{`^T - (?P<v>\S+)`, "T - 12\r\n", "v:12"},
		{`^(?P<v>\S+)$`, "\x13\x1112\x13.5\r\x11\n\x11", "v:12.5"},
		{`^\x11(?P<v>\S+)$`, "\x1112\r\n", "v:12"},
		{`^(?P<v>\S+)$`, "12E3\r\n", "v:12000"},
		{`^(?P<v>[-+.\dEe]+)$`, "12E3\r\n", "v:12000"},
		{`^(?P<v>\w{4})$`, "12E3\r\n", "! 12000 in decimal and 4835 in hexadecimal"},
	} {
		onRig(t, "", reader(`{send: "READ?", expect: '`+c[0]+`'}`, `reply_end: "\r\n"`), func(_ *testing.T, f *firmware, r rig) {
			f.says("READ?", c[1])
			r.want("a", c[2])
		})
	}
}

func TestATimeoutShowsTheBytesThatHadNoEnd(t *testing.T) {
	for _, c := range [][3]string{
		{`{send: GO, expect: ^DONE}`, "", "DONE\r"},
		{`{send: GO, expect: ^DONE}`, "", "hello\nDONE\r"},
		{`{send: GO, expect: ^DONE, every: 1s, timeout: 5s}`, "", "DONE\r"},
		{`{send: GO, expect: ^DONE, every: 1s, timeout: 5s}`, "", "BUSY\nDONE\r"},
		{`{send: GO, expect: ^OK}, {expect: ^DONE, timeout: 5s}`, "", "OK\nDONE\r"},
		{`{send: GO}`, "identify: {send: ID, expect: ^DONE}", "hello\nDONE\r"},
		{`{send: GO}`, "echo: true", "DONE\r"},
	} {
		virtually(t, "", func(t *testing.T) {
			newRig(t, &haltest.Port{Respond: func(string) string { return c[2] }}, reader(c[0], c[1])).want("a", `! "DONE\r"`)
		})
	}
}

func TestAWaitThatOverranIsAFault(t *testing.T) {
	for _, steps := range []string{`{send: MOVE, expect: ^OK, wait: 2s}, {send: "OFF"}`, `{send: MOVE}, {wait: 1s}, {wait: 1s}, {send: "OFF"}`} {
		for runInTurn, want := range map[time.Duration]string{200 * time.Millisecond: "", 3100 * time.Millisecond: "s instead of 2s"} {
			options := rigOptions + "  pulse: {repeat: safe, steps: [" + steps + "]}\n"
			onRig(t, "", options, func(t *testing.T, f *firmware, r rig) {
				neighbour := r.beside("second", reader(`{send: SLOW, expect: ^OK, timeout: 1m}`, ""))
				neighbour.want("a", "! no reply") // so that it has been greeted
				r.want("read", "value:1")
				f.once("SLOW", func(string) string { f.SayAfter(runInTurn, "OK\n"); return "" })
				time.AfterFunc(1900*time.Millisecond, func() { neighbour.want("a", "") })
				_, err := r.try(t.Context(), "pulse")
				if errors.Is(err, hal.ErrOverran) != (want != "") || !strings.Contains(fmt.Sprint(err), want) {
					t.Errorf("with the port held for %v: %v", runInTurn, err)
				}
				if !slices.Contains(f.Requests(), "OFF\n") {
					t.Error("it was left on")
				}
			})
		}
	}
}

func TestUnconfirmedStopFramesKeepTheirDistance(t *testing.T) {
	const (
		options = `{driver: modbus, port: /dev/x, baud: 9600, safe: {a: 0, b: 0, c: 0},
			registers: {a: {address: 0, writable: true}, b: {address: 1, writable: true}, c: {address: 2, writable: true}}}`
		frameAndGap = 13200 * time.Microsecond
	)
	for _, replyAfter := range []time.Duration{0, 60 * time.Millisecond} {
		virtually(t, "", func(t *testing.T) {
			var port haltest.Port
			var free time.Time
			port.Respond = func(request string) string {
				if time.Now().Before(free) {
					t.Errorf("% X came %v of virtual time too early", request, time.Until(free))
				}
				free = time.Now().Add(frameAndGap + replyAfter)
				if replyAfter > 0 && request[1] == writeSingle {
					port.SayAfter(replyAfter, request)
				}
				return ""
			}
			newRig(t, &port, options).want("SAFE", "! no reply")
			if got := len(port.Requests()); got != 5 {
				t.Errorf("%d frames went out", got)
			}
		})
	}
}
