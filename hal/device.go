// Package hal is the hardware layer: what a device is, how it is reached, and
// the clock it lives by.
package hal

import (
	"context"
	"errors"
	"time"

	"labagent/spec"
)

// Device is one instrument. Its methods may be called concurrently: an
// interlock reads, or Safe is called, while an action is under way.
type Device interface {
	// Actions lists what the device can do. It does no I/O.
	Actions() []Action
	// Do performs an action with values that passed [Action.Prepare], and
	// returns every declared result. It returns promptly once ctx ends.
	Do(ctx context.Context, action string, with spec.Values) (spec.Values, error)
	// Safe puts the device in its safe state, and fails unless that is confirmed.
	Safe(ctx context.Context) error
}

// Keeper is a Device whose instrument has a watchdog of its own to feed.
type Keeper interface {
	// KeepAliveEvery is the time between feeds; 0 means that none is needed.
	KeepAliveEvery() time.Duration
	KeepAlive(ctx context.Context) error
}

// Verifier is a Device that can tell whether its instrument has kept what was set on it.
type Verifier interface {
	// Verify fails unless all that was set since the last Safe or Forget held
	// until it was replaced, or holds still. It sends only readings, and nothing
	// if nothing was set.
	Verify(ctx context.Context) error
	// Forget says that nothing set so far matters any more. It does no I/O.
	Forget()
}

// Driver makes devices of one kind.
type Driver struct {
	Name    string
	Summary string
	// Options is the struct that New decodes, holding its defaults. Its tags
	// feed the docs and the JSON Schema. A campaign does not resume once an option
	// has changed, unless a role tag, at any depth, says otherwise:
	//
	//	role:"harmless"   it says only how the instrument is reached, waited for, limited or made safe
	//	role:"actions"    a map by action, of which only the actions in use count
	//	role:"registers"  a map by value, of which only those count that the actions in use return, or write as set_NAME
	//
	// An instrument is recognised in other bench files by the port of its
	// [Bench.Link], and by an option with role:"pin" or role:"program". A device
	// is emulated if that port starts with [EmulatedPrefix]. The docs show the
	// default of role:"i2c_address" in hexadecimal.
	Options any
	// Example is YAML that New accepts. The docs show it, and the actions that it gives.
	Example string
	// New builds the named device from its options in the bench file. It does no I/O.
	New func(name string, options spec.Node, bench *Bench) (Device, error)
}

// Repeat says what sending an action a second time would do.
type Repeat int

// The zero value is the cautious one.
const (
	Never   Repeat = iota // it would happen twice, like a dose
	Safe                  // nothing more, like an absolute setpoint
	Reading               // it changes nothing
)

// Action describes one thing that a device can do.
type Action struct {
	Name   string
	Doc    string
	Repeat Repeat
	// Starts marks a Never action that goes on after it has returned, like a flow.
	Starts     bool
	Parameters []Parameter
	Results    []Result
	Port       string // the address of the line that it uses, if any
	Hold       Hold
	Watch      Watch
}

// Watch says when a [Reading] may be taken again and again, unasked, for a person to watch.
type Watch int

// The zero value is the cautious one.
const (
	WatchNever   Watch = iota // it takes long, or starts a program
	WatchIdle                 // while nothing else uses the instrument or its port
	WatchAnytime              // it is brief, and selects nothing
)

// Hold is the exchange for which an action keeps its line the longest, if any
// is declared to take longer than usual.
type Hold struct {
	Step string
	For  time.Duration
}

// Parameter describes a value that an action takes.
type Parameter struct {
	Name     string
	Doc      string
	Unit     string
	Text     bool
	Integer  bool
	Min, Max *float64
	Default  *spec.Value // nil if the parameter is required
	// Resolution gives the spacing of the numbers that the instrument's format
	// can carry near x, such as 0.001. Nil means any number.
	Resolution func(x float64) float64
	// Check, if set, refuses values for reasons of the driver's own.
	Check func(spec.Value) error
}

// Result describes a value that an action returns.
type Result struct {
	Name string
	Doc  string
	Unit string
	Text bool
}

// Errors from [Device.Do] are instrument faults, unless they wrap one of these.
var (
	// ErrOutcomeUnknown means that a command went out and nobody can say
	// whether it was carried out.
	ErrOutcomeUnknown = errors.New("outcome unknown")
	// ErrBadCondition blames the point that was tried, not the instrument.
	ErrBadCondition = errors.New("bad condition")
	// ErrRestarted means that the instrument lost what had been set on it. The
	// run is void, and trying the action again would only hide that.
	ErrRestarted = errors.New("the instrument restarted and lost its settings")
)
