package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labagent/hal"
	"labagent/internal/claim"
	"labagent/internal/config"
	"labagent/internal/safety"
)

func (p *program) safeCommand() *cobra.Command {
	return newCommand("safe FILE", "Put every device in its safe state, while no agent runs", 1, 1, func(_ context.Context, args []string) error {
		var s safeOutcome
		if p.sim {
			r, err := p.assemble(fromFile(args[0]))
			if err != nil {
				return err
			}
			defer r.close()
			s = safeOutcome{devices: r.Devices, unconfirmed: safety.MakeSafe(r.Safety(), r.hardware.Clock())}
		} else {
			p.ignoreTerminalSignals(slog.New(slog.DiscardHandler))
			s = p.makeSafe(args[0])
		}
		if s.busy != nil {
			s.busy = fmt.Errorf("%w\nUse `labagent stop`. If it is `labagent do` or `call`, press Ctrl-C there, or `kill` the process: either makes its devices safe. As a last resort end it with kill -9, and try this again", s.busy)
		}
		if s.unreadable != nil {
			s.unreadable = usage("%w\nNothing was sent to what could not be read%s", s.unreadable, s.others())
		}
		if err := errors.Join(s.unreadable, s.busy, s.unconfirmed); err != nil {
			return err
		}
		done := strings.TrimSuffix("every device confirmed its safe state: "+s.names(), ": ")
		return p.print(map[string]string{"message": done}, "%s", done)
	})
}

// safeOutcome is what came of making the devices of a file safe.
type safeOutcome struct {
	devices     []*config.Device
	unreadable  error // what is wrong with the entries of other devices
	busy        error // those that another agent has
	unconfirmed error
}

func (s safeOutcome) names() string {
	names := make([]string, len(s.devices))
	for i, d := range s.devices {
		names[i] = d.Name
	}
	return strings.Join(names, ", ")
}

func (s safeOutcome) others() string {
	if len(s.devices) == 0 {
		return ""
	}
	return ". These were sent to their safe state: " + s.names()
}

// makeSafe needs only the devices' own entries in a bench file. It leaves alone those that another agent has.
func (p *program) makeSafe(path string) (s safeOutcome) {
	parts := p.configParts(hal.WallClock{})
	bench, unread := config.LoadForStopping(path, parts)
	parts.Hardware.Connect(hal.System())
	defer parts.Hardware.Close()
	busy := claim.InUse(claim.Folder, func() claim.Instruments { return instruments(bench.Devices) })
	bench.Devices = slices.DeleteFunc(bench.Devices, func(d *config.Device) bool {
		s.busy = errors.Join(s.busy, busy[d.Name])
		return busy[d.Name] != nil
	})
	s.devices, s.unreadable, s.unconfirmed = bench.Devices, unread, safety.MakeSafe(bench.Safety(), hal.WallClock{})
	return s
}
