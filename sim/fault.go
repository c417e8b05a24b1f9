package sim

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"time"

	"labagent/spec"
)

type faultKind string

const (
	lateReply    faultKind = "late_reply"
	lostReply    faultKind = "lost_reply"
	lostRequest  faultKind = "lost_request"
	unplug       faultKind = "unplug"
	swapPorts    faultKind = "swap_ports"
	echo         faultKind = "echo"
	splitReply   faultKind = "split_reply"
	cutReply     faultKind = "cut_reply"
	doubleReply  faultKind = "double_reply"
	garbledReply faultKind = "garbled_reply"
	wrongDigit   faultKind = "wrong_digit"
	unasked      faultKind = "unasked"
	powerCycle   faultKind = "power_cycle"
	ignored      faultKind = "ignored"
	wrongValue   faultKind = "wrong_value"
	frozen       faultKind = "frozen"
	stall        faultKind = "stall"
	hang         faultKind = "hang"
	portBusy     faultKind = "port_busy"
)

// defaultDuration is how long a fault lasts unless it says. One that lasts no time
// happens once, at the first opportunity.
func (k faultKind) defaultDuration() time.Duration {
	switch k {
	case lateReply, unplug:
		return 5 * time.Second
	case frozen, stall, hang, portBusy:
		return time.Minute
	}
	return 0
}

func (k faultKind) needsPort() bool {
	return !slices.Contains([]faultKind{unplug, powerCycle, ignored, wrongValue, wrongDigit, frozen, stall, hang}, k)
}

// fault is a fault of the description, with the state of its triggering.
type fault struct {
	faultText
	match  *regexp.Regexp
	other  *device
	random *rand.Rand
	seen   int
	until  time.Duration // when it ends, once triggered; 0 if it is to happen once
}

func (b *Bench) addFault(c *compiler, text faultText) {
	d := b.find(c, text.Node.Get("device"), text.Device)
	if d == nil {
		return
	}
	f := &fault{faultText: text, match: c.pattern(text.Node.Get("match"), text.Match)}
	f.For = cmp.Or(f.For, f.Kind.defaultDuration())
	f.random = b.random(fmt.Sprint("fault ", len(d.faults), " of ", d.Name))
	if f.With != "" {
		f.other = b.find(c, text.Node.Get("with"), f.With)
	}
	switch {
	case f.Kind.needsPort() && d.line == nil:
		c.check(text.Node.Errorf("%s needs a device with a port, and %s has none", f.Kind, d.Name))
	case f.Kind == swapPorts && (f.other == nil || f.other.line == nil):
		c.check(text.Node.Errorf("swap_ports needs with: another device that has a port"))
	case f.Kind == unasked && f.Text == "":
		c.check(text.Node.Errorf("unasked needs text: the bytes to send"))
	case f.Chance < 0 || f.Chance > 1 || f.Nth < 0 || f.Chance > 0 && f.Nth > 0:
		c.check(text.Node.Errorf("a fault takes either nth (1 or more) or chance (0 to 1)"))
	case f.Match == "" && f.Nth == 0 && !text.Node.Get("chance").Exists():
		b.world.at(f.At, func() { d.trigger(f) })
	default:
		if f.Nth == 0 && !text.Node.Get("chance").Exists() {
			f.Nth = 1
		}
		d.faults = append(d.faults, f)
	}
}

// countRequest lets the faults that wait for a request see one.
func (d *device) countRequest(request []byte) {
	if d.binary && len(d.faults) > 0 {
		request = fmt.Appendf(nil, "% X", request)
	}
	for _, f := range d.faults {
		if d.world.now < f.At || !f.match.Match(request) {
			continue
		}
		if f.seen++; f.seen == f.Nth || f.random.Float64() < f.Chance {
			d.trigger(f)
		}
	}
}

func (d *device) trigger(f *fault) {
	if f.For > 0 && f.Kind != lateReply {
		f.until = later(d.world.now, f.For)
	}
	d.active[f.Kind] = f
	switch f.Kind {
	case unplug, portBusy:
		if d.line != nil {
			d.line.disconnect()
		}
	case swapPorts:
		d.line.swap(f.other.line)
	case unasked:
		d.line.deliver([]byte(f.Text))
	case powerCycle:
		d.reboot()
	case stall:
		if pump, ok := d.emulator.(*syringePump); ok { // the others notice it when they are next used
			pump.stalled()
		}
	}
}

func (d *device) reboot() {
	d.boots++
	if d.line != nil {
		d.line.busyUntil = 0
	}
	d.emulator.powerUp()
}

// faultOf returns the fault of a kind that is in force, if any. Asking uses
// up one that happens once.
func (d *device) faultOf(kind faultKind) *fault {
	f := d.active[kind]
	if f == nil || d.world.now < f.until {
		return f
	}
	delete(d.active, kind)
	if f.until > 0 {
		return nil
	}
	return f
}

func (d *device) hasFault(kind faultKind) bool { return d.faultOf(kind) != nil }

// readsInvalid reports whether the instrument should give the well-formed
// wrong value that is typical of it, such as 85 °C or 9.9E37.
func (d *device) readsInvalid() bool {
	f, ok := d.active[wrongValue]
	return ok && f.Value == nil && d.hasFault(wrongValue)
}

// applySensorFaults passes a measurement through the faults of the sensor.
func (d *device) applySensorFaults(name string, v spec.Value) spec.Value {
	if last, ok := d.last[name]; ok && d.hasFault(frozen) {
		return last
	}
	d.last[name] = v
	if f, ok := d.active[wrongValue]; ok && f.Value != nil && d.hasFault(wrongValue) {
		return spec.Number(*f.Value)
	}
	return v
}
