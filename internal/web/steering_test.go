//go:build browser

package web

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"labagent/internal/testing/labtest"
)

// inView is a condition: the first element that the selector finds lies on the screen, with nothing over it.
func inView(selector string) string {
	return fmt.Sprintf(`((e, r = e.getBoundingClientRect()) => r.bottom <= innerHeight + 1 && e.contains(document.elementFromPoint(r.x + 2, r.y + 2)))(%s)`, element(selector))
}

func (p *page) complains(name, text string) {
	p.Helper()
	p.holds(fmt.Sprintf(`%s.closest(".field").querySelector(".error").textContent.startsWith(%q) && %s`, fieldNamed(name), text, inView("output.error")))
}

func TestMainPathsInFirefox(t *testing.T) {
	a := serveBench(t, secret)
	p := a.browseWith(startFirefox)
	p.open("#/new/vials")
	p.fill("token", secret+kb.Enter)
	p.fill("campaign", "first"+kb.Tab+"3"+kb.Tab+"3"+kb.Enter)
	p.shows("HPLC of vial 3")
	p.fill("value:hplc.yield", "12,5"+kb.Enter)
	p.shows("Best so far")
	p.savesChart("first – Best so far: hplc.yield")

	p.press("Add")
	p.preview("Vial,Yield\n2,20\n")
	p.press("Enter results")
	a.says("campaigns/first/runs/2", `"outputs":{"hplc.yield":20}`)
	p.press("Runs")
	p.press("1")
	p.shows("entered: hplc.yield = 12.5")
	p.press("Optimizer")
	p.shows("Beacon's journal")

	p.press("Emergency stop")
	p.shows("The bench is stopped")
	p.press("Reset")
	a.says("health", `"ok"`)
	p.lacks("The bench is stopped")
	p.press("Bench")
	p.press("Sign out")
	p.shows("Sign in")
}

// savesChart saves the first chart, and checks that the file is SVG with a title drawn in it.
func (p *page) savesChart(title string) {
	p.Helper()
	p.holds(`URL.createObjectURL = ((create) => (blob) => (blob.text().then((text) => (window.saved = text)), create(blob)))(URL.createObjectURL)`)
	p.click(element("figure button"))
	p.holds(fmt.Sprintf(`new DOMParser().parseFromString(saved, "image/svg+xml").querySelector(":root > text").textContent === %q`, title))
}

func TestNewCampaignFixesInputsAndShowsItsSetUp(t *testing.T) {
	a := serveBench(t, "")
	p := a.browse()
	p.open("#/new/acid")
	p.fill("campaign", "fixed")
	p.fill("owner", "ada")
	p.fill("value:gain", "2,5")
	p.fill("value:pH", "7")
	p.holds(fieldNamed("value:solvent") + `.value = "010"`)
	p.press("Start campaign")
	for _, text := range []string{"Owner\nada", "Budget\n30 runs", "lab.yield\nmaximize", "lab.dimer\nat most 9", "Fixed inputs\npH\n7\nsolvent\n010", "Constants\ngain\n2.5"} {
		p.shows(text)
	}
	a.says("campaigns/fixed/runs/1", `"pH":7,"solvent":"010"`)
	a.process.Send(http.StatusCreated, "POST /api/campaigns", `{"name": "goal", "protocol": "count", "stop_when": "lab.yield > 90"}`)
	p.open("#/campaigns/goal")
	p.shows("Stops when\nlab.yield > 90\nBudget\nno limit")
}

func TestAnErrorShowsByItsFieldInThePagesWords(t *testing.T) {
	a := serveBench(t, "")
	a.submit("quick", 1, 1)
	p := a.browse()
	p.must(p.resize(360, 640))
	for _, c := range []struct{ field, typed, says string }{
		{"budget", " ", "Budget must be a whole number"},
		{"budget", "1.000", "Budget must be a whole number"},
		{"concurrent", "0", "Runs at once must be a whole number"},
		{"concurrent", "99999999", "Runs at once: must be from 1 to"},
		{"seed", "-1", "Seed must be a whole number"},
		{"seed", "12345678901234567890", "Seed is too large"},
		{"campaign", "a b", `Name: "a b" cannot name a campaign`},
		{"campaign", "quick", "Name: there is a campaign called quick"},
		{"value:pH", "15", "pH is 15, but must be from 1 to 14"},
		{"value:pH", " ", "pH must be a number"},
		{"value:gain", "1e-999", "gain is too small"},
		{"param:p_ai", "2", "p_ai must be"},
		{"param:p_ai", " ", "p_ai must be a number"},
	} {
		p.open("#/new/acid")
		p.fill("campaign", "new")
		p.holds(element("details") + ".open = true")
		p.fill(c.field, c.typed)
		p.holds("!(" + element("details") + ".open = false)")
		p.press("Start campaign")
		p.complains(c.field, c.says)
	}
	a.process.Send(http.StatusNotFound, "GET /api/campaigns/new", "")
}

