package agent_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

func (a *running) upload(text string, replace ...int) (agent.Filled, error) {
	filled, _, err := a.EnterTable("c", agent.Sheet{File: "hplc.csv", Data: []byte(text), Key: "vial.number", Replace: replace})
	return filled, err
}

// areas is a table with a row for each vial from 101 on.
func areas(values ...string) string {
	text := "vial,area\n"
	for i, value := range values {
		text += fmt.Sprintf("%d,%s\n", 101+i, value)
	}
	return text
}

// uploads checks which runs a table fills, and which it leaves with other values.
func (a *running) uploads(text, entered, kept string, replace ...int) agent.Filled {
	a.t.Helper()
	filled, err := a.upload(text, replace...)
	must(a.t, err)
	var ids []int
	for _, p := range filled.Kept {
		ids = append(ids, p.Run)
	}
	equal(a.t, "entered and kept", fmt.Sprint(filled.Entered, ids), entered+" "+kept)
	return filled
}

// have lists each run's value of a name, or - for none.
func (l *rig) have(name string) string {
	var all []string
	for _, r := range l.runs("c") {
		if value, has := r.Values[name]; has {
			all = append(all, value.String())
		} else {
			all = append(all, "-")
		}
	}
	return strings.Join(all, " ")
}

// racks has three vials, and one manual value.
func racks(t *testing.T, edits ...string) (*rig, *running) {
	l := newLab(t, edit(t, offline(t, 3, 30), append(edits, "[area, purity]", "[area]", ", {key: hplc.purity, min: 90}", "", "    outputs:", "    optimizer: {type: random}\n    outputs:")...))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting waiting")
	return l, a
}

// refusedDose holds the edits that make the rig refuse its nth dose.
func refusedDose(nth int) []string {
	return []string{"hot: 0}", "hot: 0, tried: 0}", "set: {ml: =ml + v,", "set: {tried: =tried + 1, ml: =ml + v,",
		"      rules:", fmt.Sprintf("      rules:\n        - {match: ^DOSE, if: tried == %d, set: {tried: %d}, reply: ERR}", nth-1, nth)}
}

func (l *rig) nextRack(a *running, statuses string) {
	l.t.Helper()
	must(l.t, a.refill("vials", agent.Refill{}))
	if !eventually(func() bool {
		return l.statuses("c") == statuses && strings.Count(l.have("probe.value"), "-") == strings.Count(strings.Join(strings.Fields(statuses)[strings.Count(statuses, " ")-2:], " "), "failed")
	}) {
		l.t.Fatalf("the runs are %s, want %s", l.statuses("c"), statuses)
	}
}

func TestAWeekendOfVialsIsFilledFromASpreadsheet(t *testing.T) {
	l := newLab(t, offline(t, 24, 25))
	a := l.serve()
	l.await("c", journal.CampaignRunning, times(24, "waiting"))
	equal(t, "parked safely", eventually(func() bool { return l.noticed("needs_person") && l.state("hot") == 0 }), true)
	a.CutPower()
	_ = a.wait()

	a = l.serve()
	runs, doses := l.runs("c"), map[spec.Value]bool{}
	sheet := "Vial;Area;Purity\r\n"
	for _, i := range rand.New(rand.NewPCG(1, 2)).Perm(24) {
		ml := runs[i].Inputs["dose.ml"]
		doses[ml] = true
		sheet += strings.ReplaceAll(fmt.Sprintf("%v;%.2f;95\r\n", runs[i].Values["vial.number"], 100-10*(ml.Float()-3)*(ml.Float()-3)), ".", ",")
	}
	equal(t, "different doses", len(doses), 24)

	_, err := a.upload(sheet + "101;1;1\r\n")
	refused(t, err, agent.ErrInvalid, "101")
	equal(t, "after refusals", l.statuses("c"), times(24, "waiting"))

	for _, want := range []int{24, 0} {
		filled, err := a.upload(sheet)
		must(t, err)
		equal(t, "entered", len(filled.Entered), want)
	}
	must(t, a.refill("vials", agent.Refill{}))
	l.await("c", journal.CampaignRunning, times(24, "completed")+" waiting")
	next := l.runs("c")[24]
	if ml := next.Inputs["dose.ml"].Float(); ml < 2.5 || ml > 3.5 {
		t.Errorf("the next dose is %g, and the best is at 3", ml)
	}

	// Vial 101 has come round again: last week's sheet must not fill it.
	filled, err := a.upload(sheet)
	must(t, err)
	equal(t, "still waiting", filled.Waiting, 1)
	filled, err = a.upload("vial,area,purity\n101,3,95\n")
	must(t, err)
	equal(t, "entered", fmt.Sprint(filled.Entered), "[25]")
	l.replays()
}

