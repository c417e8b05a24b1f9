package journal_test

import (
	"bytes"
	"database/sql"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"labagent/internal/testing/labtest"
	"labagent/journal"
	"labagent/spec"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var friday = time.Date(2030, 1, 4, 17, 0, 0, 0, time.UTC)

func sampleRun(id int) journal.Run {
	return journal.Run{
		ID: id, Source: "grid", Inputs: spec.Values{"ml": spec.Number(0.1 + 0.2), "solvent": spec.Text(`010"; DROP TABLE runs,"x":1`)},
		Status: journal.Completed, Outputs: map[string]float64{"yield": 1e-300, `1,2":3`: 4}, Excluded: true,
		Values: spec.Values{"vial.number": spec.Number(7), "dose.ml": spec.Number(1.0 / 3)},
		Note:   "a note", CreatedAt: friday,
	}
}

// filled returns the path of a closed journal with a campaign of n runs.
func filled(t *testing.T, n int) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "an odd name?#%20.db")
	j, err := journal.Open(path, journal.Real)
	must(t, err)
	change := journal.Change{Name: "c", Campaign: &journal.Campaign{Name: "c", Status: journal.CampaignRunning}}
	for id := 1; id <= n; id++ {
		change.Runs = append(change.Runs, sampleRun(id))
	}
	must(t, errors.Join(j.Commit(change), j.Close()))
	return path
}

func TestRunsReadBackExactly(t *testing.T) {
	r, err := journal.Read(filled(t, 3))
	must(t, err)
	defer r.Close()
	runs, err := journal.Collect(r.Runs("c", 1, 1))
	must(t, err)
	if want := []journal.Run{sampleRun(2)}; !reflect.DeepEqual(runs, want) {
		t.Errorf("got  %+v\nwant %+v", runs, want)
	}
	brief, err := journal.Collect(r.Results("c", "dose.ml", "missing"))
	must(t, err)
	if want := (spec.Values{"dose.ml": spec.Number(1.0 / 3)}); len(brief) != 3 || !reflect.DeepEqual(brief[0].Values, want) {
		t.Errorf("in brief: %+v", brief)
	}
	if _, err := r.Run("c", 4); !errors.Is(err, journal.ErrNotFound) {
		t.Errorf("a missing run gave %v", err)
	}
}

func TestACommitIsAllOrNothing(t *testing.T) {
	j, err := journal.Open(filled(t, 0), journal.Real)
	must(t, err)
	defer j.Close()
	trip := []journal.Event{{Kind: journal.Tripped, Text: "hot"}}
	if j.Commit(journal.Change{Supplies: []journal.Supply{{Name: "vials", Used: 1}}, Name: "unknown", Runs: []journal.Run{sampleRun(1)}, Events: trip}) == nil {
		t.Fatal("a run of no campaign was taken")
	}
	supplies, err := j.Supplies()
	must(t, err)
	if len(supplies) > 0 || j.Seq() != 0 {
		t.Errorf("a failed commit left %v and %d events", supplies, j.Seq())
	}
	must(t, j.Commit(journal.Change{Events: trip}))
	if latch, _ := j.Latch(); latch == nil || latch.Reason != "hot" || j.Seq() != 1 {
		t.Errorf("latch %v after %d events", latch, j.Seq())
	}
}

func execute(t *testing.T, path, statement string) {
	t.Helper()
	plain := filepath.Join(filepath.Dir(path), "plain.db")
	must(t, os.Rename(path, plain))
	db, err := sql.Open("sqlite3", plain)
	must(t, err)
	_, err = db.Exec(statement)
	must(t, errors.Join(err, db.Close(), os.Rename(plain, path)))
}

func TestOtherFilesAreRefusedUntouched(t *testing.T) {
	overwrite := func(at int64, text string) func(string) {
		return func(path string) {
			f, err := os.OpenFile(path, os.O_WRONLY, 0)
			must(t, err)
			_, err = f.WriteAt([]byte(text), at)
			must(t, errors.Join(err, f.Close()))
		}
	}
	for _, c := range []struct {
		says  string
		spoil func(path string)
	}{
		{"not a labagent journal", overwrite(0, "temperature,yield\n")},
		{"not a labagent journal", func(path string) { must(t, os.WriteFile(path, []byte("x"), 0o600)) }},
		{"not a labagent journal", func(path string) { execute(t, path, "PRAGMA application_id = 0") }},
		{"newer", func(path string) { execute(t, path, fmt.Sprint("PRAGMA user_version = ", journal.FormatVersion+1)) }},
		{"simulated", func(path string) { execute(t, path, "UPDATE journal SET kind = 'simulated'") }},
		{"damaged", overwrite(30*4096, strings.Repeat("\xff", 4096))},
		{"damaged", func(path string) { must(t, os.Truncate(path, 20*4096)) }},
	} {
		path := filled(t, 500)
		c.spoil(path)
		before, err := os.ReadFile(path)
		must(t, err)
		if _, err := journal.Open(path, journal.Real); err == nil || !strings.Contains(err.Error(), c.says) {
			t.Errorf("got %v, want %q", err, c.says)
		}
		if after, _ := os.ReadFile(path); !bytes.Equal(before, after) {
			t.Errorf("the file that is %s was changed", c.says)
		}
	}
}

func TestOneWriterAtATimeByAnyName(t *testing.T) {
	path := filled(t, 1)
	j, err := journal.Open(path, journal.Real)
	must(t, err)
	link := filepath.Join(t.TempDir(), "link.db")
	must(t, os.Symlink(path, link))
	if _, err := journal.Open(link, journal.Real); err == nil || !strings.Contains(err.Error(), "in use by another labagent") {
		t.Errorf("a second writer got %v", err)
	}
	must(t, j.Close())
	j, err = journal.Open(link, journal.Real)
	must(t, err)
	must(t, j.Close())
}

