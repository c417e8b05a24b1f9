package cli

import (
	"context"
	"net/http"
	"net/url"
	"path/filepath"

	"github.com/spf13/cobra"

	"labagent/internal/api"
)

func (p *program) resultCommand() *cobra.Command {
	var data, match, failed, task string
	cmd := newCommand("result CAMPAIGN [RUN] [key=value...]", "Give or correct results, or confirm a manual step", 1, -1, func(ctx context.Context, args []string) error {
		switch {
		case data != "" && len(args) == 1 && failed == "":
			return p.sendTable(ctx, args[0], data, match)
		case data != "" || match != "" || len(args) == 1:
			return usage("give either a run, or a table with --data")
		}
		path, err := runPath(args)
		if err != nil {
			return err
		}
		values, err := parseValues(args[2:], func(string) bool { return false })
		if err != nil {
			return err
		}
		result := api.Result{Outputs: map[string]*float64{}, Task: task}
		for key, value := range values {
			result.Outputs[key] = new(value.Float())
		}
		if failed != "" {
			result.Failed = &failed
		}
		return p.tell(ctx, http.MethodPost, path+"/result", result)
	})
	cmd.Example = `  labagent result weekend 7 yield=81.5                          one run's values
  labagent result weekend 7 --task load                         the manual step load is done
  labagent result weekend 7 --failed "it clogged"               a bad condition
  labagent result weekend --data hplc.xlsx --match vial.number  fill the waiting runs
  labagent result weekend --data earlier.csv                    import earlier experiments`
	cmd.Flags().StringVar(&data, "data", "", "a `TABLE`: CSV, TSV or xlsx")
	cmd.Flags().StringVar(&match, "match", "", "the task value, or id, that says which run each row is of")
	cmd.Flags().StringVar(&failed, "failed", "", "`WHY` the run was a bad condition")
	cmd.Flags().StringVar(&task, "task", "", "the `NAME` of the manual step that is done")
	return cmd
}

func (p *program) sendTable(ctx context.Context, campaign, path, match string) error {
	content, err := readInput(path)
	if err != nil {
		return err
	}
	query := url.Values{"file": {filepath.Base(path)}, "match": {match}}
	return p.tell(ctx, http.MethodPost, campaignPath(campaign)+"/results?"+query.Encode(), content)
}
