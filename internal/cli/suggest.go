package cli

import (
	"context"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

func (p *program) suggestCommand() *cobra.Command {
	var data, protocol string
	var n int
	cmd := newCommand("suggest FILE", "Print the next experiments for a table of results, with no journal and no hardware", 1, 1, func(ctx context.Context, args []string) error {
		if n < 1 || n > agent.MaxBatch {
			return usage("-n must be from 1 to %d", agent.MaxBatch)
		}
		bench, err := config.Load(args[0], p.configParts(hal.WallClock{}))
		if err != nil {
			return badInput{err}
		}
		p.warn(bench.Warnings)
		campaign, err := campaignFor(bench, protocol)
		if err != nil {
			return err
		}
		if data != "" {
			campaign.DataName = data
			if campaign.Data, err = readInput(data); err != nil {
				return err
			}
		}
		return p.suggest(ctx, bench, campaign, n)
	})
	cmd.Flags().StringVar(&data, "data", "", "the `TABLE` of results so far; a row with blank outputs is pending")
	cmd.Flags().IntVarP(&n, "count", "n", 1, "how many experiments")
	cmd.Flags().StringVar(&protocol, "protocol", "", "the protocol, if the file has several")
	return cmd
}

// campaignFor returns the file's first campaign of a protocol, for its seed,
// constants and data, or else one on the defaults.
func campaignFor(bench *config.Bench, protocol string) (config.Campaign, error) {
	var names []string
	for _, p := range bench.Protocols {
		names = append(names, p.Name)
	}
	switch {
	case protocol == "" && len(names) == 1:
		protocol = names[0]
	case protocol == "":
		return config.Campaign{}, usage("%s has the protocols %v: name one with --protocol", bench.Source.Path, names)
	case !slices.Contains(names, protocol):
		return config.Campaign{}, usage("%s", spec.Unknown("protocol", protocol, names))
	}
	for _, c := range bench.Campaigns {
		if c.Protocol == protocol && (c.Optimize == nil || *c.Optimize) {
			return c, nil
		}
	}
	return config.Campaign{Submission: config.Submission{Name: "suggest", Protocol: protocol}}, nil
}

func (p *program) suggest(ctx context.Context, bench *config.Bench, campaign config.Campaign, n int) error {
	plan, err := bench.Plan(campaign.Submission)
	var rows []table.Result
	if err == nil && campaign.DataName != "" {
		rows, _, err = plan.ReadResults(campaign.DataName, campaign.Data)
	}
	if err != nil {
		return badInput{err}
	}
	for _, row := range rows {
		if point, err := plan.Domain.Point(row.Inputs); err == nil && slices.ContainsFunc(plan.Domain.Inputs, unknownName(row)) {
			fmt.Fprintln(p.stderr, plain(fmt.Sprintf("%s: row %d is learned from, but lies outside the domain: %v", campaign.DataName, row.Line, plan.Domain.Check(point))))
		}
	}
	runs, err := agent.RunsOf(plan, rows, &table.Reading{File: campaign.DataName})
	if err != nil {
		return badInput{err}
	}
	suggestions, err := agent.Suggest(ctx, plan, p.seedOf([]config.Campaign{campaign}), runs, n)
	if err != nil {
		return err
	}
	if len(suggestions) < n {
		fmt.Fprintf(p.stderr, "Only %s could be found that the table does not have.\n", count(len(suggestions), "feasible point"))
	}
	return p.printSuggestions(plan, suggestions)
}

// unknownName finds a category that a row spells in a way of its own, which may be a slip.
func unknownName(row table.Result) func(domain.Input) bool {
	return func(in domain.Input) bool {
		return in.Type == domain.Categorical && !slices.Contains(in.Names, row.Inputs[in.Key].String())
	}
}

type suggestion struct {
	Inputs    spec.Values                     `json:"inputs"`
	Predicted map[string]optimizer.Prediction `json:"predicted,omitempty"`
	Note      string                          `json:"note,omitempty"`
}

func (p *program) printSuggestions(plan *config.Plan, suggestions []optimizer.Suggestion) error {
	var header []string
	for _, in := range plan.Domain.Inputs {
		header = append(header, in.Key)
	}
	all, rows := []suggestion{}, [][]*spec.Value{}
	for i, s := range suggestions {
		inputs, row := plan.Domain.Values(s.Point), []*spec.Value{}
		for _, key := range header {
			row = append(row, new(inputs[key]))
		}
		all, rows = append(all, suggestion{inputs, s.Predicted, s.Note}), append(rows, row)
		if s.Note != "" && (i == 0 || s.Note != suggestions[i-1].Note) {
			fmt.Fprintln(p.stderr, plain(s.Note))
		}
	}
	if p.json {
		return p.printJSON(map[string][]suggestion{"suggestions": all})
	}
	return table.Write(p.stdout, "csv", header, slices.Values(rows))
}
