package sim

import (
	"context"
	"encoding/binary"
	"fmt"
	"os"
	"strings"
	"time"

	"periph.io/x/conn/v3"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"

	"labagent/hal"
)

// thermocouple is a MAX31855, and the SPI port that it has to itself.
type thermocouple struct{ *device }

func newThermocouple(d *device) emulator {
	d.senses = []string{"celsius"}
	return thermocouple{d}
}

func (thermocouple) powerUp() {}

// word is the chip's 32 bits, with the chip itself at 25 °C.
func (t thermocouple) word() uint32 {
	const chip, openCircuit = 25 * 16 << 4, 1<<16 | 1
	t.countRequest(nil)
	switch {
	case t.hasFault(hang):
		return 0xFFFFFFFF
	case t.hasFault(unplug):
		return chip | openCircuit
	case t.readsInvalid():
		return 0
	}
	return uint32(quantize(4*t.sense("celsius", roomCelsius), -8192, 8191))<<18 | chip
}

// SPI implements [hal.Transports].
func (b *Bench) SPI(port string) (spi.PortCloser, error) {
	for _, d := range b.devices {
		if t, ok := d.emulator.(thermocouple); ok && d.option("spi", "0.0") == port {
			return t, nil
		}
	}
	return nil, fmt.Errorf("simulated SPI port %s: %w", port, os.ErrNotExist)
}

func (t thermocouple) String() string                  { return "simulated SPI of " + t.Name }
func (thermocouple) Close() error                      { return nil }
func (thermocouple) LimitSpeed(physic.Frequency) error { return nil }
func (thermocouple) Duplex() conn.Duplex               { return conn.Full }

func (t thermocouple) Connect(speed physic.Frequency, mode spi.Mode, bits int) (spi.Conn, error) {
	if speed > 5*physic.MegaHertz || mode != spi.Mode0 || bits != 8 {
		return nil, fmt.Errorf("%v: a MAX31855 needs mode 0, 8 bits and at most 5 MHz", t)
	}
	return t, nil
}

func (t thermocouple) Tx(_, r []byte) error {
	return t.bench.do(func() error {
		copy(r, binary.BigEndian.AppendUint32(nil, t.word()))
		return nil
	})
}

func (t thermocouple) TxPackets(packets []spi.Packet) error {
	for _, packet := range packets {
		if err := t.Tx(packet.W, packet.R); err != nil {
			return err
		}
	}
	return nil
}

// probeConversion is the time of a DS18B20 at 12 bits.
const probeConversion = 750 * time.Millisecond

// probe is a DS18B20, or a DS18S20 if its id says so, as the Linux w1 driver shows it.
type probe struct {
	*device
	counterfeit bool // its byte 6 never changes, and it starts at 25 °C
	fresh       bool
	lastGood    string
}

func newProbe(d *device) emulator {
	d.senses = []string{"celsius"}
	return &probe{device: d, counterfeit: d.quirk("counterfeit")}
}

func (p *probe) powerUp() { p.fresh = true }

// slaveFile returns the text of w1_slave. The first reading is the power-on value.
func (p *probe) slaveFile() []byte {
	sixteenths := quantize(16*p.sense("celsius", roomCelsius), -55*16, 125*16)
	remainder := byte(16 - sixteenths&15)
	switch {
	case p.fresh && p.counterfeit:
		sixteenths, remainder = 25*16, 0x0C
	case p.fresh || p.readsInvalid():
		sixteenths, remainder = 85*16, 0x0C
	case p.counterfeit:
		remainder = 0x0C
	}
	p.fresh = false
	pad := []byte{byte(sixteenths), byte(sixteenths >> 8), 0x4B, 0x46, 0x7F, 0xFF, remainder, 0x10}
	if strings.HasPrefix(p.option("id", ""), "10-") {
		halves := (sixteenths + 4) >> 3
		pad = []byte{byte(halves), byte(halves >> 8), 0x4B, 0x46, 0xFF, 0xFF, byte(12 - (sixteenths - halves>>1*16)), 0x10}
	}
	pad = append(pad, byte(reflectedCRC(pad, 0, 0x8C)))
	verdict := "YES"
	if p.hasFault(wrongDigit) {
		// The kernel then shows the last good reading on the second line.
		verdict, pad[0] = "NO", pad[0]^1
	} else {
		p.lastGood = fmt.Sprintf("% x t=%d", pad, sixteenths*1000/16)
	}
	return fmt.Appendf(nil, "% x : crc=%02x %s\n%s\n", pad, reflectedCRC(pad[:8], 0, 0x8C), verdict, p.lastGood)
}

// reflectedCRC is the checksum of 1-Wire and of Modbus, lowest bit first.
func reflectedCRC(data []byte, crc, polynomial uint16) uint16 {
	for _, b := range data {
		crc ^= uint16(b)
		for range 8 {
			crc = crc>>1 ^ polynomial*(crc&1)
		}
	}
	return crc
}

// OneWire implements [hal.Transports].
func (b *Bench) OneWire(ctx context.Context, id string) (text []byte, err error) {
	if err := hal.Sleep(ctx, b.clock, probeConversion); err != nil {
		return nil, err
	}
	err = b.do(func() error {
		for _, d := range b.devices {
			p, ok := d.emulator.(*probe)
			if !ok || d.option("id", "") != id {
				continue
			}
			if d.countRequest(nil); !d.hasFault(unplug) && !d.hasFault(hang) {
				text = p.slaveFile()
				return nil
			}
		}
		return fmt.Errorf("simulated 1-Wire sensor %s: %w", id, os.ErrNotExist)
	})
	return text, err
}
