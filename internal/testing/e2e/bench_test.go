package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"labagent/internal/api"
	"labagent/internal/testing/labtest"
	"labagent/journal"
)

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// BenchmarkStart times a new process with a new journal, until it answers.
func BenchmarkStart(b *testing.B) {
	for b.Loop() {
		p := newFolder(b, multiplication(b)).Serve()
		labtest.Get[api.Health](p, "/health")
		b.StopTimer()
		p.Kill()
		b.StartTimer()
	}
}

// BenchmarkLongCampaign runs 100,000 runs of three device tasks, and resumes
// them. With TMPDIR in memory, a sync costs nothing and the agent's own time is left.
func BenchmarkLongCampaign(b *testing.B) {
	const runs, tasks, window = 100_000, 3, 500
	bench := func(budget int) string {
		return multiplication(b, ", delay: 400ms", "", "max_protocol_runs: 36", fmt.Sprint("max_protocol_runs: ", budget),
			"type: discrete, values: [4, 8, 16, 32]", "type: continuous, bounds: [1, 20000], step: 1")
	}
	for b.Loop() {
		f := newFolder(b, bench(runs))
		must(b, f.Command("run", "bench.yaml", "--listen", "off").Run())
		r, err := journal.Read(filepath.Join(f.Dir, "labagent.db"))
		must(b, err)
		for _, at := range []int{500, 50_000} {
			first, _ := r.Run("multiply", at-window/2)
			last, err := r.Run("multiply", at+window/2)
			must(b, err)
			b.ReportMetric(milliseconds(last.StartTime.Sub(first.StartTime))/window/tasks, fmt.Sprintf("ms/task@%d", at))
		}
		must(b, r.Close())

		f.Put("bench.yaml", bench(runs+1))
		began := time.Now()
		p := f.Serve()
		p.Says(fmt.Sprintf("run %d: ", runs+1))
		b.ReportMetric(milliseconds(time.Since(began)), "ms/resume")
	}
}

// BenchmarkImport times 10,000 rows of earlier data over HTTP.
func BenchmarkImport(b *testing.B) {
	var sheet strings.Builder
	sheet.WriteString("x,solvent,yield,purity\n")
	for i := range 10_000 {
		fmt.Fprintf(&sheet, "%g,water,%d,95\n", float64(i)/10_000, i%100)
	}
	for b.Loop() {
		b.StopTimer()
		p := newFolder(b, outside).Serve()
		b.StartTimer()
		var reply api.Uploaded
		must(b, json.Unmarshal([]byte(p.Send(200, "POST /api/campaigns/c/results", sheet.String())), &reply))
		if reply.Added != 10_000 {
			b.Fatal(reply.Message)
		}
	}
}

// BenchmarkInterfaces times each route and command on a campaign of the usual
// size, and of ten and a hundred times that.
func BenchmarkInterfaces(b *testing.B) {
	for _, size := range []int{100, 1000, 10_000} {
		var sheet strings.Builder
		sheet.WriteString("x,solvent,yield,purity\n")
		for i := range size {
			x := float64(i*7919%size) / float64(size)
			fmt.Fprintf(&sheet, "%g,%s,%.2f,%d\n", x, []string{"water", "010"}[i%2], 300*x*(1-x)+float64(i%7), 85+i%11)
		}
		p := newFolder(b, outside).Serve()
		p.Put("sheet.csv", sheet.String())
		p.Steer("result", "c", "--data", "sheet.csv")
		timed := func(name string, do func()) {
			b.Run(fmt.Sprintf("%d/%s", size, strings.ReplaceAll(name, "/", " ")), func(b *testing.B) {
				for b.Loop() {
					do()
				}
			})
		}
		for _, route := range [][2]string{
			{"GET /health"}, {"GET /overview"}, {"GET /devices"}, {"GET /campaigns"}, {"GET /campaigns/c"}, {"GET /campaigns/c/runs"},
			{"GET /campaigns/c/runs/7"}, {"GET /campaigns/c/optimizer/info"}, {"GET /campaigns/optimizer/defaults/p"},
			{"GET /campaigns/c/charts"}, {"GET /campaigns/c/report"}, {"GET /campaigns/c/export?format=xlsx"},
			{"PUT /campaigns/c/optimizer/params", `{"beta": 2}`}, {"POST /campaigns/c/results", sheet.String()},
			{"POST /campaigns/c/runs/7/result", `{"outputs": {"yield": 5}}`}, {"POST /campaigns/c/runs/7/exclude"},
			{"POST /campaigns/c/ask"}, {"POST /campaigns/c/pause"}, {"POST /campaigns/c/resume"}, {"POST /stop"}, {"POST /reset"},
		} {
			timed(route[0], func() { p.Send(200, strings.Replace(route[0], " ", " /api", 1), route[1]) })
		}
		for _, command := range []string{
			"check bench.yaml", "status", "status c", "params c", "export c", "export c --format json", "export c --format xlsx",
			"report c", "replay c", "suggest bench.yaml --data sheet.csv -n 4",
		} {
			timed(command, func() { p.Steer(strings.Fields(command)...) })
		}
		p.Kill()
	}
}