func TestNothingComesBackAfterSignOut(t *testing.T) {
	a := serveBench(t, secret)
	for _, signOutFirst := range []bool{true, false} {
		p := a.browse()
		p.open("#/bench")
		p.fill("token", secret+kb.Enter)
		p.shows("gpio_pump")
		if signOutFirst {
			p.press("Sign out")
			p.shows("Sign in")
		}
		a.kill()
		p.shows("No connection")
		if !signOutFirst {
			p.press("Sign out")
		}
		p.holds(`location.hash = "#/bench"`)
		p.shows("Sign in")
		p.lacks("gpio_pump")
		p.lacks("simulated")
		a.start()
	}
}

func TestSignOutReachesTheBrowsersOtherTabs(t *testing.T) {
	a := serveBench(t, secret)
	p := a.browse()
	p.open("#/bench")
	p.fill("token", secret+kb.Enter)
	p.shows("gpio_pump")
	a.kill()
	p.holds(`document.body.appendChild(document.createElement("iframe")).contentWindow.localStorage.clear() ?? true`) // as another tab would
	p.shows("Sign in")
}

func TestRunsMarkTheFront(t *testing.T) {
	folder := labtest.NewFolder(t, `
protocols: {p: {inputs: [{key: x, type: continuous, bounds: [0, 9]}], outputs: [{key: y, objective: maximize}, {key: cost, objective: minimize}]}}
campaigns: [{name: c, protocol: p}]`)
	folder.Binary = binary
	a := &agent{t, folder.Serve()}
	a.post("campaigns/c/results", "x,y,cost\n1,10,1\n2,20,5\n3,15,7\n")
	p := a.browse()
	p.open("#/campaigns/c/runs")
	p.holds(`[...document.querySelectorAll("tbody tr")].map((row) => row.textContent.includes("on the front")).join() === "false,true,true"`)
}

func TestRunsShowLabelsBoundsAndTheBest(t *testing.T) {
	a := serveBench(t, "")
	a.submit("vials", 3, 3)
	p := a.browse()
	p.open("#/campaigns/vials/runs")
	p.shows("HPLC of vial 3")
	name := labtest.Get[struct{ Values map[string]any }](a.process, "/campaigns/vials/runs/3").Values["vial.name"].(string)
	p.shows(name)
	for id, yield := range []string{"10", "30", `"<5"`} {
		a.post(fmt.Sprintf("campaigns/vials/runs/%d/result", id+1), `{"outputs": {"yield": `+yield+"}}")
	}
	p.shows("Run\tvial\tStatus")
	p.shows("\t2\tcompleted best\t30")
	p.shows("\t1\tcompleted\t10")
	p.shows("\t3\tcompleted\t<5")
	p.press("3")
	p.shows("vial.name\n" + name)
	p.shows("hplc.yield\t<5")

	a.post("campaigns/vials/runs/3/exclude", `{"reason": "pH probe was dry"}`)
	p.shows("Excluded: pH probe was dry")
	p.press("Include again")
	p.shows("included again")
	p.holds(element(".history time") + ".textContent.includes(new Date().getFullYear())")
}

func TestHistoryShowsTypedValuesAndRowsOfTables(t *testing.T) {
	a := serveBench(t, "")
	a.submit("acid", 1, 1)
	a.says("campaigns/acid/runs", "Weigh")
	a.post("campaigns/acid/runs/1/result", `{"outputs": {"tare": 1.25}}`)
	a.post("campaigns/acid/results?match=id&file=hplc.csv", "id,yield\n1,40\n")
	p := a.browse()
	p.open("#/campaigns/acid/runs/1")
	p.shows("entered: lab.tare = 1.25")
	p.shows("hplc.csv, row 2: lab.yield = 40")
}

