package agent_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/results"
	"labagent/journal"
)

// titrating has outputs that read a blank, the run's number, a sum, a count of turns and a routine's parameter.
const titrating = dosingRig + `
routines:
  give: {parameters: {ml: {}}, tasks: [{name: push, run: rig.dose, with: {ml: =ml}}]}
protocols:
  p:
    inputs: [{key: dose.ml, type: discrete, values: [1, 2]}]
    tasks:
      - {name: dose, run: rig.dose}
      - {name: top, do: give, with: {ml: =0.5 + dose.ml / 10}}
      - name: titrate
        until: probe.value > 40
        at_most: 9
        tasks: [{name: add, run: rig.dose, with: {ml: 1}}, {name: probe, run: rig.read}]
    cleanup: [{name: empty, run: rig.drain}]
    outputs:
      - {key: probe.value}
      - {key: net, formula: =probe.value - blank.probe.value, objective: maximize}
      - {key: titre, formula: =sum(add.ml), max: 9}
      - {key: titrate.turns}
      - {key: late, formula: =10 * run.number}
      - {key: top.ml}
campaigns:
  - {name: c, protocol: p, controls: [{name: blank, every: 1, inputs: {dose.ml: 0}}], protocol_run_parameters: [{dose.ml: 1}, {dose.ml: 2}], max_protocol_runs: 2}
`

func TestAnExportReadsBackToTheSameOutputsWithoutItsControls(t *testing.T) {
	const want = "map[late:20 net:1 probe.value:46 titrate.turns:3 titre:3 top.ml:0.6] map[late:40 net:2 probe.value:47 titrate.turns:2 titre:2 top.ml:0.7] "
	l := newLab(t, titrating)
	must(t, l.run())
	a := l.serve()
	plan, err := a.Plan("c")
	must(t, err)
	taught := func(s results.Source, err error) (text string) {
		must(t, err)
		for _, r := range s.Runs {
			text += fmt.Sprint(r.Outputs, " ")
		}
		return text
	}
	tables := map[string][]byte{"plain.csv": []byte("Number,dose.ml,Value,Net,Titre,Turns,Late,top.ml\n7,1,46,1,3,3,20,0.6\n8,2,47,2,2,2,40,0.7\n")}
	l.read(func(r *journal.Reader) error {
		equal(t, "learned from the campaign", taught(results.ReadSourceCampaign(r, plan, plan)), want)
		for _, format := range []string{"csv", "xlsx"} {
			var export bytes.Buffer
			must(t, results.Export(&export, format, r, "c", plan.Domain))
			tables["export."+format] = export.Bytes()
		}
		return nil
	})
	mentions(t, string(tables["export.csv"]), "source,control,dose.ml", "3,COMPLETED,control,blank,0,")
	for name, data := range tables {
		rows, readings, err := results.ReadRows(plan, []results.DataFile{{Name: name, Data: data}})
		must(t, err)
		got := ""
		for _, row := range rows {
			got += fmt.Sprint(row.Outputs, " ")
		}
		equal(t, name, got, want)
		equal(t, "learned from "+name, taught(results.ReadSourceTable(plan, name, data)), want)
		equal(t, "remarks on "+name, fmt.Sprint(readings[0].Remarks), "[]")
		if strings.HasPrefix(name, "export") {
			mentions(t, readings[0].String(), "rows 2, 4 passed over: a control")
		}
	}
	imported, err := a.importTable(string(tables["export.csv"]))
	must(t, err)
	equal(t, "imported into its own campaign", imported, agent.Imported{Known: 2})
}

func TestASheetReachesAControlThatItCallsABlank(t *testing.T) {
	for key, text := range map[string]string{
		"draw.vial.number": "Vial,Sample type,Area\n9,Blank,9\nVial 1,Blank,1\n2,Sample,5\n",
		"draw.vial.name":   "Name,Sample type,Area\nwater,Blank,9\n%s,Blank,1\n%s,Sample,5\n",
		"draw.vial.well":   "Well,Sample type,Area\nA02,Blank,9\nA01,Blank,1\nA02,Sample,5\n",
		"id":               "id,source,Sample type,Area\n2,given,Blank,9\n1,control,Blank,1\n2,given,Sample,5\n",
	} {
		l := newLab(t, edit(t, once("[{name: draw, do: draw}, {name: hplc, manual: Inject, values: [area]}]", "=hplc.area + x"),
			"stock: {amount: 100}", "vials: {rows: 3, columns: 3}", "routines:", "routines:\n  draw: {tasks: [{name: vial, take: vials}, {name: push, run: rig.dose, with: {ml: 1}}]}",
			"protocol: p}", "protocol: p, max_concurrent_protocol_runs: 2, controls: [{name: blank, every: 5, inputs: {x: 0}}]}"))
		a := l.serve()
		l.await("c", journal.CampaignRunning, "waiting waiting")
		eventually(func() bool { return l.have("draw.vial.number") == "1 2" })
		if runs := l.runs("c"); runs[0].Values[key].IsText() {
			text = fmt.Sprintf(text, runs[0].Values[key], runs[1].Values[key])
		}
		_, reading, err := a.EnterTable("c", agent.Sheet{File: "hplc.csv", Data: []byte(text), Key: key})
		must(t, err)
		mentions(t, reading.String(), "row 2 passed over: a blank or a standard")
		equal(t, key, l.have("y"), "1 7")
	}
}
