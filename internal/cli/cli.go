// Package cli is the command line. It wires the parts together, and picks
// real or simulated transports and clock.
package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/agent"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/beacon"
	"labagent/optimizer/command"
	"labagent/optimizer/grid"
	"labagent/optimizer/random"
)

// version is set by the linker in a release.
var version string

// programVersion returns the release, or else the commit that the program was built from.
func programVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "(devel)" {
		return cmp.Or(version, info.Main.Version, "dev")
	}
	return cmp.Or(version, "dev")
}

// Parts is what bench files may name.
type Parts struct {
	Drivers    []hal.Driver
	Optimizers []optimizer.Type
}

// Stock returns the parts that come with labagent.
func Stock() Parts {
	return Parts{Drivers: devices.All(), Optimizers: []optimizer.Type{bayes.Type(), grid.Type(), random.Type(), command.Type()}}
}

func (p Parts) check() error {
	var faults []error
	taken := map[string]bool{}
	claim := func(name string) {
		if taken[name] {
			faults = append(faults, fmt.Errorf("this program has the %s twice", name))
		}
		taken[name] = true
	}
	for _, d := range p.Drivers {
		claim("driver " + d.Name)
	}
	for _, t := range p.Optimizers {
		claim("optimizer " + t.Name)
		_, err := beacon.Schema(t)
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}

const defaultAddress = "127.0.0.1:8070"

// program is one invocation: its parts, streams and common flags.
type program struct {
	parts          Parts
	stdout, stderr io.Writer

	journal string
	listen  string
	sim     bool
	speed   float64
	seed    *uint64
	json    bool

	repeated error // a flag was given two values
	accepted bool  // the command line has passed the parser

	began bool // an agent has taken over the care of the devices
	// onEnded is called once the file's campaigns have ended, if progress is being shown.
	onEnded func(*session)
}

// badInput is a fault in the command line or in a file, which exits with 2.
type badInput struct{ error }

func (b badInput) Unwrap() error { return b.error }

func usage(format string, args ...any) error { return badInput{fmt.Errorf(format, args...)} }

// Run carries out a command line, and returns the exit status.
func Run(parts Parts, args []string, stdout, stderr io.Writer) int {
	ctx, stop := signal.NotifyContext(context.Background(), endingSignals()...)
	defer stop()
	p := &program{parts: parts, stdout: stdout, stderr: stderr}
	err := p.root(args).ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	fmt.Fprintln(stderr, printable(err.Error()))
	reason, _, _ := strings.Cut(printable(err.Error()), "\n")
	notifySystemd("STATUS=" + reason) // systemd's own lines can push it out of the few that `systemctl status` shows
	if !p.accepted {
		fmt.Fprintln(stderr, "`labagent --help` lists the commands, and `labagent COMMAND --help` explains one.")
	}
	if _, bad := errors.AsType[badInput](err); bad || !p.accepted || errors.Is(err, agent.ErrInvalid) {
		return 2
	}
	return 1
}

// root returns the command tree for a command line.
func (p *program) root(args []string) *cobra.Command {
	var seed uint64
	root := &cobra.Command{
		Use: "labagent", Version: programVersion(), SilenceErrors: true, SilenceUsage: true,
		Short: "labagent turns a small computer and bench instruments into a self-driving experiment.",
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			if cmd.Flags().Changed("seed") {
				p.seed = &seed
			}
			if err := cmd.ValidateRequiredFlags(); err != nil {
				return err
			}
			// No typing mistake keeps a device from its safe state: run and serve refuse once they have seen to that.
			p.repeated = refuseRepeats(cmd, args)
			if p.repeated != nil && !slices.Contains([]string{"safe", "stop", "run", "serve"}, cmd.Name()) {
				return p.repeated
			}
			p.accepted = true
			if err := p.parts.check(); err != nil {
				return badInput{err}
			}
			return nil
		},
	}
	root.SetArgs(args)
	root.SetOut(p.stdout)
	root.SetErr(p.stderr)
	flags := root.PersistentFlags()
	flags.StringVar(&p.journal, "journal", "", "the journal `FILE` (default labagent.db, or labagent.sim.db under --sim)")
	flags.StringVar(&p.listen, "listen", cmp.Or(os.Getenv("LABAGENT_LISTEN"), defaultAddress), "the agent's `ADDRESS`, or off")
	flags.BoolVar(&p.sim, "sim", false, "simulate every device, in virtual time")
	flags.Uint64Var(&seed, "seed", 0, "the seed `N` of the optimizer and the simulator, in place of the file's")
	flags.BoolVar(&p.json, "json", false, "print results as JSON")

	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, c := range commands {
			c.GroupID = title
			root.AddCommand(c)
		}
	}
	group("Set up", p.demoCommand(), p.initCommand(), p.checkCommand(), p.driversCommand(), p.portsCommand(), p.emulateCommand(), p.schemaCommand())
	group("Run", p.runCommand(), p.serveCommand(), p.acceptCommand(), p.suggestCommand(), p.safeCommand())
	group("Steer a running agent", p.statusCommand(), p.paramsCommand(), p.insightCommand(), p.resultCommand(), p.resolveCommand(),
		p.queueCommand(), p.withdrawCommand(), p.excludeCommand(), p.refillCommand(), p.stopCommand(), p.resetCommand(),
		p.campaignVerb("pause", "Let the current run finish, and begin no other"),
		p.campaignVerb("resume", "Go on after a pause, a reset or too many failures"),
		p.campaignVerb("cancel", "Abort the current run, clean up and end the campaign"))
	group("Work by hand", p.doCommand(), p.callCommand(), p.releaseCommand())
	group("Read the journal", p.exportCommand(), p.reportCommand(), p.replayCommand(), p.backupCommand())
	return root
}

// refuseRepeats refuses two values for a flag that holds one, of which the parser keeps only the last.
func refuseRepeats(cmd *cobra.Command, args []string) error {
	flags, given := pflag.NewFlagSet("", pflag.ContinueOnError), map[string]string{}
	flags.AddFlagSet(cmd.Flags())
	flags.SetOutput(io.Discard)
	return flags.ParseAll(args, func(flag *pflag.Flag, value string) error {
		_, isList := flag.Value.(pflag.SliceValue)
		if first, twice := given[flag.Name]; twice && first != value && !isList {
			return usage("--%s takes one value, but is given both %q and %q", flag.Name, first, value)
		}
		given[flag.Name] = value
		return nil
	})
}

// action is the body of a command.
type action func(ctx context.Context, args []string) error

// newCommand makes a command that takes from least to most arguments; most < 0 is no limit.
func newCommand(use, short string, least, most int, do action) *cobra.Command {
	return &cobra.Command{
		Use: use, Short: short,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < least || most >= 0 && len(args) > most {
				return fmt.Errorf("usage: %s", cmd.UseLine())
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error { return do(cmd.Context(), args) },
	}
}

func (p *program) printJSON(v any) error {
	encoder := json.NewEncoder(p.stdout)
	encoder.SetIndent("", "  ")
	return encoder.Encode(v)
}

// print gives a result as JSON under --json, and otherwise as a sentence.
func (p *program) print(v any, format string, args ...any) error {
	if p.json {
		return p.printJSON(v)
	}
	_, err := fmt.Fprintln(p.stdout, printable(fmt.Sprintf(format, args...)))
	return err
}
