package agent_test

import (
	"context"
	"strings"
	"testing"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

const pressureLock = "interlocks: [{name: pressure, read: rig.gauge, require: bar < 1.5, every: 1s, max_age: 5s}]\nprotocols:"

func TestATripStopsLatchesAndOutlastsARestart(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", pressureLock))
	refused(t, l.run(), agent.ErrNeedsPerson, "interlock pressure", "bar = 2")
	equal(t, "runs", l.statuses("c"), "completed interrupted")
	equal(t, "heater", l.state("hot"), 0)
	equal(t, "alerted", l.noticed("tripped"), true)

	l.sent = nil
	a := l.serve()
	must(t, a.resolve(2, agent.Discard))
	l.await("c", journal.CampaignSuspended, "completed waiting")
	refused(t, a.Resume("c"), agent.ErrConflict, "reset")
	must(t, a.Cancel("c"))
	equal(t, "sent while latched", l.requests("DOSE", "HEAT", "DRAIN"), "")
	must(t, a.reset(true))
	l.await("c", journal.CampaignCancelled, "completed discarded")
	equal(t, "sent after the reset", l.requests("DOSE", "HEAT", "DRAIN"), "DRAIN")
}

func TestATripCanBlameThePoint(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", pressureLock, "max_age: 5s", "max_age: 5s, blame: condition", "[1, 2, 3]", "[1, 2]"))
	a := l.serve()
	l.await("c", journal.CampaignSuspended, "completed waiting")
	must(t, a.reset(true))
	l.await("c", journal.CampaignCompleted, "completed failed")
	equal(t, "blame", l.runs("c")[1].Blame, journal.BlameCondition)
	l.replays()
}

func TestASensorThatGivesNoNumberTrips(t *testing.T) {
	for _, fault := range []string{"unplug, at: 30s, for: 1000h", "wrong_value, match: BAR, at: 30s, for: 1000h", "lost_reply, match: BAR, at: 30s, chance: 1"} {
		l := newLab(t, edit(t, dosing, "protocols:", pressureLock, "max_age: 5s", "max_age: 5s, blame: condition", "faults: []", "faults: [{device: rig, fault: "+fault+"}]"))
		a := l.serve()
		l.await("c", journal.CampaignSuspended, "interrupted") // not blamed on the point
		o := a.Overview()
		mentions(t, o.Latch.Reason, "interlock pressure", "no ")
		equal(t, "reading", len(o.Interlocks[0].Values), 0)
		refused(t, a.reset(true), agent.ErrConflict, "pressure")
	}
}

func TestOneMissedReadingDoesNotTrip(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", pressureLock, "1.5", "9", "faults: []",
		"faults: [{device: rig, fault: lost_reply, match: BAR, nth: 9}, {device: rig, fault: garbled_reply, match: BAR, nth: 30}]"))
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed completed completed")
}

func TestNothingActsBeforeTheInterlocksHold(t *testing.T) {
	l := newLab(t, edit(t, dosing, "protocols:", pressureLock, "bar < 1.5", "bar > 0"))
	refused(t, l.run(), agent.ErrNeedsPerson)
	equal(t, "doses", l.requests("DOSE"), "")
}

