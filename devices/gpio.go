package devices

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"sync"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// GPIO holds the options of every device on a pin.
type GPIO struct {
	Pin       string `yaml:"pin,required" role:"pin" doc:"The pin's name, such as GPIO17."`
	ActiveLow bool   `yaml:"active_low" doc:"Whether a low level means on."`
}

func (o GPIO) claim(s site) error {
	// A bare number could be the header's or the chip's, and the two differ.
	if ok, _ := regexp.MatchString(`^\d*$`, o.Pin); ok {
		return s.errorf("pin", "pin must be a name such as GPIO17, which is number 11 on the header")
	}
	if err := s.bench.Claim(s.name, "pin "+o.Pin); err != nil {
		return s.errorf("pin", "%v", err)
	}
	return nil
}

// use calls f with the pin, and names the pin in an error.
func (o GPIO) use(bench *hal.Bench, f func(hal.Pin) error) error {
	pin, err := bench.Pin(o.Pin)
	if err == nil {
		err = f(pin)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", o.Pin, err)
	}
	return nil
}

type inputOptions struct {
	GPIO `yaml:",inline"`
	Pull string `yaml:"pull" enum:"up,down,none" doc:"The pin's own resistor: up, down or none."`
}

func inputDriver() hal.Driver {
	return newDriver("gpio_input", "A switch on a pin: an emergency-stop button, a door, a leak or level sensor.", "pin: GPIO27",
		inputOptions{Pull: "up"}, newInput)
}

func newInput(o inputOptions, s site) (hal.Device, error) {
	pullReady := false // guarded by the lock
	return new(device).add(hal.Action{
		Name: "read", Doc: "Reads the pin.", Repeat: hal.Reading, Watch: hal.WatchAnytime, Results: []hal.Result{{Name: "active", Doc: "1 or 0."}},
	}, exclusive(new(hal.Lock), s.bench.Clock(), func(ctx context.Context, _ spec.Values) (spec.Values, error) {
		if !pullReady {
			if _, err := o.read(s.bench); err != nil {
				return nil, err
			}
			// The first reading switched the resistor on, which has yet to charge the cable.
			if err := hal.Sleep(ctx, s.bench.Clock(), time.Millisecond); err != nil {
				return nil, err
			}
		}
		level, err := o.read(s.bench)
		if pullReady = err == nil; err != nil {
			return nil, err
		}
		return spec.Values{"active": truth(bool(level) != o.ActiveLow)}, nil
	})), o.claim(s)
}

func (o inputOptions) read(bench *hal.Bench) (level hal.Level, err error) {
	err = o.use(bench, func(pin hal.Pin) error {
		level, err = pin.Read(hal.Pull(o.Pull))
		return err
	})
	return level, err
}

// output is a pin that switches something. The kernel's word is all the
// confirmation that there is.
type output struct {
	device
	GPIO
	bench   *hal.Bench
	pulsing hal.Lock
	level   sync.Mutex
}

func newOutput(o GPIO, s site) *output {
	out := &output{GPIO: o, bench: s.bench}
	out.safe = func(ctx context.Context) error { return out.set(ctx, false) }
	return out
}

// set switches off whatever the state of ctx, but on only while ctx lasts.
func (o *output) set(ctx context.Context, on bool) error {
	o.level.Lock()
	defer o.level.Unlock()
	if on && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	// Some kernels make it an input when the agent exits, and the pull that it had from boot may mean on.
	level, off := hal.Level(on != o.ActiveLow), hal.PullDown
	if o.ActiveLow {
		off = hal.PullUp
	}
	err := o.use(o.bench, func(pin hal.Pin) error { return pin.Out(level, off) })
	hal.Trace(ctx, hal.Exchange{At: o.bench.Clock().Now(), Port: o.Pin, Sent: []byte(level.String()), Err: err})
	return err
}

// pulseGrace is what a busy computer may add to a pulse.
const pulseGrace = 100 * time.Millisecond

