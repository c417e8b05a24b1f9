package cli

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"slices"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/spec"
)

// withSourceTables adds the tables of --learn-from to a campaign's own.
func withSourceTables(c config.Campaign, paths []string) (config.Campaign, error) {
	c.LearnFrom, c.Tables = slices.Clone(c.LearnFrom), maps.Clone(c.Tables)
	for _, path := range paths {
		data, err := readInput(path)
		if err != nil {
			return c, err
		}
		if !config.NamesTable(path) {
			path = "./" + path
		}
		if err := c.AddTable(path, data); err != nil {
			return c, usage("--learn-from: %v", err)
		}
		c.LearnFrom = append(c.LearnFrom, path)
	}
	return c, nil
}

// readSourceTables reads the tables that a campaign learns from. None may be among its own results.
func readSourceTables(plan *config.Plan, c config.Campaign, own []results.DataFile) (sources []results.Source, err error) {
	for _, name := range c.LearnFrom {
		if !config.NamesTable(name) {
			continue
		}
		if i := slices.IndexFunc(own, func(f results.DataFile) bool { return bytes.Equal(f.Data, c.Tables[name]) }); i >= 0 {
			return nil, usage("%s is given both to learn from and as the campaign's own results; give it as one or the other", own[i].Name)
		}
		source, err := results.ReadSourceTable(plan, name, c.Tables[name])
		if err != nil {
			return nil, badInput{err}
		}
		sources = append(sources, source)
	}
	return sources, nil
}

// sourcesBeyond tells of each campaign in learn_from that the file does not have, since check opens no journal.
func sourcesBeyond(bench *config.Bench) (warnings []error) {
	var names []string
	for _, c := range bench.Campaigns {
		names = append(names, c.Name)
	}
	for i, c := range bench.Campaigns {
		for _, name := range c.LearnFrom {
			if config.NamesTable(name) || slices.Contains(names, name) {
				continue
			}
			text := fmt.Sprintf("%s: campaign %s learns from %s, which is not in this file, so the journal must have it", bench.Source.Path, c.Name, name)
			if nearest := spec.Nearest(name, slices.Concat(names[:i], names[i+1:])); nearest != "" {
				text += fmt.Sprintf("; did you mean %q?", nearest)
			}
			warnings = append(warnings, errors.New(text))
		}
	}
	return warnings
}
