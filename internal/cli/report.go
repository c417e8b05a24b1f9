package cli

import (
	"cmp"
	"context"
	"io"

	"github.com/spf13/cobra"

	"labagent/internal/report"
	"labagent/internal/results"
	"labagent/journal"
)

func (p *program) reportCommand() *cobra.Command {
	var output string
	cmd := newCommand("report CAMPAIGN", "Write one self-contained HTML page on a campaign", 1, 1, func(ctx context.Context, args []string) error {
		if isTerminal(p.stdout) {
			output = cmp.Or(output, args[0]+".html")
		}
		return p.reading(func(r *journal.Reader) error {
			c, err := results.Report(ctx, r, p.restore, args[0], programVersion())
			if err != nil {
				return err
			}
			return p.writeOutput(output, func(w io.Writer) error { return report.Write(w, c) })
		})
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", "the `FILE` to write (default standard output, or on a terminal CAMPAIGN.html)")
	return cmd
}