// pulse returns for how many seconds the pin was really on.
func (o *output) pulse(ctx context.Context, seconds float64) (float64, error) {
	if seconds == 0 {
		return 0, nil
	}
	var lasted time.Duration
	clock, planned := o.bench.Clock(), time.Duration(seconds*float64(time.Second))
	err := o.pulsing.Hold(ctx, clock, func(ctx context.Context) error {
		// It starts first, since the process may be held up just after the pin has gone on.
		watch := hal.NewStopwatch(clock)
		err := o.set(ctx, true)
		if errors.Is(err, hal.ErrNoPin) {
			return err
		}
		if err == nil {
			err = hal.Sleep(ctx, clock, planned)
		}
		if stuck := o.set(ctx, false); stuck != nil {
			return unknown(errors.Join(err, stuck))
		}
		lasted = watch.Elapsed()
		if err = errors.Join(err, hal.OnTime(planned, lasted, pulseGrace)); err != nil {
			return unknown(err)
		}
		return nil
	})
	return lasted.Seconds(), err
}

// longestPulse is a day, in seconds.
const longestPulse = 86400.0

func relayDriver() hal.Driver {
	return newDriver("relay", "A relay, valve or lamp on a pin. Its safe state is off.", "pin: GPIO17", GPIO{}, newRelay)
}

func newRelay(o GPIO, s site) (hal.Device, error) {
	out := newOutput(o, s)
	to := func(on bool) perform {
		return func(ctx context.Context, _ spec.Values) (spec.Values, error) { return spec.Values{}, out.set(ctx, on) }
	}
	out.add(hal.Action{Name: "on", Doc: "Switches on.", Repeat: hal.Safe}, to(true))
	out.add(hal.Action{Name: "off", Doc: "Switches off.", Repeat: hal.Safe}, to(false))
	out.add(hal.Action{
		Name: "set", Doc: "Switches on for 1, off for 0.", Repeat: hal.Safe,
		Parameters: []hal.Parameter{{Name: "state", Integer: true, Min: new(0.0), Max: new(1.0)}},
	}, func(ctx context.Context, with spec.Values) (spec.Values, error) {
		return spec.Values{}, out.set(ctx, with["state"].Float() == 1)
	})
	out.add(hal.Action{
		Name: "pulse", Doc: "Switches on for a time, and then off.",
		Parameters: []hal.Parameter{{Name: "seconds", Unit: "s", Min: new(0.0), Max: new(longestPulse), Resolution: decimals(3)}},
	}, func(ctx context.Context, with spec.Values) (spec.Values, error) {
		_, err := out.pulse(ctx, with["seconds"].Float())
		return spec.Values{}, err
	})
	return out, o.claim(s)
}

type gpioPumpOptions struct {
	GPIO  `yaml:",inline"`
	Flow  float64 `yaml:"ml_per_s,required" doc:"The pump's flow, found by weighing what it gives in a known time."`
	MaxML float64 `yaml:"max_ml" role:"harmless" doc:"The largest dose allowed."`
}

func gpioPumpDriver() hal.Driver {
	return newDriver("gpio_pump", "A pump on a pin that doses by time. Its safe state is off.", "pin: GPIO22\nml_per_s: 0.8\nmax_ml: 20",
		gpioPumpOptions{MaxML: 100}, newGPIOPump)
}

func newGPIOPump(o gpioPumpOptions, s site) (hal.Device, error) {
	if o.Flow <= 0 {
		return nil, s.errorf("ml_per_s", "ml_per_s must be above 0")
	}
	if o.MaxML <= 0 {
		return nil, s.errorf("max_ml", "max_ml must be above 0")
	}
	out := newOutput(o.GPIO, s)
	out.add(hal.Action{
		Name: "dose", Doc: "Runs the pump for as long as the volume takes.",
		Parameters: []hal.Parameter{{Name: "ml", Unit: "mL", Min: new(0.0), Max: new(min(o.MaxML, o.Flow*longestPulse))}},
		Results:    []hal.Result{{Name: "seconds", Unit: "s", Doc: "How long it really ran."}},
	}, func(ctx context.Context, with spec.Values) (spec.Values, error) {
		lasted, err := out.pulse(ctx, with["ml"].Float()/o.Flow)
		return spec.Values{"seconds": spec.Number(lasted)}, err
	})
	return out, o.claim(s)
}
