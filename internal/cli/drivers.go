package cli

import (
	"cmp"
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"labagent/devices"
	"labagent/hal"
	"labagent/spec"
)

func (p *program) driversCommand() *cobra.Command {
	return newCommand("drivers [NAME]", "List the drivers, or show one's options and actions", 0, 1, func(_ context.Context, args []string) error {
		var names, lines []string
		for _, d := range p.parts.Drivers {
			if len(args) > 0 && d.Name == args[0] {
				return devices.Describe(p.stdout, d)
			}
			names = append(names, d.Name)
			lines = append(lines, d.Name+"\t"+d.Summary)
		}
		if len(args) > 0 {
			return usage("%s", spec.Unknown("driver", args[0], names))
		}
		return p.print(map[string][]string{"drivers": names}, "%s", aligned(lines...))
	})
}

func (p *program) portsCommand() *cobra.Command {
	return newCommand("ports", "List serial ports by their stable names, and buses", 0, 0, func(context.Context, []string) error {
		ports, err := hal.Ports()
		if err != nil {
			return err
		}
		var lines []string
		for _, port := range ports {
			lines = append(lines, fmt.Sprintf("%s\t%s\t%s", port.Kind, printable(port.Name), printable(port.Detail)))
		}
		text := cmp.Or(aligned(lines...), "No ports or buses were found. Is the adapter plugged in, and is the bus turned on?")
		return p.print(map[string][]hal.PortInfo{"ports": append([]hal.PortInfo{}, ports...)}, "%s", text)
	})
}
