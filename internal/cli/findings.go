package cli

import (
	"fmt"
	"slices"

	"labagent/internal/report"
)

// maxSuspects is how many suspect runs are described, beside those among the best.
const maxSuspects = 5

// describeSuspects gives lines on the latest suspect runs, and on each that is shown as best.
func describeSuspects(f report.Findings, best []int) (lines []string) {
	if len(f.Suspects) == 0 {
		return nil
	}
	for i, s := range f.Suspects {
		if i >= len(f.Suspects)-maxSuspects || slices.Contains(best[:min(len(best), maxBestRows)], s.Run) {
			lines = append(lines, s.Text)
		}
	}
	if more := len(f.Suspects) - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more: --json lists them all.", more))
	}
	return append(lines, f.Advice)
}

// describeBasis gives lines on what the model rests on, if that is more than the campaign's own outputs.
func describeBasis(f report.Findings) (lines []string) {
	if slices.ContainsFunc(f.Bases, func(b report.Basis) bool { return b.Kind != report.Modelled }) {
		rows := []string{"How the outputs are predicted:"}
		for _, b := range f.Bases {
			rows = append(rows, "  "+b.Key+"\t"+b.Text)
		}
		lines = append(lines, aligned(rows...))
	}
	if len(f.Sources) > 0 {
		rows := []string{"Earlier campaigns and expectations:"}
		for _, s := range f.Sources {
			rows = append(rows, fmt.Sprintf("  %s\t%s (%s)", s.Name, s.Text, s.Percent()))
		}
		lines = append(lines, aligned(rows...))
	}
	return lines
}
