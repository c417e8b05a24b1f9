package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

func (p *program) replayCommand() *cobra.Command {
	return newCommand("replay CAMPAIGN", "Derive a campaign again from the journal, and say whether it agrees", 1, 1, func(ctx context.Context, args []string) error {
		return p.reading(func(r *journal.Reader) error {
			replayed, err := agent.Replay(ctx, r, p.restore, args[0])
			if err != nil {
				return fmt.Errorf("replay of %s: %w", args[0], err)
			}
			return p.print(replayed, "%s agrees with its journal: %s and %s, %d of them from recorded answers.",
				args[0], spec.Counted(replayed.Runs, "run"), spec.Counted(replayed.Samples, "sample"), replayed.Recorded)
		})
	})
}
