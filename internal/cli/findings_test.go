package cli

import (
	"fmt"
	"strings"
	"testing"

	"labagent/internal/report"
)

func TestASuspectBestRunIsNamedHoweverManyCameAfter(t *testing.T) {
	f := report.Findings{Advice: "Repeat."}
	for id := 1; id <= 9; id++ {
		f.Suspects = append(f.Suspects, report.Suspect{Run: id, Text: fmt.Sprint(id)})
	}
	const want = "2 5 6 7 8 9 And 3 more: --json lists them all. Repeat."
	if got := strings.Join(describeSuspects(f, []int{2}), " "); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheBasisIsDescribedOnlyIfThereIsMoreThanTheOutputs(t *testing.T) {
	f := report.Findings{Bases: []report.Basis{{Key: "red", Kind: report.Modelled, Text: "modelled directly"}}}
	if got := describeBasis(f); got != nil {
		t.Errorf("got %q", got)
	}
	f.Bases = append(f.Bases, report.Basis{Key: "cost", Kind: report.Exact, Text: "exact"})
	f.Sources = []report.SourceTrust{{Name: "first", Trust: 0.614, Text: "trusted much"}, {Name: "expect", Text: "ignored"}}
	const want = `How the outputs are predicted:
  red   modelled directly
  cost  exact
Earlier campaigns and expectations:
  first   trusted much (61%)
  expect  ignored (0%)`
	if got := strings.Join(describeBasis(f), "\n"); got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestEachDoubtIsToldOnce(t *testing.T) {
	got := describeDoubts([]report.Expectation{{Key: "r", Verdict: "Early."}, {Key: "g", Verdict: "Poor."}, {Key: "cost", Trusted: true}, {Key: "b", Verdict: "Early."}})
	if want := "r, b: Early.|g: Poor."; strings.Join(got, "|") != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
