package bench

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// Baseline names the curve that ratios take their starting level from.
const Baseline = "random"

// Control names the curve of labagent on a problem's [Problem.Control].
const Control = "control"

// Report writes Markdown tables that set the subject beside every other optimizer
// with a curve, one family of problems at a time.
func Report(w io.Writer, problems []Problem, curves Curves, subject string) {
	var families []string
	for _, p := range problems {
		if !slices.Contains(families, p.Family) {
			families = append(families, p.Family)
		}
	}
	for _, family := range families {
		members := slices.DeleteFunc(slices.Clone(problems), func(p Problem) bool {
			return p.Family != family || curves[p.Name][subject].Seeds == 0
		})
		if len(members) == 0 {
			continue
		}
		others := curves.others(members, subject)
		if family == Batches {
			fmt.Fprint(w, "Batches of 5: the mean best value so far, ± its standard error.\n\n")
			writeTable(w, bestValues(members, curves, subject))
			continue
		}
		fmt.Fprintf(w, "The %s problems: mean regret at half the budget / at the full budget ± its standard error (seeds).\n\n", family)
		writeTable(w, regrets(members, curves, subject, others))
		if peers := slices.DeleteFunc(others, func(name string) bool { return name == Baseline }); len(peers) > 0 {
			fmt.Fprintf(w, "The %s problems: experiments that each peer needs for one of %s, ± a bootstrap standard deviation.\n\n", family, subject)
			writeTable(w, ratios(members, curves, subject, peers))
		}
		writeFigures(w, members, curves, subject)
	}
	versions := map[string]bool{}
	for _, p := range problems {
		for name, curve := range curves[p.Name] {
			if curve.Version != "" {
				versions[fmt.Sprintf("- %s: %s", name, curve.Version)] = true
			}
		}
	}
	fmt.Fprintln(w, strings.Join(slices.Sorted(maps.Keys(versions)), "\n"))
}

// others names the optimizers, but for the subject, with a curve on any problem.
func (c Curves) others(problems []Problem, subject string) []string {
	var names []string
	for _, p := range problems {
		names = slices.AppendSeq(names, maps.Keys(c[p.Name]))
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == subject })
}

const absent = "–"

func regrets(problems []Problem, curves Curves, subject string, others []string) [][]string {
	names := append([]string{subject}, others...)
	rows := [][]string{slices.Concat([]string{"problem", "budget"}, names, []string{"ms a suggestion"})}
	for _, p := range problems {
		row := []string{p.title(), fmt.Sprint(p.Budget)}
		for _, name := range names {
			cell := absent
			if c := curves[p.Name][name]; len(c.Mean) == p.Budget {
				cell = fmt.Sprintf("%.3g / %.3g%s (%d)", c.Mean[p.Budget/2-1], c.Mean[p.Budget-1], plusMinus(c.standardError(p.Budget)), c.Seeds)
			}
			row = append(row, cell)
		}
		rows = append(rows, append(row, fmt.Sprintf("%.1f", curves[p.Name][subject].Milliseconds)))
	}
	return rows
}

func ratios(problems []Problem, curves Curves, subject string, peers []string) [][]string {
	rows := [][]string{append([]string{"problem"}, peers...)}
	columns := make([]grouped, len(peers))
	for i := range columns {
		columns[i] = grouped{}
	}
	for _, p := range problems {
		row, here := []string{p.Name}, curves[p.Name]
		for i, peer := range peers {
			cell := absent
			if len(here[peer].Mean) == p.Budget && len(here[Baseline].Mean) > 0 {
				e := bootstrap(func(m [][]float64) float64 { return ratio(m[0], m[1], m[2]) }, here[subject], here[peer], here[Baseline])
				cell, columns[i][p.group] = e.String(), append(columns[i][p.group], e)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	for _, group := range groups(problems) {
		means := []string{meanTitle(group)}
		for _, column := range columns {
			means = append(means, column.mean(group))
		}
		rows = append(rows, means)
	}
	return rows
}

func bestValues(problems []Problem, curves Curves, subject string) [][]string {
	rows := [][]string{{"problem", "seeds", "after 10", "after 20", "after 30", "after 50"}}
	for _, p := range problems {
		c := curves[p.Name][subject]
		row := []string{p.Name, fmt.Sprint(c.Seeds)}
		worse := p.outputs[0].Loss(1) - p.outputs[0].Loss(0) // the direction of regret
		for _, n := range []int{10, 20, 30, 50} {
			cell := absent
			if n <= len(c.Mean) {
				cell = fmt.Sprintf("%.4g%s", p.best+worse*c.Mean[n-1], plusMinus(c.standardError(n)))
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

func (p Problem) title() string {
	if p.Log {
		return p.Name + " (log)"
	}
	return p.Name
}

func plusMinus(spread float64) string {
	if math.IsNaN(spread) {
		return ""
	}
	return fmt.Sprintf(" ± %.2g", spread)
}

// writeTable writes a header and rows as Markdown that also reads well as text.
func writeTable(w io.Writer, rows [][]string) {
	aligned := tabwriter.NewWriter(w, 0, 0, 1, ' ', 0)
	for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"-"}, len(rows[0]))) {
		fmt.Fprintf(aligned, "| %s\t|\n", strings.Join(row, "\t| "))
	}
	aligned.Flush()
	fmt.Fprintln(w)
}
