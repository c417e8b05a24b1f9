package agent_test

import (
	"testing"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/agent"
)

func TestACampaignResumesWhenItsDriverDeclaresItsOptionsDifferently(t *testing.T) {
	const bench = `
devices: {rig: {driver: own, port: /dev/p}}
sim: {devices: {rig: {rules: [{match: ID, reply: ANALYZER 1}, {match: SCORE, reply: LOSS 1}]}}}
protocols:
  p:
    inputs: [{key: s.product, type: discrete, values: [1, 2, 3]}]
    tasks: [{name: s, run: rig.score}]
    outputs: [{key: s.loss, objective: minimize}]
campaigns: [{name: c, protocol: p, max_protocol_runs: 1}]`
	type untagged struct {
		Port string `yaml:"port"`
	}
	for _, order := range [][2]any{{devices.Line{}, untagged{}}, {untagged{}, devices.Line{}}} {
		l := newLab(t, bench)
		analyzer := l.Drivers[len(l.Drivers)-1]
		declare := func(options any) { l.Drivers = []hal.Driver{{Name: "own", Options: options, New: analyzer.New}} }
		declare(order[0])
		must(t, l.run())
		declare(order[1])
		l.Text = edit(t, bench, "runs: 1", "runs: 2")
		must(t, l.run())
		equal(t, "runs", len(l.runs("c")), 2)
		l.Text, l.Physics = edit(t, l.Text, "/dev/p", "/dev/q"), nil
		if order[1] == (untagged{}) {
			refused(t, l.run(), agent.ErrInvalid, `devices.rig.port was "/dev/p", is now "/dev/q"`)
		} else {
			must(t, l.run())
		}
	}
}
