package devices

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"time"

	"labagent/hal"
	"labagent/spec"
)

type modbusOptions struct {
	Line      `yaml:",inline"`
	Unit      int                       `yaml:"unit" doc:"The controller's address."`
	Framing   string                    `yaml:"framing" enum:"rtu,tcp" doc:"rtu or tcp; unless given, tcp on a socket and rtu on a serial port."`
	Registers spec.Map[registerOptions] `yaml:"registers,required" role:"registers" doc:"The values to read and set, by name."`
	Safe      *spec.Map[float64]        `yaml:"safe" role:"harmless" doc:"The registers' safe values, written in order. Required if any is writable; {} for none."`
}

type registerOptions struct {
	Node      spec.Node `yaml:"-"`
	Address   int       `yaml:"address,required" doc:"Counted from 0: a manual's 40001 is usually 0."`
	Table     string    `yaml:"table" enum:"holding,input" doc:"holding unless given."`
	Type      string    `yaml:"type" enum:"int16,uint16,int32,uint32,float32" doc:"int16 unless given."`
	WordOrder string    `yaml:"word_order" enum:"high_first,low_first" doc:"For 32 bits; high_first unless given."`
	Scale     *float64  `yaml:"scale" doc:"What one count is worth, such as 0.1."`
	Unit      string    `yaml:"unit" doc:"The value's unit."`
	Writable  bool      `yaml:"writable" doc:"Whether it can be set, within min and max."`
	Repeat    string    `yaml:"repeat" role:"harmless" enum:"safe,never" doc:"never for a command register, which is written once and not read."`
	Plausible `yaml:",inline"`
}

type register struct {
	registerOptions
	name      string
	validator *validator
	scale     float64
	words     int
	lo, hi    float64 // what its type can hold, in counts
}

type modbus struct {
	device
	settings
	*modbusWire
	registers []*register
}

func modbusDriver() hal.Driver {
	const example = examplePort + `
registers:
  celsius: {address: 0, scale: 0.1, unit: °C}
  setpoint: {address: 1, scale: 0.1, unit: °C, writable: true, min: 0, max: 150}
safe: {setpoint: 0}`
	return newDriver("modbus", "The registers of a Modbus RTU or TCP controller. Several can share a port.", example,
		modbusOptions{Line: lineAt(19200, "8E1"), Unit: 1}, newModbus)
}

func newModbus(o modbusOptions, s site) (hal.Device, error) {
	_, socket := o.port().Socket()
	m := &modbus{modbusWire: &modbusWire{unit: byte(o.Unit), tcp: o.Framing == "tcp" || o.Framing == "" && socket}}
	m.clock, m.port = s.bench.Clock(), o.Port
	var faults []error
	if o.Unit < 0 || o.Unit > 255 || !m.tcp && o.Unit == 0 {
		faults = append(faults, s.errorf("unit", "unit must be from 1 to 255"))
	}
	if len(o.Registers) == 0 {
		return nil, s.errorf("registers", "device %s needs registers", s.name)
	}
	for _, e := range o.Registers {
		r, err := newRegister(e.Key, e.Value)
		m.registers, faults = append(m.registers, r), append(faults, checkName(e.At), err)
	}
	if err := errors.Join(faults...); err != nil {
		return nil, err
	}
	m.declare()
	if !m.tcp && o.Baud > 0 { // frames are 3.5 characters of 11 bits apart
		o.Gap = max(o.Gap, 1750*time.Microsecond, 38500*time.Millisecond/time.Duration(o.Baud))
	}
	first := m.registers[0]
	var err error
	m.link, err = o.link(s, hal.Dialect{Frame: m.frame, Identify: m.identifier(first.function(), first.Address)})
	return m, errors.Join(err, m.declareSafe(o.Safe, s))
}

