package agent_test

import (
	"context"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/spec"
)

// jumping is the clock of a program that finds, now and then, that time has passed without it.
type jumping struct {
	hal.Clock
	lost atomic.Int64
}

func (c *jumping) Now() time.Time { return c.Clock.Now().Add(time.Duration(c.lost.Load())) }

const onePoint = "protocol: dosing, optimize: false, protocol_run_parameters: [{dose: {ml: 1}}]}"

func TestAWaitThatOverranForAnyCauseIsAnInstrumentFault(t *testing.T) {
	const stall = 7 * time.Second
	intentOfOff := func(c journal.Change) bool {
		last := len(c.Events) - 1
		return last >= 0 && c.Events[last].Kind == journal.Intent && c.Events[last].Task == "off"
	}
	for name, test := range map[string]struct {
		frozen, slowDisk bool
		fault, says      string
	}{
		"on time":      {},
		"frozen":       {frozen: true, says: "react: overran: it lasted 9s instead of 2s"},
		"slow disk":    {slowDisk: true, says: "off: the wait react before it overran: it lasted 9s instead of 2s"},
		"lost request": {fault: "{device: rig, fault: lost_request, match: DRAIN, nth: 1}", says: "off: the wait react before it overran"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, edit(t, dosing, "wait: 1m}", "wait: 2s}\n      - {name: off, run: rig.drain}", "protocol: dosing}", onePoint,
				"timeout: 500ms", "timeout: 2s", "faults: []", "faults: ["+test.fault+"]"))
			clock := &jumping{Clock: l.Clock}
			l.when("HEAT", 1, func(*lab.Life) {
				l.Clock.Go(func() {
					if _ = hal.Sleep(context.Background(), l.Clock, time.Second); test.frozen {
						clock.lost.Add(int64(stall))
					}
				})
			})
			l.OnCommit = func(_ *lab.Life, c journal.Change, written bool) error {
				if test.slowDisk && written && intentOfOff(c) {
					clock.lost.Add(int64(stall))
				}
				return nil
			}
			a, err := l.Boot(clock, false)
			must(t, err)
			must(t, a.Live())
			r := l.runs("c")[0]
			if test.says == "" {
				equal(t, "status", r.Status, journal.Completed)
				return
			}
			equal(t, "blame", r.Blame, journal.BlameInstrument)
			mentions(t, strings.NewReplacer(".001", "", ".002", "").Replace(r.Reason), test.says)
		})
	}
}

// forgetful is a heater that loses its setpoint when told to.
type forgetful struct {
	set, lost *atomic.Bool
}

func (forgetful) Actions() []hal.Action      { return []hal.Action{{Name: "heat", Repeat: hal.Safe}} }
func (forgetful) Safe(context.Context) error { return nil }
func (f forgetful) Forget()                  { f.set.Store(false); f.lost.Store(false) }

func (f forgetful) Do(context.Context, string, spec.Values) (spec.Values, error) {
	f.set.Store(true)
	return nil, nil
}

func (f forgetful) Verify(context.Context) error {
	if f.set.Load() && f.lost.Load() {
		return hal.ErrRestarted
	}
	return nil
}

func TestALostSettingSpoilsItsOwnRunAndNoOther(t *testing.T) {
	for name, last := range map[string]string{
		"a result":        "",
		"a bad condition": "\n      - {name: sure, check: probe.value < 0}\n      - {name: again, run: rig.read}",
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, edit(t, dosing, "devices:", "devices:\n  bath: {driver: bath}", "run: rig.heat", "run: bath.heat",
				"probe, run: rig.read}", "probe, run: rig.read}"+last, "protocol: dosing}", "protocol: dosing, max_protocol_runs: 1}"))
			bath := forgetful{new(atomic.Bool), new(atomic.Bool)}
			l.Drivers = append(l.Drivers, hal.Driver{Name: "bath", Options: struct{}{}, New: func(string, spec.Node, *hal.Bench) (hal.Device, error) { return bath, nil }})
			l.when("READ", 1, func(*lab.Life) { bath.lost.Store(true) })
			a := l.serve()
			eventually(func() bool { return l.campaign("c").Status.Ended() })
			runs := l.runs("c")
			equal(t, "runs", len(runs), 2)
			equal(t, "blame", runs[0].Blame, journal.BlameInstrument)
			mentions(t, runs[0].Reason, "bath may not have kept its settings")
			equal(t, "the next is at fault", runs[1].Blame == journal.BlameInstrument, false)
			refused(t, a.enter(1, map[string]float64{"probe.value": 5}), agent.ErrConflict, "takes no such result")
			l.replays()
		})
	}
}

