package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"labagent/internal/api"
	"labagent/internal/testing/labtest"
	"labagent/journal"
)

func TestWhatEOSsClientSendsIsTaken(t *testing.T) {
	t.Parallel()
	for _, optimizer := range []string{"bayes", "grid"} {
		p := newFolder(t, `protocols:
  p:
    constants: {mix.rpm: 300, mix.seconds: 5}
    inputs: [{key: mix.ml, type: discrete, values: [1, 2, 3]}]
    outputs: [{key: y, objective: maximize}]
    optimizer: {type: `+optimizer+`, ai_additional_context: old, ai_history_size: 7}`).Serve()
		p.Send(201, "POST /api/campaigns/", `{"name": "form", "protocol": "p", "owner": "me", "priority": 0, "max_protocol_runs": 0,
			"max_concurrent_protocol_runs": 1, "optimize": true, "optimizer_ip": "127.0.0.1", "resume": false,
			"global_parameters": {"mix": {"rpm": 200, "seconds": null, "ml": null}, "other": null}, "protocol_run_parameters": null,
			"meta": {"optimizer_overrides": {"num_initial_samples": 2, "initial_sampling_method": "LHS", "p_bayesian": 1, "ai_model": "", "ai_retries": null,
				"ai_additional_context": null, "ai_model_settings": null, "ai_additional_parameters": null, "acquisition_function": null, "surrogate_specs": null}}}`)
		p.Send(201, "POST /api/campaigns/", `{"name": "listed", "protocol": "p", "optimize": false, "max_protocol_runs": 1, "meta": null,
			"global_parameters": {"mix": {"ml": 2}}, "protocol_run_parameters": [{"mix": {"ml": null}}]}`)
		contains(t, p.Send(200, "POST /api/campaigns/listed/ask", ""), `"mix.ml":2`)

		p.Send(200, "PUT /api/campaigns/form/optimizer/params", `{"p_bayesian": 1, "ai_history_size": null, "ai_additional_context": null}`)
		info := labtest.Get[api.Info](p, "/campaigns/form/optimizer/info")
		if info.Params.Int("ai_history_size") != 7 || info.Params.Text("ai_additional_context") != "" || fmt.Sprint(info.Constants) != "map[mix.rpm:200 mix.seconds:5]" ||
			optimizer == "bayes" && (info.Params.Int("num_initial_samples") != 2 || info.Params.Text("initial_sampling_method") != "lhs") {
			t.Errorf("%s has %v and %v", optimizer, info.Params, info.Constants)
		}
		p.Send(200, "GET /api/campaigns/optimizer/defaults/p", "")
		p.Send(201, "POST /api/campaigns/form/optimizer/insight", `{"insight": "stir gently"}`)
		p.Send(201, "POST /api/campaigns/form/cancel", "")
	}
}

func TestJSONImportsHaveTheLimitsOfATable(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	const row = `{"inputs": {"x": 0.5, "solvent": "water"}, "failed": "a \" ] , [ b"}`
	for _, rows := range []string{strings.Repeat(row+",", 200_000), strings.Repeat("0,", 5_000_000), `{"inputs": {` + strings.Repeat(`"x": 1,`, 2000) + `"x": 1}},`} {
		contains(t, p.Send(400, "POST /api/campaigns/c/results", `{"results": [`+rows+row+"]}"), "up to 200000 rows")
	}
	contains(t, p.Send(200, "POST /api/campaigns/c/results", `{"results": [`+strings.Repeat(row+",", 2000)+row+"]}"), `"added":2001`)
}

func TestAReportHoldsNoAlertAddress(t *testing.T) {
	t.Parallel()
	hook := httptest.NewServer(http.NotFoundHandler())
	defer hook.Close()
	p := newFolder(t, outside+"alerts: {heartbeat: "+hook.URL+"/hush}\n").Serve()
	p.Says("does not get through")
	if all := p.Send(200, "GET /api/campaigns/c/report", "") + p.Printed(); strings.Contains(all, "hush") || !strings.Contains(all, "alerts: {heartbeat:") {
		t.Errorf("%.3000s", all[max(0, len(all)-3000):])
	}
}

func TestHugeResultsBreakNothing(t *testing.T) {
	t.Parallel()
	notANumber := regexp.MustCompile(`.{0,60}(NaN|[+-]Inf).{0,60}`)
	for _, outputs := range []string{
		"{key: k.y, objective: maximize}, {key: m.z}", "{key: k.y, objective: minimize}, {key: m.z, objective: maximize}",
		"{key: k.y, objective: target, target: 3}, {key: m.z, min: 1}",
	} {
		for _, huge := range [][2]string{{"1e300", "2"}, {"1e308", "-1e308"}, {"-1.7e308", "-1.7e308"}, {"1e100", "-1e99"}} {
			f := newFolder(t, `protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 9]}]
    tasks: [{name: m, manual: Measure, values: [z]}, {name: k, compute: {y: =m.z + x}}]
    outputs: [`+outputs+`]
campaigns: [{name: c, protocol: p, seed: 1, max_protocol_runs: 3}]`)
			f.Put("d.csv", fmt.Sprintf("x,k.y,m.z\n1,1,5\n2,4,4\n3,2,3\n4,5,1\n5,3,2\n6,%s,%s\n7,%[2]s,%[1]s\n%[1]s,1,1\n", huge[0], huge[1]))
			p := f.Serve()
			table, err := os.ReadFile(filepath.Join(f.Dir, "d.csv"))
			must(t, err)
			all := p.Send(200, "POST /api/campaigns/c/results", string(table))
			for _, z := range []string{huge[0], huge[1], "1"} {
				id := 0
				eventually(t, "a run waits", func() bool {
					for _, r := range labtest.Get[api.Runs](p, "/campaigns/c/runs").Runs {
						if len(r.Prompts) > 0 {
							id = r.ID
						}
					}
					return id > 0
				})
				all += p.Send(200, fmt.Sprintf("POST /api/campaigns/c/runs/%d/result", id), `{"outputs": {"z": `+z+`}}`)
			}
			awaitStatus(p, "c", journal.CampaignCompleted)
			for _, path := range []string{"", "/runs", "/runs/7", "/charts", "/charts?model=false", "/report", "/optimizer/info", "/export", "/export?format=json"} {
				all += p.Send(200, "GET /api/campaigns/c"+path, "")
			}
			p.Send(200, "GET /api/campaigns/c/export?format=xlsx", "")
			all += p.Send(200, "GET /api/overview", "") + p.Steer("status", "c") + p.Steer("status", "c", "--json")
			p.Kill()
			all += f.Run("run", "bench.yaml", "--listen", "off") + f.Run("run", "bench.yaml", "--listen", "off", "--json") + f.Run("replay", "c")
			all += f.Run("suggest", "bench.yaml", "--data", "d.csv") + f.Run("suggest", "bench.yaml", "--data", "d.csv", "--json")
			if found := notANumber.FindAllString(all, 5); found != nil {
				t.Errorf("%s with %v: %q", outputs, huge, found)
			}
		}
	}
}
