//go:build browser

package web

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"labagent/internal/testing/labtest"
)

// preview gives a table to the Add tab's first form.
func (p *page) preview(table string) {
	p.Helper()
	file := filepath.Join(p.TempDir(), "hplc.csv")
	labtest.Must(p, os.WriteFile(file, []byte(table), 0o600))
	p.shows("Match rows by")
	p.must(p.choose(element("input[type=file]"), file))
	p.press("Preview")
}

func TestATableIsPreviewedAndReplacesOnlyWhatIsTicked(t *testing.T) {
	a := serveBench(t, "")
	a.submit("vials", 3, 3)
	a.says("campaigns/vials/runs", "HPLC of vial 3")
	a.post("campaigns/vials/runs/1/result", `{"outputs": {"yield": 11}}`)
	a.post("campaigns/vials/runs/2/result", `{"outputs": {"yield": 22}}`)
	a.post("campaigns/vials/results", "ml,yield\n"+strings.Repeat("2,5\n", 25))
	p := a.browse()
	p.open("#/campaigns/vials/add")
	p.holds(fieldNamed("match") + `.value === "vial.number"`)
	p.preview("id,Vial,Yield\n3,1,10\n1,2,20\n2,3,30\n")
	p.shows("Nothing is stored yet")
	p.shows("The run has hplc.yield = 22")
	a.post("campaigns/vials/runs/2/result", `{"outputs": {"yield": 23}}`)
	p.press("Enter results")
	p.shows("The runs have changed since the last preview")
	p.shows("The run has hplc.yield = 23")
	a.says("campaigns/vials/runs?after=2&limit=1", `"status":"WAITING"`)
	p.click(element(`[name=replace][value="2"]`))
	p.press("Enter results")
	p.shows("Entered for 2 runs; 1 run not replaced")
	for id, yield := range map[string]string{"0": "11", "1": "20", "2": "30"} {
		a.says("campaigns/vials/runs?limit=1&after="+id, `"outputs":{"hplc.yield":`+yield)
	}
}

func TestNoColumnIsChosenUnaskedForRunsWithoutALabel(t *testing.T) {
	a := serveBench(t, "")
	a.submit("count", 1, 1)
	p := a.browse()
	p.open("#/campaigns/count/add")
	p.holds(fieldNamed("match") + `.value === "" && ` + fieldNamed("match") + ".required")
}

func TestEveryValueStaysEditableAndAMarkIsUndone(t *testing.T) {
	folder := labtest.NewFolder(t, `
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1, 2]}]
    tasks: [{name: f, compute: {a: =x, b: =2 * x}}]
    outputs: [{key: f.a, objective: maximize}, {key: f.b}]
campaigns: [{name: c, protocol: p}]`)
	folder.Binary = binary
	a := &agent{t, folder.Serve()}
	a.says("campaigns/c", `"status":"COMPLETED"`)
	p := a.browse()
	p.open("#/campaigns/c/runs/1")
	p.fill("value:f.a", "7"+kb.Enter)
	p.shows("and is now 7")
	p.fill("value:f.b", "< 0,5"+kb.Enter)
	a.says("campaigns/c/runs?limit=1", `"outputs":{"f.a":7},"bounds":{"f.b":`)
	p.fill("failed", "it gelled"+kb.Enter)
	a.says("campaigns/c/runs?limit=1", `"status":"FAILED"`)
	p.press("Undo the mark as a bad condition")
	a.says("campaigns/c/runs?limit=1", `"status":"COMPLETED","outputs":{"f.a":7}`)
	p.holds(fieldNamed("value:f.b") + `.value === "<0.5"`)
}