func TestAListedPointIsDosedAgainOnlyIfAskedOrRefused(t *testing.T) {
	const deaf = "faults: [{device: rig, fault: hang, match: READ, nth: 1, for: 4s}]"
	for name, test := range map[string]struct {
		edits []string
		doses int
		runs  string
	}{
		"a later task fails": {[]string{"faults: []", deaf, "probe, run: rig.read", "probe, run: rig.read, retries: 0"}, 1, "failed"},
		"on_interrupt: retry": {[]string{"faults: []", deaf, "probe, run: rig.read", "probe, run: rig.read, retries: 0",
			"optimize: false", "optimize: false, on_interrupt: retry"}, 2, "failed completed"},
		"the dose is refused": {[]string{"hot: 0}", "hot: 0, tried: 0}", "      rules:", "      rules:\n        - {match: ^DOSE, if: tried == 0, set: {tried: 1}, reply: ERR}"}, 2, "failed completed"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newLab(t, edit(t, edit(t, dosing, "protocol: dosing}", onePoint), test.edits...))
			l.serve()
			l.await("c", journal.CampaignCompleted, test.runs)
			equal(t, "doses", strings.Count(l.requests("DOSE"), "DOSE"), test.doses)
			equal(t, "told how to repeat it", strings.Contains(l.runs("c")[0].Reason, "--replicate 1") && l.noticed("needs_person"), test.doses == 1)
		})
	}
}

func TestAFormulaWithNoValueIsNamedOnce(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "compute: {y: =1 / (dose.ml - 1)}", "protocol: dosing}", onePoint))
	must(t, l.run())
	equal(t, "reason", l.runs("c")[0].Reason, "react: 1 / (dose.ml - 1) is not a finite number (dose.ml = 1)")
}

func TestInstrumentsThatChangedPlacesWhileTheAgentWasDownAreRefused(t *testing.T) {
	l := newLab(t, `
devices:
  heater: {driver: scpi_supply, port: /dev/usb0, max_volts: 30, max_amps: 3}
  led: {driver: scpi_supply, port: /dev/usb1, max_volts: 3, max_amps: 0.1}
protocols:
  p:
    restartable: true
    inputs: [{key: warm.volts, type: discrete, values: [24]}]
    tasks: [{name: warm, run: heater.set, with: {amps: 2}}, {name: look, manual: Look}, {name: m, run: led.read}]
    outputs: [{key: m.volts, objective: maximize}]
campaigns: [{name: c, protocol: p}]
sim: {faults: [{device: heater, fault: swap_ports, with: led, at: 1h}, {device: heater, fault: swap_ports, with: led, at: 4h}]}
`)
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	a.CutPower()
	_ = a.wait()
	l.pass(2 * time.Hour)
	equal(t, "the heater", l.state("heater.on"), 1)

	l.sent = nil
	refused(t, l.run(), nil, "device heater has not confirmed", "which was device led")
	equal(t, "the heater", l.state("heater.on"), 0)
	equal(t, "sent", l.requests("SOUR"), "")

	l.pass(2 * time.Hour)
	l.serve()
	equal(t, "it goes on", eventually(func() bool { return l.state("heater.volts") == 24 }), true)
}

func TestPortsThatSwapBetweenTwoFirstAnswersAreNoReplacement(t *testing.T) {
	l := newLab(t, `
devices:
  heater: {driver: scpi_supply, port: /dev/usb0, max_volts: 24, max_amps: 2}
  led: {driver: scpi_supply, port: /dev/usb1, max_volts: 3, max_amps: 0.1}
protocols:
  p:
    inputs: [{key: warm.volts, type: discrete, values: [23, 24]}]
    tasks: [{name: warm, run: heater.set, with: {amps: 2}}, {name: m, run: heater.read}]
    outputs: [{key: m.volts, objective: maximize}]
campaigns: [{name: c, protocol: p, max_protocol_runs: 1}]
sim: {faults: [{device: heater, fault: hang, at: 59m, for: 62s}, {device: heater, fault: swap_ports, with: led, at: 1h1s}]}
`)
	must(t, l.run())
	l.pass(lab.Friday.Add(time.Hour).Sub(l.Clock.Now()))
	l.Text, l.sent = edit(t, l.Text, "runs: 1", "runs: 2"), nil
	refused(t, l.run(), nil, "which was device led")
	equal(t, "sent", l.requests("SOUR"), "")
}

func TestAWatchdogThatWasFedTooLateSpoilsTheRun(t *testing.T) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it", "    safe: [", "    keepalive: {send: \"ID?\", expect: \"^RIG\", every: 5s}\n    safe: ["))
	clock := &jumping{Clock: l.Clock}
	life, err := l.Boot(clock, true)
	must(t, err)
	a := &running{life, t, life.Start()}
	defer func() { must(t, a.shutDown()) }()
	l.await("c", journal.CampaignRunning, "waiting")
	<-hal.Start(l.Clock, func() { clock.lost.Add(int64(time.Minute)) })
	l.pass(10 * time.Second)
	l.await("c", journal.CampaignRunning, "failed waiting")
	mentions(t, l.runs("c")[0].Reason, "watchdog of rig overran")
}

func TestAWaitAfterASettingKeepsTheBench(t *testing.T) {
	l := newLab(t, edit(t, dosing, "probe, run: rig.read", "probe, manual: Take a sample, values: [value]"))
	var heated, cooled time.Time
	l.onSend = func(_ *lab.Life, request string, _ bool) {
		if request == "HEAT" {
			heated = l.Clock.Now()
		} else if !heated.IsZero() && cooled.IsZero() {
			cooled = l.Clock.Now()
		}
	}
	refused(t, l.run(), agent.ErrNeedsPerson, "Take a sample")
	equal(t, "simulated time with the heater on", cooled.Sub(heated).Round(time.Second), time.Minute)
}
