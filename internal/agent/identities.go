package agent

import (
	"fmt"
	"maps"
	"slices"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/journal"
	"labagent/spec"
)

// readIdentities finds who last answered for each device.
func (a *Agent) readIdentities() error {
	a.identities = map[string]hal.Identity{}
	for e, err := range a.Journal.Latest("", journal.Identified, journal.All) {
		if err != nil {
			return err
		}
		a.identities[e.Task] = hal.Identity{Port: e.Values["port"].String(), Who: e.Text}
	}
	return nil
}

// recall has the bench refuse instruments that have changed places, and returns their devices.
func (a *Agent) recall() (misplaced []*config.Device) {
	for _, name := range a.Bench.Hardware.Recall(a.identities) {
		misplaced = append(misplaced, a.Bench.Device(name))
	}
	return misplaced
}

// recordIdentities journals each instrument that is new to its device.
func (a *Agent) recordIdentities() error {
	var change journal.Change
	now := a.Bench.Hardware.Identities()
	for _, device := range slices.Sorted(maps.Keys(now)) {
		is, was := now[device], a.identities[device]
		if is == was {
			continue
		}
		if was.Who != "" && was.Who != is.Who {
			a.Log.Warn(fmt.Sprintf("device %s now answers as %q, and before as %q", device, is.Who, was.Who))
		}
		a.identities[device] = is
		change.Events = append(change.Events, journal.Event{
			Kind: journal.Identified, Task: device, Data: journal.Data{Text: is.Who, Values: spec.Values{"port": spec.Text(is.Port)}},
		})
	}
	return a.commit(change)
}