func TestTheSameTableUndoesNoDecision(t *testing.T) {
	l, a := racks(t)
	sheet := areas("40", "60", "190")
	a.uploads(sheet, "[1 2 3]", "[]")
	must(t, a.enter(1, map[string]float64{"area": 44}))
	_, err := a.Enter("c", 3, agent.Entry{Failed: "it gelled"})
	must(t, err)
	for _, again := range []string{sheet, sheet + "\n", sheet} {
		kept := a.uploads(again, "[]", "[1]").Kept[0]
		equal(t, "both values", fmt.Sprint(kept.Had, kept.Values), "map[hplc.area:44] map[hplc.area:40]")
		mentions(t, kept.Why, "corrected")
		equal(t, "runs", l.statuses("c")+" "+l.have("hplc.area")+" "+a.best(), "completed completed failed 44 60 190 [2]")
	}

	// Integrated again: only the run that is named takes its new value.
	sheet = areas("41", "61", "191")
	mentions(t, a.uploads(sheet, "[]", "[1 2 3]").Kept[2].Why, "it gelled")
	a.uploads(sheet, "[2]", "[1 3]", 2)
	equal(t, "runs", l.statuses("c")+" "+l.have("result.yield"), "completed completed failed 22 30.5 95")
	_, err = a.upload(sheet, 1, 7)
	refused(t, err, agent.ErrInvalid, "matched to run 7")
	equal(t, "after a refusal", l.have("hplc.area"), "44 61 190")
	l.replays()
}

func TestADryRunStoresNothing(t *testing.T) {
	l, a := racks(t)
	before := a.Journal.Seq()
	filled, _, err := a.EnterTable("c", agent.Sheet{File: "hplc.csv", Data: []byte(areas("1", "", "3")), Key: "vial.number", DryRun: true})
	must(t, err)
	equal(t, "it would enter", fmt.Sprint(filled.Entered), "[1 3]")
	equal(t, "the journal", a.Journal.Seq(), before)
	equal(t, "the runs that wait", len(a.Overview().Needs), 3)
	a.uploads(areas("7", "8", "9"), "[1 2 3]", "[]")
	equal(t, "areas", l.have("hplc.area"), "7 8 9")
}

func TestLastWeeksTableNeverFillsThisWeeksRuns(t *testing.T) {
	l, a := racks(t)
	lastWeek := areas("0", "95", "50")
	a.uploads(lastWeek, "[1 2 3]", "[]")
	must(t, a.enter(2, map[string]float64{"area": 93}))
	l.nextRack(a, "completed completed completed waiting waiting waiting")
	must(t, a.shutDown())
	a = l.serve()

	for _, again := range []string{lastWeek, "Area;Vial\n50,0;103\n95;102\n0;101\n", "vial,area\n102,95\n"} {
		mentions(t, a.uploads(again, "[]", "[2]").Repeats, "vial.name")
	}
	for doubtful, says := range map[string]string{
		areas("1", "95", "50"): "run 1 or run 4",
		areas("", "95", "51"):  "runs 2, 3 again",
	} {
		_, err := a.upload(doubtful)
		refused(t, err, agent.ErrInvalid, says, "vial.name")
	}
	equal(t, "areas", l.have("hplc.area"), "0 93 50 - - -")

	// A 0 in both weeks is two results, in a table that grows.
	a.uploads(areas("0"), "[4]", "[]")
	a.uploads(areas("0", "41"), "[5]", "[]")
	a.uploads(areas("0", "41", "50"), "[6]", "[]")
	a.uploads(lastWeek, "[]", "[2]")
	equal(t, "areas", l.have("hplc.area"), "0 93 50 0 41 50")
}

func TestResultsEnteredByHandMarkLastWeeksTableToo(t *testing.T) {
	l, a := racks(t)
	for id, area := range map[int]float64{1: 12, 2: 34, 3: 56} {
		must(t, a.enter(id, map[string]float64{"area": area}))
	}
	l.nextRack(a, "completed completed completed waiting waiting waiting")
	a.uploads(areas("12", "34", "56"), "[]", "[]")
}

func TestSampleNamesLeaveNoDoubt(t *testing.T) {
	l, a := racks(t)
	a.uploads(areas("0", "0"), "[1 2]", "[]")
	l.nextRack(a, "completed completed waiting waiting waiting")
	a.uploads(areas("0", "0"), "[]", "[]")
	_, err := a.upload(areas("0.0", "0.0"))
	refused(t, err, agent.ErrInvalid, "runs 1, 2 again")
	equal(t, "names", l.have("vial.name"), "c_1_vial101 c_2_vial102 c_3_vial103 c_4_vial101 c_5_vial102")
	_, _, err = a.EnterTable("c", agent.Sheet{File: "hplc.csv", Data: []byte("vial.name,area\nc_4_vial101,0\nc_5_vial102,0\n"), Key: "vial.name"})
	must(t, err)
	l.await("c", journal.CampaignSuspended, "completed completed waiting completed completed waiting")
	_, err = a.upload(areas("", "", "7"))
	refused(t, err, agent.ErrInvalid, "run 3 or run 6")
}

func TestTheRowOfAFaultyRunIsPassedOver(t *testing.T) {
	l, a := racks(t, refusedDose(5)...)
	a.uploads(areas("40", "95", "50"), "[1 2 3]", "[]")
	l.nextRack(a, "completed completed completed waiting failed waiting")
	filled, reading, err := a.EnterTable("c", agent.Sheet{File: "2.csv", Data: []byte(areas("41", "0", "52")), Key: "vial.number"})
	must(t, err)
	equal(t, "entered", fmt.Sprint(filled.Entered), "[4 6]")
	mentions(t, reading.String(), "row 3 passed over: run 5 had an instrument fault")
	equal(t, "areas", l.have("hplc.area"), "40 95 50 41 - 52")
}

