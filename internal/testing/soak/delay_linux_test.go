package soak

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/testing/labtest"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/random"
)

// Each run has the pump for 20 ms, and ends with HALT.
const delayBench = `
devices:
  pump:
    driver: text
    port: %s
    safe: [{send: STOP, expect: OK}]
    actions:
      dose: {steps: [{send: DOSE, expect: OK}]}
      start: {repeat: safe, steps: [{send: START, expect: OK}]}
      halt: {repeat: safe, steps: [{send: HALT, expect: OK}]}
routines:
  prime: {tasks: [{name: purge, run: pump.dose}]}
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    tasks: [{name: t, compute: {y: =x}}, {name: start, run: pump.start}, {name: hold, wait: 20ms}, {name: halt, run: pump.halt}]
    outputs: [{key: t.y, objective: maximize}]
    optimizer: {type: random}
campaigns: [%s]
`

// BenchmarkByHand times a real agent over a pseudo-terminal, from a person's request to the
// dose's command. On a busy bench it counts from the end of the run that the request waited for.
func BenchmarkByHand(b *testing.B) {
	for _, way := range []string{"go", "devices/pump/dose", "routines/prime"} {
		for _, load := range [][2]string{{"idle", ""}, {"busy", "{name: c, protocol: p}"}} {
			b.Run(way+"/"+load[0], func(b *testing.B) {
				var since atomic.Pointer[time.Time]
				delays := make(chan time.Duration, 1)
				bench := fmt.Sprintf(delayBench, serve(b, func(line string) string {
					switch line {
					case "HALT":
						since.Store(new(time.Now()))
					case "DOSE":
						delays <- time.Since(*since.Load())
					}
					return "OK"
				}), load[1])
				var dose func()
				if way == "go" {
					dose = doseInProcess(b, bench)
				} else {
					p := agentFolder(b, bench).Serve()
					dose = func() { p.Send(http.StatusOK, "POST /api/"+way, "{}") }
				}
				var took []time.Duration
				for b.Loop() {
					time.Sleep(30*time.Millisecond + rand.N(20*time.Millisecond))
					since.Store(new(time.Now()))
					dose()
					took = append(took, <-delays)
				}
				reportSpread(b, took)
			})
		}
	}
}

// agentFolder has this binary play the agent.
func agentFolder(b *testing.B, bench string) *labtest.Folder {
	self, err := os.Executable()
	must(b, err)
	folder := labtest.NewFolder(b, bench)
	folder.Binary, folder.Env = self, []string{"SOAK_ROLE=agent"}
	return folder
}

func doseInProcess(b *testing.B, text string) func() {
	hardware := hal.NewBench(hal.WallClock{})
	parts := config.Parts{Drivers: devices.All(), Optimizers: []optimizer.Type{random.Type()}, Hardware: hardware}
	bench, err := config.Read(config.Source{Path: "bench.yaml", Text: []byte(text)}, parts)
	must(b, err)
	hardware.Connect(hal.System())
	j, err := journal.Open(filepath.Join(b.TempDir(), "journal.db"), journal.Simulated)
	must(b, err)
	a, err := agent.New(agent.Options{Bench: bench, Journal: j, Clock: hal.WallClock{}, Log: slog.New(slog.DiscardHandler), Serve: true})
	must(b, err)
	ended := make(chan error)
	go func() { ended <- a.Run(b.Context()) }()
	b.Cleanup(func() { _, _, _ = <-ended, hardware.Close(), j.Close() })
	dose, err := bench.Action("pump", "dose")
	must(b, err)
	return func() {
		_, err := a.Do(context.Background(), agent.Request{Routine: dose})
		must(b, err)
	}
}
