package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/api"
	"labagent/internal/results"
	"labagent/spec"
)

func (p *program) statusCommand() *cobra.Command {
	return newCommand("status [CAMPAIGN]", "Show what needs a person, and how far the campaigns are", 0, 1, func(ctx context.Context, args []string) error {
		if len(args) == 1 {
			return p.campaignStatus(ctx, args[0])
		}
		var o api.Overview
		if err := p.request(ctx, http.MethodGet, "/overview", nil, &o); err != nil {
			return err
		}
		return p.print(o, "%s", describeOverview(o))
	})
}

func (p *program) campaignStatus(ctx context.Context, name string) error {
	var c results.Campaign
	if err := p.request(ctx, http.MethodGet, campaignPath(name), nil, &c); err != nil {
		return err
	}
	info, err := p.optimizerInfo(ctx, name)
	if err != nil {
		return err
	}
	var keys []string
	for _, in := range info.Inputs {
		keys = append(keys, in.Key)
	}
	for _, out := range info.Outputs {
		keys = append(keys, out.Key)
	}
	var text strings.Builder
	writeCampaign(&text, c, keys)
	return p.print(c, "%s", strings.TrimSuffix(text.String(), "\n"))
}

func describeOverview(o api.Overview) string {
	var text strings.Builder
	table := newTable(&text)
	section := func(title string, rows int) {
		if rows > 0 {
			fmt.Fprintf(table, "\n%s\n", title)
		}
	}
	fmt.Fprintf(table, "labagent %s, %s bench, %s\n", o.Version, o.Kind, o.Status)
	section("Needs a person", len(o.Needs))
	for _, need := range o.Needs {
		where := need.Campaign
		if need.Kind == "manual" {
			where += fmt.Sprint(" run ", need.Run)
		}
		if len(need.Values) > 0 {
			need.Text += " (enter " + strings.Join(need.Values, ", ") + ")"
		} else if need.Task != "" {
			need.Text += " (confirm with --task " + need.Task + ")"
		}
		fmt.Fprintf(table, "  %s\t%s\t%s\n", need.Kind, where, spec.Readable(need.Text))
	}
	section("Campaigns", len(o.Campaigns))
	for _, c := range o.Campaigns {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", c.Name, c.Status, glanceLine(c))
	}
	section("Devices", len(o.Devices))
	for _, d := range o.Devices {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", d.Name, strings.ReplaceAll(d.State, "_", " "), cmp.Or(spec.Readable(d.Error), d.Campaign))
	}
	section("Interlocks", len(o.Interlocks))
	for _, lock := range o.Interlocks {
		fmt.Fprintf(table, "  %s\t%s\t%s\n", lock.Name, lock.Require, cmp.Or(spec.Readable(lock.Error), listValues(lock.Values)))
	}
	section("Supplies", len(o.Supplies))
	for _, s := range o.Supplies {
		left := fmt.Sprintf("%s of %s left", spec.Number(s.Left).Short(), strings.TrimSpace(fmt.Sprintf("%g %s", s.Capacity, s.Unit)))
		if s.Next != nil {
			left += fmt.Sprintf("; number %d is next", *s.Next)
		}
		fmt.Fprintf(table, "  %s\t%s\n", s.Name, left)
	}
	_ = table.Flush() // it is in memory
	return strings.TrimSuffix(text.String(), "\n")
}
