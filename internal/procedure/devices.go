package procedure

import (
	"slices"

	"labagent/hal"
)

// Devices lists the devices of the calls among tasks that pass a test, or of all if that is nil.
func Devices(tasks []*Task, test func(*Call) bool) (devices []*hal.Named) {
	for call := range Verbs[*Call](tasks...) {
		if (test == nil || test(call)) && !slices.Contains(devices, call.Device) {
			devices = append(devices, call.Device)
		}
	}
	return devices
}

// Acts reports whether a call changes anything.
func (c *Call) Acts() bool { return c.Action.Repeat != hal.Reading }

// Doses reports whether a call must never go out twice.
func (c *Call) Doses() bool { return c.Action.Repeat == hal.Never }

// Sets reports whether a call leaves something set or running, until the device goes to its safe state.
func (c *Call) Sets() bool { return c.Action.Repeat == hal.Safe || c.Action.Starts }

// Without returns the devices that are not among these.
func Without(devices, these []*hal.Named) []*hal.Named {
	return slices.DeleteFunc(slices.Clone(devices), func(d *hal.Named) bool { return slices.Contains(these, d) })
}

// Shared returns the devices that are among these.
func Shared(devices, these []*hal.Named) []*hal.Named {
	return Without(devices, Without(devices, these))
}

// Union returns the devices, followed by any more.
func Union(devices, more []*hal.Named) []*hal.Named {
	return slices.Concat(devices, Without(more, devices))
}
