//go:build browser

package web

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"labagent/internal/testing/labtest"
)

func TestStartEnterAResultAndTurnTheOrder(t *testing.T) {
	a := serveBench(t, "")
	p := a.browse()
	p.open("")
	p.press("New campaign")
	p.fill("campaign", "first")
	p.fill("budget", "5")
	p.press("Start campaign")
	p.shows("Measure sample 1")

	p.fill("value:lab.yield", "12,5"+kb.Enter)
	p.shows("Measure sample 2")
	a.says("campaigns/first/runs/1", `"lab.yield":12.5`)
	p.shows("The highest of 1 result is 12.5 %, from run 1.")

	p.press("Optimizer")
	p.click(element(`input[type=checkbox][name="param:descending"]`))
	p.press("Apply")
	p.shows("Applied")
	p.fill("value:lab.yield", "20"+kb.Enter)
	p.shows("Measure sample 9")
	p.holds(fieldNamed("param:descending") + ".checked")

	p.press("Pause")
	p.shows("is suspended")
	p.press("Resume")
	p.lacks("is suspended")
	p.press("Cancel…")
	p.press("Cancel campaign")
	a.says("campaigns/first", `"status":"CANCELLED"`)
}

func TestARefusedValueIsExplainedAndKept(t *testing.T) {
	a := serveBench(t, "")
	a.submit("count", 5, 1)
	p := a.browse()
	p.open("")
	for typed, why := range map[string]string{"1,234": "could be 1.234 or 1234", "0x10": "must be a number", "250": "100"} {
		p.fill("value:lab.yield", typed+kb.Enter)
		p.holds(fmt.Sprintf("document.querySelector('output.error').textContent.includes(%q) && %s.value === %q", why, fieldNamed("value:lab.yield"), typed))
	}
	a.says("campaigns/count/runs/1", `"status":"WAITING"`)
}

func TestTypingStaysWithItsRunWhileThePageChanges(t *testing.T) {
	a := serveBench(t, "")
	a.submit("count", 3, 3)
	p := a.browse()
	p.open("")
	p.shows("Measure sample 3")
	p.fill("value:lab.yield", "1"+kb.Tab+kb.Tab+kb.Tab+"4") // past the button and the link, to run 2
	a.post("campaigns/count/runs/1/result", `{"outputs": {"lab.yield": 7}}`)
	p.lacks("Measure sample 1")
	p.must(p.keys("2" + kb.Enter))
	a.says("campaigns/count/runs/2", `"lab.yield":42`)
}

func TestACrashShowsAndItsRunIsResolved(t *testing.T) {
	a := serveBench(t, "")
	a.submit("dose", 1, 1)
	p := a.browse()
	p.open("")
	p.shows("Cap the vial")
	a.kill()
	p.shows("No connection to the agent")
	p.press("Emergency stop")
	p.shows("The stop is not confirmed")
	p.press("Dismiss")

	a.start()
	p.shows("Run 1 of dose needs a decision")
	p.lacks("No connection")
	p.press("Clean up and retry")
	p.shows("Run 2 of dose waits on the bench")
	p.press("Done")
	a.says("campaigns/dose", `"status":"COMPLETED"`)

	p.press("Runs")
	p.press("2")
	p.shows("second begins: pump.dose with ml = 1")
}

func TestStopIsInViewOnEveryScreenAndResets(t *testing.T) {
	a := serveBench(t, "")
	a.submit("quick", 60, 1)
	a.says("campaigns/quick", `"status":"COMPLETED"`)
	p := a.browse()
	for _, size := range [][2]int64{{320, 568}, {800, 480}} {
		p.must(p.resize(size[0], size[1]))
		for route, last := range map[string]string{"": "Effect of each input", "runs": "random", "runs/1": "Correct this run", "optimizer": "journal", "add": "Queue run"} {
			p.open("#/campaigns/quick/" + route)
			p.shows(last)
			p.holds(`(scrollTo(1e5, 1e5), scrollX === 0) && document.elementFromPoint(innerWidth - 40, 26).closest(".stop")`)
		}
	}
	p.press("Emergency stop")
	p.shows("The bench is stopped")
	a.says("health", `"stopped"`)
	p.press("Reset")
	p.lacks("The bench is stopped")
	a.says("health", `"ok"`)
}

func TestAnUnconfirmedStopShowsInEveryTabUntilItIsConfirmed(t *testing.T) {
	folder := labtest.NewFolder(t, "devices: {heater: {driver: command, command: [test, '!', -e, jammed], safe: true, actions: {heat: {}}}}")
	folder.Binary = binary
	a := &agent{t, folder.Serve()}
	a.says("devices", `"state":"safe"`)
	folder.Put("jammed", "")
	a.post("stop", "")
	p := a.browse()
	p.open("")
	p.shows("Not confirmed safe: heater")
	labtest.Must(t, os.Remove(filepath.Join(folder.Dir, "jammed")))
	p.lacks("Not confirmed safe")
	p.shows("The bench is stopped")
}

