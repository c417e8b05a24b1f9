package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"labagent/devices"
	"labagent/hal"
	"labagent/spec"
)

func (p *program) driversCommand() *cobra.Command {
	return newCommand("drivers [NAME]", "List the drivers, or show one's options and actions", 0, 1, func(_ context.Context, args []string) error {
		var names []string
		table := newTable(p.stdout)
		for _, d := range p.parts.Drivers {
			if len(args) > 0 && d.Name == args[0] {
				return devices.Describe(p.stdout, d)
			}
			names = append(names, d.Name)
			fmt.Fprintf(table, "%s\t%s\n", d.Name, d.Summary)
		}
		switch {
		case len(args) > 0:
			return usage("%s", spec.Unknown("driver", args[0], names))
		case p.json:
			return p.printJSON(map[string][]string{"drivers": names})
		}
		return table.Flush()
	})
}

func (p *program) portsCommand() *cobra.Command {
	return newCommand("ports", "List serial ports by their stable names, and buses", 0, 0, func(context.Context, []string) error {
		ports, err := hal.Ports()
		switch {
		case err != nil:
			return err
		case p.json:
			return p.printJSON(map[string][]hal.PortInfo{"ports": append([]hal.PortInfo{}, ports...)})
		case len(ports) == 0:
			return p.print(nil, "No ports or buses were found. Is the adapter plugged in, and is the bus turned on?")
		}
		table := newTable(p.stdout)
		for _, port := range ports {
			fmt.Fprintf(table, "%s\t%s\t%s\n", port.Kind, printable(port.Name), printable(port.Detail))
		}
		return table.Flush()
	})
}
