package sim

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// valveStep is the time from one port to the next.
const valveStep = 150 * time.Millisecond

// valve is a VICI multiposition actuator.
type valve struct {
	*device
	terminator
	id                                   string
	ports, position                      int
	terse, leadingNUL, silentWhileMoving bool
	moving, lacksModes                   bool
}

func newValve(d *device) emulator {
	return &valve{
		device: d, terminator: "\r", id: strings.TrimPrefix(d.option("id", ""), "/"), ports: decoded(d.Options.Get("positions"), 10), position: 1,
		terse: d.quirk("short_replies"), leadingNUL: d.quirk("leading_nul"), silentWhileMoving: d.quirk("silent_while_moving"),
		lacksModes: d.quirk("microelectric"),
	}
}

func (v *valve) powerUp() {
	v.moving = false
	v.publish("position", float64(v.position))
}

func (v *valve) accepts(request []byte) bool {
	return strings.HasPrefix(strings.TrimPrefix(string(request), "/"), v.id)
}

func (v *valve) handle(request []byte) {
	if v.moving && v.silentWhileMoving {
		return
	}
	command := strings.TrimPrefix(string(request), "/")[len(v.id):]
	reply := func(short, long string, x any) {
		if v.terse {
			long = short
		}
		v.say("%s%s\r", strings.Repeat("\x00", int(bit(v.leadingNUL))), fmt.Sprintf(long, x))
	}
	target, _ := strconv.Atoi(strings.TrimPrefix(command, "GO")) // 0 is no port
	switch {
	case command == "" || command == "IFM0":
	case command == "LG0" || command == "LG1":
		v.terse = command == "LG0"
	case command == "CP":
		reply("CP%02d", "Position is  = %d", v.position)
	case command == "NP":
		reply("NP%02d", "NP = %d", v.ports)
	case command == "AM" && !v.lacksModes:
		reply("AM%d", "AM = %d", 3)
	case command == "HM":
		v.move(1)
	case strings.HasPrefix(command, "GO") && target >= 1 && target <= v.ports && target != v.position:
		v.move(target)
	default:
		reply("%s = Bad command", "%s = Bad command", command)
	}
}

// move takes the shorter way round. A jammed valve stays where it is.
func (v *valve) move(target int) {
	if v.hasFault(stall) || v.hasFault(ignored) {
		return
	}
	ahead := (target - v.position + v.ports) % v.ports
	v.moving = true
	v.after(time.Duration(min(ahead, v.ports-ahead))*valveStep, func() {
		v.position, v.moving = target, false
		v.publish("position", float64(target))
	})
}
