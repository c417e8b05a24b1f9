package devices

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"labagent/hal"
)

// Modbus function codes.
const (
	readHolding   = 0x03
	readInput     = 0x04
	writeSingle   = 0x06
	writeMultiple = 0x10
	exceptionBit  = 0x80
)

// tcpHeader is the length of a transaction id, a protocol id and a length.
const tcpHeader = 6

// modbusWire carries requests, each a function code and its data, to one unit.
type modbusWire struct {
	unit        byte
	tcp         bool
	transaction uint16 // guarded by the line
}

func readRequest(function byte, address, words int) []byte {
	return []byte{function, byte(address >> 8), byte(address), 0, byte(words)}
}

func writeRequest(address int, data []byte) []byte {
	if len(data) == 2 {
		return append([]byte{writeSingle, byte(address >> 8), byte(address)}, data...)
	}
	return slices.Concat(readRequest(writeMultiple, address, len(data)/2), []byte{byte(len(data))}, data)
}

func modbusCRC(data []byte) uint16 {
	crc := uint16(0xFFFF)
	for _, b := range data {
		crc ^= uint16(b)
		for range 8 {
			crc = crc>>1 ^ 0xA001*(crc&1)
		}
	}
	return crc
}

func (w *modbusWire) wrap(request []byte, transaction uint16) []byte {
	if w.tcp {
		return append([]byte{byte(transaction >> 8), byte(transaction), 0, 0, 0, byte(len(request) + 1), w.unit}, request...)
	}
	frame := append([]byte{w.unit}, request...)
	return binary.LittleEndian.AppendUint16(frame, modbusCRC(frame))
}

// frame delimits a reply by its length, since adapters blur the silences. A
// byte that cannot begin a reply is a frame of its own, and is passed over.
func (w *modbusWire) frame(data []byte) int {
	var n int
	switch {
	case w.tcp && len(data) < tcpHeader, len(data) < 3:
		return 0
	case w.tcp && (data[2] != 0 || data[3] != 0 || data[4] != 0):
		return 1
	case w.tcp:
		n = tcpHeader + int(data[5])
	case data[1]&exceptionBit != 0:
		n = 5
	case data[1] == writeSingle || data[1] == writeMultiple:
		n = 8
	case (data[1] == readHolding || data[1] == readInput) && data[2] <= 6 && data[2]%2 == 0:
		n = 5 + int(data[2])
	default:
		return 1
	}
	switch {
	case len(data) < n:
		return 0
	case !w.tcp && modbusCRC(data[:n]) != 0:
		return 1
	}
	return n
}

// unwrap returns the function code and data of a frame that answers the request in flight.
func (w *modbusWire) unwrap(frame, request []byte) []byte {
	switch {
	case w.tcp && len(frame) >= tcpHeader+3 && binary.BigEndian.Uint16(frame) == w.transaction:
		frame = frame[tcpHeader:]
	case !w.tcp && len(frame) >= 5:
		frame = frame[:len(frame)-2]
	default:
		return nil
	}
	reply := frame[1:]
	answers := false
	switch reply[0] {
	case request[0] | exceptionBit:
		answers = true
	case readHolding, readInput:
		answers = reply[0] == request[0] && reply[1] == 2*request[4] && len(reply) == 2+int(reply[1])
	default:
		answers = bytes.Equal(reply, request[:5])
	}
	if !answers || frame[0] != w.unit {
		return nil
	}
	return reply
}

func (w *modbusWire) exchange(t *hal.Turn, request []byte) (reply []byte, err error) {
	w.transaction = w.transaction%0xFFFF + 1 // 0 is for stop commands sent ahead
	if err := t.Send(w.wrap(request, w.transaction)); err != nil {
		return nil, err
	}
	if _, err := t.Receive(0, func(frame []byte) bool {
		reply = w.unwrap(frame, request)
		return reply != nil
	}); err != nil {
		return nil, err
	}
	if reply[0]&exceptionBit != 0 {
		return nil, exception(reply[1])
	}
	return reply, nil
}

func (m *modbus) call(ctx context.Context, repeat hal.Repeat, request []byte) (reply []byte, err error) {
	sent := false
	err = m.link.Use(ctx, repeat, func(t *hal.Turn) error {
		reply, err = m.exchange(t, request)
		sent = t.Sent()
		return err
	})
	if err != nil && sent && repeat == hal.Never && !isException(err, 1, 2, 3, 6) { // only these say that nothing was done
		err = unknown(err)
	}
	return reply, err
}

// identifier reads three registers. An RTU reply does not name its register, but
// no other request asks for three, so no late reply can be taken for this one.
// A refusal shows as well that the unit is there and has caught up.
func (w *modbusWire) identifier(function byte, address int) func(*hal.Turn) error {
	return func(t *hal.Turn) error {
		if _, err := w.exchange(t, readRequest(function, address, 3)); !errors.As(err, new(exception)) || isException(err, 5, 10, 11) {
			return err
		}
		return nil
	}
}

// exception is the code with which a controller, or a gateway before it, turns a request down.
type exception byte

func (e exception) Error() string {
	meanings := map[exception]string{
		1: "unknown function", 2: "no such address", 3: "value not allowed", 4: "device failure",
		5: "accepted, but not done yet", 6: "busy", 10: "the gateway has no path", 11: "no answer behind the gateway",
	}
	return fmt.Sprintf("exception %d from the controller: %s", byte(e), meanings[e])
}

func isException(err error, codes ...exception) bool {
	e, ok := errors.AsType[exception](err)
	return ok && slices.Contains(codes, e)
}
