package e2e

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"labagent/internal/api"
	"labagent/internal/testing/labtest"
	"labagent/journal"
)

// blocks returns the code blocks in one language of the page on custom optimizers.
func blocks(t *testing.T, language string) (found []string) {
	page, err := os.ReadFile("../../../docs/custom-optimizer.md")
	must(t, err)
	for _, match := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllSubmatch(page, -1) {
		found = append(found, string(match[1]))
	}
	return found
}

// buildThePage builds the page's main.go, as a module of its own, with the page's own commands.
func buildThePage(t *testing.T) *labtest.Folder {
	f := newFolder(t, blocks(t, "yaml")[0])
	f.Put("main.go", blocks(t, "go")[0])
	source, err := filepath.Abs("../../..")
	must(t, err)
	build := exec.Command("sh", "-ec", strings.ReplaceAll(blocks(t, "sh")[0], "../labagent", `"$SOURCE"`))
	build.Dir, build.Env = f.Dir, append(os.Environ(), "SOURCE="+source)
	if out, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	f.Binary = filepath.Join(f.Dir, "mylab")
	return f
}

func campaignText(p *labtest.Process, path string) string {
	return p.Send(http.StatusOK, "GET /api/campaigns"+path, "")
}

func TestThePagesOptimizerIsTunedWhileItRuns(t *testing.T) {
	t.Parallel()
	l := buildThePage(t).Serve()
	curl := func(block string, status int) {
		request := regexp.MustCompile(`(?s)-X (\w+) \S+/api/campaigns(\S*) .* -d '(.*)'`).FindStringSubmatch(block)
		l.Send(status, request[1]+" /api/campaigns"+request[2], request[3])
	}
	product := func(r journal.Run) float64 {
		return r.Inputs["mult_1.number"].Float() * r.Inputs["mult_1.factor"].Float() * r.Inputs["mult_2.factor"].Float()
	}
	reaches := func(want float64) func() bool {
		return func() bool {
			return slices.ContainsFunc(labtest.Get[api.Runs](l, "/campaigns/custom_grid/runs").Runs, func(r journal.Run) bool { return product(r) == want })
		}
	}
	contains(t, campaignText(l, "/optimizer/defaults/optimize_multiplication"), `"key":"descending","type":"checkbox"`, `"key":"p_ai"`)

	curl(blocks(t, "sh")[2], http.StatusCreated)
	eventually(t, "it reaches the top of the grid", reaches(32*16*16))
	l.Send(http.StatusBadRequest, "PUT /api/campaigns/custom_grid/optimizer/params", `{"descending": "no"}`)
	curl(blocks(t, "sh")[3], http.StatusOK)
	eventually(t, "it reaches the bottom of the grid", reaches(4*4*4))

	l.Kill()
	l = l.Serve()
	contains(t, campaignText(l, "/custom_grid/optimizer/info"), `"descending":false`, `"optimizer_type":"my_grid"`)
	eventually(t, "it goes on from the bottom", reaches(4*4*8))
	if first := labtest.Get[api.Runs](l, "/campaigns/custom_grid/runs").Runs[0]; product(first) != 32*16*16 || first.Source != "my_grid" {
		t.Errorf("the first run is %+v", first)
	}
	l.Kill()
	l.Run("replay", "custom_grid")
}

const outsideDriven = `
protocols:
  bowl:
    inputs: [{key: x, type: continuous, bounds: [0, 100], step: 0.5}]
    outputs: [{key: y, objective: minimize}]
    optimizer: %s
campaigns: [{name: bowl, protocol: bowl, max_protocol_runs: 16, seed: 3}]
`

// measure asks for n points, one at a time, and enters their results.
func measure(l *labtest.Process, n int) {
	for range n {
		var reply api.Runs
		must(l.T, json.Unmarshal([]byte(l.Send(http.StatusOK, "POST /api/campaigns/bowl/ask", `{"count": 1}`)), &reply))
		r := reply.Runs[0]
		x := r.Inputs["x"].Float()
		l.Send(http.StatusOK, fmt.Sprintf("POST /api/campaigns/bowl/runs/%d/result", r.ID), fmt.Sprintf(`{"outputs": {"y": %v}}`, (x-30)*(x-30)))
	}
}

const key = "sk-stand-in-0123456789"

// standIn starts a chat server, and returns an environment that points every provider at it.
func standIn(t *testing.T, chat http.HandlerFunc) []string {
	model := httptest.NewServer(chat)
	t.Cleanup(model.Close)
	env := []string{"OPENAI_API_KEY=" + key}
	for _, provider := range []string{"OPENAI", "ANTHROPIC", "GOOGLE_GEMINI", "OLLAMA"} {
		env = append(env, provider+"_BASE_URL="+model.URL)
	}
	return env
}

