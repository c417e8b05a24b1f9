package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"
	"time"

	"labagent/internal/report"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// showProgress keeps the terminal's last line up to date.
func (s *session) showProgress(ctx context.Context) {
	for ticker := time.NewTicker(250 * time.Millisecond); ctx.Err() == nil; {
		var parts []string
		for _, name := range s.agent.Names() {
			summary, err := s.agent.Summary(name)
			if err != nil || summary.Status.Ended() {
				continue
			}
			if g, err := summary.InBrief(s.journal); err == nil {
				parts = append(parts, g.Name+": "+glanceLine(g))
			}
		}
		if len(parts) > 0 && s.url != "" {
			parts = append(parts, s.url)
		}
		s.console.show(strings.Join(parts, " | "))
		if s.onEnded != nil && s.allEnded() {
			s.onEnded(s)
			s.onEnded = nil
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

func glanceLine(g results.Glance) string {
	line := runsDone(g.Counts, g.Budget)
	switch {
	case g.BestCount > 1 && len(g.Best) > 1:
		line += fmt.Sprintf(", %d on the front", g.BestCount)
	case g.BestCount > 0:
		line += ", best " + g.Best.ShortList(nil)
	}
	if g.SecondsLeft > 0 {
		line += ", about " + roundedDuration(time.Duration(g.SecondsLeft)*time.Second) + " left"
	}
	if g.Status == journal.CampaignSuspended {
		line += ", suspended"
	}
	return line
}

func runsDone(n results.Counts, budget int) string {
	text := fmt.Sprint(n.Completed + n.BadConditions)
	if budget > 0 {
		text += fmt.Sprint(" of ", budget)
	}
	if n.Controls > 0 {
		return text + " runs done, plus " + spec.Counted(n.Controls, "control run")
	}
	return text + " runs done"
}

func roundedDuration(d time.Duration) string {
	switch {
	case d < 2*time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	}
	return fmt.Sprintf("%.1f hours", d.Hours())
}

// outcome is what `run` has to show.
type outcome struct {
	Campaigns []campaignOutcome `json:"campaigns"`
	Rehearsal *rehearsal        `json:"rehearsal,omitempty"`
}

type campaignOutcome struct {
	results.Campaign
	BestPredicted *results.BestPredicted `json:"best_predicted,omitempty"`
	Model         report.Findings        `json:"model,omitzero"`
	keys          []string               // of the inputs and outputs
	domain        *domain.Domain
	expected      []report.Expectation
}

func (s *session) allEnded() bool {
	for _, c := range s.rig.Campaigns {
		if summary, err := s.agent.Summary(c.Name); err != nil || !summary.Status.Ended() {
			return false
		}
	}
	return true
}

// printResults shows the best of each of the file's campaigns: as measured and, with predict, as predicted.
func (s *session) printResults(ctx context.Context, predict bool) error {
	var o outcome
	for _, k := range s.rig.Campaigns {
		c, err := s.outcomeOf(ctx, k.Name, predict)
		if err != nil {
			return err
		}
		o.Campaigns = append(o.Campaigns, c)
	}
	if s.sim && len(s.rig.Devices) > 0 {
		var err error
		if o.Rehearsal, err = s.measureRehearsal(); err != nil {
			return err
		}
	}
	var parts []string
	for _, c := range o.Campaigns {
		parts = append(parts, c.describe())
	}
	if o.Rehearsal != nil {
		parts = append(parts, o.Rehearsal.String())
	}
	return s.print(o, "%s", strings.Join(parts, "\n\n"))
}

func (s *session) outcomeOf(ctx context.Context, name string, predict bool) (c campaignOutcome, err error) {
	summary, err := s.agent.Summary(name)
	if err != nil {
		return c, err
	}
	c.domain = summary.Plan.Domain
	c.keys = append(c.domain.InputKeys(), c.domain.OutputKeys()...)
	if c.Campaign, err = summary.InFull(s.journal); err != nil || !predict {
		return c, err
	}
	analysis, err := results.Analyze(ctx, s.journal, name, summary.Plan, true)
	if c.Model = analysis.Findings(); summary.Plan.Protocol.Optimizer.ModelBased {
		c.BestPredicted, c.expected = results.BestPredictedOf(analysis), analysis.Expected()
	}
	return c, err
}

func (c campaignOutcome) describe() string {
	lines := append([]string{describeCampaign(c.Campaign, c.keys)}, describeSuspects(c.Model, c.BestRuns)...)
	if c.BestPredicted != nil {
		lines = append(lines, c.describePredicted())
	}
	return strings.Join(append(lines, describeBasis(c.Model)...), "\n")
}

func (c campaignOutcome) describePredicted() string {
	title := "Best predicted"
	if len(c.domain.Objectives()) > 1 {
		title += " compromise"
	}
	if slices.ContainsFunc(c.expected, func(e report.Expectation) bool { return e.HasRange }) {
		title += ", with its 95% range"
	}
	row := maps.Clone(c.BestPredicted.Inputs)
	for _, e := range c.expected {
		row[e.Key] = spec.Text(e.Value)
	}
	var text strings.Builder
	text.WriteString(title + ":\n" + aligned("  "+strings.Join(c.keys, "\t"), "  "+cellsOf(row, c.keys)))
	for _, line := range describeDoubts(c.expected) {
		text.WriteString("\n  " + line)
	}
	return text.String()
}

// describeDoubts gives each reason not to trust the model once, after the outputs that it holds for.
func describeDoubts(expected []report.Expectation) (lines []string) {
	var verdicts []string
	keys := map[string][]string{}
	for _, e := range expected {
		if e.Trusted {
			continue
		}
		if keys[e.Verdict] == nil {
			verdicts = append(verdicts, e.Verdict)
		}
		keys[e.Verdict] = append(keys[e.Verdict], e.Key)
	}
	for _, verdict := range verdicts {
		lines = append(lines, strings.Join(keys[verdict], ", ")+": "+verdict)
	}
	return lines
}

// cellsOf gives a row's values, with a tab between them.
func cellsOf(row spec.Values, keys []string) string {
	cells := make([]string, len(keys))
	for i, key := range keys {
		cells[i] = "-"
		if value, ok := row[key]; ok {
			cells[i] = value.Short()
		}
	}
	return strings.Join(cells, "\t")
}

// maxBestRows is how many tied or non-dominated runs a table shows.
const maxBestRows = 20

func describeCampaign(c results.Campaign, keys []string) string {
	var others []string
	for _, n := range []struct {
		runs int
		noun string
	}{{c.Counts.BadConditions, "bad condition"}, {c.Counts.Faults, "instrument fault"}, {c.Counts.Pending, "pending run"}, {c.Counts.Imported, "imported result"}} {
		if n.runs > 0 {
			others = append(others, spec.Counted(n.runs, n.noun))
		}
	}
	line := fmt.Sprintf("%s is %s, with %s", c.Name, c.Status, runsDone(c.Counts, c.MaxRuns))
	if len(others) > 0 {
		line += " (" + strings.Join(others, ", ") + ")"
	}
	if c.Reason != "" {
		line += ": " + spec.Readable(c.Reason)
	}
	lines := []string{line + ".", describeBest(c, keys)}
	if c.BestNote != "" {
		lines = append(lines, c.BestNote)
	}
	return strings.Join(lines, "\n")
}

func describeBest(c results.Campaign, keys []string) string {
	switch {
	case len(c.Pareto) > 0:
	case c.Counts.Completed+c.Counts.Imported == 0:
		return "No completed runs so far."
	case !c.HasObjective:
		return "The protocol has no objective, so no run is best."
	default:
		return "No run in the search space has a number for every objective and keeps every limit."
	}
	lines := []string{"Best measured:", "  run\t" + strings.Join(keys, "\t")}
	for i, best := range c.Pareto[:min(len(c.Pareto), maxBestRows)] {
		lines = append(lines, fmt.Sprintf("  %d\t%s", c.BestRuns[i], cellsOf(best, keys)))
	}
	if more := len(c.Pareto) - maxBestRows; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %d more: --json lists them all", more))
	}
	return aligned(lines...)
}

// aligned joins lines, and sets their tab-separated cells in columns.
func aligned(lines ...string) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, strings.Join(lines, "\n"))
	_ = table.Flush() // it is in memory
	return strings.TrimSuffix(text.String(), "\n")
}
