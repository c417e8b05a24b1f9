package sim

import (
	"fmt"
	"os"

	"labagent/hal"
)

// wire is a GPIO line with a switch or a load on it, and is a [hal.Pin]. The
// description speaks of on and active, whichever level that is.
type wire struct {
	*device
	total     *trend // seconds on, or a pump's mL; nil for an input
	perSecond float64
}

func newInput(d *device) emulator {
	d.senses = []string{"active"}
	return &wire{device: d}
}

func newRelay(d *device) emulator { return &wire{d, d.trend("seconds_on", 0), 1} }

func newGPIOPump(d *device) emulator {
	return &wire{d, d.trend("ml", 0), decoded(d.Options.Get("ml_per_s"), 0.0)}
}

func (w *wire) activeLow() bool { return decoded(w.Options.Get("active_low"), false) }

func (w *wire) powerUp() { w.drive(false) }

func (w *wire) drive(on bool) {
	if w.total != nil {
		w.total.ramp(w.perSecond * bit(on))
		w.publish("on", bit(on))
	}
}

// Pin implements [hal.Transports].
func (b *Bench) Pin(name string) (hal.Pin, error) {
	for _, d := range b.devices {
		if w, ok := d.emulator.(*wire); ok && d.option("pin", "") == name {
			return w, nil
		}
	}
	return nil, fmt.Errorf("simulated pin %s: %w", name, os.ErrNotExist)
}

func (*wire) Close() error { return nil }

func (w *wire) Read(hal.Pull) (level hal.Level, err error) {
	err = w.bench.do(func() error {
		w.countRequest(nil)
		if err := w.fault(); err != nil {
			return err
		}
		w.drive(false) // an input drives nothing
		level = (w.sense("active", 0) != 0) != hal.Level(w.activeLow())
		return nil
	})
	return level, err
}

func (w *wire) Out(level hal.Level, _ hal.Pull) error {
	return w.bench.do(func() error {
		on := bool(level) != w.activeLow()
		w.countRequest([]byte(map[bool]string{true: "on", false: "off"}[on]))
		err := w.fault()
		if err == nil && !w.hasFault(ignored) {
			w.drive(on)
		}
		return err
	})
}

func (w *wire) fault() error {
	switch {
	case w.hasFault(unplug):
		return fmt.Errorf("%w: the simulated chip of %s is unplugged", hal.ErrNoPin, w.Name)
	case w.hasFault(hang):
		return fmt.Errorf("the simulated pin of %s does not respond", w.Name)
	}
	return nil
}
