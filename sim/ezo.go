package sim

import (
	"fmt"
	"slices"
	"strings"
	"time"
)

// The times that an EZO circuit takes over a reading, and over anything else.
const (
	ezoReading = 900 * time.Millisecond
	ezoCommand = 300 * time.Millisecond
)

// ezoExecute is what an Atlas Scientific EZO pH circuit does in either mode.
func ezoExecute(d *device, command string) (data string, takes time.Duration, known bool) {
	verb, argument, _ := strings.Cut(strings.ToUpper(command), ",")
	_, isNumber := number(argument)
	switch {
	case verb == "R" && argument == "" || verb == "RT" && isNumber:
		ph := min(max(d.sense("ph", 7), 0.001), 14)
		if d.readsInvalid() {
			ph = 0
		}
		return fmt.Sprintf("%.3f", ph), ezoReading, true
	case verb == "I" && slices.Contains(d.text.Quirks, "capital_identity"):
		return "?I,pH,1.98", ezoCommand, true
	case verb == "I":
		return "?i,pH,2.16", ezoCommand, true
	}
	return "", ezoCommand, verb == "T" && isNumber || verb == "CAL"
}

func newEZO(d *device) emulator {
	d.senses = []string{"ph"}
	d.quirk("capital_identity")
	if !d.Options.Get("port").Exists() {
		return &ezoChip{i2cLocation: locationOf(d, 0x63), device: d}
	}
	return &ezoUART{device: d, terminator: "\r", streaming: true, acknowledges: !d.quirk("ok_disabled")}
}

// ezoUART is the circuit as it ships: on a serial line, streaming a reading a second.
type ezoUART struct {
	*device
	terminator
	streaming, acknowledges bool
	stream                  timer
}

func (e *ezoUART) powerUp() {
	if e.line != nil {
		e.say("*RS\r*RE\r")
	}
	e.keepStreaming()
}

func (e *ezoUART) keepStreaming() {
	e.stream.set(e.device, time.Second, func() {
		if !e.streaming {
			return
		}
		if e.line.stream != nil {
			data, _, _ := ezoExecute(e.device, "R")
			e.say("%s\r", data)
		}
		e.keepStreaming()
	})
}

func (e *ezoUART) handle(request []byte) {
	data, takes, known := "", time.Duration(0), true
	switch command := strings.ToUpper(string(request)); command {
	case "C,0", "C,1":
		e.streaming = command == "C,1"
		e.keepStreaming()
	case "*OK,0", "*OK,1":
		e.acknowledges = command == "*OK,1"
	default:
		data, takes, known = ezoExecute(e.device, command)
	}
	if data != "" {
		data += "\r"
	}
	if !known {
		data = "*ER\r"
	} else if e.acknowledges {
		data += "*OK\r"
	}
	e.busyFor(takes, func() { e.say("%s", data) })
}

// ezoChip is the circuit in I2C mode: a write, a delay, and then a read whose
// first byte is a status.
type ezoChip struct {
	*device
	i2cLocation
	pending []byte
	readyAt time.Duration
}

func (e *ezoChip) powerUp() { e.pending = nil }

func (e *ezoChip) write(p []byte) {
	data, takes, known := ezoExecute(e.device, strings.TrimRight(string(p), "\x00"))
	e.pending, e.readyAt = append([]byte{1}, data...), e.world.now+takes
	if !known {
		e.pending = []byte{2}
	}
}

func (e *ezoChip) read(p []byte) {
	clear(p)
	switch {
	case e.pending == nil:
		p[0] = 255
	case e.world.now < e.readyAt || e.hasFault(stall):
		p[0] = 254
	default:
		copy(p, e.pending)
		e.pending = nil
	}
}
