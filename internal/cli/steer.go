package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/agent"
	"labagent/internal/api"
	"labagent/optimizer/domain"
)

// The commands here are each one request to the agent.

func (p *program) campaignVerb(verb, short string) *cobra.Command {
	return newCommand(verb+" CAMPAIGN", short, 1, 1, func(ctx context.Context, args []string) error {
		return p.send(ctx, http.MethodPost, campaignPath(args[0])+"/"+verb, nil)
	})
}

func (p *program) resolveCommand() *cobra.Command {
	return newCommand("resolve CAMPAIGN RUN [retry|discard]", "Clean up after an interrupted run, and go on", 2, 3, func(ctx context.Context, args []string) error {
		return p.sendToRun(ctx, args, "resolve", api.Resolution{Decision: agent.Decision(strings.Join(args[2:], ""))})
	})
}

func (p *program) withdrawCommand() *cobra.Command {
	return newCommand("withdraw CAMPAIGN RUN", "Take a run that has not begun out of the queue", 2, 2, func(ctx context.Context, args []string) error {
		return p.sendToRun(ctx, args, "withdraw", nil)
	})
}

func (p *program) excludeCommand() *cobra.Command {
	var undo bool
	cmd := newCommand("exclude CAMPAIGN RUN [REASON...]", "Have the optimizer and the best results pass over a run", 2, -1, func(ctx context.Context, args []string) error {
		verb := "exclude"
		if undo {
			verb = "include"
		}
		return p.sendToRun(ctx, args, verb, api.Exclusion{Reason: strings.Join(args[2:], " ")})
	})
	cmd.Flags().BoolVar(&undo, "undo", false, "count the run again")
	return cmd
}

func (p *program) queueCommand() *cobra.Command {
	var point api.OwnPoint
	cmd := newCommand("queue CAMPAIGN [key=value...]", "Queue a point of your own, or a replicate", 1, -1, func(ctx context.Context, args []string) error {
		info, err := p.optimizerInfo(ctx, args[0])
		if err != nil {
			return err
		}
		point.Inputs, err = parseValues(args[1:], func(key string) bool {
			return !slices.ContainsFunc(info.Inputs, func(in domain.InputDescription) bool { return in.Key == key && in.Type != domain.Categorical })
		})
		if err != nil {
			return err
		}
		var run api.Queued
		if err := p.request(ctx, http.MethodPost, campaignPath(args[0])+"/runs", point, &run); err != nil {
			return err
		}
		return p.print(run, "%s\n%s", run.Message.Message, run.Inputs.ShortList(nil))
	})
	cmd.Flags().IntVar(&point.Replicate, "replicate", 0, "repeat the point of this `RUN`")
	return cmd
}

func (p *program) refillCommand() *cobra.Command {
	var next string
	var cmd *cobra.Command
	cmd = newCommand("refill SUPPLY [AMOUNT]", "Say that a supply is full again, or how much is left", 1, 2, func(ctx context.Context, args []string) error {
		var refill agent.Refill
		if number, err := strconv.Atoi(next); err == nil {
			refill.Next = &number
		} else if refill.NextWell = next; next == "" && cmd.Flags().Changed("next") {
			return usage("--next takes a number, or a plate's well")
		}
		if len(args) > 1 {
			amount, err := parseNumber("the amount", args[1])
			if err != nil {
				return err
			}
			refill.Amount = &amount
		}
		return p.send(ctx, http.MethodPost, "/supplies/"+url.PathEscape(args[0])+"/refill", refill)
	})
	cmd.Example = `  labagent refill vials               a full rack, from its first vial
  labagent refill vials --next 11     vials before 11 are used
  labagent refill vials 14            the last 14 are left
  labagent refill vials 14 --next 1   a rack with only its first 14 places filled
  labagent refill plate --next B7     wells before B7 are used`
	cmd.Flags().StringVar(&next, "next", "", "the `ITEM` to take next: its number, or a plate's well")
	return cmd
}

func (p *program) stopCommand() *cobra.Command {
	return newCommand("stop", "Emergency stop: make every device safe, and latch", 0, -1, func(ctx context.Context, _ []string) error {
		var stopped api.Stopped
		if err := p.request(ctx, http.MethodPost, "/stop", nil, &stopped); err != nil {
			return fmt.Errorf("%w\nThe stop is NOT confirmed. If no agent runs, `labagent safe FILE` makes the devices safe, and Ctrl-C ends a `labagent do` or `call`", err)
		}
		err := p.print(stopped, "%s", stopped.Message.Message)
		if len(stopped.Unconfirmed) > 0 {
			return errors.New(strings.Join(stopped.Unconfirmed, "\n"))
		}
		return err
	})
}

func (p *program) resetCommand() *cobra.Command {
	var reset api.Reset
	cmd := newCommand("reset", "Clear the latch, unless an interlock fails. Nothing moves until a resume", 0, 0, func(ctx context.Context, _ []string) error {
		return p.send(ctx, http.MethodPost, "/reset", reset)
	})
	cmd.Flags().BoolVar(&reset.Resume, "resume", false, "also resume the campaigns that the stop has halted")
	return cmd
}
