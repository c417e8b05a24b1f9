package devices

import (
	"strings"
	"time"

	"labagent/hal"
)

// Line holds the options of every instrument on a serial line or a socket.
type Line struct {
	Port     string        `yaml:"port" role:"harmless" doc:"A serial port, best by its name in /dev/serial/by-id, or tcp://host:number."`
	Baud     int           `yaml:"baud" role:"harmless" doc:"The line's speed."`
	Format   string        `yaml:"format" role:"harmless" doc:"Data bits, parity and stop bits."`
	RTSCTS   bool          `yaml:"rtscts" role:"harmless" doc:"Whether the instrument needs the RTS/CTS handshake."`
	Timeout  time.Duration `yaml:"timeout" role:"harmless" doc:"How long a reply may take."`
	Echo     bool          `yaml:"echo" role:"harmless" doc:"Whether the instrument or its adapter sends every request back."`
	BootWait time.Duration `yaml:"boot_wait" role:"harmless" doc:"A pause after opening the port, for a board that restarts then."`
	Gap      time.Duration `yaml:"gap" role:"harmless" doc:"The least silence before a request."`
}

func lineAt(baud int, format string) Line {
	return Line{Baud: baud, Format: format, Timeout: time.Second}
}

func (l Line) port() hal.Port {
	return hal.Port{Address: l.Port, Baud: l.Baud, Format: strings.ToUpper(l.Format), RTSCTS: l.RTSCTS}
}

// link completes a dialect and joins the device to its line.
func (l Line) link(s site, d hal.Dialect) (*hal.Link, error) {
	if l.Port == "" {
		return nil, s.errorf("port", "device %s needs a port", s.name)
	}
	if l.Timeout <= 0 {
		return nil, s.errorf("timeout", "timeout must be above 0")
	}
	if _, socket := l.port().Socket(); socket && l.RTSCTS {
		return nil, s.errorf("rtscts", "a socket has no handshake wires: set RTS/CTS on the serial server")
	}
	d.Port, d.Timeout, d.Echo, d.BootWait, d.Gap = l.port(), l.Timeout, l.Echo, l.BootWait, l.Gap
	link, err := s.bench.Link(s.name, d)
	if err != nil {
		return nil, s.errorf("port", "%v", err)
	}
	return link, nil
}
