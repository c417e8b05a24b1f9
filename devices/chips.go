package devices

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// I2C holds the options of every chip on an I2C bus.
type I2C struct {
	Bus     int `yaml:"bus" role:"harmless" doc:"The number of the I2C bus."`
	Address int `yaml:"address" role:"i2c_address" doc:"The chip's address, such as 0x48."`
}

// chip is a device on an I2C bus, for the time of one measurement. It keeps its
// first error, after which it neither sends nor waits.
type chip struct {
	I2C
	ctx   context.Context
	bench *hal.Bench
	err   error
}

// sensor returns a device with the one action read. A lock covers each measurement,
// and is shared by devices that use the same chip, such as two inputs of one converter.
func (o I2C) sensor(s site, a hal.Action, measure func(*chip, spec.Values) (spec.Values, error)) (hal.Device, error) {
	if o.Address < 0x03 || o.Address > 0x77 {
		return nil, s.errorf("address", "address must be from 0x03 to 0x77")
	}
	a.Name, a.Repeat, a.Watch = "read", hal.Reading, hal.WatchAnytime // the lock keeps a measurement whole
	work := func(ctx context.Context, with spec.Values) (spec.Values, error) {
		return measure(&chip{I2C: o, ctx: ctx, bench: s.bench}, with)
	}
	return new(device).add(a, exclusive(s.bench.Lock(fmt.Sprint("i2c", o)), s.bench.Clock(), work)), nil
}

func (c *chip) fail(format string, args ...any) { c.err = cmp.Or(c.err, fmt.Errorf(format, args...)) }

func (c *chip) write(w ...byte) { c.read(0, w...) }

// read writes w and then reads n bytes, which mean nothing after an error.
func (c *chip) read(n int, w ...byte) []byte {
	r := make([]byte, n)
	if c.err == nil {
		c.err = c.bench.I2C(c.ctx, c.Bus, uint16(c.Address), w, r)
	}
	return r
}

func (c *chip) sleep(d time.Duration) {
	if c.err == nil {
		c.err = hal.Sleep(c.ctx, c.bench.Clock(), d)
	}
}

// await waits out a measurement, and then for as long again, or 200 ms, until ready says yes.
func (c *chip) await(takes time.Duration, ready func() bool) {
	const looks = 20
	wait := takes
	for range looks {
		c.sleep(wait)
		if ready() || c.err != nil {
			return
		}
		wait = max(takes, 200*time.Millisecond) / looks
	}
	c.fail("the chip never finished its measurement")
}

type adcOptions struct {
	I2C       `yaml:",inline"`
	Channel   int     `yaml:"channel" doc:"The input that read takes unless told another."`
	FullScale float64 `yaml:"full_scale" doc:"The range in volts: 6.144, 4.096, 2.048, 1.024, 0.512 or 0.256."`
	Plausible `yaml:",inline"`
}

func ads1115Driver() hal.Driver {
	return newDriver("ads1115", "ADS1115 analogue-to-digital converter, for sensors that give a voltage.", "address: 0x48\nmin: 0.4",
		adcOptions{Bus: 1, Address: 0x48, FullScale: 4.096}, newADC)
}

func newADC(o adcOptions, s site) (hal.Device, error) {
	gain := slices.Index([]float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256}, o.FullScale)
	if gain < 0 {
		return nil, s.errorf("full_scale", "full_scale must be 6.144, 4.096, 2.048, 1.024, 0.512 or 0.256")
	}
	if o.Channel < 0 || o.Channel > 3 {
		return nil, s.errorf("channel", "channel must be from 0 to 3")
	}
	validators := [4]*validator{o.validator("volts"), o.validator("volts"), o.validator("volts"), o.validator("volts")}
	return o.sensor(s, hal.Action{
		Doc:        "Measures one input against ground.",
		Parameters: []hal.Parameter{{Name: "channel", Integer: true, Min: new(0.0), Max: new(3.0), Default: new(spec.Number(float64(o.Channel)))}},
		Results:    []hal.Result{{Name: "volts", Unit: "V"}},
	}, func(c *chip, with spec.Values) (spec.Values, error) {
		channel := int(with["channel"].Float())
		counts := c.convert(channel, gain)
		if c.err != nil {
			return nil, c.err
		}
		if counts == math.MaxInt16 || counts == math.MinInt16 {
			return nil, fmt.Errorf("input %d is beyond the full_scale of %v V", channel, o.FullScale)
		}
		volts, err := validators[channel].read(hal.Tidy(float64(counts)*o.FullScale/32768), hal.PriorityOf(c.ctx))
		return spec.Values{"volts": volts}, err
	})
}

