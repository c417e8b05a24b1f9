package devices

import (
	"errors"
	"strings"
	"testing"
	"time"

	"labagent/hal"
)

func TestOnlyARefusalOfTheDoseItselfProvesThatNothingHappened(t *testing.T) {
	const dose, busy = `{send: DOSE, expect: ^OK}`, `{send: "BUSY?", expect: ^IDLE$, every: 1s, timeout: 3s}`
	for name, c := range map[string]struct{ action, reply, want string }{
		"refused":                      {`steps: [` + dose + `]`, "ERR", "! ERR"},
		"refused in its own step":      {`steps: [{send: DOSE}, {expect: ^OK}]`, "ERR", "! ERR"},
		"refused after a safe step":    {`steps: [{send: STOP, expect: ^OK, repeat: safe}, ` + dose + `]`, "ERR", "! ERR"},
		"or was that the step ahead":   {`steps: [{send: RATE, repeat: safe}, ` + dose + `]`, "ERR", "? ERR"},
		"refused after a garbled line": {`steps: [` + dose + `]`, "O#\nERR", "? ERR"},
		"error between two polls":      {`steps: [` + dose + `, ` + busy + `]`, "OK\nERR stalled", "? ERR stalled"},
		"garbled":                      {`steps: [{send: DOSE, expect: '^OK (?P<ml>\S+)'}]`, "OK 1.0#0", "? not a number"},
		"implausible":                  {`results: {ml: {max: 5}}, steps: [{send: DOSE, expect: '^OK (?P<ml>\S+)'}]`, "OK 9", "? above its max"},
		"failed check":                 {`steps: [{send: DOSE, expect: '^OK (?P<ml>\S+)', check: ml > 1}]`, "OK 0.5", "? fails the check"},
		"poll":                         {`steps: [` + dose + `, ` + busy + `]`, "OK", "? not ready"},
		"second line":                  {`steps: [` + dose + `, {expect: ^DONE}]`, "OK\nERR", "? ERR"},
		"awaited line":                 {`steps: [{send: DOSE}, {expect: ^DONE, timeout: 1m}]`, "ERR", "? ERR"},
		"later step":                   {`steps: [{send: MOVE, expect: ^OK}, ` + dose + `]`, "ERR", "? ERR"},
		"skipped result":               {`steps: [{send: DOSE, expect: '^OK (?P<a>\S+)'}, {send: X, if: a > 1, expect: '(?P<b>\S+)'}]`, "OK 1", "? skipped"},
		"derived":                      {`steps: [{send: DOSE, expect: '^OK (?P<ml>\S+)'}]}}, derive: {r: =1 / ml`, "OK 0", "? deriving r"},
	} {
		options := `{driver: text, port: /dev/rig, safe: [], actions: {dose: {` + c.action + "}}}"
		if name == "derived" {
			options = strings.TrimSuffix(options, "}")
		}
		onRig(t, name, options, func(_ *testing.T, f *firmware, r rig) {
			f.says("DOSE", c.reply+"\n")
			r.want("dose", c.want)
		})
	}
	onRig(t, "a late refusal of something else", strings.Replace(rigOptions, "identify:", "#", 1), func(_ *testing.T, f *firmware, r rig) {
		f.says("READ?", "")
		r.want("read", "! no reply")
		f.says("DOSE", "ERR\nOK\n")
		r.want("dose ml=1", "? two came")
	})
}

func TestVerifyHearsOfRestartsAndReplugs(t *testing.T) {
	for name, mishap := range map[string]func(*firmware, rig){
		"unread banner":      func(f *firmware, _ rig) { f.Say("READY\r\n") },
		"banner after noise": func(f *firmware, _ rig) { f.Say("\xff\x00\xfeREADY\r\n") },
		"unasked error":      func(f *firmware, _ rig) { f.Say("ERR heater\r\n") },
		"replug":             func(f *firmware, _ rig) { f.Unplug(time.Second) },
		"banner that an interlock heard": func(f *firmware, r rig) {
			f.Say("READY\r\n")
			_, _ = r.try(hal.WithPriority(r.t.Context(), hal.InterlockPriority), "read")
		},
	} {
		for _, port := range []string{"/dev/rig", "tcp://rig:1"} {
			onRig(t, name, strings.Replace(rigOptions, "/dev/rig", port, 1)+"derive: {twice: =2 * value}", func(t *testing.T, f *firmware, r rig) {
				r.want("VERIFY", "")
				wantRequests(t, &f.Port, "")
				r.want("label name=a", "")
				r.want("VERIFY", "")
				mishap(f, r)
				if _, err := r.try(t.Context(), "VERIFY"); !errors.Is(err, hal.ErrRestarted) {
					t.Errorf("got %v", err)
				}
				r.want("label name=cleanup", "")

				mishap(f, r)
				r.want("FORGET", "")
				r.want("label name=next", "")
				r.want("VERIFY", "")
			})
		}
	}
}

func TestAReadBackIsAskedAgainUntilAnotherSetting(t *testing.T) {
	const heat = `
  heat:
    repeat: safe
    parameters: {celsius: {}}
    steps:
      - {send: "SET {celsius}"}
      - {send: "SET?", expect: '^SP (?P<setpoint>\S+)$', check: "setpoint == celsius"}
`
	onRig(t, "", rigOptions+heat, func(_ *testing.T, f *firmware, r rig) {
		setpoint, respond := "0\n", f.Respond
		f.Respond = func(request string) string {
			if value, ok := strings.CutPrefix(request, "SET "); ok {
				setpoint = value
			} else if request == "SET?\n" {
				return "SP " + setpoint
			}
			return respond(request)
		}
		r.want("heat celsius=60", "setpoint:60")
		r.want("VERIFY", "")
		setpoint = "0\n"
		r.want("VERIFY", "! setpoint = 0")

		r.want("heat celsius=60", "setpoint:60")
		r.want("dose ml=1", "")
		setpoint = "0\n"
		time.Sleep(2 * fresh)
		f.says("DOSE", "it was sent\n")
		r.want("dose ml=1", "! setpoint = 0")
		r.want("VERIFY", "! setpoint = 0")

		r.want("heat celsius=60", "setpoint:60")
		r.want("label name=off", "")
		setpoint = "0\n"
		r.want("VERIFY", "")
	})
}
