package soak

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"
	"golang.org/x/term"

	"labagent/internal/cli"
	"labagent/internal/testing/labtest"
)

// TestMain lets this binary play the agent, and its clients: each needs a Go scheduler of its own.
func TestMain(m *testing.M) {
	switch os.Getenv("SOAK_ROLE") {
	case "agent":
		os.Exit(cli.Run(cli.Stock(), os.Args[1:], os.Stdout, os.Stderr))
	case "clients":
		pester(os.Args[1])
	}
	m.Run()
}

// The gauge trips the interlock, and the heater is what must stop.
const tripBench = `
devices:
  gauge:
    driver: text
    port: %s
    actions: {read: {repeat: reading, steps: [{send: "BAR?", expect: '^(?P<bar>\d)$'}]}}
  mute: {driver: text, port: %s, timeout: 5s, safe: [{send: STOP, expect: OK}], actions: {read: {repeat: reading, steps: [{send: "ASK?", expect: OK}]}}}
  heater: {driver: text, port: %s, safe: [{send: STOP, expect: OK}], actions: {heat: {repeat: safe, steps: [{send: HEAT, expect: OK}]}}}
interlocks: [{name: pressure, read: gauge.read, require: bar < 5, every: 50ms, max_age: 10s}]
protocols:
  fitting:
    inputs: [{key: $each, each: [a, b, c, d, e, f], type: continuous, bounds: [0, 1]}]
    tasks: [{name: t, compute: {y: =(a - b)^2 + c * d + sqrt(e) - f * a, z: =a + b * c - exp(d * e) + f^2}}]
    outputs: [{key: t.y, objective: minimize}, {key: t.z, objective: minimize}]
  listed:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    tasks: [{name: t, compute: {y: =x}}]
    outputs: [{key: t.y, objective: minimize}]
    optimizer: {type: random}
campaigns: [{name: listed, protocol: listed, max_protocol_runs: 200}]
`

// BenchmarkTrip times a real agent over pseudo-terminals, from the reading that
// trips an interlock to the first byte of another instrument's stop command.
func BenchmarkTrip(b *testing.B) {
	for _, load := range []string{"idle", "fitting", "hung_port", "clients", "fitting+hung_port+clients"} {
		b.Run(load, func(b *testing.B) {
			r := startTripRig(b, load)
			var took []time.Duration
			for b.Loop() {
				took = append(took, r.trip())
			}
			reportSpread(b, took)
		})
	}
}

func reportSpread(b *testing.B, took []time.Duration) {
	slices.Sort(took)
	for unit, at := range map[string]int{"median-ms": len(took) / 2, "p99-ms": (len(took) - 1) * 99 / 100, "worst-ms": len(took) - 1} {
		b.ReportMetric(took[at].Seconds()*1000, unit)
	}
	b.ReportMetric(0, "ns/op")
}

type tripRig struct {
	b       *testing.B
	agent   *labtest.Process
	high    atomic.Bool // the gauge's next reading trips
	tripped atomic.Pointer[time.Time]
	stopped chan time.Duration
}

func startTripRig(b *testing.B, load string) *tripRig {
	r := &tripRig{b: b, stopped: make(chan time.Duration, 1)}
	gauge := serve(b, func(string) string {
		if r.high.CompareAndSwap(true, false) {
			r.tripped.Store(new(time.Now()))
			return "9"
		}
		return "1"
	})
	heater := serve(b, func(string) string {
		if at := r.tripped.Swap(nil); at != nil {
			r.stopped <- time.Since(*at)
		}
		return "OK"
	})
	mute := serve(b, func(string) string {
		if strings.Contains(load, "hung_port") {
			return ""
		}
		return "OK"
	})
	folder := agentFolder(b, fmt.Sprintf(tripBench, gauge, mute, heater))
	r.agent = folder.Serve()
	r.agent.Says("budget of 200 runs")
	if strings.Contains(load, "fitting") {
		r.agent.Send(http.StatusCreated, "POST /api/campaigns", `{"name": "fitting", "protocol": "fitting", "seed": 1}`)
	}
	if strings.Contains(load, "clients") {
		folder.Env = []string{"SOAK_ROLE=clients"}
		folder.Start("http://" + r.agent.Address)
	}
	time.Sleep(time.Second)
	return r
}

func (r *tripRig) trip() (took time.Duration) {
	time.Sleep(100*time.Millisecond + rand.N(50*time.Millisecond))
	r.high.Store(true)
	select {
	case took = <-r.stopped:
	case <-time.After(time.Minute):
		r.b.Fatal("no stop command came")
	}
	r.agent.Send(http.StatusOK, "POST /api/reset", "")
	return took
}

// serve answers lines on a new pseudo-terminal, unless with nothing, and returns its path.
func serve(b *testing.B, answer func(string) string) string {
	master, slave, err := pty.Open()
	must(b, err)
	_, err = term.MakeRaw(int(slave.Fd()))
	must(b, err)
	b.Cleanup(func() { _, _ = slave.Close(), master.Close() })
	go func() {
		for lines := bufio.NewScanner(master); lines.Scan(); {
			if reply := answer(lines.Text()); reply != "" {
				fmt.Fprint(master, reply, "\r\n")
			}
		}
	}()
	return slave.Name()
}

// pester is fifty clients that ask without a pause, until the agent has gone.
func pester(url string) {
	paths := []string{"/overview", "/campaigns", "/campaigns/listed", "/campaigns/listed/runs", "/campaigns/listed/export?format=csv"}
	var clients sync.WaitGroup
	for range 50 {
		clients.Go(func() {
			client := http.Client{Transport: &http.Transport{}}
			for {
				reply, err := client.Get(url + "/api" + paths[rand.N(len(paths))])
				if err != nil {
					return
				}
				_, _ = io.Copy(io.Discard, reply.Body)
				_ = reply.Body.Close()
			}
		})
	}
	clients.Wait()
	os.Exit(0)
}