func TestABackupOfALiveJournalIsWhole(t *testing.T) {
	path := filled(t, 2)
	j, err := journal.Open(path, journal.Real)
	must(t, err)
	defer j.Close()
	must(t, j.Commit(journal.Change{Name: "c", Runs: []journal.Run{sampleRun(3)}}))
	backup := filepath.Join(t.TempDir(), "backup.db")
	must(t, j.Backup(backup))
	if j.Backup(backup) == nil {
		t.Error("a backup replaced a file")
	}
	copied, err := journal.Open(backup, journal.Real)
	must(t, err)
	defer copied.Close()
	if _, err := copied.Run("c", 3); err != nil {
		t.Error(err)
	}
}

func TestOnlyWholesSurviveARestart(t *testing.T) {
	path := filled(t, 0)
	j, err := journal.Open(path, journal.Real)
	must(t, err)
	pieces := [][]byte{[]byte("a"), []byte("b"), []byte("c")}
	cut, begun := journal.NewParts("cut", pieces), journal.NewParts("begun", pieces)
	must(t, j.Commit(journal.Change{Parts: append(cut[:2], begun...)}))
	must(t, errors.Join(j.Commit(journal.Change{Parts: []journal.Part{{Of: "begun", Remaining: 2}}}), j.Close()))
	j, err = journal.Open(path, journal.Real)
	must(t, err)
	defer j.Close()
	for name, want := range map[string][]journal.Part{"cut": {}, "begun": begun[1:]} {
		if got, err := j.Parts(name); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s has the parts %v (%v), want %v", name, got, err, want)
		}
	}
}

func TestAJournalWithPartsIsOfFormat2(t *testing.T) {
	path := filled(t, 0)
	for i, parts := range [][]journal.Part{nil, journal.NewParts("table", [][]byte{[]byte("a")})} {
		j, err := journal.Open(path, journal.Real)
		must(t, err)
		must(t, errors.Join(j.Commit(journal.Change{Parts: parts}), j.Close()))
		file, err := os.ReadFile(path)
		must(t, err)
		if format := int(file[63]); format != i+1 { // the last byte of user_version in SQLite's header
			t.Errorf("with %d parts the format is %d", len(parts), format)
		}
	}
}

func TestADetachedSubmissionReadsBackWhole(t *testing.T) {
	j, err := journal.Open(filled(t, 0), journal.Real)
	must(t, err)
	defer j.Close()
	submission := []byte(`{"name":"` + strings.Repeat("µ", journal.PartSize) + `"}`)
	reference, parts := journal.Detach(submission)
	terms := journal.Terms{Submission: reference}
	must(t, j.Commit(journal.Change{
		Parts: parts, Campaign: &journal.Campaign{Name: "c", Terms: terms, FromFile: reference},
		Events: []journal.Event{{Kind: journal.CampaignTerms, Campaign: "c", Terms: &terms}},
	}))
	c, err := j.Own().Campaign("c")
	must(t, err)
	events, err := journal.Collect(j.Events("c", journal.CampaignTerms))
	must(t, err)
	for _, got := range [][]byte{c.Terms.Submission, c.FromFile, events[0].Terms.Submission} {
		if len(parts) != 3 || !bytes.Equal(got, submission) {
			t.Errorf("%d parts gave %d bytes of %d", len(parts), len(got), len(submission))
		}
	}
}

func TestTheLogIsCopiedIntoTheFileAlsoAfterASlowReader(t *testing.T) {
	path := filled(t, 1)
	j, err := journal.Open(path, journal.Real)
	must(t, err)
	defer j.Close()
	size := func(path string) int64 {
		info, err := os.Stat(path)
		must(t, err)
		return info.Size()
	}
	stored := 0
	store := func(megabytes int) {
		for range megabytes {
			stored++
			must(t, j.Commit(journal.Change{Parts: []journal.Part{{Of: fmt.Sprint(stored), Data: make([]byte, 1<<20)}}}))
		}
	}
	if store(16); size(path+"-wal") > 8<<20 {
		t.Fatalf("the log has %d bytes", size(path+"-wal"))
	}
	snapshot, release, err := j.Snapshot()
	must(t, err)
	_, err = snapshot.Run("c", 1)
	must(t, err)
	store(16)
	release()
	labtest.Await(t, "the backlog is copied", func() bool {
		must(t, j.Commit(journal.Change{Events: []journal.Event{{Kind: journal.Remarked}}}))
		return size(path) > 32<<20
	})
}

func Example() {
	folder, _ := os.MkdirTemp("", "journal")
	defer os.RemoveAll(folder)
	j, err := journal.Open(filepath.Join(folder, "labagent.db"), journal.Real)
	if err != nil {
		panic(err)
	}
	defer j.Close()

	run := journal.Run{ID: 1, Inputs: spec.Values{"ml": spec.Number(2)}}
	run.Status, run.Outputs = journal.Completed, map[string]float64{"yield": 81.5}
	if err := j.Commit(journal.Change{Campaign: &journal.Campaign{Name: "c"}, Name: "c", Runs: []journal.Run{run}}); err != nil {
		panic(err)
	}
	for r, err := range j.Runs("c", 0, journal.All) {
		fmt.Println(r.ID, r.Status, r.Inputs, r.Outputs, err)
	}
	// Output: 1 COMPLETED map[ml:2] map[yield:81.5] <nil>
}
