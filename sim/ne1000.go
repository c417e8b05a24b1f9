package sim

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	stx = 0x02
	etx = 0x03
	// fastestPlunger is in cm a minute.
	fastestPlunger = 5.1
)

var (
	pumpRequest = regexp.MustCompile(`^(\*|\d{0,2})(.{0,3})(.*)$`)
	pumpNumber  = regexp.MustCompile(`^(\d{1,4}\.?|\d{0,3}\.\d{1,3})(UM|MM|UH|MH)?$`)
	// pumpUnits are in mL, or mL a minute.
	pumpUnits = map[string]float64{"ML": 1, "UL": 1e-3, "MM": 1, "UM": 1e-3, "MH": 1.0 / 60, "UH": 1e-3 / 60}
)

// syringePump is a New Era NE-1000 with one program phase.
type syringePump struct {
	*device
	address            int
	refusesIdleStop    bool
	delivered          *trend // net mL, which no command clears
	finish, hostSilent timer

	// These survive a power cut.
	diameter, volume, rate          float64
	volumeUnit, rateUnit, direction string
	safeSeconds                     float64

	status, alarm string
	moved         map[string]float64 // mL by direction, as DIS reports
	done          float64            // mL of the present dose
	counted       float64            // delivered, when moved and done were last brought up to date
}

func newSyringePump(d *device) emulator {
	p := &syringePump{
		device: d, address: decoded(d.Options.Get("address"), 0), refusesIdleStop: d.quirk("refuses_idle_stop"),
		delivered: d.trend("ml", 0), moved: map[string]float64{},
		diameter: 26.59, rate: 1, volumeUnit: "ML", rateUnit: "MM", direction: "INF",
	}
	if d.quirk("left_in_safe_mode") {
		p.safeSeconds = 10
	}
	return p
}

func (p *syringePump) powerUp() {
	p.halt("S")
	p.alarm = "R"
	clear(p.moved)
}

// frame takes a Safe mode packet by its length, or else a line.
func (p *syringePump) frame(input []byte) ([]byte, int) {
	if len(input) == 0 || input[0] != stx {
		return terminator("\r").frame(input)
	}
	if len(input) < 2 || len(input) <= int(input[1]) {
		return nil, 0
	}
	size := int(input[1]) + 1
	return input[:size], size
}

// parse splits a request into address, command and argument.
func (p *syringePump) parse(request []byte) (parts []string, packet, intact bool) {
	packet, intact = bytes.HasPrefix(request, []byte{stx}), true
	if packet {
		payload := request[min(2, len(request)):max(len(request)-3, min(2, len(request)))]
		request, intact = payload, bytes.Equal(request, safePacket(payload))
	}
	text := strings.Map(func(r rune) rune {
		if r <= ' ' {
			return -1
		}
		return r
	}, strings.ToUpper(string(request)))
	return pumpRequest.FindStringSubmatch(text)[1:], packet, intact
}

func (p *syringePump) accepts(request []byte) bool {
	parts, packet, _ := p.parse(request)
	address, _ := strconv.Atoi(parts[0]) // none means 0
	return (parts[0] == "*" || address == p.address) && (packet || p.safeSeconds == 0)
}

func (p *syringePump) handle(request []byte) {
	parts, _, intact := p.parse(request)
	p.count()
	switch {
	case !intact:
		p.reply(p.status + "?COM")
		return
	case p.alarm != "":
		p.reply("A?" + p.alarm)
		p.alarm = ""
	default:
		data := p.execute(parts[1], parts[2])
		p.reply(p.status + data)
	}
	p.hostSilent.stop()
	if p.safeSeconds > 0 {
		p.hostSilent.set(p.device, seconds(p.safeSeconds), func() { p.raise("T", "S") })
	}
}

func (p *syringePump) reply(text string) {
	payload := fmt.Appendf(nil, "%02d%s", p.address, text)
	if p.safeSeconds > 0 {
		p.send(safePacket(payload), turnaround)
		return
	}
	p.say("%c%s%c", stx, payload, etx)
}

// execute carries out a command and returns the data of its reply.
func (p *syringePump) execute(command, argument string) string {
	if argument == "" {
		return p.answer(command)
	}
	switch {
	case command == "SAF":
		return assignIn(&p.safeSeconds, argument, 0, 255)
	case p.pumping() && command != "RAT":
		return "?NA"
	case p.hasFault(ignored):
		return ""
	case command == "RAT":
		return p.setRate(argument)
	case command == "DIA":
		refusal := assignIn(&p.diameter, argument, 0.1, 50)
		if refusal == "" {
			clear(p.moved)
			if p.volumeUnit = "ML"; p.diameter <= 14 {
				p.volumeUnit = "UL"
			}
		}
		return refusal
	case command == "VOL" && (argument == "UL" || argument == "ML"):
		p.volumeUnit = argument
	case command == "VOL":
		return assignIn(&p.volume, argument, 0, 9999)
	case command == "DIR" && argument == "REV":
		p.direction = map[string]string{"INF": "WDR", "WDR": "INF"}[p.direction]
	case command == "DIR" && (argument == "INF" || argument == "WDR"):
		p.direction = argument
	case command == "CLD" && (argument == "INF" || argument == "WDR"):
		p.moved[argument] = 0
	case command == "PHN" || command == "FUN":
	default:
		return "?"
	}
	return ""
}

