//go:build browser

package web

import (
	"fmt"
	"strings"
	"testing"

	"labagent/internal/testing/labtest"
)

const handBench = `
devices:
  pump: {driver: gpio_pump, pin: GPIO17, ml_per_s: 1, max_ml: 5}
  lamp: {driver: relay, pin: GPIO22}
  door: {driver: gpio_input, pin: GPIO27}
routines:
  rinse:
    description: Rinse the <b>cell</b>.
    parameters: {ml: {default: 0.1, max: 4, unit: mL}, speed: {values: [slow, "010"], default: slow}}
    tasks: [{name: fill, run: pump.dose, with: {ml: =ml}}, {name: rest, wait: "=speed == 'slow' ? 0 : 3600"}]
  ask:
    tasks: [{name: look, manual: Look}]
protocols:
  dose:
    inputs: [{key: first.ml, type: discrete, values: [0.1, 0.2]}]
    tasks: [{name: first, run: pump.dose}, {name: cap, manual: Cap the vial}, {name: second, run: pump.dose, with: {ml: 0.1}}]
    outputs: [{key: second.ml, objective: minimize}]
    optimizer: {type: grid}
`

func serveHandBench(t *testing.T) (*agent, *page) {
	folder := labtest.NewFolder(t, handBench)
	folder.Binary = binary
	a := &agent{t, folder.Serve("--sim", "--speed", "1")}
	p := a.browse()
	p.open("#/bench")
	return a, p
}

func offer(name, part string) string { return element(fmt.Sprintf("[data-offer=%q] %s", name, part)) }

func (p *page) run(script string) {
	p.Helper()
	_, err := p.evaluate(script + `; "done"`)
	p.must(err)
}

func TestARoutineIsRunOnceWithWhatWasTyped(t *testing.T) {
	a, p := serveHandBench(t)
	p.shows("Rinse the <b>cell</b>.")
	p.shows("at most 4")
	p.holds(offer("ask", "button") + ".disabled")
	p.fill("value:ml", "4,5")
	p.click(offer("rinse", "button"))
	p.holds(offer("rinse", ".error") + `?.textContent.includes("4.5 is above the maximum of 4")`)

	p.fill("value:ml", "0,25")
	p.run("window.seen = " + element(".live time") + "?.textContent")
	p.holds(element(".live time") + ".textContent !== seen") // the page has been drawn again
	p.run(fmt.Sprintf("%s.click(); %[1]s.click(); %[1]s.form.requestSubmit()", offer("rinse", "button")))
	p.holds(offer("rinse", ".done"))
	p.shows("rinse with ml = 0.25, speed = slow")
	if jobs := a.get("jobs"); strings.Count(jobs, `"id"`) != 1 {
		t.Errorf("the jobs are %s", jobs)
	}

	p.run(fieldNamed("value:speed") + `.value = "010"`)
	p.click(offer("rinse", "button"))
	p.shows("Under way: rinse")
	p.press("End it")
	p.holds(offer("rinse", ".error") + `?.textContent.includes("a person ended it")`)
	p.must(p.resize(360, 640))
	p.click(element(".actions summary"))
	p.holds("document.documentElement.scrollWidth <= 360")
}

func TestDevicesAreKeptAndReleasedAndAJobMayGoNext(t *testing.T) {
	a, p := serveHandBench(t)
	p.holds(fieldNamed("keep"))
	p.run(fieldNamed("keep") + `.value = "5m"; for (const d of document.querySelectorAll(".actions")) d.open = true`)
	p.click(offer("lamp.on", "button"))
	p.shows("Kept as set: lamp, safe again in 4:")
	p.press("Release")
	p.lacks("Kept as set")

	p.run(fieldNamed("keep") + `.value = ""`)
	a.submit("dose", 1, 1)
	p.shows("Cap the vial")
	p.click(offer("rinse", "button"))
	p.holds(offer("rinse", ".error") + `?.textContent.includes("run 1 of campaign dose")`)
	p.click(fieldNamed("wait"))
	p.click(offer("rinse", "button"))
	p.shows("End it")
	a.post("campaigns/dose/runs/1/result", `{"task": "cap"}`)
	p.holds(offer("rinse", ".done"))
}
