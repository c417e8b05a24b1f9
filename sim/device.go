package sim

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strconv"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// roomCelsius is what thermometers read unless they are given a formula.
const roomCelsius = 22

// emulator is the behaviour of one instrument.
type emulator interface {
	// powerUp puts it in the state that it has after being switched on.
	powerUp()
}

// scripted is an emulator that knows only what the description's rules tell it.
type scripted interface {
	compileRules(*compiler)
	covers() error
}

// device is what all emulators have in common: a connection, the quantities
// that it senses, and faults.
type device struct {
	Device
	emulator emulator
	bench    *Bench
	world    *world
	text     deviceText
	line     *line // nil for a device on the board
	binary   bool  // its requests are not text
	noise    *rand.Rand
	boots    int // counts power cycles, which cancel what the device was about to do

	senses []string // what reads may name
	quirks []string // what quirks may name
	reads  map[string]formula
	last   map[string]spec.Value // for a frozen sensor to repeat

	faults []*fault
	active map[faultKind]*fault // those that have been triggered
}

// emulators has the emulator of each driver, by its name. Any other driver gets a [textDevice].
var emulators = map[string]func(*device) emulator{
	"command":     newProgram,
	"ne1000":      newSyringePump,
	"ika":         newHotplate,
	"mtsics":      newBalance,
	"vici":        newValve,
	"scpi_supply": newSupply,
	"scpi_meter":  newMeter,
	"modbus":      newController,
	"ezo_ph":      newEZO,
	"ads1115":     newADC,
	"tcs34725":    newColourSensor,
	"max31855":    newThermocouple,
	"ds18b20":     newProbe,
	"gpio_input":  newInput,
	"relay":       newRelay,
	"gpio_pump":   newGPIOPump,
	"multiplier":  newMultiplier,
	"analyzer":    newAnalyzer,
}

// add builds the emulator of a device, and wires it up.
func (b *Bench) add(given Device, texts spec.Map[deviceText]) {
	d := &device{
		Device: given, bench: b, world: b.world, noise: b.random("noise of " + given.Name),
		reads: map[string]formula{}, last: map[string]spec.Value{}, active: map[faultKind]*fault{},
	}
	if text := texts.Find(d.Name); text != nil {
		d.text = *text
	}
	if newEmulator, ok := emulators[d.Driver]; ok {
		d.emulator = newEmulator(d)
	} else {
		d.emulator = newTextDevice(d)
	}
	d.emulator.powerUp()
	b.devices = append(b.devices, d)
	if t, ok := d.emulator.(lineEmulator); ok {
		port := d.option("port", hal.EmulatedPrefix+d.Name)
		if b.lines[port] == nil {
			b.lines[port] = &line{bench: b, framer: t}
		}
		d.line = b.lines[port]
		d.line.devices = append(d.line.devices, d)
	}
}

func (d *device) compile(c *compiler) {
	for _, e := range d.text.Reads {
		if c.oneOf(e.At, e.Key, d.senses, "quantity") {
			d.reads[e.Key] = c.typed(e.Value, c.scope(d.noise, nil), spec.KindNumber)
		}
	}
	for _, quirk := range d.text.Quirks {
		c.oneOf(d.text.Node.Get("quirks"), quirk, d.quirks, "quirk")
	}
	if s, ok := d.emulator.(scripted); ok {
		s.compileRules(c)
	} else if len(d.text.Rules) > 0 || d.text.Banner != "" {
		c.check(d.text.Node.Errorf("%s has an emulator of its own, which takes no rules or banner", d.Name))
	}
}

// option returns one of the driver's options, which the driver has checked.
func (d *device) option(key, fallback string) string {
	return cmp.Or(d.Options.Get(key).Text(), fallback)
}

// decoded returns a value that a driver has already checked, or fallback if it is absent.
func decoded[T any](n spec.Node, fallback T) T {
	if n.Exists() {
		_ = n.Decode(&fallback)
	}
	return fallback
}

// quirk declares a way in which models differ, and reports whether this one does.
func (d *device) quirk(name string) bool {
	d.quirks = append(d.quirks, name)
	return slices.Contains(d.text.Quirks, name)
}

// publish sets the variable DEVICE.name.
func (d *device) publish(name string, x float64) { d.world.set(d.Name+"."+name, x) }

// trend declares DEVICE.name as a variable that moves with time.
func (d *device) trend(name string, from float64) *trend {
	d.publish(name, from)
	tr := &trend{world: d.world, name: d.Name + "." + name, from: from}
	d.world.trends = append(d.world.trends, tr)
	return tr
}

// sense returns what the device measures: its formula for name, or else usual.
func (d *device) sense(name string, usual float64) float64 {
	v := spec.Number(usual)
	if f, ok := d.reads[name]; ok {
		d.world.update()
		v = d.world.value(f, nil)
	}
	return d.applySensorFaults(name, v).Float()
}

// after has do called when dt has passed, unless the power is cut first.
func (d *device) after(dt time.Duration, do func()) {
	boots := d.boots
	d.world.at(later(d.world.now, dt), func() {
		if d.boots == boots {
			do()
		}
	})
}

// timer is one thing that a device is about to do. Setting it again replaces that.
type timer struct{ turn int }

func (t *timer) set(d *device, dt time.Duration, do func()) {
	t.turn++
	turn := t.turn
	d.after(dt, func() {
		if t.turn == turn {
			do()
		}
	})
}

func (t *timer) stop() { t.turn++ }

func seconds(s float64) time.Duration {
	const century = 100 * 365 * 24 * 3600
	return time.Duration(min(max(s, 0), century) * float64(time.Second))
}

func bit(on bool) float64 {
	if on {
		return 1
	}
	return 0
}

// number reads a finite number from a request.
func number(s string) (float64, bool) {
	x, err := strconv.ParseFloat(s, 64)
	return x, err == nil && x-x == 0
}
