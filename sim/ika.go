package sim

import (
	"math"
	"strings"
)

const (
	plateLimit = 360 // °C, on the safety dial
	// Time constants, in seconds.
	heatingLag = 120
	coolingLag = 300
)

// hotplate is an IKA RCT digital. It acknowledges nothing, and ignores what it
// does not understand.
type hotplate struct {
	*device
	terminator
	startKeepsSetpoint, wholeDegrees bool
	celsius                          *trend

	heating, stirring    bool
	setpoint, speed      float64
	safeCelsius, safeRPM float64
	watchdogs            [2]timer
}

func newHotplate(d *device) emulator {
	d.senses = []string{"probe", "plate"}
	return &hotplate{
		device: d, terminator: "\n", celsius: d.trend("celsius", roomCelsius),
		startKeepsSetpoint: d.quirk("start_keeps_setpoint"), wholeDegrees: d.quirk("whole_degrees"),
	}
}

func (h *hotplate) powerUp() {
	h.heating, h.stirring, h.setpoint, h.speed = false, false, 0, 0
	h.apply()
}

func (h *hotplate) apply() {
	if h.heating && h.setpoint > h.celsius.value() {
		h.celsius.approach(h.setpoint, heatingLag)
	} else {
		h.celsius.approach(max(roomCelsius, h.setpoint*bit(h.heating)), coolingLag)
	}
	h.publish("heating", bit(h.heating))
	h.publish("setpoint", h.setpoint)
	h.publish("rpm", h.speed*bit(h.stirring))
}

func (h *hotplate) handle(request []byte) {
	line := strings.TrimSpace(string(request))
	if strings.HasPrefix(line, "IN_") || strings.HasPrefix(line, "STATUS_") {
		h.answer(line)
		return
	}
	if command, argument, ok := strings.Cut(line, "@"); ok {
		h.arm(command, argument)
		return
	}
	if h.hasFault(ignored) {
		return
	}
	command, argument, _ := strings.Cut(line, " ")
	x, isNumber := number(strings.TrimSpace(argument))
	switch {
	case command == "OUT_SP_1" && isNumber && x >= 0:
		if h.setpoint = min(x, plateLimit-50); h.wholeDegrees {
			h.setpoint = math.Trunc(h.setpoint)
		}
	case command == "OUT_SP_4" && isNumber && x >= 0:
		h.speed = min(x, 1500)
	case command == "START_1":
		h.heating = !h.hasFault(stall)
		h.setpoint *= bit(h.startKeepsSetpoint)
	case command == "STOP_1":
		h.heating = false
	case command == "START_4" || command == "STOP_4":
		h.stirring = command == "START_4"
	case command == "RESET":
		h.heating, h.stirring = false, false
	}
	h.apply()
}

func (h *hotplate) answer(query string) {
	value := func(x float64) { h.say("%.1f %s\r\n", x, query[len(query)-1:]) }
	switch query {
	case "IN_NAME":
		h.say("RCT digital\r\n")
	case "IN_PV_1":
		value(h.sense("probe", h.celsius.value()))
	case "IN_PV_2":
		value(h.sense("plate", h.celsius.value()))
	case "IN_PV_4":
		value(h.speed * bit(h.stirring))
	case "IN_SP_1":
		value(h.setpoint)
	case "IN_SP_3":
		value(plateLimit)
	case "IN_SP_4":
		value(h.speed)
	case "STATUS_1":
		h.say("%.0f 1\r\n", 12-bit(h.heating))
	}
}

// arm handles the watchdog's commands, each of which echoes its number. Only
// its own command feeds a watchdog.
func (h *hotplate) arm(command, argument string) {
	x, ok := number(argument)
	inTime := x >= 20 && x <= 1500
	switch {
	case !ok:
		return
	case command == "OUT_SP_12":
		h.safeCelsius = x
	case command == "OUT_SP_42":
		h.safeRPM = x
	case command == "OUT_WD1" && inTime:
		h.watchdogs[0].set(h.device, seconds(x), func() {
			h.heating, h.stirring = false, false
			h.apply()
		})
	case command == "OUT_WD2" && inTime:
		h.watchdogs[1].set(h.device, seconds(x), func() {
			h.setpoint, h.speed = h.safeCelsius, h.safeRPM
			h.apply()
		})
	case command == "OUT_WD2" && x == 0:
		h.watchdogs[1].stop()
	default:
		return
	}
	h.say("%s\r\n", argument)
}