func TestARowThatContradictsItsRunFillsNoGap(t *testing.T) {
	l := newLab(t, offline(t, 3, 3))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting waiting")
	a.uploads(areas("10", "20"), "[1 2]", "[]")
	must(t, a.enter(1, map[string]float64{"area": 11}))
	must(t, a.enter(3, map[string]float64{"yield": 70}))
	// Run 1 had its 10, run 2 never had 25, and 30 would replace run 3's yield.
	a.uploads("vial,area,purity\n101,10,91\n102,25,92\n103,30,93\n", "[1]", "[1 2 3]")
	equal(t, "values", l.have("result.yield")+"; "+l.have("hplc.purity"), "5.5 - 70; 91 - -")
}

func TestRunsOffTheBenchTakeTheirVialsInOrder(t *testing.T) {
	l := newLab(t, edit(t, square, "protocols:", "supplies: {vials: {from: 1, to: 4}}\nprotocols:", "seed: 1", "max_concurrent_protocol_runs: 4",
		"tasks: [", "tasks: [{name: vial, take: vials}, {name: look, manual: Look, timeout: 1000h}, "))
	l.serve()
	l.await("c", journal.CampaignRunning, "waiting waiting waiting waiting")
	equal(t, "vials", l.have("vial.number"), "1 2 3 4")
}

func TestATableThatIsTypedOverInPartIsRefused(t *testing.T) {
	l, a := racks(t)
	a.uploads(areas("40.17", "95.32", "50.68"), "[1 2 3]", "[]")
	l.nextRack(a, "completed completed completed waiting waiting waiting")
	_, err := a.upload(areas("12.55", "71.04", "50.68"))
	refused(t, err, agent.ErrInvalid, "values of run 3 in row 4")
	a.uploads(areas("12.55", "71.04"), "[4 5]", "[]")
}

func TestOnlyWhatWasPreviewedIsEntered(t *testing.T) {
	l, a := racks(t)
	a.uploads(areas("40", "95", "50"), "[1 2 3]", "[]")
	sheet := agent.Sheet{File: "again.csv", Data: []byte(areas("41")), Key: "vial.number", DryRun: true}
	shown, _, err := a.EnterTable("c", sheet)
	must(t, err)
	l.nextRack(a, "completed completed completed waiting waiting waiting")
	sheet.DryRun, sheet.Preview = false, shown.Preview
	_, _, err = a.EnterTable("c", sheet)
	refused(t, err, agent.ErrConflict, "changed since the preview")
	equal(t, "areas", l.have("hplc.area"), "40 95 50 - - -")
}

func TestAnOlderExportUndoesNoDecision(t *testing.T) {
	l, a := racks(t)
	a.uploads(areas("40", "190", "50"), "[1 2 3]", "[]")
	plan, err := a.Plan("c")
	must(t, err)
	var export strings.Builder
	must(t, table.Export(&export, "csv", plan.Domain, l.runs("c")))
	must(t, a.enter(2, map[string]float64{"area": 19}))
	_, err = a.Enter("c", 3, agent.Entry{Failed: "tar"})
	must(t, err)
	imported, err := a.importTable(export.String())
	must(t, err)
	equal(t, "imported, and the best", fmt.Sprint(imported, " ", a.best()), "{0 3 0 0} [1]")
}

func TestImportedRowsGetTheirComputedOutputs(t *testing.T) {
	l, a := racks(t)
	_, err := a.importTable("ml,area\n1,80\n2,<10\n")
	must(t, err)
	must(t, a.enter(4, map[string]float64{"area": 90}))
	equal(t, "yields", l.have("result.yield"), "- - - 45 ≤5")
}

func TestReplacingDoesNotPretendToMendAFailedRun(t *testing.T) {
	l := newLab(t, edit(t, offline(t, 3, 3), "      - {name: hplc,", "      - {name: enough, check: vial.number != 102}\n      - {name: hplc,"))
	a := l.serve()
	l.await("c", journal.CampaignRunning, "waiting failed waiting")
	a.uploads(areas("1", "2", "3"), "[1 3]", "[]", 2)
}

func TestATableFillsOnlyOneCampaignOfARack(t *testing.T) {
	l, a := racks(t)
	a.uploads(areas("40", "95", "50"), "[1 2 3]", "[]")
	must(t, a.Cancel("c"))
	must(t, a.refill("vials", agent.Refill{}))
	err := a.Submit(config.Submission{Name: "d", Protocol: "dosing", MaxRuns: 3, MaxConcurrentRuns: 3})
	must(t, err)
	l.await("d", journal.CampaignRunning, "waiting waiting waiting")
	_, _, err = a.EnterTable("d", agent.Sheet{File: "hplc.csv", Data: []byte(areas("40", "95", "50")), Key: "vial.number"})
	refused(t, err, agent.ErrInvalid, "entered for campaign c")
}
