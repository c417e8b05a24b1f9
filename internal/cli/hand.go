package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/api"
	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// order is a command line of do or call.
type order struct {
	verb             string
	file, name       string
	settings         []string
	keep, hold, wait duration
}

func (p *program) doCommand() *cobra.Command {
	return p.handCommand("do [FILE] ROUTINE [key=value...]", "Run a routine by hand, and show the bytes")
}

func (p *program) callCommand() *cobra.Command {
	return p.handCommand("call [FILE] DEVICE.ACTION [key=value...]", "Do one action by hand, and show the bytes")
}

func (p *program) handCommand(use, short string) *cobra.Command {
	o := order{verb: strings.Fields(use)[0]}
	cmd := newCommand(use, short, 1, -1, func(ctx context.Context, args []string) error {
		if len(args) > 1 && !strings.Contains(args[1], "=") {
			o.file, args = args[0], args[1:]
		}
		o.name, o.settings = args[0], args[1:]
		_, noFile := os.Stat(o.file)
		_, nameIsNoFile := os.Stat(o.name)
		switch {
		case o.keep > 0 && o.hold > 0:
			return usage("give either --keep, which returns at once, or --hold, which waits")
		case o.file == "" && nameIsNoFile == nil && slices.Contains([]string{".yaml", ".yml"}, filepath.Ext(o.name)):
			return usage("usage: labagent %s", use)
		case o.file == "":
			return p.orderFromMenu(ctx, o)
		case errors.Is(noFile, os.ErrNotExist):
			return usage("there is no bench file %s. Usage: labagent %s", o.file, use)
		}
		return p.orderFromFile(ctx, o)
	})
	cmd.Long = short + `.

Without FILE it goes to the running agent. With FILE it needs no agent, but goes
through one that is running that bench. Limits, interlocks and the latch hold as
in a run. Afterwards the devices go to their safe state, unless you give --hold or
--keep. Ctrl-C ends it, in the safe state.`
	cmd.Flags().Var(&o.hold, "hold", "wait for this `DURATION`, such as 30s, with the devices as they were set")
	cmd.Flags().Var(&o.keep, "keep", "return at once, and have the agent leave the devices as they were set for this `DURATION`")
	cmd.Flags().Var(&o.wait, "wait", "wait up to this `DURATION` for a run to leave the devices (default 3s)")
	return cmd
}

func (p *program) releaseCommand() *cobra.Command {
	return newCommand("release", "End what is being done by hand, and make the kept devices safe", 0, 0, func(ctx context.Context, _ []string) error {
		reply, err := p.release(ctx, "")
		if reply.Message.Message == "" {
			return err
		}
		return errors.Join(p.print(reply, "%s", reply.Message.Message), err)
	})
}

// duration is a flag that takes a length of time as the bench file does.
type duration time.Duration

func (d *duration) Type() string { return "duration" }

func (d *duration) String() string {
	if *d == 0 {
		return ""
	}
	return time.Duration(*d).String()
}

func (d *duration) Set(text string) error {
	parsed, ok := spec.ParseDuration(text)
	if !ok {
		return errors.New("give a duration with its unit, such as 30s, 5m or 2h")
	}
	*d = duration(parsed)
	return nil
}

func (o order) isAction() bool { return o.verb == "call" }

func (o order) offers(m api.Menu) []api.Offer {
	if o.isAction() {
		return m.Actions
	}
	return m.Routines
}

// read finds what the order names, and reads its values.
func (o order) read(m api.Menu) (spec.Values, error) {
	var known []string
	for _, offer := range o.offers(m) {
		if known = append(known, offer.Name); offer.Name == o.name {
			return parseValues(o.settings, func(key string) bool {
				return slices.ContainsFunc(offer.Parameters, func(p api.OfferParameter) bool { return p.Name == key && p.Text })
			})
		}
	}
	what, other := "routine", order{verb: "call"}
	if o.isAction() {
		what, other = "action", order{verb: "do"}
	}
	if slices.ContainsFunc(other.offers(m), func(offer api.Offer) bool { return offer.Name == o.name }) {
		return nil, usage("%s is no %s: use `labagent %s`", o.name, what, other.verb)
	}
	return nil, usage("%s", spec.Unknown(what, o.name, known))
}

func (o order) routine(b *config.Bench) (*procedure.Routine, error) {
	if device, action, _ := strings.Cut(o.name, "."); o.isAction() {
		return b.Action(device, action)
	}
	return b.Routine(o.name)
}

// orderFromMenu gives an order to whichever agent is at the address.
func (p *program) orderFromMenu(ctx context.Context, o order) error {
	var health api.Health
	err := p.request(ctx, http.MethodGet, "/health", nil, &health)
	if _, answered := errors.AsType[*api.Error](err); err != nil && !answered {
		return fmt.Errorf("%w\nWith no agent, name the bench file: `labagent %s`", err, strings.Join(append([]string{o.verb, "FILE", o.name}, o.settings...), " "))
	}
	var menu api.Menu
	if err == nil {
		err = p.request(ctx, http.MethodGet, "/routines", nil, &menu)
	}
	if err != nil {
		return err
	}
	if p.sim && health.Kind != journal.Simulated {
		return usage("the agent at %s has a bench that is %s, and you gave --sim: nothing was sent", p.listen, health.Kind)
	}
	with, err := o.read(menu)
	if err != nil {
		return err
	}
	if !p.sim && health.Kind == journal.Simulated {
		fmt.Fprintln(p.stderr, "This agent's bench is simulated.")
	}
	return p.orderThroughAgent(ctx, o, with)
}

func (p *program) orderFromFile(ctx context.Context, o order) error {
	r, err := p.assemble(fromFile(o.file))
	if err != nil {
		return err
	}
	defer r.close()
	h := agent.Request{Keep: time.Duration(o.hold), Trace: func(e hal.Exchange) {
		p.showExchange(e.Port, procedure.Escape(e.Sent), procedure.Escape(e.Received))
	}}
	if h.With, err = o.read(api.MenuOf(r.Bench)); err != nil {
		return err
	}
	if h.Routine, err = o.routine(r.Bench); err != nil {
		return badInput{err}
	}
	job, err := config.NewJob(h.Routine, h.With)
	if err != nil {
		return badInput{err}
	}
	h.With = job.With
	found, whyNot := p.findAgent(ctx, r, job.Devices())
	switch {
	case found:
		return p.orderThroughAgent(ctx, o, h.With)
	case o.keep > 0:
		return errors.Join(usage("--keep needs a running agent, which makes the devices safe when the time is over. With none, use --hold"), whyNot)
	}
	results, err := p.doAlone(ctx, r, h)
	if err != nil {
		return errors.Join(err, whyNot)
	}
	return p.printValues(results)
}

func (p *program) doAlone(ctx context.Context, r *rig, h agent.Request) (results spec.Values, err error) {
	clock := r.hardware.Clock()
	if call, _ := h.Routine.Tasks[0].Verb.(*procedure.Call); h.Routine.Action && !call.Acts() { // it needs no journal, and is allowed while the bench is stopped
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

func (p *program) showExchange(port, sent, received string) {
	fmt.Fprintf(p.stderr, "%s > %s\n", port, sent)
	if received != "" {
		fmt.Fprintf(p.stderr, "%s < %s\n", port, received)
	}
}

func (p *program) printValues(results spec.Values) error {
	if results == nil {
		results = spec.Values{}
	}
	return p.print(results, "%s", cmp.Or(strings.Join(results.Equations(nil, spec.Value.String), "\n"), "done"))
}
