package agent_test

import (
	"testing"

	"labagent/internal/agent"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

func TestADefaultThatATaskReliesOnIsPartOfTheMeaning(t *testing.T) {
	const bench = `
devices:
  pump: {driver: ne1000, port: /dev/p, diameter_mm: 14.5, max_ml_per_min: 9}
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1, 2, 3]}]
    tasks: [{name: d, run: pump.dose, with: {ml: =x}}]
    outputs: [{key: d.ml_per_min, objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p, max_protocol_runs: 1}]`
	for _, onRecord := range []bool{true, false} {
		l := newLab(t, bench)
		l.OnCommit = func(_ *lab.Life, c journal.Change, _ bool) error {
			if c.Campaign != nil && !onRecord {
				delete(c.Campaign.Meaning, "tasks.d.with.ml_per_min")
			}
			return nil
		}
		must(t, l.run())
		must(t, l.run())
		l.Text = edit(t, bench, "min: 9", "min: 0.2")
		refused(t, l.run(), agent.ErrInvalid, `tasks.d.with.ml_per_min was "1", is now "0.2"`)
		l.Text = edit(t, bench, "min: 9", "min: 5", "runs: 1", "runs: 2")
		must(t, l.run())
		l.Text = edit(t, bench, "ml: =x", "ml: =x, ml_per_min: 1", "runs: 1", "runs: 3")
		must(t, l.run())
		equal(t, "runs", l.statuses("c"), "completed completed completed")
	}
}
