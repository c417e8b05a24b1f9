package devices

import (
	"bytes"
	"fmt"
	"strings"
	"time"

	"labagent/hal"
	"labagent/spec"
)

type ezoOptions struct {
	Line `yaml:",inline"`
	I2C  `yaml:",inline"`
}

func ezoDriver() hal.Driver {
	defaults := ezoOptions{Line: lineAt(9600, "8N1"), Bus: 1, Address: 0x63}
	defaults.Timeout = 2 * time.Second
	return newDriver("ezo_ph", "Atlas Scientific EZO pH circuit: on its port if one is given, otherwise on I2C.", "address: 0x63", defaults, newEZO)
}

func newEZO(o ezoOptions, s site) (hal.Device, error) {
	uart := profile("ezo_ph", o.Line, nil)
	if o.Port != "" {
		if s.node.Get("bus").Exists() || s.node.Get("address").Exists() {
			return nil, s.errorf("port", "the circuit is on a port or on I2C, never both")
		}
		return newText(uart, s)
	}
	// The profile declares the action for both kinds of wiring.
	read := uart.Actions[0]
	action, _ := (&compiler{}).action(read.At, read.Value)
	ph := group{validator: read.Value.Results[0].Value.validator("ph")}
	identified := false // guarded by the chip's lock
	return o.sensor(s, action, func(c *chip, with spec.Values) (spec.Values, error) {
		if !identified {
			name := c.ezoCommand("i", 300*time.Millisecond)
			if !strings.HasPrefix(strings.ToLower(name), "?i,ph,") {
				c.fail("the circuit calls itself %q: it is no EZO pH", name)
			}
			identified = c.err == nil
		}
		// The circuit forgets the temperature in a power cut, so it is told each time.
		c.ezoCommand(fmt.Sprintf("T,%.1f", with["celsius"].Float()), 300*time.Millisecond)
		reply := c.ezoCommand("R", 900*time.Millisecond)
		if c.err != nil {
			return nil, c.err
		}
		v, err := ph.parse(reply, hal.PriorityOf(c.ctx))
		return spec.Values{"ph": v}, err
	})
}

// ezoCommand gives an EZO circuit a command. Its reply is a status byte, and text up to a NUL.
func (c *chip) ezoCommand(command string, takes time.Duration) string {
	const success, working = 1, 254
	c.write([]byte(command)...)
	var reply []byte
	c.await(takes, func() bool {
		reply = c.read(31)
		return reply[0] != working
	})
	if reply[0] != success {
		c.fail("%q: the circuit answered with status %d", command, reply[0])
	}
	text := bytes.Clone(reply[1:])
	for i := range text {
		text[i] &= 0x7F // a Pi's I2C sometimes sets the top bit
	}
	text, _, _ = bytes.Cut(text, []byte{0})
	return string(text)
}
