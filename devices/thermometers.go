package devices

import (
	"bytes"
	"context"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strings"
	"time"

	"labagent/hal"
	"labagent/spec"
)

type thermocoupleOptions struct {
	SPI       string `yaml:"spi" role:"harmless" doc:"The SPI bus and chip select, as in /dev/spidev0.0."`
	Plausible `yaml:",inline"`
}

func max31855Driver() hal.Driver {
	return newDriver("max31855", "MAX31855 thermocouple amplifier.", `spi: "0.0"`, thermocoupleOptions{SPI: "0.0"}, newThermocouple)
}

func newThermocouple(o thermocoupleOptions, s site) (hal.Device, error) {
	if ok, _ := regexp.MatchString(`^\d+\.\d+$`, o.SPI); !ok {
		return nil, s.errorf("spi", "spi must be a bus and a chip select, like 0.0")
	}
	celsius, clock := o.validator("celsius"), s.bench.Clock()
	var fresh time.Time // guarded by the lock
	return new(device).add(hal.Action{
		Name: "read", Doc: "Reads the temperature.", Repeat: hal.Reading, Watch: hal.WatchAnytime,
		Results: []hal.Result{{Name: "celsius", Unit: "°C"}, {Name: "chip_celsius", Unit: "°C", Doc: "At the cold junction."}},
	}, exclusive(s.bench.Lock("spi"+o.SPI), clock, func(ctx context.Context, _ spec.Values) (spec.Values, error) {
		// Reading restarts the conversion, so quick reads would see one old value for ever.
		if wait := fresh.Sub(clock.Now()); wait > 0 {
			if err := hal.Sleep(ctx, clock, wait); err != nil {
				return nil, err
			}
		}
		data := make([]byte, 4)
		if err := s.bench.SPI(ctx, o.SPI, data); err != nil {
			return nil, err
		}
		fresh = clock.Now().Add(100 * time.Millisecond)
		hot, cold, err := thermocouple(binary.BigEndian.Uint32(data))
		if err != nil {
			return nil, err
		}
		v, err := celsius.read(hot, hal.PriorityOf(ctx))
		return spec.Values{"celsius": v, "chip_celsius": spec.Number(cold)}, err
	})), nil
}

func thermocouple(bits uint32) (hot, cold float64, err error) {
	const open, toGround, toSupply, anyFault, reserved = 1 << 0, 1 << 1, 1 << 2, 1 << 16, 1<<17 | 1<<3
	switch {
	case bits == 0 || bits&reserved != 0: // all zeros would pass for 0 °C
		err = fmt.Errorf("the chip sent %08X: it is absent, or wired wrongly", bits)
	case bits&open != 0:
		err = errors.New("the thermocouple is unplugged or broken")
	case bits&(toGround|toSupply|anyFault) != 0:
		err = errors.New("the thermocouple is shorted to ground or to the supply")
	}
	return float64(int32(bits)>>18) / 4, float64(int16(bits)>>4) / 16, err
}

type probeOptions struct {
	ID        string  `yaml:"id,required" doc:"The sensor's name in /sys/bus/w1/devices."`
	MaxStep   float64 `yaml:"max_step" role:"harmless" doc:"A reading this many degrees from the last counts only if the next conversion agrees."`
	Plausible `yaml:",inline"`
}

// The families of 1-Wire thermometers, with which their ids begin.
const (
	ds18s20  = "10"
	ds1822   = "22"
	ds18b20  = "28"
	ds1825   = "3b"
	ds28ea00 = "42"
)

// probe is a thermometer behind the kernel's 1-Wire driver.
type probe struct {
	probeOptions
	bench   *hal.Bench
	celsius *validator
	last    float64 // NaN at first, and after a fault
}

