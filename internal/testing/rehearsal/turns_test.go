package rehearsal

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"labagent/internal/agent"
	"labagent/internal/testing/labtest"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

// The wait off the bench lets runs overlap, where the campaign allows it.
const turnsBench = `
devices:
  rig:
    driver: text
    port: /dev/rig
    safe: [{send: STOP, expect: OK}]
    actions:
      dose: {parameters: {ml: {min: 0, max: 1}}, steps: [{send: "DOSE {ml:.1f}", expect: OK}]}
      read: {repeat: reading, steps: [{send: "READ?", expect: '^VAL (?P<value>\S+)$'}]}
supplies: {stock: {amount: 1000000, unit: mL}}
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    tasks:
      - name: fill
        until: sum(add.ml) >= %[1]d / 2
        at_most: %[1]d
        tasks:
          - {name: step, take: stock, amount: "=previous(probe.value, 0) < 2 ? 0.5 : 1"}
          - {name: add, run: rig.dose, with: {ml: =step.amount}}
          - {name: probe, run: rig.read}
      - {name: dry, wait: 1m}
    outputs: [{key: total, formula: =sum(add.ml), objective: maximize}]
    optimizer: {type: random}
campaigns: [{name: c, protocol: p, max_protocol_runs: %d, max_concurrent_protocol_runs: %d}]
sim:
  devices:
    rig:
      rules: [{match: ^(STOP|DOSE), reply: OK}, {match: ^READ, reply: VAL 1}]
`

// BenchmarkTurns does the same number of turns in short runs and in long ones. It reports
// the time for each turn of the campaign, of its replay, and of a restart after a cut in a run's last turn.
func BenchmarkTurns(b *testing.B) {
	const allTurns = 20_000
	for _, concurrent := range []int{1, 3} {
		for _, turns := range []int{100, 10_000} {
			b.Run(fmt.Sprintf("turns=%d/concurrent=%d", turns, concurrent), func(b *testing.B) {
				newLab := func() *lab.Lab {
					return lab.New(fmt.Sprintf(turnsBench, turns, allTurns/turns, concurrent), filepath.Join(b.TempDir(), "journal.db"))
				}
				report := func(unit string, turns int, work func()) {
					began := time.Now()
					work()
					b.ReportMetric(time.Since(began).Seconds()*1e6/float64(turns), unit)
				}
				l := newLab()
				report("run-µs/turn", allTurns, func() { labtest.Must(b, boot(b, l).Live()) })
				j, err := journal.Open(l.Path, journal.Simulated)
				labtest.Must(b, err)
				defer j.Close()
				last, err := j.Run("c", allTurns/turns)
				if err != nil || last.Outputs["total"] != float64(turns)/2 {
					b.Fatalf("the last run is %+v (%v)", last.State, err)
				}
				report("replay-µs/turn", allTurns, func() {
					_, err := agent.Replay(context.Background(), j.Reader, l.Restore, "c")
					labtest.Must(b, err)
				})

				l = newLab()
				doses := 0
				l.OnSend = func(a *lab.Life, r lab.Request, sent bool) {
					if sent && strings.HasPrefix(r.Text, "DOSE") {
						if doses++; doses == turns {
							a.CutPower()
						}
					}
				}
				_ = boot(b, l).Live() // it reports the cut
				var a *lab.Life
				report("restart-µs/turn", turns, func() { a = boot(b, l) })
				labtest.Must(b, a.Journal.Close())
				b.ReportMetric(0, "ns/op")
			})
		}
	}
}

func boot(b *testing.B, l *lab.Lab) *lab.Life {
	a, err := l.Boot(l.Clock, false)
	labtest.Must(b, err)
	return a
}
