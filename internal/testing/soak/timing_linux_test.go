package soak

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"labagent/internal/testing/labtest"
)

const (
	largeRows = 100_000
	submit    = "POST /api/campaigns"
	pumpTime  = 50 * time.Millisecond
)

// The pump's first wait is ended by a task, and its second by the cleanup. Only cancel stops the heater.
const timingBench = `
devices:
  pump:
    driver: text
    port: %s
    safe: [{send: STOP, expect: OK}]
    actions:
      start: {repeat: safe, steps: [{send: START, expect: OK}]}
      halt: {repeat: safe, steps: [{send: HALT, expect: OK}]}
  heater: {driver: text, port: %s, safe: [{send: STOP, expect: OK}], actions: {heat: {repeat: safe, steps: [{send: HEAT, expect: OK}]}}}
protocols:
  pumping:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    tasks:
      - {name: t, compute: {y: =x}}
      - {name: start, run: pump.start}
      - {name: first, wait: %[3]v}
      - {name: halt, run: pump.halt}
      - {name: again, run: pump.start}
      - {name: second, wait: %[3]v}
    cleanup: [{name: end, run: pump.halt}]
    outputs: [{key: t.y, objective: maximize}]
    optimizer: {type: random}
  heating:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}]
    tasks: [{name: t, compute: {y: =x}}, {name: heat, run: heater.heat}, {name: hold, wait: 1h}]
    outputs: [{key: t.y, objective: maximize}]
    optimizer: {type: random}
  tables:
    inputs: [{key: a, type: continuous, bounds: [0, 1]}, {key: b, type: continuous, bounds: [0, 1]}]
    outputs: [{key: y, objective: maximize}, {key: z}]
campaigns: [{name: c, protocol: tables}]
`

// csv returns a table whose rows are numbered from 1.
func csv(header string, rows int, row func(int) string) string {
	lines := []string{header}
	for i := range rows {
		lines = append(lines, row(i+1))
	}
	return strings.Join(lines, "\n") + "\n"
}

// BenchmarkTiming loads a real agent with requests about one campaign, while
// others time a pump and are cancelled. It reports the worst lateness of a timed
// step, the longest that cancel took to reach the device, the time of the first
// request, and the agent's peak memory.
func BenchmarkTiming(b *testing.B) {
	const campaign = "/api/campaigns/c"
	const upload, run = "POST " + campaign + "/results", "POST " + campaign + "/runs/"
	// The best runs come first, and are the ones that are corrected.
	large := csv("a,b,y", largeRows, func(i int) string { return fmt.Sprintf("%f,%f,%d", rand.Float64(), rand.Float64(), -i) })
	corrections := csv("id,z", largeRows, func(i int) string { return fmt.Sprint(i, ",", i) })
	listed := `{"name": "c", "protocol": "tables", "resume": true, "protocol_run_parameters": [` +
		strings.Repeat(`{"a":1,"b":1},`, 70_000) + `{"a":1,"b":1}]}` // near the limit of a request
	for _, load := range []struct {
		name          string
		filled        bool // the campaign has a large import behind it
		times         int
		request, body string // with # for the turn
	}{
		{"idle", false, 50, "GET /api/health", ""},
		{"import_large", false, 1, upload, large},
		{"import_large_again", true, 1, upload, large},
		{"import_one", true, 50, upload, "a,b,y\n0.5,0.5,#\n"},
		{"correct_one", true, 50, run + "#/result", `{"outputs": {"y": -1e6}}`},
		{"correct_one_by_table", true, 50, upload + "?match=id&replace=#", "id,y\n#,-1e6\n"},
		{"exclude_one", true, 50, run + "#/exclude", ""},
		{"correct_large", true, 1, upload + "?match=id", corrections},
		{"charts", true, 2, "GET " + campaign + "/charts", ""},
		{"report", true, 2, "GET " + campaign + "/report", ""},
		{"submit_large", true, 3, submit, listed},
	} {
		b.Run(load.name, func(b *testing.B) {
			r, status := newTimingRig(b), http.StatusOK
			if load.request == submit {
				status = http.StatusCreated
			}
			if load.filled {
				p := r.folder.Serve()
				p.Send(http.StatusOK, upload, large)
				must(b, p.Cmd.Process.Signal(os.Interrupt))
				_ = p.Wait() // its status says that it was interrupted
			}
			p := r.folder.Serve()
			r.measure(p, func() {
				for i := range load.times {
					turn, began := strconv.Itoa(i+1), time.Now()
					p.Send(status, strings.ReplaceAll(load.request, "#", turn), strings.ReplaceAll(load.body, "#", turn))
					if i == 0 {
						b.ReportMetric(time.Since(began).Seconds()*1000, "request-ms")
					}
					time.Sleep(pumpTime)
				}
			})
		})
	}
}

type timingRig struct {
	b        *testing.B
	folder   *labtest.Folder
	lateness atomic.Int64 // the worst of the pump's
	heating  chan struct{}
	stopped  chan time.Time
}

func newTimingRig(b *testing.B) *timingRig {
	r := &timingRig{b: b, heating: make(chan struct{}, 1), stopped: make(chan time.Time, 1)}
	var started time.Time
	pump := serve(b, func(line string) string {
		if line == "HALT" {
			r.lateness.Store(max(r.lateness.Load(), int64(time.Since(started)-pumpTime)))
		}
		started = time.Now()
		return "OK"
	})
	hot := false
	heater := serve(b, func(line string) string {
		if line == "HEAT" {
			r.heating <- struct{}{}
		} else if hot {
			r.stopped <- time.Now()
		}
		hot = line == "HEAT"
		return "OK"
	})
	r.folder = agentFolder(b, fmt.Sprintf(timingBench, pump, heater, pumpTime))
	return r
}

// measure cancels one campaign after another for as long as load lasts.
func (r *timingRig) measure(p *labtest.Process, load func()) {
	p.Send(http.StatusCreated, submit, `{"name": "pumping", "protocol": "pumping"}`)
	var done atomic.Bool
	go func() {
		defer done.Store(true)
		load()
	}()
	var slowest time.Duration
	for i := 0; !done.Load(); i++ {
		p.Send(http.StatusCreated, submit, fmt.Sprintf(`{"name": "h%d", "protocol": "heating"}`, i))
		<-r.heating
		time.Sleep(pumpTime + rand.N(pumpTime))
		asked := time.Now()
		p.Send(http.StatusCreated, fmt.Sprintf("POST /api/campaigns/h%d/cancel", i), "")
		slowest = max(slowest, (<-r.stopped).Sub(asked))
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.Cmd.Process.Pid))
	must(r.b, err)
	kilobytes, err := strconv.ParseFloat(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]), 64)
	must(r.b, err)
	r.b.ReportMetric(time.Duration(r.lateness.Load()).Seconds()*1000, "step-ms")
	r.b.ReportMetric(slowest.Seconds()*1000, "cancel-ms")
	r.b.ReportMetric(kilobytes/1024, "peak-MB")
	r.b.ReportMetric(0, "ns/op")
}