func newRegister(name string, o registerOptions) (*register, error) {
	r := &register{registerOptions: o, name: name, validator: o.validator(name), scale: 1, words: 2}
	switch o.Type {
	case "uint16":
		r.words, r.hi = 1, math.MaxUint16
	case "int32":
		r.lo, r.hi = math.MinInt32, math.MaxInt32
	case "uint32":
		r.hi = math.MaxUint32
	case "float32":
		r.lo, r.hi = -math.MaxFloat32, math.MaxFloat32
	default:
		r.words, r.lo, r.hi = 1, math.MinInt16, math.MaxInt16
	}
	if o.Scale != nil {
		r.scale = *o.Scale
	}
	switch {
	case o.Address < 0 || o.Address+r.words > 1<<16:
		return r, o.Node.Get("address").Errorf("address must be from 0 to 65535")
	case r.scale <= 0:
		return r, o.Node.Get("scale").Errorf("scale must be above 0")
	case o.Writable && o.Table == "input":
		return r, o.Node.Get("writable").Errorf("an input register cannot be written")
	case o.Repeat != "" && !o.Writable:
		return r, o.Node.Get("repeat").Errorf("repeat is for a writable register")
	}
	return r, nil
}

func (r *register) command() bool { return r.Repeat == "never" }

func (r *register) function() byte {
	if r.Table == "input" {
		return readInput
	}
	return readHolding
}

func (r *register) parameter() hal.Parameter {
	p := hal.Parameter{Name: "value", Unit: r.Unit, Min: r.Min, Max: r.Max, Resolution: func(float64) float64 { return r.scale }}
	if r.Type == "float32" {
		p.Resolution = digits(6)
	}
	p.Check = func(v spec.Value) error {
		if counts := math.Round(v.Float() / r.scale); counts < r.lo || counts > r.hi {
			return fmt.Errorf("%v does not fit the register", v)
		}
		return nil
	}
	return p
}

// ordered swaps the words of a 32-bit value between the wire's order and big-endian.
func (r *register) ordered(data []byte) []byte {
	if r.words == 2 && r.WordOrder == "low_first" {
		return slices.Concat(data[2:], data[:2])
	}
	return data
}

func (r *register) encode(x float64) []byte {
	bits := uint32(int64(math.Round(x / r.scale)))
	if r.Type == "float32" {
		bits = math.Float32bits(float32(x / r.scale))
	}
	return r.ordered(binary.BigEndian.AppendUint32(nil, bits)[4-2*r.words:])
}

func (r *register) decode(data []byte) float64 {
	var counts float64
	switch data = r.ordered(data); r.Type {
	case "uint16":
		counts = float64(binary.BigEndian.Uint16(data))
	case "int32":
		counts = float64(int32(binary.BigEndian.Uint32(data)))
	case "uint32":
		counts = float64(binary.BigEndian.Uint32(data))
	case "float32":
		// By way of its shortest digits, 25.3 stays 25.3 and does not become 25.299999.
		single := math.Float32frombits(binary.BigEndian.Uint32(data))
		counts, _ = strconv.ParseFloat(strconv.FormatFloat(float64(single), 'g', -1, 32), 64)
	default:
		counts = float64(int16(binary.BigEndian.Uint16(data)))
	}
	if r.lo < 0 && (counts == r.lo || counts == r.hi) {
		return math.NaN() // how controllers report a broken sensor
	}
	return hal.Tidy(counts * r.scale)
}

func (m *modbus) declare() {
	reading := func(name, doc string, registers ...*register) {
		a := hal.Action{Name: name, Doc: doc, Repeat: hal.Reading, Watch: hal.WatchAnytime}
		for _, r := range registers {
			a.Results = append(a.Results, hal.Result{Name: r.name, Unit: r.Unit})
		}
		m.add(a, func(ctx context.Context, _ spec.Values) (spec.Values, error) { return m.readAll(ctx, registers) })
	}
	reading("read", "Reads every register.", slices.DeleteFunc(slices.Clone(m.registers), (*register).command)...)
	for _, r := range m.registers {
		if !r.command() {
			reading("read_"+r.name, "Reads one register.", r)
		}
		if r.Writable {
			m.add(hal.Action{
				Name: "set_" + r.name, Doc: "Writes one register.",
				Repeat: repeatNamed(r.Repeat, hal.Safe), Parameters: []hal.Parameter{r.parameter()},
			}, func(ctx context.Context, with spec.Values) (spec.Values, error) {
				return spec.Values{}, m.change(ctx, r, with["value"].Float())
			})
		}
	}
}

