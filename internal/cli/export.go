package cli

import (
	"cmp"
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
)

var formats = []string{"csv", "json", "xlsx"}

func (p *program) exportCommand() *cobra.Command {
	var format, output string
	cmd := newCommand("export CAMPAIGN", "Print a campaign's runs as CSV, JSON or xlsx", 1, 1, func(_ context.Context, args []string) error {
		if ending := strings.ToLower(strings.TrimPrefix(filepath.Ext(output), ".")); slices.Contains(formats, ending) {
			format = cmp.Or(format, ending)
		}
		if p.json {
			format = cmp.Or(format, "json")
		}
		if format = cmp.Or(format, "csv"); !slices.Contains(formats, format) {
			return usage("--format must be one of %s", strings.Join(formats, ", "))
		}
		if format == "xlsx" && isTerminal(p.stdout) {
			output = cmp.Or(output, args[0]+".xlsx")
		}
		return p.reading(func(r *journal.Reader) error {
			record, err := r.Campaign(args[0])
			plan := &config.Plan{}
			if err == nil && format != "json" { // which needs nothing of the bench file
				plan, _, err = results.PlanOf(r, p.restore, record.Terms)
			}
			if err != nil {
				return err
			}
			return p.writeOutput(output, func(w io.Writer) error { return results.Export(w, format, r, args[0], plan.Domain) })
		})
	})
	cmd.Flags().StringVar(&format, "format", "", "csv, json or xlsx (default: by the ending of -o, or else csv)")
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default standard output)")
	return cmd
}
