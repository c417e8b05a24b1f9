package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"labagent/internal/api"
	"labagent/internal/results"
	"labagent/internal/testing/labtest"
	"labagent/journal"
)

func TestAChangedParameterHoldsAtOnceAndAfterAKill(t *testing.T) {
	t.Parallel()
	f := newFolder(t, multiplication(t, "400ms", "100ms"))
	p := f.Serve()
	p.Send(201, "POST /api/campaigns", `{"name": "custom_grid", "protocol": "optimize_multiplication", "owner": "example", "max_protocol_runs": 12, "optimize": true, "meta": {"optimizer_overrides": {"descending": true}}}`)
	eventually(t, "a run is sampled", func() bool { return labtest.Get[results.Campaign](p, "/campaigns/custom_grid").LastRun > 0 })
	p.Send(200, "PUT /api/campaigns/custom_grid/optimizer/params", `{"descending": false}`)
	before := labtest.Get[results.Campaign](p, "/campaigns/custom_grid").LastRun
	p.Kill()

	f.Put("bench.yaml", multiplication(t, "400ms", "1ms"))
	p = f.Serve()
	awaitStatus(p, "custom_grid", journal.CampaignCompleted)
	var numbers []float64
	for _, r := range exported(f, "custom_grid") {
		numbers = append(numbers, r.Inputs["mult_1.number"].Float())
	}
	if numbers[0] != 32 || numbers[min(before, 11)] != 4 && before < 12 {
		t.Errorf("the change came after run %d, and the first numbers are %v", before, numbers)
	}
	contains(t, p.Steer("params", "custom_grid"), "descending", "false")
	contains(t, p.Steer("params", "custom_grid", "descending=true", "--json"), `"descending": true`)
	contains(t, f.Run("replay", "custom_grid"), "agrees")
}

const outside = `
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 1]}, {key: solvent, type: categorical, values: [water, "010"]}]
    outputs: [{key: yield, objective: maximize, valid: [0, 100]}, {key: purity, min: 90}]
campaigns: [{name: c, protocol: p, seed: 1}]
`

func TestACampaignIsDrivenFromOutside(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	contains(t, p.Send(200, "POST /api/campaigns/c/results", `{"results": [{"inputs": {"x": 7, "solvent": "water"}, "outputs": {"yield": 99, "purity": 99}}]}`), `"outside_domain":1`)
	contains(t, p.Send(200, "POST /api/campaigns/c/results", "x;solvent;yield;purity\n0,5;010;40;95\n"), `"added":1`)
	contains(t, p.Send(200, "POST /api/campaigns/c/ask", ""), `"id":3`)
	contains(t, p.Send(200, "POST /api/campaigns/c/ask", `{"count": 2}`), `"id":4`, `"id":5`)
	contains(t, p.Send(200, "POST /api/campaigns/c/runs/4/result", `{"outputs": {"yield": 70, "purity": null}}`), "WAITING")
	contains(t, p.Steer("result", "c", "4", "purity=91"), "COMPLETED")
	p.Steer("result", "c", "3", "--failed", "it clogged")
	p.Put("late.csv", "id,yield,purity\n5,80,10\n")
	contains(t, p.Send(400, "POST /api/campaigns/c/results?match=id&dryrun=true", "id,yield\n5,1\n"), "dryrun")
	contains(t, p.Steer("result", "c", "--data", "late.csv", "--match", "id", "--dry-run"), "row 2, id 5, run 5: purity = 10, yield = 80", "nothing is stored")
	contains(t, p.Steer("result", "c", "--data", "late.csv", "--match", "id"), "1 run took results")
	p.Put("late.csv", "id,yield,purity\n5,81,10\n")
	contains(t, p.Steer("result", "c", "--data", "late.csv", "--match", "id"), "the run has yield = 80", "--replace 5")
	contains(t, p.Steer("result", "c", "--data", "late.csv", "--match", "id", "--replace", "5"), "in place of yield = 80", "1 run took results")
	contains(t, p.Steer("result", "c", "5", "purity=<10"), "purity was 10, and is now <10")
	p.Steer("result", "c", "5", "--failed", "a slip")
	contains(t, p.Steer("result", "c", "5", "--unmark"), "COMPLETED")
	p.Steer("result", "c", "5", "purity=10")
	if c := labtest.Get[results.Campaign](p, "/campaigns/c"); fmt.Sprint(c.BestRuns) != "[4]" || c.Pareto[0]["yield"].Float() != 70 || c.RunsCompleted != 2 {
		t.Errorf("best runs %v: %v, after %d runs", c.BestRuns, c.Pareto, c.RunsCompleted)
	}
	p.Steer("exclude", "c", "4", "dirty", "vial")
	contains(t, p.Steer("status", "c"), "0.5", "010")
	contains(t, p.Steer("queue", "c", "x=0.25", "solvent=010"), "run 6")

	if page := labtest.Get[api.Runs](p, "/campaigns/c/runs?after=2&limit=2").Runs; len(page) != 2 || page[0].ID != 3 {
		t.Errorf("the page is %+v", page)
	}
	if whole, listed := p.Run("export", "c", "--format", "json"), p.Send(200, "GET /api/campaigns/c/runs", ""); whole != listed {
		t.Errorf("export gives\n%s\nand the API\n%s", whole, listed)
	}
	for _, format := range []string{"csv", "xlsx"} {
		export := p.Send(200, "GET /api/campaigns/c/export?format="+format, "")
		contains(t, p.Send(200, "POST /api/campaigns/c/results", export), `"added":0`)
	}
	contains(t, p.Run("replay", "c"), "agrees")
}

