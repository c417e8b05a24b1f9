package config

import (
	"testing"

	"labagent/journal"
)

func TestAnEmulatorCannotBeAcceptedForAnInstrument(t *testing.T) {
	plan := planOf(t, protocolWith(dye), "")
	to := func(driver string) string {
		return plan.Incomparable(plan, Meaning{"devices.a.driver": "analyzer"}.Edits(Meaning{"devices.a.driver": driver}))
	}
	equal(t, "another instrument", to("text"), "")
	equal(t, "an emulator", to("analyzer, emulated"), "emulated and real results are never mixed (devices.a.driver)")
}

func TestARunHasThePlanOfItsLastBeginning(t *testing.T) {
	first, second, third := &Plan{}, &Plan{}, &Plan{}
	third.Succeed([]Former{
		{first, journal.Acceptance{LastRun: 3, Unbegun: []int{2}}},
		{second, journal.Acceptance{LastRun: 5, Unbegun: []int{3, 5}}},
	})
	for id, want := range []*Plan{third, first, second, third, second, third, third} {
		if third.OfRun(id) != want {
			t.Errorf("run %d has another plan", id)
		}
	}
}
