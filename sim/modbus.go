package sim

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"strings"
)

// Modbus functions and exceptions.
const (
	readHolding = 0x03
	readInput   = 0x04
	writeOne    = 0x06
	writeMany   = 0x10

	illegalFunction = 1
	illegalAddress  = 2
	illegalValue    = 3
	deviceBusy      = 6
)

// controller is a Modbus server with the registers that the bench file lists.
type controller struct {
	*device
	unit           byte
	tcp, readsGaps bool
	registers      []*register
}

type register struct {
	name, kind                string
	address                   int
	input, writable, lowFirst bool
	scale, value              float64
}

func newController(d *device) emulator {
	c := &controller{device: d, unit: byte(decoded(d.Options.Get("unit"), 1)), readsGaps: d.quirk("reads_gaps")}
	d.binary = true
	framing := d.option("framing", "")
	c.tcp = framing == "tcp" || framing == "" && strings.HasPrefix(d.option("port", ""), "tcp://")
	for _, e := range d.Options.Get("registers").Entries() {
		n := e.Value
		d.senses = append(d.senses, e.Key)
		c.registers = append(c.registers, &register{
			name: e.Key, kind: decoded(n.Get("type"), "int16"), address: decoded(n.Get("address"), 0),
			input: n.Get("table").Text() == "input", writable: decoded(n.Get("writable"), false),
			lowFirst: n.Get("word_order").Text() == "low_first", scale: decoded(n.Get("scale"), 1.0),
		})
	}
	return c
}

func (c *controller) powerUp() {
	for _, r := range c.registers {
		if r.writable {
			c.store(r, 0)
		}
	}
}

func (c *controller) store(r *register, x float64) {
	r.value = x
	c.publish(r.name, x)
}

// frame takes a TCP request by its length field, and an RTU one by its function.
func (c *controller) frame(input []byte) ([]byte, int) {
	size := 8
	switch {
	case len(input) < size:
	case c.tcp:
		size = max(size, 6+int(binary.BigEndian.Uint16(input[4:])))
	case input[1] == writeMany:
		size = 9 + int(input[6])
	}
	if len(input) < size {
		return nil, 0
	}
	return input[:size], size
}

func (c *controller) accepts(request []byte) bool {
	if len(request) < 8 {
		return false
	}
	if c.tcp {
		return request[6] == c.unit
	}
	return request[0] == c.unit && reflectedCRC(request, 0xFFFF, 0xA001) == 0
}

func (c *controller) handle(request []byte) {
	if c.tcp {
		pdu := c.serve(request[7:])
		header := binary.BigEndian.AppendUint16(bytes.Clone(request[:4]), uint16(1+len(pdu)))
		c.send(slices.Concat(header, []byte{c.unit}, pdu), turnaround)
		return
	}
	reply := append([]byte{c.unit}, c.serve(request[1:len(request)-2])...)
	c.send(binary.LittleEndian.AppendUint16(reply, reflectedCRC(reply, 0xFFFF, 0xA001)), turnaround)
}

func (c *controller) serve(pdu []byte) []byte {
	function := pdu[0]
	if len(pdu) < 5 {
		return []byte{function | 0x80, illegalFunction}
	}
	address, count := int(binary.BigEndian.Uint16(pdu[1:])), int(binary.BigEndian.Uint16(pdu[3:]))
	reply, exception := pdu[:5], byte(illegalFunction)
	switch {
	case c.hasFault(stall):
		exception = deviceBusy
	case function == readHolding || function == readInput:
		var data []byte
		data, exception = c.read(function == readInput, address, count)
		reply = append([]byte{function, byte(len(data))}, data...)
	case function == writeOne:
		exception = c.write(address, pdu[3:5])
	case function == writeMany && len(pdu) == 6+2*count:
		exception = c.write(address, pdu[6:])
	}
	if exception != 0 {
		return []byte{function | 0x80, exception}
	}
	return reply
}

func (c *controller) find(input bool, address int) *register {
	for _, r := range c.registers {
		if r.input == input && r.address == address {
			return r
		}
	}
	return nil
}

func (c *controller) read(input bool, address, count int) (data []byte, exception byte) {
	if count < 1 || count > 125 {
		return nil, illegalValue
	}
	for len(data) < 2*count {
		switch r := c.find(input, address+len(data)/2); {
		case r == nil && !c.readsGaps:
			return nil, illegalAddress
		case r == nil:
			data = append(data, 0, 0)
		case !r.writable && c.readsInvalid():
			data = append(data, r.encode(math.Inf(1))...)
		default:
			data = append(data, r.encode(c.sense(r.name, r.value))...)
		}
	}
	return data[:2*count], 0
}

func (c *controller) write(address int, data []byte) (exception byte) {
	for len(data) > 0 {
		r := c.find(false, address)
		if r == nil || !r.writable || len(data) < r.size() {
			return illegalAddress
		}
		if !c.hasFault(ignored) {
			c.store(r, r.decode(data[:r.size()]))
		}
		address, data = address+r.size()/2, data[r.size():]
	}
	return 0
}

// size is in bytes.
func (r *register) size() int {
	if strings.HasSuffix(r.kind, "32") {
		return 4
	}
	return 2
}

// ordered converts between big-endian bytes and the register's order of words.
func (r *register) ordered(p []byte) []byte {
	if r.lowFirst {
		return slices.Concat(p[2:], p[:2])
	}
	return p
}

// encode gives the nearest value that the register can hold.
func (r *register) encode(x float64) []byte {
	span := math.Ldexp(1, 8*r.size())
	var word uint32
	switch r.kind {
	case "float32":
		word = math.Float32bits(float32(x / r.scale))
	case "int16", "int32":
		word = uint32(quantize(x/r.scale, -span/2, span/2-1))
	default:
		word = uint32(quantize(x/r.scale, 0, span-1))
	}
	return r.ordered(binary.BigEndian.AppendUint32(nil, word)[4-r.size():])
}

func (r *register) decode(p []byte) float64 {
	word := binary.BigEndian.Uint32(append(make([]byte, 4-len(p)), r.ordered(p)...))
	x := float64(word)
	switch r.kind {
	case "float32":
		x = float64(math.Float32frombits(word))
	case "int16":
		x = float64(int16(word))
	case "int32":
		x = float64(int32(word))
	}
	return x * r.scale
}
