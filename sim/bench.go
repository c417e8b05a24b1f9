// Package sim is a bench with no hardware. Emulators speak each instrument's
// protocol byte for byte behind [hal.Transports], so that a rehearsal runs the
// real drivers. They share the physics written in the bench file's sim section,
// suffer seeded faults, and live by any clock, usually the virtual [Clock].
package sim

import (
	"cmp"
	"context"
	"errors"
	"hash/fnv"
	"log/slog"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// Device is a device of the bench file. Its options, with those of its profile,
// say where its emulator is connected.
type Device struct {
	Name, Driver string
	Options      spec.Node
	// Certain lists the actions that every rehearsal performs.
	Certain []string
}

// Bench is a set of emulated instruments. It is safe for concurrent use.
type Bench struct {
	clock hal.Clock
	start time.Time
	seed  uint64

	mu      sync.Mutex // never held across a wait
	world   *world
	devices []*device
	lines   map[string]*line // by port
	// onTerminals has faults of the description logged and forgotten: a terminal
	// cannot carry them, and a person may be typing at it.
	onTerminals bool
	stop        func()
	fault       error // the one that stop was called for
}

// New builds the emulators of the devices from a sim section, which may be
// absent. It does no I/O.
func New(section spec.Node, devices []Device, clock hal.Clock, seed uint64) (*Bench, error) {
	var d description
	if section.Exists() {
		if err := section.Decode(&d); err != nil {
			return nil, err
		}
	}
	w := &world{values: spec.Values{elapsedName: {}}, undefined: map[string]error{}}
	w.solver.f = w.slopes
	b := &Bench{clock: clock, start: clock.Now(), seed: seed, world: w, lines: map[string]*line{}}

	var c compiler
	for _, given := range devices {
		b.add(given, d.Devices)
	}
	c.physics(w, d, b.random("events"))
	for _, e := range d.Devices {
		if dev := b.find(&c, e.At, e.Key); dev != nil {
			dev.compile(&c)
		}
	}
	for _, f := range d.Faults {
		b.addFault(&c, f)
	}
	if err := errors.Join(c.faults...); err != nil {
		return nil, err
	}
	w.derive()
	for _, e := range w.events {
		e.was = w.values[e.changes]
	}
	w.react()
	return b, w.err
}

// random returns a stream of its own for each purpose, so that reading one
// sensor more often leaves the noise of the others as it was.
func (b *Bench) random(purpose string) *rand.Rand {
	h := fnv.New64a()
	h.Write([]byte(purpose))
	return rand.New(rand.NewPCG(b.seed, h.Sum64()))
}

// find returns the device that the description names.
func (b *Bench) find(c *compiler, at spec.Node, name string) *device {
	var names []string
	for _, d := range b.devices {
		names = append(names, d.Name)
	}
	if !c.oneOf(at, name, names, "device") {
		return nil
	}
	return b.devices[slices.Index(names, name)]
}

// Covers says which devices cannot be simulated, and what they lack.
func (b *Bench) Covers() error {
	var faults []error
	for _, d := range b.devices {
		if s, ok := d.emulator.(scripted); ok {
			faults = append(faults, s.covers())
		}
	}
	return errors.Join(faults...)
}

// State returns the present value of every variable.
func (b *Bench) State() spec.Values {
	b.lock()
	defer b.mu.Unlock()
	b.world.update()
	return maps.Clone(b.world.values)
}

// lock takes the mutex and brings the bench up to the present.
func (b *Bench) lock() {
	b.mu.Lock()
	b.world.advance(b.clock.Now().Sub(b.start))
}

// StopOnFault has stop called when a fault of the description is found.
// The emulators then go on working, so that no healthy device is reported as
// faulty and all can be made safe. The function that it returns gives the first such fault.
func (b *Bench) StopOnFault(stop func()) (fault func() error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.stop = stop
	return func() error {
		b.mu.Lock()
		defer b.mu.Unlock()
		return b.fault
	}
}

// do runs f on the bench as it is now. A fault of the description that stops
// nobody takes the place of every error from then on, or a driver's next try
// would hide it and the rehearsal would go on with made-up values.
func (b *Bench) do(f func() error) error {
	b.lock()
	defer b.mu.Unlock()
	faultless := b.world.err == nil
	err := f()
	if faultless && b.world.err != nil && b.stop != nil {
		err = b.world.err // what f found out is made up
	}
	b.world.advance(b.world.now)
	switch {
	case b.world.err == nil:
	case b.stop != nil:
		b.fault = cmp.Or(b.fault, b.world.err)
		b.stop()
	case b.onTerminals:
		slog.Warn("emulator", "error", b.world.err)
	default:
		return b.world.err
	}
	b.world.err = nil
	return err
}

// stopped fails a caller whose context a fault of the description has ended, since its answer may be invalid.
func (b *Bench) stopped(ctx context.Context) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.fault == nil {
		return nil
	}
	return context.Cause(ctx)
}

// Beside returns transports that reach real instruments, except on ports that
// start with [hal.EmulatedPrefix].
func (b *Bench) Beside(hardware hal.Transports) hal.Transports { return beside{hardware, b} }

type beside struct {
	hal.Transports
	emulated *Bench
}

func (b beside) Dial(ctx context.Context, port hal.Port) (hal.Stream, error) {
	if port.Emulated() {
		return b.emulated.Dial(ctx, port)
	}
	return b.Transports.Dial(ctx, port)
}
