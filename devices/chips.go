package devices

import (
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

// chip is a device on an I2C bus. Its lock covers a whole measurement, and is
// shared by devices that use the same chip, such as two inputs of one converter.
type chip struct {
	I2C
	bench *hal.Bench
	lock  *hal.Lock
}

func (o I2C) chip(s site) (*chip, error) {
	if o.Address < 0x03 || o.Address > 0x77 {
		return nil, s.errorf("address", "address must be from 0x03 to 0x77")
	}
	return &chip{I2C: o, bench: s.bench, lock: s.bench.Lock(fmt.Sprint("i2c", o))}, nil
}

func (c *chip) write(ctx context.Context, w ...byte) error {
	return c.bench.I2C(ctx, c.Bus, uint16(c.Address), w, nil)
}

func (c *chip) read(ctx context.Context, n int, w ...byte) ([]byte, error) {
	r := make([]byte, n)
	return r, c.bench.I2C(ctx, c.Bus, uint16(c.Address), w, r)
}

// await waits out a measurement, and then for as long again, or 200 ms, until ready says yes.
func (c *chip) await(ctx context.Context, takes time.Duration, ready func() (bool, error)) error {
	const looks = 20
	wait := takes
	for range looks {
		if err := hal.Sleep(ctx, c.bench.Clock(), wait); err != nil {
			return err
		}
		if ok, err := ready(); ok || err != nil {
			return err
		}
		wait = max(takes, 200*time.Millisecond) / looks
	}
	return errors.New("the chip never finished its measurement")
}

// sensor is a device with the one action read.
func (c *chip) sensor(a hal.Action, work perform) *device {
	a.Name, a.Repeat = "read", hal.Reading
	return new(device).add(a, exclusive(c.lock, c.bench.Clock(), work))
}

type adcOptions struct {
	I2C       `yaml:",inline"`
	Channel   int     `yaml:"channel" doc:"The input that read takes unless told another."`
	FullScale float64 `yaml:"full_scale" doc:"The range in volts: 6.144, 4.096, 2.048, 1.024, 0.512 or 0.256."`
	Plausible `yaml:",inline"`
}

func ads1115Driver() hal.Driver {
	return newDriver("ads1115", "ADS1115 analogue-to-digital converter, for sensors that give a voltage.", "address: 0x48\nmin: 0.4",
		adcOptions{I2C: I2C{Bus: 1, Address: 0x48}, FullScale: 4.096}, newADC)
}

func newADC(o adcOptions, s site) (hal.Device, error) {
	gain := slices.Index([]float64{6.144, 4.096, 2.048, 1.024, 0.512, 0.256}, o.FullScale)
	if gain < 0 {
		return nil, s.errorf("full_scale", "full_scale must be 6.144, 4.096, 2.048, 1.024, 0.512 or 0.256")
	}
	if o.Channel < 0 || o.Channel > 3 {
		return nil, s.errorf("channel", "channel must be from 0 to 3")
	}
	c, err := o.chip(s)
	if err != nil {
		return nil, err
	}
	validators := [4]*validator{o.validator("volts"), o.validator("volts"), o.validator("volts"), o.validator("volts")}
	return c.sensor(hal.Action{
		Doc:        "Measures one input against ground.",
		Parameters: []hal.Parameter{{Name: "channel", Integer: true, Min: new(0.0), Max: new(3.0), Default: new(spec.Number(float64(o.Channel)))}},
		Results:    []hal.Result{{Name: "volts", Unit: "V"}},
	}, func(ctx context.Context, with spec.Values) (spec.Values, error) {
		channel := int(with["channel"].Float())
		counts, err := c.convert(ctx, channel, gain)
		if err != nil {
			return nil, err
		}
		if counts == math.MaxInt16 || counts == math.MinInt16 {
			return nil, fmt.Errorf("input %d is beyond the full_scale of %v V", channel, o.FullScale)
		}
		volts, err := validators[channel].read(hal.Tidy(float64(counts) * o.FullScale / 32768))
		return spec.Values{"volts": volts}, err
	}), nil
}

// convert takes a single shot at 128 samples a second. Until the chip says that
// it is done, the result register holds the last one, perhaps of another input.
func (c *chip) convert(ctx context.Context, channel, gain int) (int16, error) {
	const resultRegister, configRegister, idle = 0, 1, 0x80
	high, low := byte(idle|(4+channel)<<4|gain<<1|1), byte(0x83)
	// A conversion left by a cancelled read would swallow the start of this one.
	isIdle := func() (bool, error) {
		config, err := c.read(ctx, 2, configRegister)
		return config[0]&idle != 0 || config[0]&1 == 0, err
	}
	if ok, err := isIdle(); err != nil {
		return 0, err
	} else if !ok {
		if err := c.await(ctx, 9*time.Millisecond, isIdle); err != nil {
			return 0, err
		}
	}
	if err := c.write(ctx, configRegister, high, low); err != nil {
		return 0, err
	}
	if err := c.await(ctx, 9*time.Millisecond, func() (bool, error) {
		config, err := c.read(ctx, 2, configRegister)
		if err == nil && (config[0]|idle != high || config[1] != low) {
			err = fmt.Errorf("the chip's configuration reads back as % X, not %02X %02X", config, high, low)
		}
		return config[0]&idle != 0, err
	}); err != nil {
		return 0, err
	}
	result, err := c.read(ctx, 2, resultRegister)
	return int16(binary.BigEndian.Uint16(result)), err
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
		colourOptions{I2C: I2C{Bus: 1, Address: 0x29}, Gain: 4, Integration: 154 * time.Millisecond}, newColour)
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
	c, err := o.chip(s)
	if err != nil {
		return nil, err
	}
	return c.sensor(hal.Action{
		Doc: "Measures the light that falls from now on.",
		Results: []hal.Result{
			{Name: "clear", Unit: "counts"}, {Name: "red", Unit: "counts"}, {Name: "green", Unit: "counts"}, {Name: "blue", Unit: "counts"},
			{Name: "r", Doc: "red / clear."}, {Name: "g", Doc: "green / clear."}, {Name: "b", Doc: "blue / clear."},
		},
	}, func(ctx context.Context, _ spec.Values) (spec.Values, error) {
		data, err := c.integrate(ctx, int(cycles), gain)
		if err != nil {
			return nil, err
		}
		return colours(data, int(cycles))
	}), nil
}