// convert takes a single shot at 128 samples a second. Until the chip says that
// it is done, the result register holds the last one, perhaps of another input.
func (c *chip) convert(channel, gain int) int16 {
	const resultRegister, configRegister, idle = 0, 1, 0x80
	high, low := byte(idle|(4+channel)<<4|gain<<1|1), byte(0x83)
	// A conversion left by a cancelled read would swallow the start of this one.
	isIdle := func() bool {
		config := c.read(2, configRegister)
		return config[0]&idle != 0 || config[0]&1 == 0
	}
	if !isIdle() {
		c.await(9*time.Millisecond, isIdle)
	}
	c.write(configRegister, high, low)
	c.await(9*time.Millisecond, func() bool {
		config := c.read(2, configRegister)
		if config[0]|idle != high || config[1] != low {
			c.fail("the chip's configuration reads back as % X, not %02X %02X", config, high, low)
		}
		return config[0]&idle != 0
	})
	return int16(binary.BigEndian.Uint16(c.read(2, resultRegister)))
}

type colourOptions struct {
	I2C         `yaml:",inline"`
	Gain        int           `yaml:"gain" doc:"1, 4, 16 or 60."`
	Integration time.Duration `yaml:"integration" doc:"How long it gathers light: 2.4ms to 614ms, rounded to steps of 2.4ms."`
}

// Registers of the TCS34725, with the command bit, and the time of one cycle.
const (
	colourEnable = 0x80
	colourTime   = 0x81
	colourGain   = 0x8F
	colourID     = 0x92
	colourStatus = 0x93
	colourData   = 0xB4 // with auto-increment
	colourCycle  = 2400 * time.Microsecond
)

func tcs34725Driver() hal.Driver {
	return newDriver("tcs34725", "TCS34725 colour sensor.", "gain: 4",
		colourOptions{Bus: 1, Address: 0x29, Gain: 4, Integration: 154 * time.Millisecond}, newColour)
}

func newColour(o colourOptions, s site) (hal.Device, error) {
	gain := slices.Index([]int{1, 4, 16, 60}, o.Gain)
	if gain < 0 {
		return nil, s.errorf("gain", "gain must be 1, 4, 16 or 60")
	}
	cycles := o.Integration.Round(colourCycle) / colourCycle
	if cycles < 1 || cycles > 256 {
		return nil, s.errorf("integration", "integration must be from 2.4ms to 614ms")
	}
	return o.sensor(s, hal.Action{
		Doc: "Measures the light that falls from now on.",
		Results: []hal.Result{
			{Name: "clear", Unit: "counts"}, {Name: "red", Unit: "counts"}, {Name: "green", Unit: "counts"}, {Name: "blue", Unit: "counts"},
			{Name: "r", Doc: "red / clear."}, {Name: "g", Doc: "green / clear."}, {Name: "b", Doc: "blue / clear."},
		},
	}, func(c *chip, _ spec.Values) (spec.Values, error) {
		if c.integrate(int(cycles), gain); c.err != nil {
			return nil, c.err
		}
		data := c.read(8, colourData)
		off := c.bench.I2C(c.ctx, c.Bus, uint16(c.Address), []byte{colourEnable, 0}, nil) // sent even if the read failed
		if err := errors.Join(c.err, off); err != nil {
			return nil, err
		}
		return colours(data, int(cycles))
	})
}

// integrate starts the chip afresh, or its ready bit could stand for light from before the sample changed.
func (c *chip) integrate(cycles, gain int) {
	if id := c.read(1, colourID)[0]; id != 0x44 && id != 0x4D && id != 0x10 {
		c.fail("the chip's ID is %#x: it is no TCS34725", id)
	}
	c.write(colourEnable, 0)
	c.write(colourTime, byte(256-cycles))
	c.write(colourGain, byte(gain))
	c.write(colourEnable, 1)
	c.sleep(3 * time.Millisecond)
	c.write(colourEnable, 3)
	c.await(time.Duration(cycles+1)*colourCycle*11/10, func() bool { return c.read(1, colourStatus)[0]&1 != 0 })
}

func colours(data []byte, cycles int) (spec.Values, error) {
	count := func(i int) float64 { return float64(binary.LittleEndian.Uint16(data[2*i:])) }
	saturation := float64(min(65535, 1024*cycles))
	if time.Duration(cycles)*colourCycle < 150*time.Millisecond {
		saturation *= 0.75 // lamp ripple clips before the count is full
	}
	white := count(0)
	switch {
	case white >= saturation:
		return nil, errors.New("the sensor is saturated: lower its gain, or dim the light")
	case white == 0:
		return nil, errors.New("the sensor sees no light")
	}
	values := spec.Values{"clear": spec.Number(white)}
	for i, name := range []string{"red", "green", "blue"} {
		values[name], values[name[:1]] = spec.Number(count(i+1)), spec.Number(count(i+1)/white)
	}
	return values, nil
}
