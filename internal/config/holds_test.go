package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAStepMayNotHoldAPortLongerThanItsInterlockAllows(t *testing.T) {
	const file = `
devices:
  rig:
    driver: text
    port: /dev/rig
    safe: []
    actions:
      slow: {steps: [{send: DOSE, expect: ^OK$, timeout: 9s}]}
      polled: {steps: [{send: DOSE}, {send: "BUSY?", expect: ^IDLE$, every: 1s, timeout: 1h}]}
      awaited: {steps: [{send: DOSE}, {expect: ^DONE$, timeout: 1h}]}
  oven: {driver: modbus, port: %s, baud: 9600, format: 8N1, registers: {c: {address: 0}}, derive: {k: =c + 273}}
interlocks: [{name: hot, read: oven.read, require: c < 90, every: 1s, max_age: %s}]
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    tasks: [{name: g, tasks: [{name: d, run: rig.%s}]}, {name: m, run: oven.read}]
    outputs: [{key: m.c, objective: maximize}]
`
	for c, want := range map[[3]string]string{
		{"/dev/rig", "9s", "slow"}:    `the step "DOSE" of rig.slow may hold /dev/rig for 9s, but interlock hot`,
		{"/dev/rig", "10s", "slow"}:   "<nil>",
		{"/dev/oven", "9s", "slow"}:   "<nil>",
		{"/dev/rig", "9s", "polled"}:  "<nil>",
		{"/dev/rig", "9s", "awaited"}: "<nil>",
	} {
		_, err := Read(Source{Path: "bench.yaml", Text: fmt.Appendf(nil, file, c[0], c[1], c[2])}, stockParts())
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%v: got %v, want %s", c, err, want)
		}
	}
}
