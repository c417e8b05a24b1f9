package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// checkOutcome is what `check --json` prints.
type checkOutcome struct {
	OK       bool             `json:"ok"`
	Faults   []string         `json:"faults"`
	Warnings []string         `json:"warnings"`
	Readings []*table.Reading `json:"readings,omitempty"`
	Modelled []string         `json:"modelled,omitempty"`
	Notes    []string         `json:"notes,omitempty"`
}

func (p *program) checkCommand() *cobra.Command {
	return newCommand("check FILE", "Report every fault in a bench file, and likely mistakes, touching nothing", 1, 1, func(_ context.Context, args []string) error {
		v := checkOutcome{Faults: []string{}, Warnings: []string{}}
		r, err := p.assemble(fromFile(args[0]))
		if err == nil {
			err = v.readTables(r.Bench)
		}
		if bad, ok := errors.AsType[badInput](err); ok {
			for _, fault := range spec.Split(bad.error) {
				v.Faults = append(v.Faults, fault.Error())
			}
			if p.json {
				return errors.Join(p.printJSON(v), err)
			}
			return err
		}
		if uncovered := r.emulators.Covers(); uncovered != nil && r.Sim.Exists() {
			r.Warnings = append(r.Warnings, spec.Split(uncovered)...)
		}
		p.printReadings(v.Readings)
		for _, protocol := range r.Protocols {
			v.Modelled = append(v.Modelled, protocol.Modelled()...)
		}
		for _, line := range slices.Concat(v.Notes, v.Modelled) {
			fmt.Fprintln(p.stderr, printable(line))
		}
		v.OK, v.Warnings = true, p.warn(append(r.Warnings, sourcesBeyond(r.Bench)...))
		return p.print(v, "%s is sound: %s, %s, %s.", args[0],
			spec.Counted(len(r.Devices), "device"), spec.Counted(len(r.Protocols), "protocol"), spec.Counted(len(r.Campaigns), "campaign"))
	})
}

// readTables says how each table that a bench file names is read.
func (v *checkOutcome) readTables(bench *config.Bench) error {
	v.Readings = bench.Readings
	for _, c := range bench.Campaigns {
		if c.Data == nil && c.Tables == nil {
			continue
		}
		plan, err := bench.Plan(c.Submission)
		if err != nil {
			return badInput{err}
		}
		if c.Data != nil {
			reading, err := results.ReadRuns(plan, c.DataName, c.Data, func(table.Result, *journal.Run) {})
			if err != nil {
				return badInput{err}
			}
			v.Readings = append(v.Readings, reading)
		}
		sources, err := readSourceTables(plan, c, nil)
		if err != nil {
			return err
		}
		for _, source := range sources {
			v.Readings, v.Notes = append(v.Readings, source.Reading), append(v.Notes, source.Account)
		}
	}
	return nil
}

func (p *program) printReadings(readings []*table.Reading) {
	for _, reading := range readings {
		fmt.Fprintln(p.stderr, printable(reading.String()))
	}
}

// warn prints warnings, and returns their texts.
func (p *program) warn(warnings []error) []string {
	texts := make([]string, len(warnings))
	for i, warning := range warnings {
		texts[i] = warning.Error()
		fmt.Fprintln(p.stderr, "warning:", printable(texts[i]))
	}
	return texts
}

func (p *program) schemaCommand() *cobra.Command {
	return newCommand("schema", "Print the JSON Schema of the bench file, for editors", 0, 0, func(context.Context, []string) error {
		schema, err := config.Schema(p.configParts(nil))
		if err != nil {
			return err
		}
		_, err = p.stdout.Write(schema)
		return err
	})
}