func (m *modbus) declareSafe(values *spec.Map[float64], s site) error {
	m.safe = func(context.Context) error { m.Forget(); return nil }
	if values == nil {
		if slices.ContainsFunc(m.registers, func(r *register) bool { return r.Writable }) {
			return s.node.Errorf("device %s must declare safe values, since a register is writable (safe: {} says that it needs none)", s.name)
		}
		return nil
	}
	var commands [][]byte
	var registers []*register
	for _, e := range *values {
		at := slices.IndexFunc(m.registers, func(r *register) bool { return r.name == e.Key && r.Writable })
		if at < 0 {
			return e.At.Errorf("%s is not a writable register", e.Key)
		}
		r := m.registers[at]
		if _, err := r.parameter().Prepare(spec.Number(e.Value)); err != nil {
			return e.At.Errorf("the safe %v", err)
		}
		registers, commands = append(registers, r), append(commands, m.wrap(writeRequest(r.Address, r.encode(e.Value)), 0))
	}
	if registers == nil {
		return nil
	}
	m.safe = func(ctx context.Context) error {
		defer m.Forget()
		return m.link.Stop(ctx, commands, func() error {
			for i, r := range registers {
				if err := m.set(ctx, r, (*values)[i].Value, hal.Safe); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return nil
}

func (m *modbus) readAll(ctx context.Context, registers []*register) (spec.Values, error) {
	values := make(spec.Values, len(registers))
	for _, r := range registers {
		data, err := m.read(ctx, r)
		if err != nil {
			return nil, err
		}
		if values[r.name], err = r.validator.read(r.decode(data), hal.PriorityOf(ctx)); err != nil {
			return nil, err
		}
	}
	return values, nil
}

func (m *modbus) read(ctx context.Context, r *register) ([]byte, error) {
	reply, err := m.call(ctx, hal.Reading, readRequest(r.function(), r.Address, r.words))
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", r.name, err)
	}
	return reply[2:], nil
}

// change sets a register, and records it for Verify.
func (m *modbus) change(ctx context.Context, r *register, x float64) error {
	var replaced []string
	for _, other := range m.registers {
		// A command, such as a reset or the next step of a program, may change any register.
		if r.command() || other.Address < r.Address+r.words && r.Address < other.Address+other.words {
			replaced = append(replaced, other.name)
		}
	}
	_, _ = m.replace(ctx, replaced...) // Verify tells of a loss
	if err := m.set(ctx, r, x, repeatNamed(r.Repeat, hal.Safe)); err != nil {
		return err
	}
	if m.note(m.link.History(), r.command()); !r.command() {
		m.keep(r.name, func(ctx context.Context) error { return m.readBack(ctx, r, x) })
	}
	return nil
}

// set writes a register and reads it back. Setpoints wear out a controller's
// EEPROM, so a value that is already there is left alone, unless there is no time to look.
func (m *modbus) set(ctx context.Context, r *register, x float64, repeat hal.Repeat) error {
	want := r.encode(x)
	if !r.command() && hal.PriorityOf(ctx) != hal.SafetyPriority {
		if have, err := m.read(ctx, r); err != nil || bytes.Equal(have, want) {
			return err
		}
	}
	if _, err := m.call(ctx, repeat, writeRequest(r.Address, want)); err != nil {
		return fmt.Errorf("writing %s: %w", r.name, err)
	}
	if r.command() {
		return nil
	}
	return m.readBack(ctx, r, x)
}

func (m *modbus) readBack(ctx context.Context, r *register, x float64) error {
	have, err := m.read(ctx, r)
	if err == nil && !bytes.Equal(have, r.encode(x)) {
		return fmt.Errorf("%s was set to %v but reads back as %v", r.name, x, r.decode(have))
	}
	return err
}