func TestRefillAndEnterATable(t *testing.T) {
	a := serveBench(t, "")
	a.submit("vials", 5, 5)
	p := a.browse()
	p.open("#/campaigns/vials/add")
	p.shows("needs more of vials")
	p.holds(fieldNamed("match") + `.value === "vial.number"`)
	p.preview("Vial;Yield\n3;30,5\n1;10\n2;\n")
	p.press("Enter results")
	p.shows("Entered for 2 runs")
	a.says("campaigns/vials/runs/3", `"hplc.yield":30.5`)
	p.fill("next", "2")
	p.press("Refilled")
	p.lacks("needs more")
	a.says("campaigns/vials/runs/5", `"vial.number":2`)
	a.says("campaigns/vials/runs?after=4", `"status":"WAITING"`)
}

func TestCorrectExcludeAndQueue(t *testing.T) {
	a := serveBench(t, "")
	a.submit("quick", 2, 1)
	a.says("campaigns/quick", `"status":"COMPLETED"`)
	p := a.browse()
	p.open("#/campaigns/quick/runs/1")
	p.fill("value:f.loss", "-7"+kb.Enter)
	a.says("campaigns/quick/runs/1", `"outputs":{"f.loss":-7}`)
	p.fill("exclude", "a bubble"+kb.Enter)
	p.press("Include again")
	p.lacks("Include again")
	p.shows("a bubble")
	p.press("Replicate")
	p.shows("run 3 is queued")
	p.press("Add")
	p.fill("value:a", "0.3"+kb.Tab+"0.6"+kb.Tab+"0"+kb.Enter)
	a.says("campaigns/quick/runs?after=3", `"outputs":{"f.loss":0}`)
}

func TestMarkupShowsAsText(t *testing.T) {
	const insight, name, unit = `<script class=injected>alert(1)</script>`, "<img class=injected src=x>", "<i class=injected>"
	a := serveBench(t, "")
	a.submit("markup", 2, 1)
	p := a.browse()
	p.open("")
	asText := func(text string) {
		t.Helper()
		p.shows(text)
		p.holds(`!document.querySelector(".injected")`)
	}
	asText("<b class=injected>Weigh</b> " + name)
	p.fill("value:lab.yield", "1"+kb.Enter)
	p.holds(fmt.Sprintf(`document.querySelector("svg.chart").textContent.includes(%q)`, unit))
	asText(name)
	p.press("Runs")
	asText(name)
	p.press("Optimizer")
	p.fill("insight", insight)
	p.press("Add insight")
	p.shows("Withdraw")
	asText(insight)
	p.press("Withdraw")
	p.lacks(insight)
}

func TestSignIn(t *testing.T) {
	a := serveBench(t, secret)
	p := a.browse()
	p.open("#/bench")
	p.fill("token", "wrong"+kb.Enter)
	p.shows("not this agent's token")
	p.fill("token", secret+kb.Enter)
	p.shows("gpio_pump")
	p.open("#/bench")
	p.shows("gpio_pump")
}

// withManyRuns gives the campaign quick 10,000 imported results, and pauses it.
func withManyRuns(b *testing.B) *agent {
	a := serveBench(b, "")
	a.submit("quick", 0, 1)
	a.post("campaigns/quick/pause", "")
	var table strings.Builder
	table.WriteString("a,b,c,f.loss\n")
	for i := range 10_000 {
		x, y, z := float64(i%101)/101, float64(i%103)/103, float64(i%107)/107
		fmt.Fprintf(&table, "%g,%g,%g,%g\n", x, y, z, (x-0.3)*(x-0.3)+(y-0.6)*(y-0.6)+0.1*z)
	}
	start := time.Now()
	a.post("campaigns/quick/results", table.String())
	b.Logf("10,000 rows were imported in %v", time.Since(start).Round(time.Millisecond))
	return a
}

// BenchmarkPage times a visit until the best run and the first chart are drawn.
// The agent is restarted for each, so that it has no chart ready.
func BenchmarkPage(b *testing.B) {
	a := withManyRuns(b)
	p := a.browse()
	for b.Loop() {
		b.StopTimer()
		p.must(p.navigate("about:blank"))
		a.kill()
		a.start()
		b.StartTimer()
		p.must(p.navigate(p.url))
		p.holds(`document.querySelector("svg.chart") && document.querySelector(".tiles")`)
	}
}

// BenchmarkLoop counts the runs of a campaign that waits for nothing but its
// journal, with and without a page that shows its charts.
func BenchmarkLoop(b *testing.B) {
	for _, watched := range []bool{false, true} {
		b.Run(fmt.Sprint("watched=", watched), func(b *testing.B) {
			a := withManyRuns(b)
			if watched {
				p := a.browse()
				p.open("")
				p.shows("Effect of each input")
			}
			completed := func() int {
				return labtest.Get[struct {
					Completed int `json:"protocol_runs_completed"`
				}](a.process, "/campaigns/quick").Completed
			}
			before := completed()
			a.post("campaigns/quick/resume", "")
			for b.Loop() {
				time.Sleep(10 * time.Second)
			}
			b.ReportMetric(float64(completed()-before)/b.Elapsed().Seconds(), "runs/s")
			b.ReportMetric(0, "ns/op")
		})
	}
}
