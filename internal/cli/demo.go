package cli

import (
	"cmp"
	"context"
	"net"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"labagent/internal/config"
)

// demoSpeed makes the demo on a terminal last about fifteen seconds.
const demoSpeed = 3

func (p *program) demoCommand() *cobra.Command {
	return p.withSpeed(newCommand("demo", "Run the multiplication campaign, with no file and no hardware", 0, 0, func(ctx context.Context, _ []string) error {
		text, err := example(defaultExample)
		if err != nil {
			return err
		}
		folder, err := os.MkdirTemp("", "labagent-demo-")
		if err != nil {
			return err
		}
		defer os.RemoveAll(folder)
		p.sim, p.journal = true, cmp.Or(p.journal, filepath.Join(folder, simJournal))
		if p.listen == defaultAddress {
			p.listen = defaultOrFreeAddress()
		}
		source := config.Source{Path: defaultExample + ".yaml", Text: text}
		load := func(parts config.Parts) (*config.Bench, error) { return config.Read(source, parts) }
		if !isTerminal(p.stdout) || p.listen == "off" {
			return p.session(ctx, load, false, func(s *session) error { return s.printResults(ctx, false) })
		}
		p.speed = cmp.Or(p.speed, demoSpeed)
		return p.demoOnTerminal(ctx, load)
	}))
}

func defaultOrFreeAddress() string {
	probe, err := net.Listen("tcp", defaultAddress)
	if err != nil {
		return "127.0.0.1:0"
	}
	_ = probe.Close()
	return defaultAddress
}

// demoOnTerminal shows the results once the campaign ends, and keeps the page up.
func (p *program) demoOnTerminal(ctx context.Context, load loader) error {
	p.onEnded = func(s *session) {
		text := "\n"
		if c, err := s.outcomeOf(ctx, s.rig.Campaigns[0].Name, false); err == nil {
			text += c.describe() + "\n\n"
		}
		s.console.println(text + "The dashboard stays up at " + s.url + " until Ctrl-C.")
	}
	return p.session(ctx, load, true, nil)
}
