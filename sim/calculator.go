package sim

import (
	"math"
	"strings"
	"time"

	"labagent/spec"
)

// calculator is the multiplier or the analyzer: it knows "ID?" and one sum.
type calculator struct {
	*device
	terminator
	identity, verb, answer string
	operands               int
	work                   func(x []float64) float64
	delay                  time.Duration
}

func newMultiplier(d *device) emulator {
	return &calculator{
		d, "\n", "MULTIPLIER 1", "MUL", "PRODUCT", 2,
		func(x []float64) float64 { return x[0] * x[1] }, decoded(d.Options.Get("delay"), time.Duration(0)),
	}
}

func newAnalyzer(d *device) emulator {
	return &calculator{
		d, "\n", "ANALYZER 1", "SCORE", "LOSS", 1,
		func(x []float64) float64 { return math.Abs(x[0] - 1024) }, decoded(d.Options.Get("delay"), time.Duration(0)),
	}
}

func (*calculator) powerUp() {}

func (c *calculator) handle(request []byte) {
	reply := func(text string) { c.send([]byte(text+"\r\n"), 0) }
	words := strings.Fields(string(request))
	switch {
	case len(words) == 1 && words[0] == "ID?":
		reply(c.identity)
		return
	case len(words) != 1+c.operands || words[0] != c.verb:
		reply("ERR unknown command")
		return
	}
	x := make([]float64, c.operands)
	for i := range x {
		var ok bool
		if x[i], ok = number(words[1+i]); !ok {
			reply("ERR not a number")
			return
		}
	}
	result := c.applySensorFaults(c.answer, spec.Number(c.work(x)))
	if c.readsInvalid() {
		result = spec.Text("nan")
	}
	c.busyFor(c.delay, func() { reply(c.answer + " " + result.String()) })
}
