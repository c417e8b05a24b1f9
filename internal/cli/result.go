package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/agent"
	"labagent/internal/api"
	"labagent/spec"
)

// tableFlags are those of `result --data`.
type tableFlags struct {
	path, match string
	replace     []string
	dryRun      bool
}

func (p *program) resultCommand() *cobra.Command {
	var t tableFlags
	var result api.Result
	var failed string
	cmd := newCommand("result CAMPAIGN [RUN] [key=value...]", "Give or correct results, or confirm a manual step", 1, -1, func(ctx context.Context, args []string) error {
		if failed != "" {
			result.Failed = &failed
		}
		switch {
		case t.path != "" && len(args) == 1 && failed == "" && !result.Unmark && result.Task == "":
			return p.sendTable(ctx, args[0], t)
		case t.path != "" || t.match != "" || len(args) == 1:
			return usage("give either a run, or a table with --data")
		case t.dryRun || t.replace != nil:
			return usage("--dry-run and --replace are for a table, with --data")
		}
		return p.sendResult(ctx, args, result)
	})
	cmd.Example = `  labagent result weekend 7 yield=81.5 "dimer=<0.1"             one run's values
  labagent result weekend 7 --task load                         the manual step load is done
  labagent result weekend 7 --failed "it clogged"               a bad condition
  labagent result weekend --data hplc.xlsx --match vial.number  fill the waiting runs
  labagent result weekend --data earlier.csv --dry-run          see how earlier experiments would be read`
	cmd.Flags().StringVar(&t.path, "data", "", "a `TABLE`: CSV, TSV or xlsx")
	cmd.Flags().StringVar(&t.match, "match", "", "the task value, or id, that says which run each row is of")
	cmd.Flags().StringSliceVar(&t.replace, "replace", nil, "the `RUNS`, as 5,7, that take their rows even over what they have")
	cmd.Flags().BoolVar(&t.dryRun, "dry-run", false, "say how the table is read and what it would do, and store nothing")
	cmd.Flags().StringVar(&failed, "failed", "", "`WHY` the run was a bad condition")
	cmd.Flags().BoolVar(&result.Unmark, "unmark", false, "undo --failed")
	cmd.Flags().StringVar(&result.Task, "task", "", "the `NAME` of the manual step that is done")
	return cmd
}

func (p *program) sendResult(ctx context.Context, args []string, result api.Result) error {
	pairs, err := parsePairs(args[2:])
	if err != nil {
		return err
	}
	result.Outputs = api.Outputs{}
	for key, text := range pairs {
		sign, digits := spec.CutBound(text)
		x, err := parseNumber(key, digits)
		if err != nil {
			return err
		}
		if result.Outputs[key] = new(spec.Number(x)); sign != "" {
			result.Outputs[key] = new(spec.Bound(sign, x))
		}
	}
	return p.sendToRun(ctx, args, "result", result)
}

func (p *program) sendTable(ctx context.Context, campaign string, t tableFlags) error {
	query := url.Values{"file": {filepath.Base(t.path)}, "match": {t.match}, "dry_run": {strconv.FormatBool(t.dryRun)}}
	for _, id := range t.replace {
		if _, err := parseRunID(id); err != nil {
			return err
		}
		query.Set("replace", strings.Join(t.replace, ","))
	}
	content, err := readInput(t.path)
	if err != nil {
		return err
	}
	var reply json.RawMessage
	var done api.Uploaded
	if err := p.request(ctx, http.MethodPost, campaignPath(campaign)+"/results?"+query.Encode(), content, &reply, &done); err != nil {
		return err
	}
	lines := []string{fmt.Sprint(done.Reading)}
	if done.Filled != nil {
		lines = append(lines, pairingLines(done.Filled, t)...)
	}
	return p.print(reply, "%s", strings.Join(append(lines, done.Message.Message), "\n"))
}

// pairingLines shows each row beside its run, and how to replace what is kept.
func pairingLines(filled *agent.Filled, t tableFlags) (lines []string) {
	show := func(p agent.Pairing, runHas string) {
		line := fmt.Sprintf("  row %d, %s %v, run %d: %s", p.Row, t.match, p.Label, p.Run, p.Values.ShortList(nil))
		if len(p.Had) > 0 {
			line += fmt.Sprintf("; %s %s", runHas, p.Had.ShortList(nil))
		}
		if p.Why != "" {
			line += "; the run " + p.Why
		}
		lines = append(lines, line)
	}
	if len(filled.Taken) > 0 && t.dryRun {
		lines = append(lines, "To be entered:")
	} else if len(filled.Taken) > 0 {
		lines = append(lines, "Entered:")
	}
	for _, p := range filled.Taken {
		show(p, "in place of")
	}
	if len(filled.Kept) == 0 {
		return lines
	}
	lines = append(lines, "Not entered:")
	var undecided []string
	for _, p := range filled.Kept {
		if show(p, "the run has"); p.Why == "" {
			undecided = append(undecided, strconv.Itoa(p.Run))
		}
	}
	return append(lines, "To give runs the table's values all the same, add --replace "+cmp.Or(strings.Join(undecided, ","), "RUN,RUN..."))
}