func TestInsightsOutlastAKill(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	p.Send(201, "POST /api/campaigns/c/optimizer/insight", `{"insight": "water is cheap"}`)
	p.Steer("insight", "c", "keep", "x", "low")
	p.Steer("insight", "c", "--withdraw", "1")
	p.Kill()
	if got := labtest.Get[api.Info](p.Serve(), "/campaigns/c/optimizer/info").Insights; fmt.Sprint(got) != "[keep x low]" {
		t.Errorf("in force: %q", got)
	}
}

func TestASlipWithCurlIsNamed(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	for body, want := range map[string]string{
		"x,solvent,yield,purity,note1,water,40,95,ok":                                               "--data-binary", // -d @FILE drops the line ends
		"--b\r\nContent-Disposition: form-data\r\n\r\nx,solvent,yield,purity\n1,water,40,95\n--b--": "--data-binary",
		`[{"inputs": {"x": 1, "solvent": "water"}}]`:                                                "it cannot be a JSON array",
	} {
		contains(t, p.Send(400, "POST /api/campaigns/c/results", body), want)
	}
	contains(t, p.Send(400, "POST /api/campaigns/c/ask", `{"count": 2.0}`), "count takes a whole number")
}

func TestAClientsMistakeIsAlways4xxAndChangesNothing(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	p.Send(200, "POST /api/campaigns/c/ask", "")
	before := p.Send(200, "GET /api/campaigns", "")
	for _, c := range []struct {
		status        int
		request, body string
	}{
		{409, "POST /api/campaigns", `{"name": "c", "protocol": "p"}`},
		{400, "POST /api/campaigns", ``},
		{400, "POST /api/campaigns", `{"name": "d"`},
		{400, "POST /api/campaigns", `null`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "q"}`},
		{400, "POST /api/campaigns", `{"name": "../d", "protocol": "p"}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "max_runs": 3}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "max_protocol_runs": -1}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "max_protocol_runs": 2.5}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "data": "earlier.csv"}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "global_parameters": {"want": {"r": 1}}}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "protocol_run_parameters": [{"x": 2, "solvent": "water"}]}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "meta": {"optimizer_overrides": {"type": "command", "command": ["true"]}}}`},
		{400, "POST /api/campaigns", `{"name": "d", "protocol": "p", "meta": ` + strings.Repeat("[", 20_000)},
		{413, "POST /api/campaigns", `{"name": "` + strings.Repeat("d", 1<<20) + `"}`},
		{404, "GET /api/campaigns/d", ``},
		{404, "GET /api/campaigns/d/runs", ``},
		{404, "GET /api/campaigns/d/report", ``},
		{404, "GET /api/campaigns/c/runs/9", ``},
		{404, "GET /api/campaigns/optimizer/defaults/q", ``},
		{404, "GET /api/nothing", ``},
		{404, "POST /api/supplies/vials/refill", ``},
		{405, "GET /api/stop", ``},
		{400, "GET /api/campaigns/c/runs?after=x", ``},
		{400, "PUT /api/campaigns/c/optimizer/params", `{"beta": 2, "acquisition": "best"}`},
		{400, "PUT /api/campaigns/c/optimizer/params", `{"num_initial_samples": 3}`},
		{400, "PUT /api/campaigns/c/optimizer/params", `[]`},
		{400, "POST /api/campaigns/c/optimizer/insight", `{"insight": " "}`},
		{400, "POST /api/campaigns/c/ask", `{"count": 0}`},
		{400, "POST /api/campaigns/c/ask", `{"count": 1000000}`},
		{400, "POST /api/campaigns/c/runs/1/result", `{}`},
		{400, "POST /api/campaigns/c/runs/1/result", `{"outputs": {"yield": 101}}`},
		{400, "POST /api/campaigns/c/runs/1/result", `{"outputs": {"yield": "high"}}`},
		{400, "POST /api/campaigns/c/runs/1/result", `{"outputs": {"yield": 1e999}}`},
		{400, "POST /api/campaigns/c/runs/1/result", `{"outputs": {"yields": 1}}`},
		{400, "POST /api/campaigns/c/runs/1/result", `{"outputs": {"yield": 1}, "failed": "too"}`},
		{404, "POST /api/campaigns/c/runs/2/result", `{"outputs": {"yield": 1}}`},
		{409, "POST /api/campaigns/c/runs/1/resolve", `{"decision": "retry"}`},
		{400, "POST /api/campaigns/c/runs/1/resolve", `{"decision": "maybe"}`},
		{400, "POST /api/campaigns/c/results", `{"results": [{"inputs": {"x": 1}, "outputs": {"yield": 1}}]}`},
		{400, "POST /api/campaigns/c/results", `{"results": [{"inputs": {"x": null, "solvent": "water"}, "outputs": {"yield": 1}}]}`},
		{400, "POST /api/campaigns/c/results", "x,solvent,yield\n1,water,much\n"},
	} {
		p.Send(c.status, c.request, c.body)
	}
	if after := p.Send(200, "GET /api/campaigns", ""); after != before {
		t.Errorf("before: %s\nafter: %s", before, after)
	}
}

func TestRepliesHaveTheFieldsThatScriptsRead(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	p.Send(201, "POST /api/campaigns", `{"name": "d", "protocol": "p", "owner": "o", "priority": 1, "max_protocol_runs": 0, "max_concurrent_protocol_runs": 1,
		"optimize": true, "optimizer_ip": "127.0.0.1", "global_parameters": null, "protocol_run_parameters": null, "resume": false, "meta": {"note": [1]}}`)
	p.Send(201, "POST /api/campaigns/d/cancel", "")
	for path, fields := range map[string]string{
		"/campaigns/d": "name protocol owner priority max_protocol_runs max_concurrent_protocol_runs optimize global_parameters protocol_run_parameters " +
			"resume meta status error_message protocol_runs_completed pareto_solutions created_at start_time end_time",
		"/campaigns/d/optimizer/info":     "status optimizer_type runtime_params insights journal",
		"/campaigns/optimizer/defaults/p": "optimizer_type inputs outputs constraints params param_schema",
		"/health":                         "status",
		"/devices":                        "devices",
	} {
		reply := labtest.Get[map[string]json.RawMessage](p, path)
		for field := range strings.FieldsSeq(fields) {
			if reply[field] == nil {
				t.Errorf("%s has no %s", path, field)
			}
		}
	}

	var described struct{ Paths map[string]json.RawMessage }
	must(t, json.Unmarshal([]byte(p.Send(200, "GET /openapi.json", "")), &described))
	manual, err := os.ReadFile("../../../docs/api.md")
	must(t, err)
	for path := range maps.Keys(described.Paths) {
		contains(t, string(manual), strings.TrimPrefix(path, "/api"))
	}
}

func TestOnlyTheOwnerMovesHardware(t *testing.T) {
	t.Parallel()
	f := newFolder(t, outside)
	p := f.Serve()
	p.Send(403, "POST /api/stop", "", "Origin", "https://elsewhere.example")
	p.Send(403, "POST /api/stop", "", "Origin", "null")
	p.Send(403, "GET /api/campaigns", "", "Sec-Fetch-Site", "cross-site")
	p.Send(403, "GET /api/campaigns", "", "Host", "elsewhere.example")
	p.Send(200, "GET /api/campaigns", "", "Host", "localhost:8070", "Origin", "http://localhost:8070", "Sec-Fetch-Site", "same-origin")
	p.Kill()

	f.Token = "open sesame"
	p = f.Serve()
	p.Send(401, "POST /api/stop", "", "Authorization", "")
	p.Send(401, "GET /api/health", "", "Authorization", "Bearer open")
	p.Send(200, "GET /api/health", "", "Authorization", "Bearer open sesame")
	p.Send(200, "GET /", "")
	contains(t, p.Steer("status"), "RUNNING")
}

func TestIdleConnectionsDoNotKeepOutAStop(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	for range api.MaxConnections + 20 {
		conn, err := net.Dial("tcp", p.Address)
		must(t, err)
		defer conn.Close()
	}
	p.Send(200, "POST /api/stop", "")
}

func TestAlertsAndSystemdHearFromTheAgent(t *testing.T) {
	t.Parallel()
	heard := make(chan string, 100)
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		heard <- r.URL.Path + " " + string(body)
	}))
	defer hook.Close()
	f := newFolder(t, outside+"alerts: {webhook_env: HOOK, heartbeat: "+hook.URL+"/beat}\n")
	socket := filepath.Join(f.Dir, "n")
	systemd, err := net.ListenPacket("unixgram", socket)
	must(t, err)
	defer systemd.Close()
	f.Env = []string{"HOOK=" + hook.URL + "/news", "NOTIFY_SOCKET=" + socket}

	p := f.Serve()
	contains(t, <-heard, "/beat")
	p.Steer("pause", "c")
	contains(t, <-heard, "/news", `"event":"suspended"`)
	p.Steer("resume", "c")
	p.Steer("cancel", "c")
	contains(t, <-heard, `"event":"ended"`)
	must(t, systemd.SetReadDeadline(time.Now().Add(time.Minute)))
	for _, want := range []string{"READY=1", "WATCHDOG=1"} {
		state := make([]byte, 100)
		n, _, err := systemd.ReadFrom(state)
		must(t, err)
		contains(t, string(state[:n]), want)
	}
}
