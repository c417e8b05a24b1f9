package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
)

func (p *program) acceptCommand() *cobra.Command {
	var reason string
	cmd := newCommand("accept FILE CAMPAIGN PLACE... --reason TEXT", "Let a campaign go on after a recalibration or another named change to its file", 3, -1,
		func(_ context.Context, args []string) error {
			accepted, err := p.accept(args[0], args[1], args[2:], reason)
			if err != nil {
				return err
			}
			var lines []string
			for _, e := range accepted.Changes {
				lines = append(lines, config.DescribeEdit(e))
			}
			return p.print(results.AcceptedChanges(accepted), "Accepted for campaign %s, from run %d on:\n  %s\nEarlier runs keep the file that they had. Start labagent again to go on.",
				args[1], accepted.FromRun(), strings.Join(lines, "\n  "))
		})
	cmd.Flags().StringVar(&reason, "reason", "", "why old and new results are still comparable: `TEXT` that the journal and the report keep")
	return cmd
}

// accept claims no instrument, since it uses none.
func (p *program) accept(path, campaign string, places []string, reason string) (none journal.Acceptance, err error) {
	var kind journal.Kind
	// Opening it for writing would create a journal that is not there.
	if err := p.reading(func(r *journal.Reader) error { kind = r.Kind(); return nil }); err != nil {
		return none, err
	}
	r, err := p.assemble(fromFile(path))
	if err != nil {
		return none, err
	}
	defer r.close()
	if r.kind != kind {
		return none, usage("nothing was accepted: journal %s holds %s results, and these would be %s. The two are never mixed", p.journalPath(), kind, r.kind)
	}
	j, err := journal.Open(p.journalPath(), kind)
	if err != nil {
		return none, fmt.Errorf("nothing was accepted: %w\nIf an agent is running, end it first; for the service, `sudo systemctl stop labagent`", err)
	}
	defer j.Close()
	return agent.Accept(agent.Options{Bench: r.Bench, Journal: j, Clock: r.hardware.Clock(), Restore: p.restore, Version: programVersion()}, campaign, places, reason)
}
