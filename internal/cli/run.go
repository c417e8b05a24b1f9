package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"
)

func (p *program) runCommand() *cobra.Command {
	return p.withSpeed(newCommand("run FILE", "Run or resume the file's campaigns, print the best results and exit", 1, 1,
		func(ctx context.Context, args []string) error {
			return p.sessionOn(ctx, args[0], false, func(s *session) error {
				err := s.printResults(context.WithoutCancel(ctx), ctx.Err() == nil)
				if ctx.Err() != nil && !s.allEnded() {
					return errors.New("stopped before the end. The same command goes on from here; a run that had acted on the bench will first need `labagent resolve`")
				}
				return err
			})
		}))
}

func (p *program) serveCommand() *cobra.Command {
	return p.withSpeed(newCommand("serve FILE", "Run the file's campaigns, stay up and take submissions", 1, 1,
		func(ctx context.Context, args []string) error {
			return p.sessionOn(ctx, args[0], true, nil)
		}))
}

func (p *program) withSpeed(cmd *cobra.Command) *cobra.Command {
	cmd.Flags().Float64Var(&p.speed, "speed", 0, "under --sim, run only `N` times faster than real time")
	return cmd
}
