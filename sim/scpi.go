package sim

import (
	"regexp"
	"strings"
)

const (
	scpiQueueDepth = 30
	supplyMaxVolts = 60
	supplyMaxAmps  = 10
)

// scpiLongForm matches what a header may spell out or leave out.
var scpiLongForm = regexp.MustCompile(`^:?SOUR(?:CE)?:|^:|(VOLT)AGE|(CURR)ENT|(OUTP)UT|(MEAS)URE|(SYST)EM|(ERR)OR|(REM)OTE|(CONF)IGURE|(RES)ISTANCE|:DC|:STATE?|:LEV(?:EL)?`)

var meterQueries = map[string]string{"MEAS:VOLT?": "volts", "MEAS:CURR?": "amps", "MEAS:RES?": "ohms", "READ?": "value"}

// scpiInstrument is a power supply or a multimeter. Mistakes draw no reply,
// only an entry in its error queue.
type scpiInstrument struct {
	*device
	terminator
	supply       bool
	sign         string // some models write +0 and +1
	model        string // after its maker
	words, lists bool   // it says ON and OFF; it gives all that it knows at once
	errors       []string
	volts, amps  float64
	on           bool
}

func newSupply(d *device) emulator {
	s := newSCPI(d, "volts", "amps")
	s.supply, s.words = true, d.quirk("on_and_off")
	return s
}

func newMeter(d *device) emulator {
	s := newSCPI(d, "volts", "amps", "ohms", "value")
	if s.lists = d.quirk("sourcemeter"); s.lists {
		s.model = "KEITHLEY INSTRUMENTS INC.,MODEL 2400"
	}
	return s
}

func newSCPI(d *device, senses ...string) *scpiInstrument {
	d.senses = senses
	s := &scpiInstrument{device: d, terminator: terminator(d.option("send_end", "\n")), model: "labagent," + d.Driver}
	if d.quirk("plus_signs") {
		s.sign = "+"
	}
	return s
}

func (s *scpiInstrument) powerUp() {
	s.errors, s.volts, s.amps, s.on = nil, 0, 0, false
	s.apply()
}

func (s *scpiInstrument) apply() {
	if s.supply {
		s.publish("on", bit(s.on))
		s.publish("volts", s.volts*bit(s.on))
		s.publish("amps_limit", s.amps)
	}
}

func (s *scpiInstrument) reply(format string, args ...any) {
	s.say(format+s.option("reply_end", "\n"), args...)
}

func (s *scpiInstrument) measure(name string, usual float64) {
	x := s.sense(name, usual)
	if s.readsInvalid() {
		x = 9.9e37
	}
	s.reply("%+.8E", x)
}

func (s *scpiInstrument) refuse(entry string) {
	if len(s.errors) == scpiQueueDepth {
		s.errors[scpiQueueDepth-1] = `-350,"Queue overflow"`
		return
	}
	s.errors = append(s.errors, entry)
}

func (s *scpiInstrument) handle(request []byte) {
	for command := range strings.SplitSeq(strings.ToUpper(string(request)), ";") {
		header, argument, _ := strings.Cut(strings.TrimSpace(command), " ")
		header = scpiLongForm.ReplaceAllString(header, "$1$2$3$4$5$6$7$8$9")
		switch {
		case header == "" || header == "SYST:REM":
		case header == "*IDN?":
			s.reply("%s,%s,1.0", s.model, s.Name)
		case header == "*CLS":
			s.errors = nil
		case header == "*OPC?":
			s.reply("%s1", s.sign)
		case header == "SYST:ERR?" && len(s.errors) == 0:
			s.reply(`%s0,"No error"`, s.sign)
		case header == "SYST:ERR?":
			s.reply("%s", s.errors[0])
			s.errors = s.errors[1:]
		case s.supply:
			s.supplyCommand(header, strings.TrimSpace(argument))
		case meterQueries[header] != "" && s.lists:
			s.reply("%+.6E,%+.6E,%+.6E,%+.6E,+2.150800E+04", s.sense("volts", 0), s.sense("amps", 0), s.sense("ohms", 9.91e37), s.world.now.Seconds())
		case meterQueries[header] != "":
			s.measure(meterQueries[header], 0)
		case !strings.HasPrefix(header, "CONF:"):
			s.refuse(`-113,"Undefined header"`)
		}
	}
}

func (s *scpiInstrument) supplyCommand(header, argument string) {
	switch header {
	case "VOLT?":
		s.reply("%+.8E", s.volts)
	case "CURR?":
		s.reply("%+.8E", s.amps)
	case "OUTP?":
		if s.words {
			s.reply("%s", map[bool]string{false: "OFF", true: "ON"}[s.on])
		} else {
			s.reply("%.0f", bit(s.on))
		}
	case "MEAS:VOLT?":
		s.measure("volts", s.volts*bit(s.on))
	case "MEAS:CURR?":
		s.measure("amps", 0)
	case "VOLT":
		s.volts = s.accept(argument, supplyMaxVolts, s.volts)
	case "CURR":
		s.amps = s.accept(argument, supplyMaxAmps, s.amps)
	case "OUTP":
		s.on = s.accept(strings.NewReplacer("ON", "1", "OFF", "0").Replace(argument), 1, bit(s.on)) != 0
	default:
		s.refuse(`-113,"Undefined header"`)
	}
	s.apply()
}

// accept returns the new value of a setting, or the old one if it is refused.
func (s *scpiInstrument) accept(argument string, most, old float64) float64 {
	x, ok := number(argument)
	switch {
	case !ok:
		s.refuse(`-109,"Missing parameter"`)
	case x < 0 || x > most:
		s.refuse(`-222,"Data out of range"`)
	case !s.hasFault(ignored):
		return x
	}
	return old
}