func TestASilentModelHoldsUpNoRequest(t *testing.T) {
	t.Parallel()
	var asked atomic.Bool
	env := standIn(t, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		asked.Store(true)
		<-r.Context().Done()
	})
	f := newFolder(t, multiplication(t))
	f.Env = env
	l := f.Serve()
	l.Send(http.StatusCreated, "POST /api/campaigns", `{"name": "slow", "protocol": "optimize_multiplication", "optimize": true,
		"meta": {"optimizer_overrides": {"p_ai": 1, "ai_model": "openai:stand-in", "ai_timeout": "1h"}}}`)
	eventually(t, "the model is asked", asked.Load)
	l.Send(http.StatusCreated, "POST /api/campaigns/slow/optimizer/insight", `{"insight": "Hurry."}`)
	l.Send(http.StatusOK, "PUT /api/campaigns/slow/optimizer/params", `{"p_ai": 0.75, "descending": true}`)
	contains(t, campaignText(l, "/slow/optimizer/info"), "Hurry.", `"p_bayesian":0.25`)
	l.Send(http.StatusCreated, "POST /api/campaigns/slow/cancel", "")
	eventually(t, "it is cancelled", func() bool { return strings.Contains(campaignText(l, "/slow"), `"status":"CANCELLED"`) })
}

func TestAnAICampaignSurvivesAKillReplaysAndLeaksNoKey(t *testing.T) {
	t.Parallel()
	const insight = "Stay below sixty."
	var requests, uninformed atomic.Int32
	env := standIn(t, func(w http.ResponseWriter, r *http.Request) {
		if prompt, _ := io.ReadAll(r.Body); !bytes.Contains(prompt, []byte(insight)) {
			uninformed.Add(1)
		}
		n, echo := requests.Add(1), r.Header.Get("Authorization")
		if n%3 == 0 {
			http.Error(w, "no backend for "+echo, http.StatusInternalServerError)
			return
		}
		answer := fmt.Sprintf(`{"suggestions": [{"parameters": {"x": %d.5}}], "journal_entry": "Thought %[1]d, paid for by %s."}`, n, echo)
		fmt.Fprintf(w, `{"choices": [{"message": {"content": %q}}]}`, answer)
	})
	f := newFolder(t, fmt.Sprintf(outsideDriven, `{type: bayes, p_ai: 0.6, ai_model: "openai:stand-in"}`))
	f.Env = env
	l := f.Serve()
	l.Send(http.StatusCreated, "POST /api/campaigns/bowl/optimizer/insight", fmt.Sprintf(`{"insight": %q}`, insight))
	measure(l, 8)
	l.Kill()
	written := l.Printed()
	before := requests.Load()

	l = l.Serve()
	measure(l, 8)
	eventually(t, "it is completed", func() bool { return strings.Contains(campaignText(l, "/bowl"), `"status":"COMPLETED"`) })
	contains(t, campaignText(l, "/bowl/optimizer/info"), insight, "Thought 1,", "Fell back to bayes", "[key]")
	contains(t, campaignText(l, "/bowl/runs"), `"source":"ai"`, `"source":"bayes"`)
	after := requests.Load()
	if before == 0 || after == before || uninformed.Load() > 0 {
		t.Errorf("%d requests before the kill, %d in all, %d without the insight", before, after, uninformed.Load())
	}
	written += campaignText(l, "/bowl") + campaignText(l, "/bowl/optimizer/info") + campaignText(l, "/bowl/runs/1") + campaignText(l, "/bowl/report") +
		l.Run("export", "bowl", "--format", "json") + l.Run("export", "bowl", "--format", "csv") + l.Run("replay", "bowl")
	if requests.Load() != after {
		t.Error("the replay called the model")
	}
	l.Kill()
	written += l.Printed()
	for _, name := range []string{"labagent.db", "labagent.db-wal"} {
		content, err := os.ReadFile(filepath.Join(f.Dir, name))
		must(t, err)
		written += string(content)
	}
	if !strings.Contains(written, "SQLite format") || strings.Contains(written, key) {
		t.Error("the key is in a reply, an export, the log or the journal, or the journal was not searched")
	}
}

func TestAReplayDoesNotStartACommandOptimizer(t *testing.T) {
	t.Parallel()
	f := newFolder(t, fmt.Sprintf(outsideDriven, `{type: command, command: [sh, count.sh]}`))
	f.Put("count.sh", `x=0
while read -r line; do
  case $line in *'"type":"sample"'*) x=$((x + 1));; *) continue;; esac
  if [ $x -gt 3 ]; then echo '{"suggestions": []}'; else echo "{\"suggestions\": [{\"parameters\": {\"x\": $x}}]}"; fi
done`)
	l := f.Serve()
	measure(l, 3)
	if last := exported(f, "bowl")[2]; last.Inputs["x"].Float() != 3 || last.Source != "command" {
		t.Errorf("the third run is %+v", last)
	}
	contains(t, l.Send(http.StatusOK, "POST /api/campaigns/bowl/ask", `{"count": 1}`), `"runs":[]`) // a sample with no point to mark as external
	l.Kill()
	must(t, os.Remove(filepath.Join(f.Dir, "count.sh")))
	l.Run("replay", "bowl")
}