func TestApplySendsOnlyWhatWasChanged(t *testing.T) {
	a := serveBench(t, "")
	a.submit("count", 5, 1)
	p := a.browse()
	p.open("#/campaigns/count/optimizer")
	p.press("Language model")
	// Each is edited and put back, after which a browser no longer follows its default.
	p.click(fieldNamed("param:descending"))
	p.click(fieldNamed("param:descending"))
	p.fill("param:ai_additional_context", "x"+kb.Backspace)
	p.fill("param:ai_history_size", "7")
	a.process.Send(http.StatusOK, "PUT /api/campaigns/count/optimizer/params", `{"descending": true, "ai_additional_context": "theirs", "ai_history_size": 9}`)
	p.holds(fieldNamed("param:descending") + ".checked && " + fieldNamed("param:ai_additional_context") + `.value === "theirs"`)
	p.press("Apply")
	p.shows("Applied ai_history_size, from")
	for _, kept := range []string{`"descending":true`, `"ai_additional_context":"theirs"`, `"ai_history_size":7`} {
		a.says("campaigns/count/optimizer/info", kept)
	}
}

func TestPauseShowsWhileTheBenchIsStopped(t *testing.T) {
	a := serveBench(t, "")
	a.submit("dose", 2, 1)
	a.post("stop", "")
	p := a.browse()
	p.open("")
	p.press("Pause")
	p.holds(element("h1 + .badge") + `.textContent === "paused"`)
	p.shows("not resumed by a reset: dose")
	p.press("Resume")
	p.lacks("paused")
	p.shows("The bench is stopped")
}

func TestAFailedCleanupHasOneButton(t *testing.T) {
	folder := labtest.NewFolder(t, `
devices:
  rig: {driver: command, safe: false, command: [sh, -c, 'grep -q drain && test -e jammed && exit 1; echo {}'], actions: {fill: {}, drain: {repeat: safe}}}
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [4]}]
    tasks: [{name: fill, run: rig.fill}, {name: f, compute: {y: =x}}]
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: f.y, objective: maximize}]
campaigns: [{name: c, protocol: p}]`)
	folder.Binary = binary
	folder.Put("jammed", "")
	a := &agent{t, folder.Serve()}
	p := a.browse()
	p.open("")
	p.shows("keeps what it has measured")
	p.holds(`document.querySelectorAll(".need button").length === 1`)
	labtest.Must(t, os.Remove(filepath.Join(folder.Dir, "jammed")))
	p.press("The bench is clean: go on")
	a.says("campaigns/c/runs?limit=1", `"status":"COMPLETED","outputs":{"f.y":4}`)
}

func TestShortagesAndTheQueue(t *testing.T) {
	a := serveBench(t, "")
	a.process.Send(http.StatusCreated, "POST /api/campaigns",
		`{"name": "c", "protocol": "pour", "optimize": false, "protocol_run_parameters": [{"ml": 30}, {"ml": 40}, {"ml": 60}]}`)
	p := a.browse()
	p.open("#/campaigns/c/add")
	p.shows("Run 2 of c needs more of acid")
	p.shows("needs 40 mL of acid, which has 20 mL left")
	p.press("Queue run")
	p.shows("run 3 is queued: 1 queued run goes before it")
	p.open("#/campaigns/c/runs/3")
	p.shows("Not begun: 1 queued run goes before it")
	p.press("Withdraw run")
	p.shows("it was withdrawn")

	p.press("Refilled")
	p.shows("which holds only 50 mL when full, so no refill can help")
	p.lacks("Refilled")
	p.press("Withdraw run")
	a.says("campaigns/c", `"status":"COMPLETED"`)
}

func TestWaitingRunsLeaveTheTabsOnTheScreen(t *testing.T) {
	a := serveBench(t, "")
	sizes := []int{3, 24, 200}
	for _, n := range sizes {
		a.process.Send(http.StatusCreated, "POST /api/campaigns", fmt.Sprintf(`{"name": "c%d", "protocol": "acid", "max_concurrent_protocol_runs": %[1]d}`, n))
	}
	a.post("stop", "")
	p := a.browse()
	for _, screen := range [][2]int64{{320, 568}, {800, 480}, {1200, 900}} {
		p.must(p.resize(screen[0], screen[1]))
		for _, n := range sizes {
			p.open(fmt.Sprintf("#/campaigns/c%d", n))
			p.shows("c200 is waiting for 200 results")
			p.holds(`[...document.querySelectorAll("details.need")].map((list) => (list.open = true))`)
			p.holds(inView(".tabs") + " && document.documentElement.scrollWidth <= innerWidth")
		}
	}
}
