package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

func (p *program) emulateCommand() *cobra.Command {
	return newCommand("emulate FILE", "Serve the file's emulated instruments on pseudo-terminals", 1, 1, func(ctx context.Context, args []string) error {
		p.sim = false // the other end of a pseudo-terminal lives in real time
		r, err := p.assemble(fromFile(args[0]))
		if err != nil {
			return err
		}
		paths, err := r.emulators.ServePTYs(ctx)
		if err != nil {
			return err
		}
		if len(paths) == 0 {
			return usage("%s has no serial instrument that can be emulated", args[0])
		}
		var lines []string
		for _, name := range slices.Sorted(maps.Keys(paths)) {
			lines = append(lines, name+"\t"+paths[name])
		}
		if err := p.print(paths, "%s", aligned(lines...)); err != nil {
			return err
		}
		fmt.Fprintln(p.stderr, "Give these as the devices' ports in a copy of the file. They are served until Ctrl-C.")
		<-ctx.Done()
		return nil
	})
}
