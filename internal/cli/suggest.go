package cli

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/spec"
)

func (p *program) suggestCommand() *cobra.Command {
	var data, learnFrom []string
	var protocol, name string
	var n int
	cmd := newCommand("suggest FILE", "Print the next experiments for tables of results, with no journal and no hardware", 1, 1, func(ctx context.Context, args []string) error {
		if n < 1 || n > agent.MaxBatch {
			return usage("-n must be from 1 to %d", agent.MaxBatch)
		}
		bench, err := config.Load(args[0], p.configParts(hal.WallClock{}))
		if err != nil {
			return badInput{err}
		}
		p.warn(bench.Warnings)
		campaign, err := p.campaignFor(bench, protocol, name)
		if err != nil {
			return err
		}
		if campaign, err = withSourceTables(campaign, learnFrom); err != nil {
			return err
		}
		return p.suggest(ctx, bench, campaign, data, n)
	})
	cmd.Flags().StringArrayVar(&data, "data", nil, "a `TABLE` of results, beside the campaign's own data; may be repeated. A row with blank outputs is pending")
	cmd.Flags().StringArrayVar(&learnFrom, "learn-from", nil, "a `TABLE` of a related experiment, beside those in the campaign's learn_from; may be repeated")
	cmd.Flags().IntVarP(&n, "count", "n", 1, "how many experiments")
	cmd.Flags().StringVar(&protocol, "protocol", "", "the protocol, if the file has several")
	cmd.Flags().StringVar(&name, "campaign", "", "the campaign whose settings hold, if the file has several")
	return cmd
}

// campaignFor returns the named campaign, or else a protocol's first that
// optimizes, or its first, or one on the defaults.
func (p *program) campaignFor(bench *config.Bench, protocol, name string) (config.Campaign, error) {
	var protocols, names []string
	for _, each := range bench.Protocols {
		protocols = append(protocols, each.Name)
	}
	switch {
	case protocol != "" && !slices.Contains(protocols, protocol):
		return config.Campaign{}, usage("%s", spec.Unknown("protocol", protocol, protocols))
	case protocol == "" && len(protocols) == 1:
		protocol = protocols[0]
	case protocol == "" && name == "":
		return config.Campaign{}, usage("%s has the protocols %v: name one with --protocol", bench.Source.Path, protocols)
	}
	campaigns := slices.DeleteFunc(slices.Clone(bench.Campaigns), func(c config.Campaign) bool { return protocol != "" && c.Protocol != protocol })
	for _, c := range campaigns {
		if names = append(names, c.Name); c.Name == name {
			return c, nil
		}
	}
	switch {
	case name != "":
		return config.Campaign{}, usage("%s", spec.Unknown("campaign", name, names))
	case len(campaigns) == 0:
		return config.Campaign{Name: "suggest", Protocol: protocol}, nil
	}
	chosen := campaigns[max(0, slices.IndexFunc(campaigns, func(c config.Campaign) bool { return c.Optimize == nil || *c.Optimize }))]
	if len(campaigns) > 1 {
		fmt.Fprintf(p.stderr, "Of the campaigns %s, this is for %s; --campaign names another.\n", strings.Join(names, ", "), chosen.Name)
	}
	return chosen, nil
}

func (p *program) suggest(ctx context.Context, bench *config.Bench, campaign config.Campaign, tables []string, n int) error {
	plan, err := bench.Plan(campaign.Submission)
	if err != nil {
		return badInput{err}
	}
	var files []results.DataFile
	if campaign.DataName != "" {
		files = append(files, results.DataFile{Name: campaign.DataName, Data: campaign.Data, Earlier: true})
	}
	for _, path := range tables {
		data, err := readInput(path)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(files, func(f results.DataFile) bool { return f.Name == path && bytes.Equal(f.Data, data) }) {
			files = append(files, results.DataFile{Name: path, Data: data})
		}
	}
	sources, err := readSourceTables(plan, campaign, files)
	if err != nil {
		return err
	}
	s, err := agent.Suggest(ctx, plan, p.seedOf([]config.Campaign{campaign}), files, sources, n)
	s.Readings = slices.Concat(bench.Readings, s.Readings)
	p.printReadings(s.Readings)
	for _, note := range s.Notes {
		fmt.Fprintln(p.stderr, printable(note))
	}
	if err != nil {
		return err
	}
	return p.printSuggestions(plan, s)
}

// suggestions is what `suggest --json` prints.
type suggestions struct {
	Suggestions []suggestion     `json:"suggestions"`
	Readings    []*table.Reading `json:"readings,omitempty"`
	Notes       []string         `json:"notes,omitempty"`
}

type suggestion struct {
	Inputs    spec.Values                     `json:"inputs"`
	Predicted map[string]optimizer.Prediction `json:"predicted,omitempty"`
	Note      string                          `json:"note,omitempty"`
}

func (p *program) printSuggestions(plan *config.Plan, suggested agent.Suggested) error {
	header := plan.Domain.InputKeys()
	all, rows := []suggestion{}, [][]*spec.Value{}
	for i, s := range suggested.Points {
		inputs, row := plan.Domain.Values(s.Point), []*spec.Value{}
		for _, key := range header {
			row = append(row, new(inputs[key]))
		}
		all, rows = append(all, suggestion{inputs, s.Predicted, s.Note}), append(rows, row)
		if s.Note != "" && (i == 0 || s.Note != suggested.Points[i-1].Note) {
			fmt.Fprintln(p.stderr, printable(s.Note))
		}
	}
	if p.json {
		return p.printJSON(suggestions{all, suggested.Readings, suggested.Notes})
	}
	return table.Write(p.stdout, "csv", header, slices.Values(rows))
}
