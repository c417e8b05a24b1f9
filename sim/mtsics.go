package sim

import (
	"math"
	"strings"
	"time"
)

const (
	balanceCapacity = 4200 // grams
	// A load that changes by more than balanceTolerance grams needs balanceSettling to be stable.
	balanceTolerance = 0.05
	balanceSettling  = 1500 * time.Millisecond
	balanceTimeout   = 30 * time.Second
)

// balance is a Mettler Toledo balance that speaks MT-SICS.
type balance struct {
	*device
	terminator
	tareSaysA, lacksM21 bool
	zero, tare, load    float64
	stableAt            time.Duration
}

func newBalance(d *device) emulator {
	d.senses = []string{"grams"}
	return &balance{device: d, terminator: "\r\n", tareSaysA: d.quirk("tare_says_a"), lacksM21: d.quirk("lacks_m21")}
}

func (b *balance) powerUp() {
	if b.tare = 0; b.line != nil {
		b.zero = b.sense("grams", 0)
		b.identify()
	}
}

func (b *balance) identify() { b.say("I4 A \"B207696838\"\r\n") }

// weigh returns the gross weight, and whether it is stable.
func (b *balance) weigh() (float64, bool) {
	load := b.sense("grams", 0)
	if math.Abs(load-b.load) > balanceTolerance {
		b.stableAt = b.world.now + balanceSettling
	}
	b.load = load
	return load - b.zero, b.world.now >= b.stableAt && !b.hasFault(stall)
}

func (b *balance) handle(request []byte) {
	switch command := string(request); {
	case command == "@":
		b.tare = 0
		b.identify()
	case command == "I4":
		b.identify()
	case command == "SI":
		gross, stable := b.weigh()
		b.report(gross, stable)
	case command == "S" || command == "T" || command == "Z":
		b.whenStable(command, b.world.now+balanceTimeout)
	case command == "TA":
		b.say("TA A %10.3f g\r\n", b.tare)
	case command == "TAC":
		b.tare = 0
		b.say("TAC A\r\n")
	case strings.HasPrefix(command, "M21 ") && !b.lacksM21:
		b.say("M21 A\r\n")
	default:
		b.say("ES\r\n")
	}
}

func (b *balance) report(gross float64, stable bool) {
	switch {
	case b.readsInvalid():
		b.say("S S  Error 10b\r\n")
	case gross > balanceCapacity:
		b.say("S +\r\n")
	case gross < -balanceCapacity:
		b.say("S -\r\n")
	case stable:
		b.say("S S %10.3f g\r\n", gross-b.tare)
	default:
		b.say("S D %10.3f g\r\n", gross-b.tare)
	}
}

func (b *balance) whenStable(command string, deadline time.Duration) {
	gross, stable := b.weigh()
	switch {
	case !stable && b.world.now >= deadline:
		b.say("%s I\r\n", command)
	case !stable:
		b.busyFor(balanceSettling, func() { b.whenStable(command, deadline) })
	case command == "S":
		b.report(gross, true)
	case command == "Z":
		b.zero, b.tare = b.load, 0
		b.say("Z A\r\n")
	case b.tareSaysA:
		b.tare = gross
		b.say("T A %10.3f g\r\n", gross)
	default:
		b.tare = gross
		b.say("T S %10.3f g\r\n", gross)
	}
}
