package cli

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labagent/internal/api"
	"labagent/journal"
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
		var latest api.Jobs
		if err := p.request(ctx, http.MethodGet, "/jobs", nil, &latest); err != nil {
			return err
		}
		return p.print(o, "%s", describeOverview(o)+describeLastByHand(latest.Jobs))
	})
}

func (p *program) campaignStatus(ctx context.Context, name string) error {
	var c campaignOutcome
	if err := p.request(ctx, http.MethodGet, campaignPath(name), nil, &c.Campaign); err != nil {
		return err
	}
	var model api.Model
	if err := p.request(ctx, http.MethodGet, campaignPath(name)+"/model", nil, &model); err != nil {
		return err
	}
	c.Model = model.Findings
	info, err := p.optimizerInfo(ctx, name)
	if err != nil {
		return err
	}
	for _, in := range info.Inputs {
		c.keys = append(c.keys, in.Key)
	}
	for _, out := range info.Outputs {
		c.keys = append(c.keys, out.Key)
	}
	text := c.describe()
	if model.Revision < c.Revision && len(model.Suspects) > 0 {
		text += "\nThe suspect runs were found before the campaign's latest changes."
	}
	return p.print(c, "%s", text)
}

// describeLastByHand tells of the latest job by hand, if that has gone wrong.
func describeLastByHand(jobs []journal.Job) string {
	i := slices.IndexFunc(jobs, func(j journal.Job) bool { return j.Occasion == journal.ByHand })
	if i < 0 || jobs[i].Status != journal.Interrupted && jobs[i].Status != journal.Failed {
		return ""
	}
	j := jobs[i]
	return fmt.Sprintf("\n\nThe last job by hand, %s at %s, is %s: %s", j.Name, timeOfDay(j.StartTime), j.Status, spec.Readable(j.Reason))
}

func describeOverview(o api.Overview) string {
	lines := []string{fmt.Sprintf("labagent %s, %s bench, %s", o.Version, o.Kind, o.Status)}
	section := func(title string, rows int) {
		if rows > 0 {
			lines = append(lines, "", title)
		}
	}
	row := func(cells ...string) { lines = append(lines, "  "+strings.Join(cells, "\t")) }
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
		row(need.Kind, where, spec.Readable(need.Text))
	}
	section("Campaigns", len(o.Campaigns))
	for _, c := range o.Campaigns {
		row(c.Name, string(c.Status), glanceLine(c))
		if c.Reason != "" && c.Status != journal.CampaignSuspended && !c.Status.Ended() {
			row("", "", c.Reason)
		}
	}
	section("Jobs under way", len(o.Jobs))
	for _, j := range o.Jobs {
		row(j.Name, strings.TrimSpace(j.Campaign+" "+string(j.Occasion)), "since "+timeOfDay(j.StartTime), j.With.ShortList(nil))
	}
	section("Devices", len(o.Devices))
	for _, d := range o.Devices {
		detail := d.Campaign
		if d.State == "kept" {
			detail = "until " + timeOfDay(d.KeptUntil) + ", or `labagent release`"
		} else if d.Job > 0 {
			detail = cmp.Or(detail, string(journal.ByHand))
		}
		row(d.Name, strings.ReplaceAll(d.State, "_", " "), cmp.Or(spec.Readable(d.Error), detail))
	}
	section("Interlocks", len(o.Interlocks))
	for _, lock := range o.Interlocks {
		row(lock.Name, lock.Require, cmp.Or(spec.Readable(lock.Error), lock.Values.ShortList(nil)))
	}
	section("Supplies", len(o.Supplies))
	for _, s := range o.Supplies {
		left := fmt.Sprintf("%s of %s left", spec.Number(s.Left).Short(), strings.TrimSpace(fmt.Sprintf("%g %s", s.Capacity, s.Unit)))
		if s.NextWell != "" {
			left += fmt.Sprintf("; well %s is next", s.NextWell)
		} else if s.Next != nil {
			left += fmt.Sprintf("; number %d is next", *s.Next)
		}
		row(s.Name, left)
	}
	return aligned(lines...)
}
