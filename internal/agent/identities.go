package agent

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"labagent/hal"
	"labagent/journal"
	"labagent/spec"
)

// readIdentities finds who last answered for each device.
func readIdentities(r *journal.Reader) (map[string]hal.Identity, error) {
	identities := map[string]hal.Identity{}
	for e, err := range r.Latest("", journal.Identified, journal.All) {
		if err != nil {
			return nil, err
		}
		identities[e.Task] = hal.Identity{Port: e.Values["port"].String(), Who: e.Text}
	}
	return identities, nil
}

// askTwinsAgain is for a device whose answer another has now given too. That one
// may have been replaced by its like. Or their ports have swapped between the two
// answers, and then the first is no longer there.
func (a *Agent) askTwinsAgain() (unsafe error) {
	now := a.bench.Hardware.Identities()
	for _, d := range a.safety.Devices {
		twin := slices.ContainsFunc(a.safety.Devices, func(other *hal.Named) bool {
			was, is := a.identities[other.Name].Who, now[other.Name].Who
			return other != d && was != "" && is != "" && is != was && is == now[d.Name].Who
		})
		if !twin {
			continue
		}
		if err := a.safety.MakeSafe(d); err != nil {
			a.bench.Hardware.Disregard(d.Name)
			unsafe = errors.Join(unsafe, err)
		}
	}
	return unsafe
}

// recall has the bench refuse instruments that have changed places, and returns their devices.
func (a *Agent) recall() (misplaced []*hal.Named) {
	for _, name := range a.bench.Hardware.Recall(a.identities) {
		misplaced = append(misplaced, a.bench.Device(name).Named)
	}
	return misplaced
}

// recordIdentities journals each instrument that is new to its device.
func (a *Agent) recordIdentities() error {
	var change journal.Change
	now := a.bench.Hardware.Identities()
	for _, device := range slices.Sorted(maps.Keys(now)) {
		is, was := now[device], a.identities[device]
		if is == was {
			continue
		}
		if was.Who != "" && was.Who != is.Who {
			a.log.Warn(fmt.Sprintf("device %s now answers as %q, and before as %q", device, is.Who, was.Who))
		}
		a.identities[device] = is
		change.Events = append(change.Events, journal.Event{
			Kind: journal.Identified, Task: device, Text: is.Who, Values: spec.Values{"port": spec.Text(is.Port)},
		})
	}
	return a.commit(change)
}