// answer carries out a command that has no argument.
func (p *syringePump) answer(command string) string {
	switch command {
	case "", "PF0", "PF1":
	case "VER":
		return "NE1000V3.919"
	case "DIA":
		return fourDigits(p.diameter)
	case "VOL":
		return fourDigits(p.volume) + p.volumeUnit
	case "RAT":
		return fourDigits(p.rate) + p.rateUnit
	case "DIR":
		return p.direction
	case "DIS":
		counter := func(direction string) string {
			return fourDigits(math.Mod(p.moved[direction]/pumpUnits[p.volumeUnit], 10000))
		}
		return "I" + counter("INF") + "W" + counter("WDR") + p.volumeUnit
	case "RUN":
		if !p.hasFault(ignored) {
			p.run()
		}
	case "STP":
		switch {
		case p.pumping():
			p.halt("P")
		case p.status == "S" && p.refusesIdleStop:
			return "?NA"
		default:
			p.halt("S")
		}
	default:
		return "?"
	}
	return ""
}

func (p *syringePump) setRate(argument string) string {
	digits := strings.TrimRight(argument, "UMH")
	unit := cmp.Or(argument[len(digits):], p.rateUnit)
	switch {
	case !pumpNumber.MatchString(argument):
		return "?"
	case p.pumping() && unit != p.rateUnit:
		return "?NA"
	}
	mostML := fastestPlunger * math.Pi * p.diameter * p.diameter / 400
	if refusal := assignIn(&p.rate, digits, 0.001, mostML/pumpUnits[unit]); refusal != "" {
		return refusal
	}
	if p.rateUnit = unit; p.pumping() {
		p.run()
	}
	return ""
}

func (p *syringePump) pumping() bool { return p.status == "I" || p.status == "W" }

// run starts a dose, or goes on with one. A volume of 0 has no end.
func (p *syringePump) run() {
	if p.status == "S" {
		p.done = 0
	}
	p.status = p.direction[:1]
	perMinute := p.rate * pumpUnits[p.rateUnit]
	left := seconds((p.volume*pumpUnits[p.volumeUnit] - p.done) / perMinute * 60)
	if p.direction == "WDR" {
		perMinute = -perMinute
	}
	p.delivered.ramp(perMinute / 60)
	p.publish("ml_per_min", perMinute)
	switch {
	case p.hasFault(stall):
		p.finish.set(p.device, cmp.Or(left/2, time.Second), p.stalled)
	case p.volume > 0:
		p.finish.set(p.device, left, func() { p.halt("S") })
	}
}

func (p *syringePump) stalled() {
	if p.pumping() {
		p.raise("S", "P")
	}
}

// raise stops the pump with an alarm. Safe mode also announces it, which does
// not acknowledge it.
func (p *syringePump) raise(alarm, status string) {
	p.halt(status)
	if p.alarm = alarm; p.safeSeconds > 0 {
		p.reply("A?" + alarm)
	}
}

func (p *syringePump) halt(status string) {
	p.count()
	p.finish.stop()
	p.status = status
	p.delivered.ramp(0)
	p.publish("ml_per_min", 0)
}

func (p *syringePump) count() {
	step := math.Abs(p.delivered.value() - p.counted)
	p.counted = p.delivered.value()
	p.moved[p.direction] += step
	p.done += step
}

// assignIn sets a number that has the pump's format and is in range, or
// returns the pump's refusal.
func assignIn(setting *float64, argument string, lo, hi float64) string {
	x, ok := number(argument)
	switch {
	case !ok:
		return "?"
	case !pumpNumber.MatchString(argument) || len(strings.ReplaceAll(argument, ".", "")) > 4 || x < lo || x > hi:
		return "?OOR"
	}
	*setting = x
	return ""
}

// fourDigits writes x as the pump does: 0.250, 14.43, 250.0 or 1000.
func fourDigits(x float64) string {
	for decimals := 3; decimals > 0; decimals-- {
		if s := strconv.FormatFloat(x, 'f', decimals, 64); len(s) <= 5 {
			return s
		}
	}
	return fmt.Sprintf("%.0f.", x)
}

// safePacket frames a payload with its length and CRC-16/XMODEM.
func safePacket(payload []byte) []byte {
	var crc uint16
	for _, b := range payload {
		crc ^= uint16(b) << 8
		for range 8 {
			crc = crc<<1 ^ 0x1021*(crc>>15)
		}
	}
	packet := append([]byte{stx, byte(len(payload) + 4)}, payload...)
	return append(binary.BigEndian.AppendUint16(packet, crc), etx)
}
