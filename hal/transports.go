package hal

import (
	"context"
	"errors"
	"io"
	"strings"
	"time"

	"periph.io/x/conn/v3/i2c"
	"periph.io/x/conn/v3/spi"
)

// Transports opens the ways to reach instruments, real or simulated.
type Transports interface {
	Dial(ctx context.Context, port Port) (Stream, error)
	// Reserve keeps other agents from the instrument behind a socket, until it is closed or this process dies.
	Reserve(ctx context.Context, port Port) (io.Closer, error)
	I2C(bus string) (i2c.BusCloser, error)
	SPI(port string) (spi.PortCloser, error)
	// Pin does no I/O, so that a chip that hangs holds up only its own pins.
	Pin(name string) (Pin, error)
	// OneWire runs a conversion and returns the text of the sensor's w1_slave file.
	OneWire(ctx context.Context, id string) ([]byte, error)
	// Run runs a program to its end and returns its standard output.
	Run(ctx context.Context, program Program, input []byte) ([]byte, error)
	// EndLeftovers kills what a program's earlier runs have left running, if it
	// outstays grace. It reports whether it killed anything, and fails unless all is gone.
	EndLeftovers(ctx context.Context, program Program, grace time.Duration) (bool, error)
}

// EmulatedPrefix starts the address of a port that has only an emulator
// behind it. The device's name follows.
const EmulatedPrefix = "emulated:"

// Port is a serial line, or a socket if the address starts with tcp://.
type Port struct {
	Address string
	Baud    int
	Format  string // data bits, parity and stop bits, such as 8N1
	RTSCTS  bool   // the hardware handshake
}

// transmission is the longest that n bytes take on the wire: no format has more than 12 bits.
func (p Port) transmission(n int) time.Duration {
	if p.Baud <= 0 {
		return 0
	}
	return time.Duration(12*n) * time.Second / time.Duration(p.Baud)
}

// Emulated reports whether only an emulator is behind the port.
func (p Port) Emulated() bool { return strings.HasPrefix(p.Address, EmulatedPrefix) }

// Socket returns the host and port number of a port that is a socket.
func (p Port) Socket() (hostPort string, ok bool) { return strings.CutPrefix(p.Address, "tcp://") }

// Stream is an open port.
type Stream interface {
	// Read returns what has arrived, waiting up to timeout for the first byte.
	// Silence is 0, nil. An error other than the cause of ctx means that the
	// link is lost.
	Read(ctx context.Context, p []byte, timeout time.Duration) (int, error)
	// Write sends all of p within timeout, or fails.
	Write(ctx context.Context, p []byte, timeout time.Duration) error
	io.Closer
}

// Pin is one GPIO line. Its first use takes it from the kernel, and no other
// program can have it until Close, which never waits.
type Pin interface {
	// Read makes it an input, and returns its level.
	Read(pull Pull) (Level, error)
	// Out makes it an output that starts at this level. The pull is what is left
	// to hold it if the kernel stops driving it after Close.
	Out(level Level, pull Pull) error
	io.Closer
}

// ErrNoPin means that a pin could not be taken, and so was left as it was.
var ErrNoPin = errors.New("the pin is not available")

// Level is the voltage on a pin.
type Level bool

// The levels.
const (
	Low  Level = false
	High Level = true
)

func (l Level) String() string {
	if l == High {
		return "High"
	}
	return "Low"
}

// Pull is a pin's own resistor.
type Pull string

// The pulls.
const (
	PullUp   Pull = "up"
	PullDown Pull = "down"
	PullNone Pull = "none"
)

// Program is a user's program that acts as a device.
type Program struct {
	Device string
	Args   []string
	Dir    string
}
