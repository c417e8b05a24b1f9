package sim

import (
	"encoding/binary"
	"fmt"
	"math"
	"time"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"
)

// i2cChip is an emulator on an I2C bus.
type i2cChip interface {
	location() i2cLocation
	write(p []byte)
	read(p []byte)
}

type i2cLocation struct {
	bus     string
	address uint16
}

func locationOf(d *device, usual int) i2cLocation {
	d.binary = true
	return i2cLocation{d.option("bus", "1"), uint16(decoded(d.Options.Get("address"), usual))}
}

func (s i2cLocation) location() i2cLocation { return s }

// I2C implements [hal.Transports].
func (b *Bench) I2C(bus string) (i2c.BusCloser, error) { return i2cBus{b, bus}, nil }

type i2cBus struct {
	bench *Bench
	name  string
}

func (bus i2cBus) String() string              { return "simulated I2C" + bus.name }
func (i2cBus) SetSpeed(physic.Frequency) error { return nil }
func (i2cBus) Close() error                    { return nil }

func (bus i2cBus) Tx(address uint16, w, r []byte) error {
	return bus.bench.do(func() error {
		var found *device
		for _, d := range bus.bench.devices {
			chip, ok := d.emulator.(i2cChip)
			if !ok || chip.location().bus != bus.name {
				continue
			}
			if chip.location().address == address {
				found = d
				d.countRequest(w)
			}
			if d.hasFault(hang) {
				return fmt.Errorf("%v: the bus is held low", bus)
			}
		}
		if found == nil || found.hasFault(unplug) {
			return fmt.Errorf("%v: no acknowledgement from address %#x", bus, address)
		}
		chip := found.emulator.(i2cChip)
		if len(w) > 0 {
			chip.write(w)
		}
		if len(r) > 0 {
			chip.read(r)
		}
		return nil
	})
}

// adc is an ADS1115. Its clock runs 8% slow, so a driver that does not poll
// gets the result before the one that it asked for.
type adc struct {
	*device
	i2cLocation
	pointer    byte
	registers  [4]uint16
	conversion timer
}

const adcIdle = 0x8000

func newADC(d *device) emulator {
	d.senses = []string{"a0", "a1", "a2", "a3"}
	return &adc{device: d, i2cLocation: locationOf(d, 0x48)}
}

func (a *adc) powerUp() { a.pointer, a.registers = 0, [4]uint16{0, 0x8583, 0x8000, 0x7FFF} }

func (a *adc) write(p []byte) {
	if a.pointer = p[0] & 3; len(p) < 3 || a.pointer == 0 || a.hasFault(ignored) {
		return
	}
	word := binary.BigEndian.Uint16(p[1:])
	if a.registers[a.pointer] = word; a.pointer != 1 {
		return
	}
	if a.registers[1] |= adcIdle; word&adcIdle == 0 {
		return
	}
	a.registers[1] &^= adcIdle
	perSecond := [...]float64{8, 16, 32, 64, 128, 250, 475, 860}[word>>5&7]
	a.conversion.set(a.device, seconds(1.08/perSecond), func() {
		if !a.hasFault(stall) {
			a.registers[0], a.registers[1] = a.convert(word), word
		}
	})
}

func (a *adc) convert(config uint16) uint16 {
	pins := [...][2]string{{"a0", "a1"}, {"a0", "a3"}, {"a1", "a3"}, {"a2", "a3"}, {"a0"}, {"a1"}, {"a2"}, {"a3"}}[config>>12&7]
	volts := a.sense(pins[0], 0)
	if pins[1] != "" {
		volts -= a.sense(pins[1], 0)
	}
	if a.readsInvalid() {
		return math.MaxInt16
	}
	fullScale := [...]float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256, 0.256, 0.256}[config>>9&7]
	return uint16(quantize(volts/fullScale*32768, math.MinInt16, math.MaxInt16))
}

func (a *adc) read(p []byte) { copy(p, binary.BigEndian.AppendUint16(nil, a.registers[a.pointer])) }

// quantize rounds x to a whole number from lo to hi.
func quantize(x, lo, hi float64) int64 { return int64(min(max(math.Round(x), lo), hi)) }

// colourSensor is a TCS34725. Its formulas give counts for 64 cycles (153.6 ms)
// at a gain of 4, and other settings scale them. Data and the ready bit stay as
// they were until a whole integration has passed.
type colourSensor struct {
	*device
	i2cLocation
	id        byte
	pointer   byte
	increment bool
	registers [32]byte
	cycleEnds time.Duration
}

// Registers of the TCS34725.
const (
	tcsEnable = 0x00
	tcsTime   = 0x01
	tcsGain   = 0x0F
	tcsID     = 0x12
	tcsStatus = 0x13
	tcsData   = 0x14
)

func newColourSensor(d *device) emulator {
	d.senses = []string{"clear", "red", "green", "blue"}
	s := &colourSensor{device: d, i2cLocation: locationOf(d, 0x29), id: 0x44}
	if d.quirk("tcs34727") {
		s.id = 0x4D
	}
	return s
}

func (s *colourSensor) powerUp() { s.registers = [32]byte{tcsTime: 0xFF, tcsID: s.id} }

func (s *colourSensor) integrating() bool { return s.registers[tcsEnable]&3 == 3 }
func (s *colourSensor) cycles() float64   { return 256 - float64(s.registers[tcsTime]) }

func (s *colourSensor) write(p []byte) {
	s.pointer, s.increment = p[0]&0x1F, p[0]&0x20 != 0
	if len(p) < 2 || s.pointer >= tcsID || s.hasFault(ignored) {
		return
	}
	was := s.integrating()
	if s.registers[s.pointer] = p[1]; s.integrating() != was {
		s.registers[tcsStatus] = 0
		s.cycleEnds = s.world.now + seconds(0.0024*(1+s.cycles()))
	}
}

func (s *colourSensor) read(p []byte) {
	if s.integrating() && s.world.now >= s.cycleEnds && !s.hasFault(stall) {
		s.capture()
		s.cycleEnds = s.world.now + seconds(0.0024*s.cycles())
	}
	for i := range p {
		p[i] = s.registers[(int(s.pointer)+i*int(bit(s.increment)))%len(s.registers)]
	}
}

func (s *colourSensor) capture() {
	red, green, blue := s.sense("red", 400), s.sense("green", 300), s.sense("blue", 200)
	light := []float64{s.sense("clear", red+green+blue), red, green, blue}
	scale := s.cycles() / 64 * [...]float64{1, 4, 16, 60}[s.registers[tcsGain]&3] / 4
	full, saturated := min(math.MaxUint16, 1024*s.cycles()), s.readsInvalid()
	for i, counts := range light {
		if saturated {
			counts = math.Inf(1)
		}
		binary.LittleEndian.PutUint16(s.registers[tcsData+2*i:], uint16(quantize(counts*scale, 0, full)))
	}
	s.registers[tcsStatus] = 1
}
