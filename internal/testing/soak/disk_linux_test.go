package soak

import (
	"database/sql"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"labagent/internal/cli"
	"labagent/internal/testing/soak/card"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

// oneRun is a weekend of one dose, in a bench file with no faults.
func oneRun(t *testing.T) *weekend {
	w := newWeekend(t, 7, &tally{}) // of the bench with people
	text, _, _ := strings.Cut(byHand, "campaigns:")
	_, physics, _ := strings.Cut(byHand, "\nsim:")
	w.lab.Text = text + "campaigns: [{name: c, protocol: quick, max_protocol_runs: 1, seed: 1}]\nsim:" + physics
	w.lab.Text = edit(t, w.lab.Text, "    restartable: true\n", "")
	for _, p := range w.bench.Protocols {
		p.Restartable = false
	}
	return w
}

// failAt has the card fail at one of its writes or syncs, and then lets the
// campaign finish. It reports whether the campaign has that many.
func (w *weekend) failAt(f fate, write int) (reached bool) {
	w.fate, w.writes = f, write
	w.onClock(func() {
		err := w.live(func(*lab.Life) bool { return !w.done() })
		if reached = w.struck; f > signal {
			w.require(err != nil || w.done(), "the agent ended with no error")
		}
		w.mourn(err, 0)
		w.calm()
	})
	w.replay()
	return reached
}

func TestACardThatFailsAtAnyWriteLosesNoIntent(t *testing.T) {
	stride := 3 // a frame of the log takes two writes
	if *crashes > 1000 {
		stride = 1
	}
	for _, f := range []fate{powerLoss, fullDisk, readOnlyDisk} {
		write := 1
		for reached := true; reached; write += stride {
			w := oneRun(t)
			if reached = w.failAt(f, write); len(w.breaches) > 0 {
				t.Fatalf("at write %d:\n%s", write, strings.Join(w.breaches, "\n"))
			}
		}
		if t.Logf("%s: %d writes", f, write); write < 100 {
			t.Fatal("the card sees too few writes")
		}
		stride *= 2
	}
}

func TestACardThatFailsWhileTheJournalIsCreatedLeavesOneThatOpens(t *testing.T) {
	for write := 1; write <= 12; write++ {
		for _, f := range []fate{kill, powerLoss} {
			w := oneRun(t)
			if w.failAt(f, write); len(w.breaches) > 0 {
				t.Fatalf("%s at write %d:\n%s", f, write, strings.Join(w.breaches, "\n"))
			}
		}
	}
}

func TestAJournalThatSkipsSyncsIsCaught(t *testing.T) {
	w := oneRun(t)
	w.lab.OnOpen = func(j *journal.Journal) {
		// The journal refuses this setting, so it is changed behind its back.
		writer := (*sql.DB)(reflect.ValueOf(j).Elem().FieldByName("writer").UnsafePointer())
		_, err := writer.Exec("PRAGMA synchronous = NORMAL")
		w.require(err == nil, "%v", err)
		w.restart(j)
	}
	w.doings = 1
	w.failAt(powerLoss, 0)
	if story := strings.Join(w.breaches, "\n"); !strings.Contains(story, "> /dev/rig DOSE") || !strings.Contains(story, "were acknowledged") {
		t.Fatalf("the loss of a dose's intent went unnoticed:\n%s", story)
	}
}

func TestTheProgramExitsWith1OnAFailingDiskAndGoesOnLater(t *testing.T) {
	file := filepath.Join(t.TempDir(), "bench.yaml")
	must(t, os.WriteFile(file, []byte(edit(t, oneRun(t).lab.Text, "seed: 1", "on_interrupt: retry")), 0o600))
	for fault, says := range map[card.Fault]string{card.Full: "no space", card.ReadOnly: "read-only"} {
		c := card.New(t)
		run := func(status int, says string) {
			t.Helper()
			var printed strings.Builder
			got := cli.Run(cli.Stock(), []string{"run", file, "--sim", "--listen", "off", "--journal", filepath.Join(c.Dir, "j.db")}, io.Discard, &printed)
			if got != status || !strings.Contains(printed.String(), says) {
				t.Fatalf("got status %d, want %d and %q:\n%s", got, status, says, printed.String())
			}
		}
		writes := 0
		c.OnWrite = func() {
			if writes++; writes == 90 {
				c.Suffer(fault)
			}
		}
		run(1, "nothing more can be recorded")
		run(1, says)
		c.Suffer(card.None)
		run(0, "budget of 1 runs")
	}
}