// held is a bench whose runs wait, hot, for a person.
func held(t *testing.T) (*rig, *running) {
	l := newLab(t, edit(t, dosing, "wait: 1m", "manual: Stir it"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	equal(t, "heater", l.state("hot"), 1)
	return l, a
}

func TestASignalMakesSafeAndDoesNotLatch(t *testing.T) {
	l, a := held(t)
	must(t, a.shutDown())
	equal(t, "heater", l.state("hot"), 0)
	a = l.serve()
	l.await("c", journal.CampaignSuspended, "interrupted")
	equal(t, "latch", a.Overview().Latch, nil)
}

func TestCancelMakesSafeThenCleansUp(t *testing.T) {
	l, a := held(t)
	must(t, a.Cancel("c"))
	l.await("c", journal.CampaignCancelled, "cancelled")
	mentions(t, l.requests("HEAT", "STOP", "DRAIN", "READ"), "HEAT, STOP, DRAIN")
}

func TestPauseLetsTheRunFinishAndRestsTheBench(t *testing.T) {
	l, a := held(t)
	must(t, a.Pause("c"))
	_, err := a.Enter("c", 1, agent.Entry{})
	must(t, err)
	l.await("c", journal.CampaignSuspended, "completed")
	equal(t, "heater off", eventually(func() bool { return l.state("hot") == 0 }), true)
	must(t, a.Resume("c"))
	l.await("c", journal.CampaignRunning, "completed waiting")
}

func TestADeviceThatCannotBeMadeSafeIsNamedAndHoldsUpNoOther(t *testing.T) {
	l := newLab(t, edit(t, dosing,
		"devices:", "safe_order: [pump, rig]\ndevices:\n  pump: {driver: ne1000, port: /dev/pump, diameter_mm: 14}",
		"wait: 1m", "manual: Stir it", "faults: []", "faults: [{device: pump, fault: hang, at: 1m, for: 1000h}]",
		"    tasks:", "    tasks:\n      - {name: first, wait: 2m}"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	unsafe, err := a.Stop("by hand")
	must(t, err)
	refused(t, unsafe, nil, "device pump has not confirmed")
	equal(t, "names only the pump", strings.Contains(unsafe.Error(), "device rig"), false)
	equal(t, "heater", l.state("hot"), 0)
}

func TestASupplyIsOffWhenTheAgentExits(t *testing.T) {
	l := newLab(t, `
devices: {psu: {driver: scpi_supply, port: "tcp://psu:5025", max_volts: 10, max_amps: 1}}
protocols:
  p:
    inputs: [{key: power.volts, type: discrete, values: [5]}]
    tasks: [{name: power, run: psu.set, with: {amps: 0.1}}, {name: look, manual: Look}, {name: m, run: psu.read}]
    outputs: [{key: m.volts, objective: maximize}]
campaigns: [{name: c, protocol: p}]
`)
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting")
	equal(t, "output", l.state("psu.on"), 1)
	l.sent = nil
	must(t, a.shutDown())
	equal(t, "output", l.state("psu.on"), 0)
	mentions(t, l.requests("OUTP"), "OUTP 0, OUTP?")
}

func TestAnInstrumentsWatchdogIsFedThroughALongWait(t *testing.T) {
	l := newLab(t, `
devices: {plate: {driver: ika, port: /dev/plate, max_celsius: 100}}
protocols:
  p:
    inputs: [{key: heat.celsius, type: discrete, values: [60]}]
    tasks: [{name: heat, run: plate.heat}, {name: hold, wait: 2h}, {name: m, run: plate.read}]
    outputs: [{key: m.celsius, objective: maximize, valid: [59, 61]}]
campaigns: [{name: c, protocol: p}]
`)
	fed := l.Text
	must(t, l.run())
	equal(t, "runs", l.statuses("c"), "completed")

	for _, spell := range []string{"4s", "1m"} {
		l = newLab(t, fed+"sim: {faults: [{device: plate, fault: unplug, at: 20m, for: "+spell+"}]}")
		l.serve()
		l.await("c", journal.CampaignCompleted, "failed completed")
	}
}

type panicking struct{}

func (panicking) Actions() []hal.Action      { return []hal.Action{{Name: "go", Repeat: hal.Safe}} }
func (panicking) Safe(context.Context) error { return nil }
func (panicking) Do(context.Context, string, spec.Values) (spec.Values, error) {
	panic("a driver's bug")
}

func TestAPanicMakesTheBenchSafeAndIsNotRepeatedForEver(t *testing.T) {
	l := newLab(t, edit(t, dosing, "devices:", "devices:\n  buggy: {driver: buggy}", "wait: 1m", "run: buggy.go",
		"protocol: dosing}", "protocol: dosing, on_interrupt: retry}"))
	l.Drivers = append(l.Drivers, hal.Driver{Name: "buggy", Options: struct{}{}, New: func(string, spec.Node, *hal.Bench) (hal.Device, error) { return panicking{}, nil }})
	for range 3 {
		refused(t, l.run(), nil, "a driver's bug")
		equal(t, "heater", l.state("hot"), 0)
	}
	refused(t, l.run(), agent.ErrNeedsPerson, "3 runs failed in a row")
	equal(t, "left in the vessel", l.state("ml"), 0)
}
