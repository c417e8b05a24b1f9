package hal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"time"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/physic"
	"periph.io/x/conn/v3/spi"
)

// Bench hands the devices of one bench file their clock and their transports.
// Ports, buses and pins are opened when first used, and shared.
type Bench struct {
	clock Clock

	mu         sync.Mutex
	transports Transports
	lines      map[string]*line
	owners     map[string]string
	locks      map[string]*Lock
	i2c        map[int]i2c.Bus
	spi        map[string]spi.Conn
	pins       map[string]Pin
	closers    closers

	earlier, answered map[string]Identity // by device
}

var errNotConnected = errors.New("the bench is not connected")

// NewBench returns a bench that is connected to nothing.
func NewBench(clock Clock) *Bench {
	return &Bench{
		clock: clock,
		lines: map[string]*line{}, owners: map[string]string{}, locks: map[string]*Lock{},
		i2c: map[int]i2c.Bus{}, spi: map[string]spi.Conn{}, pins: map[string]Pin{},
		earlier: map[string]Identity{}, answered: map[string]Identity{},
	}
}

// Connect gives the bench its transports, before any device is used.
func (b *Bench) Connect(t Transports) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.transports = t
}

// Clock returns the clock that devices wait on.
func (b *Bench) Clock() Clock { return b.clock }

// Close closes all that was opened, without waiting. A line that is in use is
// closed as soon as its user has given way. Pins go back to the kernel.
func (b *Bench) Close() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.transports = nil
	for _, l := range b.lines {
		l.lock.evictAll()
		l.lock.whenFree(l.release)
	}
	err := b.closers.Close()
	b.closers = nil
	return err
}

func (b *Bench) connected() (Transports, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.transports == nil {
		return nil, errNotConnected
	}
	return b.transports, nil
}

// Claim reserves something that only one device can have, such as "pin GPIO17".
func (b *Bench) Claim(device, what string) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if owner, taken := b.owners[what]; taken && owner != device {
		return fmt.Errorf("%s already belongs to device %s", what, owner)
	}
	b.owners[what] = device
	return nil
}

// Lock returns the one lock of this name, for devices that share a chip.
func (b *Bench) Lock(name string) *Lock {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.locks[name] == nil {
		b.locks[name] = new(Lock)
	}
	return b.locks[name]
}

// Link joins a device to the line that its dialect names. It does no I/O, and
// must come before any use of that line.
func (b *Bench) Link(device string, d Dialect) (*Link, error) {
	if err := d.Port.check(); err != nil {
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	l := b.lines[d.Port.Address]
	if l == nil {
		l = &line{bench: b, port: d.Port}
		b.lines[d.Port.Address] = l
	}
	if _, socket := l.port.Socket(); !socket && l.port != d.Port {
		return nil, fmt.Errorf("device %s uses %s at %d %s: devices on one line must agree on baud and format, and on rtscts",
			l.links[0].device, l.port.Address, l.port.Baud, l.port.Format)
	}
	k := &Link{dialect: d, device: device, line: l}
	l.links = append(l.links, k)
	return k, nil
}

// Ports returns the ports of a device's links, in order of address.
func (b *Bench) Ports(device string) (ports []Port) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, address := range slices.Sorted(maps.Keys(b.lines)) {
		if l := b.lines[address]; slices.ContainsFunc(l.links, func(k *Link) bool { return k.device == device }) {
			ports = append(ports, l.port)
		}
	}
	return ports
}

// opened returns the entry of a cache, opening it if need be.
func opened[K comparable, V any](b *Bench, cache map[K]V, key K, open func(Transports) (V, error)) (v V, err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.transports == nil {
		return v, errNotConnected
	}
	v, ok := cache[key]
	if !ok {
		if v, err = open(b.transports); err == nil {
			cache[key] = v
		}
	}
	return v, err
}

// I2C writes w to a chip and then fills r, in one transaction. Either may be empty.
func (b *Bench) I2C(ctx context.Context, bus int, address uint16, w, r []byte) error {
	conn, err := opened(b, b.i2c, bus, func(t Transports) (i2c.Bus, error) {
		conn, err := t.I2C(strconv.Itoa(bus))
		if err == nil {
			b.closers = append(b.closers, conn)
		}
		return conn, err
	})
	if err != nil {
		return err
	}
	port := "i2c-" + strconv.Itoa(bus) + "/0x" + strconv.FormatUint(uint64(address), 16)
	return b.transact(ctx, port, w, func() ([]byte, error) { return r, conn.Tx(address, w, r) })
}

// SPI fills r from a chip in one chip select, in mode 0 at 1 MHz.
func (b *Bench) SPI(ctx context.Context, port string, r []byte) error {
	conn, err := opened(b, b.spi, port, func(t Transports) (spi.Conn, error) {
		p, err := t.SPI(port)
		if err != nil {
			return nil, err
		}
		b.closers = append(b.closers, p)
		return p.Connect(physic.MegaHertz, spi.Mode0, 8)
	})
	if err != nil {
		return err
	}
	return b.transact(ctx, "spi-"+port, nil, func() ([]byte, error) { return r, conn.Tx(make([]byte, len(r)), r) })
}

// Pin returns a GPIO line.
func (b *Bench) Pin(name string) (Pin, error) {
	return opened(b, b.pins, name, func(t Transports) (Pin, error) {
		pin, err := t.Pin(name)
		if err == nil {
			b.closers = append(b.closers, pin)
		}
		return pin, err
	})
}

// OneWire runs a conversion and returns the text of the sensor's w1_slave file.
func (b *Bench) OneWire(ctx context.Context, id string) (text []byte, err error) {
	t, err := b.connected()
	if err != nil {
		return nil, err
	}
	err = b.transact(ctx, id, nil, func() ([]byte, error) {
		text, err = t.OneWire(ctx, id)
		return text, err
	})
	return text, err
}

// Run runs a program to its end and returns its standard output.
func (b *Bench) Run(ctx context.Context, program Program, input []byte) (output []byte, err error) {
	t, err := b.connected()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	at := b.clock.Now()
	output, err = t.Run(ctx, program, input)
	Trace(ctx, Exchange{At: at, Port: program.Args[0], Sent: input, Received: output, Err: err})
	return output, err
}

// EndLeftovers is [Transports.EndLeftovers].
func (b *Bench) EndLeftovers(ctx context.Context, program Program, grace time.Duration) (bool, error) {
	t, err := b.connected()
	if err != nil {
		return false, err
	}
	return t.EndLeftovers(ctx, program, grace)
}

func (b *Bench) transact(ctx context.Context, port string, sent []byte, tx func() ([]byte, error)) error {
	if err := context.Cause(ctx); err != nil {
		return err
	}
	at := b.clock.Now()
	received, err := tx()
	if err != nil {
		received, err = nil, fmt.Errorf("%s: %w", port, err)
	}
	Trace(ctx, Exchange{At: at, Port: port, Sent: sent, Received: received, Err: err})
	return err
}
