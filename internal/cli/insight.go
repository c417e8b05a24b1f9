package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/api"
	"labagent/spec"
)

func (p *program) insightCommand() *cobra.Command {
	var withdraw int
	cmd := newCommand("insight CAMPAIGN [TEXT...]", "Give the language model an insight, or list those in force", 1, -1, func(ctx context.Context, args []string) error {
		path := campaignPath(args[0]) + "/optimizer/insight"
		switch {
		case withdraw != 0 && len(args) > 1:
			return usage("give an insight or --withdraw, not both")
		case withdraw != 0:
			return p.send(ctx, http.MethodDelete, fmt.Sprintf("%s/%d", path, withdraw), nil)
		case len(args) > 1:
			return p.send(ctx, http.MethodPost, path, api.Advice{Insight: strings.Join(args[1:], " ")})
		}
		info, err := p.optimizerInfo(ctx, args[0])
		if err != nil {
			return err
		}
		lines := []string{spec.Counted(len(info.Insights), "insight") + " in force"}
		for _, insight := range info.Records {
			if !insight.Withdrawn {
				lines = append(lines, fmt.Sprintf("%3d  %s", insight.ID, insight.Text))
			}
		}
		return p.print(info.Records, "%s", strings.Join(lines, "\n"))
	})
	cmd.Flags().IntVar(&withdraw, "withdraw", 0, "withdraw the insight with this `NUMBER`")
	return cmd
}
