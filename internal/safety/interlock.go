package safety

import (
	"time"

	"labagent/hal"
	"labagent/spec"
)

// Interlock is a condition on a reading that must hold at all times.
type Interlock struct {
	Name          string
	Device        *hal.Named
	Action        hal.Action
	With          spec.Values   // prepared
	Require       *spec.Formula // over the action's bare result names
	Every, MaxAge time.Duration
	// BlamesPoint (blame: condition) has a trip mark the running point as a bad condition.
	BlamesPoint bool
}
