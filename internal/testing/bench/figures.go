package bench

import (
	"fmt"
	"io"
	"math"
	"strings"
)

// writeFigures writes the tables that only some problems of a family have.
func writeFigures(w io.Writer, problems []Problem, curves Curves, subject string) {
	late := [][]string{{"problem", "late regret"}}
	solved := [][]string{{"problem", "regret under", "median runs"}}
	crowded := [][]string{{"problem", "near-copies"}}
	lates := grouped{}
	for _, p := range problems {
		ours, control := curves[p.Name][subject], curves[p.Name][Control]
		if strings.HasSuffix(p.Family, Spoiled) && len(control.Mean) == p.Budget {
			e := bootstrap(func(m [][]float64) float64 { return lateRatio(m[0], m[1]) }, ours, control)
			late = append(late, []string{p.Name, e.String()})
			lates[p.group] = append(lates[p.group], e)
		}
		if p.enough > 0 && len(ours.Runs) > 0 {
			runs := fmt.Sprint(ours.medianRuns(math.Log10(p.enough)))
			solved = append(solved, []string{p.Name, fmt.Sprint(p.enough), strings.Replace(runs, "+Inf", fmt.Sprint("over ", p.Budget), 1)})
		}
		if p.Batch > 1 {
			crowded = append(crowded, []string{p.Name, fmt.Sprintf("%.0f%%", 100*ours.Crowded)})
		}
	}
	for _, group := range groups(problems) {
		if len(late) > 1 {
			late = append(late, []string{meanTitle(group), lates.mean(group)})
		}
	}
	for _, t := range []struct {
		title string
		rows  [][]string
	}{
		{"Mean regret over the last third of the budget, as a multiple of the control's.", late},
		{"Experiments until the problem is solved.", solved},
		{"The share of points with another of their batch within 5% of every range.", crowded},
	} {
		if len(t.rows) > 1 {
			fmt.Fprintf(w, "%s\n\n", t.title)
			writeTable(w, t.rows)
		}
	}
}

// grouped holds the estimates of one column, by the group of their problem.
type grouped map[string][]estimate

func (g grouped) mean(group string) string {
	if len(g[group]) == 0 {
		return absent
	}
	return geometricMean(g[group]).String()
}

// groups returns those that have several problems, and so a mean.
func groups(problems []Problem) (names []string) {
	sizes := map[string]int{}
	for _, p := range problems {
		if sizes[p.group]++; sizes[p.group] == 2 {
			names = append(names, p.group)
		}
	}
	return names
}

func meanTitle(group string) string { return strings.TrimSuffix("geometric mean: "+group, ": ") }
