// Package devices holds the stock drivers. Instruments that speak lines of text
// are profiles for the text driver, in the profiles folder; the others are Go.
package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"labagent/hal"
	"labagent/spec"
)

// All returns the stock drivers.
func All() []hal.Driver {
	return []hal.Driver{
		textDriver(), commandDriver(),
		ne1000Driver(), ikaDriver(), mtsicsDriver(), viciDriver(), supplyDriver(), meterDriver(), modbusDriver(), ezoDriver(),
		ads1115Driver(), tcs34725Driver(), max31855Driver(), ds18b20Driver(),
		inputDriver(), relayDriver(), gpioPumpDriver(),
		demoDriver("multiplier", "Multiplies two numbers: half of the demonstration bench."),
		demoDriver("analyzer", "Scores a product by its distance from 1024: half of the demonstration bench."),
	}
}

// site is where a device is being built: its name, its place in the file, and its bench.
type site struct {
	name  string
	node  spec.Node
	bench *hal.Bench
}

// errorf blames an option, or the device if that option was not given.
func (s site) errorf(option, format string, args ...any) error {
	return s.node.Get(option).Errorf(format, args...)
}

// newDriver makes a driver that decodes its options over their defaults.
func newDriver[O any](name, summary, example string, defaults O, build func(O, site) (hal.Device, error)) hal.Driver {
	return hal.Driver{
		Name: name, Summary: summary, Example: example, Options: defaults,
		New: func(name string, node spec.Node, bench *hal.Bench) (hal.Device, error) {
			options := defaults
			if err := node.Decode(&options); err != nil {
				return nil, err
			}
			return build(options, site{name, node, bench})
		},
	}
}

// perform is the work of an action.
type perform func(ctx context.Context, with spec.Values) (spec.Values, error)

// device is a table of actions and a safe state: what every driver builds.
type device struct {
	actions []hal.Action
	port    string // of the line that it is on, if any
	work    map[string]perform
	safe    func(context.Context) error // nil if there is nothing to make safe

	// underWay has a channel for each action that is changing something, closed
	// once it is over. Its value is the [context.CancelCauseFunc] that ends it.
	underWay sync.Map
}

var errMadeSafe = errors.New("stopped: the device was put in its safe state")

func (d *device) add(a hal.Action, work perform) *device {
	if d.work == nil {
		d.work = map[string]perform{}
	}
	a.Port = d.port
	d.actions, d.work[a.Name] = append(d.actions, a), work
	return d
}

func (d *device) Actions() []hal.Action { return d.actions }

func (d *device) Do(ctx context.Context, action string, with spec.Values) (spec.Values, error) {
	at := slices.IndexFunc(d.actions, func(a hal.Action) bool { return a.Name == action })
	if at < 0 {
		return nil, fmt.Errorf("no action %q", action)
	}
	if d.actions[at].Repeat == hal.Reading {
		return d.work[action](ctx, with)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	over := make(chan struct{})
	d.underWay.Store(over, cancel)
	defer d.underWay.Delete(over)
	defer close(over)
	return d.work[action](ctx, with)
}

// Safe first ends the actions under way, whose later steps could undo it.
func (d *device) Safe(ctx context.Context) error {
	for _, cancel := range d.underWay.Range {
		cancel.(context.CancelCauseFunc)(errMadeSafe)
	}
	if d.safe == nil {
		return nil
	}
	return d.safe(ctx)
}

// exclusive has work wait for all other work under the same lock.
func exclusive(lock *hal.Lock, clock hal.Clock, work perform) perform {
	return func(ctx context.Context, with spec.Values) (results spec.Values, err error) {
		err = lock.Hold(ctx, clock, func(ctx context.Context) error {
			results, err = work(ctx, with)
			return err
		})
		return results, err
	}
}

// retry tries f up to three times. It is for the repeatable exchanges within
// an action that the agent may not retry as a whole.
func retry(ctx context.Context, f func() error) (err error) {
	for range 3 {
		if err = f(); !errors.Is(err, hal.ErrNoReply) || ctx.Err() != nil {
			break
		}
	}
	return err
}

func unknown(err error) error { return fmt.Errorf("%w: %w", hal.ErrOutcomeUnknown, err) }

func truth(b bool) spec.Value {
	if b {
		return spec.Number(1)
	}
	return spec.Number(0)
}

func repeatNamed(name string, otherwise hal.Repeat) hal.Repeat {
	if at := slices.Index(repeatNames, name); at >= 0 {
		return hal.Repeat(at)
	}
	return otherwise
}

var repeatNames = []string{hal.Never: "never", hal.Safe: "safe", hal.Reading: "reading"}