func ds18b20Driver() hal.Driver {
	return newDriver("ds18b20", "DS18B20, DS18S20, DS1822 or DS28EA00 temperature probe on 1-Wire.", "id: 28-0316a2794bff", probeOptions{MaxStep: 10},
		func(o probeOptions, s site) (hal.Device, error) {
			if ok, _ := regexp.MatchString(`^[[:xdigit:]]{2}-\w+$`, o.ID); !ok {
				return nil, s.errorf("id", "id must look like 28-0316a2794bff; `labagent ports` lists the sensors")
			}
			switch family := strings.ToLower(o.ID[:2]); family {
			case ds18s20, ds1822, ds18b20, ds28ea00:
			case ds1825:
				return nil, s.errorf("id", "family 3b may be a DS1825 or a MAX31850, whose bytes differ in meaning: read it with the command driver")
			default:
				return nil, s.errorf("id", "family %s is no thermometer that this driver reads: the id must begin with 10, 22, 28 or 42", family)
			}
			if o.MaxStep <= 0 {
				return nil, s.errorf("max_step", "max_step must be above 0")
			}
			p := &probe{probeOptions: o, bench: s.bench, celsius: o.validator("celsius"), last: math.NaN()}
			return new(device).add(hal.Action{
				Name: "read", Doc: "Reads the temperature, which takes up to 750 ms.", Repeat: hal.Reading, Watch: hal.WatchAnytime,
				Results: []hal.Result{{Name: "celsius", Unit: "°C"}},
			}, exclusive(new(hal.Lock), s.bench.Clock(), p.read)), nil
		})
}

// read accepts a conversion only if it is near the one before. That discards
// the first, which on counterfeit chips may be a plausible power-on value.
func (p *probe) read(ctx context.Context, _ spec.Values) (spec.Values, error) {
	var fault error
	for range 3 {
		text, err := p.bench.OneWire(ctx, p.ID)
		before := p.last
		p.last = math.NaN()
		if err != nil {
			return nil, err
		}
		x, err := scratchpad(p.ID[:2], text)
		if err != nil {
			fault = err
			continue
		}
		if p.last = x; math.Abs(x-before) <= p.MaxStep {
			v, err := p.celsius.read(x, hal.PriorityOf(ctx))
			return spec.Values{"celsius": v}, err
		}
		if fault == nil {
			fault = fmt.Errorf("no two conversions agree within %v °C; the last gave %v", p.MaxStep, x)
		}
	}
	return nil, fault
}

// scratchpad decodes the first line of w1_slave: "72 01 4b 46 7f ff 0e 10 57 : crc=57 YES".
// The second line may be left from an earlier conversion.
func scratchpad(family string, text []byte) (float64, error) {
	line, _, _ := strings.Cut(string(text), "\n")
	digits, verdict, _ := strings.Cut(line, ":")
	data, err := hex.DecodeString(strings.ReplaceAll(digits, " ", ""))
	if err != nil || len(data) != 9 {
		return 0, fmt.Errorf("the sensor gave %.60q: is it unplugged?", line)
	}
	register, remain, perDegree := int16(binary.LittleEndian.Uint16(data)), float64(data[6]), float64(data[7])
	celsius := float64(register) / 16
	if family == ds18s20 { // half degrees, refined by what is left in its counter
		celsius = float64(register>>1) - 0.25 + (perDegree-remain)/perDegree
	}
	switch {
	case !strings.HasSuffix(verdict, "YES"):
		return 0, errors.New("the sensor's checksum is wrong: check its wiring and its pull-up resistor")
	case bytes.Count(data, []byte{0}) == len(data):
		return 0, errors.New("the sensor gave only zeros: its data line is shorted, or has no pull-up resistor")
	case family == ds18s20 && (perDegree == 0 || remain > perDegree):
		return 0, fmt.Errorf("the sensor gave % x, which no DS18S20 does", data)
	case celsius == 85 && family != ds18b20: // no other is known to mark a true 85 °C
		return 0, errors.New("the sensor gave exactly 85 °C, which may be true or its power-on value: check its supply")
	case celsius == 85 && remain == 0x0C:
		return 0, errors.New("the sensor gave its power-on value of 85 °C: check its supply")
	case celsius < -55 || celsius > 125:
		return 0, fmt.Errorf("the sensor gave %v °C, which it cannot measure: check its supply", celsius)
	}
	return celsius, nil
}
