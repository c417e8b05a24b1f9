package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/spec"
)

// numbered is a table of two columns, both of which count from 1 to n.
func numbered(header string, n int) string {
	lines := []string{header}
	for i := range n {
		lines = append(lines, fmt.Sprint(i+1, ",", i+1))
	}
	return strings.Join(lines, "\n") + "\n"
}

const twoOutputs = `
protocols:
  p:
    inputs: [{key: x, type: continuous, bounds: [0, 10000]}]
    outputs: [{key: y, objective: maximize}, {key: z}]
    optimizer: {type: random}
campaigns: [{name: c, protocol: p, seed: 1}]
`

func (l *rig) countWith(output string) (n int) {
	for _, r := range l.runs("c") {
		if _, has := r.Outputs[output]; has {
			n++
		}
	}
	return n
}

func (a *running) enterByID(text string) (agent.Filled, error) {
	filled, _, err := a.EnterTable("c", agent.Sheet{File: "z.csv", Data: []byte(text), Key: "id"})
	return filled, err
}

func TestALargeTableIsAllOrNoneWhereverThePowerFails(t *testing.T) {
	const imported, corrected = 400, 100
	earlier := numbered("x,y", imported)
	for _, c := range []struct {
		output, before string
		rows           int
		send           func(*running) error
	}{
		{"y", "x,y\n1,\n", imported, func(a *running) error { _, err := a.importTable(earlier); return err }},
		{"z", earlier, corrected, func(a *running) error { _, err := a.enterByID(numbered("id,z", corrected)); return err }},
	} {
		cut := 0
		for reached := true; reached; cut++ {
			l, stored := newLab(t, twoOutputs), false
			var left *int // of the moments before and after a write
			l.OnCommit = func(a *lab.Life, change journal.Change, written bool) error {
				if left != nil && len(change.Parts) > 0 {
					stored = stored || written
					if *left--; *left < 0 {
						a.CutPower()
					}
				}
				return nil
			}
			a := l.serve()
			_, err := a.importTable(c.before)
			must(t, err)
			left = new(cut)
			err = c.send(a)
			reached, left = a.Dead(), nil
			_ = a.shutDown()

			a = l.serve()
			want := 0
			if stored || err == nil {
				want = c.rows
			}
			equal(t, fmt.Sprintf("runs with %s after cut %d", c.output, cut), l.countWith(c.output), want)
			must(t, c.send(a))
			equal(t, "runs, once it is sent again", fmt.Sprint(len(l.runs("c")), l.countWith(c.output)), fmt.Sprint(imported, c.rows))
			a.ask(1)
			l.replays()
			must(t, a.shutDown())
		}
		if cut < 8 {
			t.Fatalf("only %d cuts: the table of %s no longer takes several commits", cut, c.output)
		}
	}
}

// betweenSlices has f run once, in the background, after a table's first slice.
func (l *rig) betweenSlices(f func()) (wait func()) {
	var background sync.WaitGroup
	var once sync.Once
	l.OnCommit = func(_ *lab.Life, change journal.Change, written bool) error {
		if written && len(change.Parts) > 0 && len(change.Runs) > 0 {
			once.Do(func() { background.Go(f) })
		}
		return nil
	}
	return background.Wait
}

func TestTheOptimizerIsNotAskedInTheMiddleOfATable(t *testing.T) {
	l := newLab(t, twoOutputs)
	var a *running
	var asked []journal.Run
	wait := l.betweenSlices(func() { asked, _ = a.Ask(t.Context(), "c", 1) })
	a = l.serve()
	_, err := a.importTable(numbered("x,y", 2000))
	must(t, err)
	wait()
	equal(t, "the new run", asked[0].ID, 2001)
	l.replays()
}

