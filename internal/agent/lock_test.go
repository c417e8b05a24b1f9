package agent_test

import (
	"sync"
	"testing"

	"labagent/hal"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

// lockAfterDose serves a campaign in real time, and keeps the agent's lock from its first dose on.
func lockAfterDose(t *testing.T, bench string) (l *rig, a *running, unlock func()) {
	l = newLab(t, bench)
	l.Clock = hal.WallClock{}
	locked := make(chan func(), 1)
	l.when("DOSE", 1, func(a *lab.Life) { locked <- a.Lock() })
	a = l.serve()
	unlock = sync.OnceFunc(<-locked)
	t.Cleanup(unlock)
	return l, a, unlock
}

func TestTasksOnTheBenchNeedNoLock(t *testing.T) {
	l, _, unlock := lockAfterDose(t, edit(t, dosing,
		"protocols:", "supplies: {vials: {to: 9}}\nprotocols:",
		"{name: react, wait: 1m}", "{name: react, parallel: [{name: w, wait: 10ms}, {name: vial, take: vials}]}"))
	equal(t, "read after the wait", eventually(func() bool { return l.requests("READ") != "" }), true)
	unlock()
	l.await("c", journal.CampaignCompleted, times(3, "completed"))
}

func TestCancelReachesTheDeviceWithoutTheLock(t *testing.T) {
	l, a, unlock := lockAfterDose(t, dosing)
	equal(t, "heater on", eventually(func() bool { return l.state("hot") == 1 }), true)
	cancelled := make(chan error)
	go func() { cancelled <- a.Cancel("c") }()
	equal(t, "heater off", eventually(func() bool { return l.state("hot") == 0 }), true)
	unlock()
	must(t, <-cancelled)
	l.await("c", journal.CampaignCancelled, "cancelled")
	equal(t, "requests", l.requests("DOSE", "READ", "DRAIN"), "DOSE 1.000, DRAIN")
}
