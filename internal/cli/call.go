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
	var h agent.Request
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
	cmd.Flags().DurationVar(&h.Keep, "hold", 0, "leave the device as it was set for this `DURATION`, such as 30s")
	return cmd
}

func (p *program) handCall(ctx context.Context, r *rig, h agent.Request) (results spec.Values, err error) {
	clock := r.hardware.Clock()
	if call := h.Routine.Tasks[0].Verb.(*procedure.Call); !call.Acts() { // it needs no journal, and is allowed while the bench is stopped
		<-hal.Start(clock, func() { results, err = call.Device.Perform(hal.WithTrace(ctx, h.Trace), call.Action, h.With) })
		return results, err
	}
	console := newConsole(p.stderr)
	defer console.close()
	log := slog.New(&logHandler{console: console, clock: clock})
	p.ignoreTerminalSignals(log)
	j, done, err := p.openJournal(r, log)
	if err != nil {
		return nil, err
	}
	defer done()
	job, err := agent.DoAlone(ctx, agent.Options{Bench: r.Bench, Journal: j, Clock: clock, Log: log}, h)
	return job.Values, err
}

// prepareCall fills in a call's action and checked values.
func (r *rig) prepareCall(h *agent.Request, target string, settings []string) (err error) {
	device, action, _ := strings.Cut(target, ".")
	if h.Routine, err = r.Action(device, action); err != nil {
		return err
	}
	with, err := parseValues(settings, func(key string) bool {
		return slices.ContainsFunc(h.Routine.Parameters, func(p hal.Parameter) bool { return p.Name == key && p.Text })
	})
	if err != nil {
		return err
	}
	h.With, err = h.Routine.Prepare(with)
	return err
}