func TestALargeTableUndoesNoEntryThatWasMadeAfterItsCheck(t *testing.T) {
	const rows = 1000
	l := newLab(t, twoOutputs)
	a := l.serve()
	_, err := a.importTable(numbered("x,y", rows))
	must(t, errors.Join(err, a.shutDown()))
	var entryErr error
	wait := l.betweenSlices(func() { entryErr = a.enter(rows, map[string]float64{"z": -1}) })
	a = l.serve()
	filled, err := a.enterByID(numbered("id,z", rows))
	wait()
	must(t, errors.Join(err, entryErr))
	equal(t, "rows taken or kept", len(filled.Taken)+len(filled.Kept), rows)
	equal(t, "the entry", l.runs("c")[rows-1].Outputs["z"], -1)
}

func TestAFaultInTheLastRowOfALargeTableEntersNothing(t *testing.T) {
	l := newLab(t, edit(t, twoOutputs, "{key: z}", "{key: z, valid: [0, 1000]}"))
	a := l.serve()
	_, err := a.importTable(numbered("x,y", 500))
	must(t, err)
	for last, says := range map[string]string{"501,1": "no run has it", "1.5,1": "no run has it", "500,2000": "valid range"} {
		_, err = a.enterByID(numbered("id,z", 499) + last)
		refused(t, err, agent.ErrInvalid, "row 501", says)
	}
	equal(t, "entries", l.countWith("z"), 0)
}

func TestALongSubmissionIsStoredOnceAndOutlastsARestart(t *testing.T) {
	l := newLab(t, twoOutputs)
	l.OnCommit = func(_ *lab.Life, change journal.Change, _ bool) error {
		if c := change.Campaign; c != nil && len(c.Terms.Submission) > journal.PartSize {
			t.Errorf("a commit has a submission of %d bytes", len(c.Terms.Submission))
		}
		return nil
	}
	s := config.Submission{Name: "c", Protocol: "p", Resume: true}
	for i := range 20_000 {
		s.RunParameters = append(s.RunParameters, config.Parameters{"x": spec.Number(float64(i) / 2)})
	}
	a := l.serve()
	must(t, a.Submit(s))
	a.ask(3)
	must(t, a.shutDown())
	a = l.serve()
	equal(t, "the fourth point", a.ask(1)[0].Inputs["x"].Float(), 1.5)
	must(t, a.Pause("c"))
	l.replays()
}

func TestRunEndsOnlyOnceATableIsEntered(t *testing.T) {
	l := newLab(t, edit(t, twoOutputs, "    outputs:", "    tasks: [{name: m, manual: Measure, values: [y]}]\n    outputs:", "{key: y, objective: maximize}, {key: z}", "{key: m.y, objective: maximize}",
		"seed: 1", "seed: 1, max_concurrent_protocol_runs: 200, max_protocol_runs: 200, stop_when: m.y > 2"))
	l.Clock = hal.WallClock{}
	a, err := l.Boot(l.Clock, false)
	must(t, err)
	a.Attend()
	wait := a.Start()
	l.await("c", journal.CampaignRunning, times(200, "waiting"))
	_, _, err = a.EnterTable("c", agent.Sheet{File: "plate.csv", Data: []byte(numbered("id,m.y", 200)), Key: "id"})
	must(t, errors.Join(err, wait()))
	equal(t, "runs", l.statuses("c"), times(200, "completed"))
}

func TestDevicesAreMadeSafeBeforeATableIsFinished(t *testing.T) {
	l := newLab(t, dosingRig+twoOutputs)
	l.OnCommit = func(a *lab.Life, change journal.Change, written bool) error {
		if written && len(change.Parts) > 0 {
			a.CutPower()
		}
		return nil
	}
	a := l.serve()
	_, _ = a.importTable(numbered("x,y", 400)) // it is cut
	_ = a.wait()
	l.read(func(r *journal.Reader) error {
		campaigns, err := journal.Collect(r.Unentered())
		equal(t, "campaigns with a table left", strings.Join(campaigns, " "), "c")
		return err
	})
	stops := l.requests("STOP")
	l.OnCommit = func(_ *lab.Life, change journal.Change, _ bool) error {
		if len(change.Parts) > 0 && l.requests("STOP") == stops {
			t.Error("a slice is entered before the safe state")
		}
		return nil
	}
	l.serve()
	equal(t, "runs", len(l.runs("c")), 400)
}