// integrate starts the chip afresh, or its ready bit could stand for light from before the sample changed.
func (c *chip) integrate(ctx context.Context, cycles, gain int) ([]byte, error) {
	id, err := c.read(ctx, 1, colourID)
	if err != nil {
		return nil, err
	}
	if id[0] != 0x44 && id[0] != 0x4D && id[0] != 0x10 {
		return nil, fmt.Errorf("the chip's ID is %#x: it is no TCS34725", id[0])
	}
	for _, w := range [][]byte{{colourEnable, 0}, {colourTime, byte(256 - cycles)}, {colourGain, byte(gain)}, {colourEnable, 1}} {
		if err := c.write(ctx, w...); err != nil {
			return nil, err
		}
	}
	if err := hal.Sleep(ctx, c.bench.Clock(), 3*time.Millisecond); err != nil {
		return nil, err
	}
	if err := c.write(ctx, colourEnable, 3); err != nil {
		return nil, err
	}
	if err := c.await(ctx, time.Duration(cycles+1)*colourCycle*11/10, func() (bool, error) {
		status, err := c.read(ctx, 1, colourStatus)
		return status[0]&1 != 0, err
	}); err != nil {
		return nil, err
	}
	data, err := c.read(ctx, 8, colourData)
	return data, errors.Join(err, c.write(ctx, colourEnable, 0))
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
