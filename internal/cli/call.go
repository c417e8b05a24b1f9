package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/procedure"
	"labagent/spec"
)

func (p *program) callCommand() *cobra.Command {
	var h agent.HandCall
	cmd := newCommand("call FILE DEVICE.ACTION [key=value...]", "Do one action by hand, and show the bytes", 2, -1, func(ctx context.Context, args []string) error {
		r, err := p.assemble(fromFile(args[0]))
		if err != nil {
			return err
		}
		defer r.close()
		if err := r.prepareCall(&h, args[1], args[2:]); err != nil {
			return badInput{err}
		}
		h.Trace = func(e hal.Exchange) {
			fmt.Fprintf(p.stderr, "%s > %s\n", e.Port, procedure.Escape(e.Sent))
			if len(e.Received) > 0 {
				fmt.Fprintf(p.stderr, "%s < %s\n", e.Port, procedure.Escape(e.Received))
			}
		}
		results, err := p.handCall(ctx, r, h)
		if err != nil {
			return err
		}
		return p.print(results, "%s", cmp.Or(strings.Join(results.Equations(nil, spec.Value.String), "\n"), "done"))
	})
	cmd.Long = cmd.Short + ".\n\nLimits, port locks, interlocks and the latch hold as in a run. After anything but a\nreading the device goes to its safe state, so use --hold to watch a setpoint work."
	cmd.Flags().DurationVar(&h.Hold, "hold", 0, "leave the device as it was set for this `DURATION`, such as 30s")
	return cmd
}

func (p *program) handCall(ctx context.Context, r *rig, h agent.HandCall) (spec.Values, error) {
	if h.Action.Repeat == hal.Reading {
		return h.Read(ctx, r.hardware.Clock())
	}
	console := newConsole(p.stderr)
	defer console.close()
	log := slog.New(&logHandler{console: console, clock: r.hardware.Clock()})
	p.ignoreTerminalSignals(log)
	j, done, err := p.openJournal(r, log)
	if err != nil {
		return nil, err
	}
	defer done()
	return h.Do(ctx, r.Bench, j, r.hardware.Clock(), log)
}

// prepareCall fills in a call's device, action and checked values.
func (r *rig) prepareCall(h *agent.HandCall, target string, settings []string) (err error) {
	var known []string
	for _, d := range r.Devices {
		for _, action := range d.Actions() {
			if known = append(known, d.Name+"."+action.Name); known[len(known)-1] == target {
				h.Device, h.Action = d.Named, action
			}
		}
	}
	if h.Device == nil {
		return usage("%s", spec.Unknown("action", target, known))
	}
	with, err := parseValues(settings, func(key string) bool {
		return slices.ContainsFunc(h.Action.Parameters, func(p hal.Parameter) bool { return p.Name == key && p.Text })
	})
	if err != nil {
		return err
	}
	h.Sent, err = h.Action.Prepare(with)
	return err
}
