package results

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"labagent/internal/config"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// ReadRuns is EachRun for a table of experiments in a file.
func ReadRuns(plan *config.Plan, name string, data []byte, use func(table.Result, *journal.Run)) (*table.Reading, error) {
	rows, reading, err := plan.ReadResults(name, data)
	if err != nil {
		return nil, err
	}
	return reading, EachRun(plan, rows, reading, use)
}

// EachRun passes each sound row of a table to use, with its run. The error lists
// the other rows. The reading hears what is worth knowing of them.
func EachRun(plan *config.Plan, rows iter.Seq[table.Result], reading *table.Reading, use func(table.Result, *journal.Run)) error {
	const mostFaults = 20
	var faults []error
	for row := range rows {
		r, err := RunOf(plan, row)
		point, pointErr := plan.Domain.Point(row.Inputs)
		if err = cmp.Or(pointErr, err); err != nil {
			if faults = append(faults, fmt.Errorf("%s, row %d: %w", reading.File, row.Line, err)); len(faults) == mostFaults {
				break
			}
			continue
		}
		if r.Status == journal.Completed {
			remarkOnMissing(plan.Domain, r, row.Line, reading)
			remarkOnOverrides(plan, r, row.Line, reading)
		} else if r.Status == journal.Failed && row.Failed == "" {
			reading.Remark(row.Line, "learned from as a bad condition, since a formula for an objective or a limit has no value")
		}
		if why := plan.Domain.Outside(point); why != "" && r.Status != journal.Waiting {
			reading.Remark(row.Line, "learned from, but never named best: "+why)
		}
		use(row, r)
	}
	return errors.Join(faults...)
}

// RunOf returns a row as a run without an id, with the outputs that are
// computed from it. A row without values is waiting.
func RunOf(plan *config.Plan, row table.Result) (*journal.Run, error) {
	r := &journal.Run{Source: journal.SourceImported, Inputs: row.Inputs, Actual: row.Actual, Entered: row.Values}
	err := CompleteImported(plan, r)
	switch {
	case row.Failed != "":
		r.State = journal.State{Status: journal.Failed, Blame: journal.BlameCondition, Reason: row.Failed, Actual: row.Actual, Outputs: map[string]float64{}}
	case row.Pending || onlyErrors(plan, row.Values):
		r.Status, r.Blame, r.Reason = journal.Waiting, "", ""
	}
	return r, err
}

// onlyErrors reports whether a row has no value but for standard deviations, which may be filled in ahead.
func onlyErrors(plan *config.Plan, values spec.Values) bool {
	sdKeys := plan.Protocol.SDKeys()
	for name := range values {
		if !slices.Contains(sdKeys, name) {
			return false
		}
	}
	return true
}

func remarkOnMissing(d *domain.Domain, r *journal.Run, line int, reading *table.Reading) {
	for _, o := range d.Outputs {
		_, given := r.Entered[o.Key]
		if _, known := r.Outputs[o.Key]; o.Judged() && !known && !given {
			reading.Remark(line, "no number for "+o.Key+", so never named best")
		}
	}
}

// remarkOnOverrides tells where a row gives an output that its formula puts
// elsewhere, by more than rounding explains.
func remarkOnOverrides(plan *config.Plan, r *journal.Run, line int, reading *table.Reading) {
	const rounding = 0.05
	for _, o := range plan.Domain.Outputs {
		key := o.Key
		given, entered := r.Entered[key]
		if !entered || given.IsText() || !plan.Protocol.Computes(key) {
			continue
		}
		others := maps.Clone(r.Entered)
		delete(others, key)
		if computed, known := plan.Forecast(r.Inputs, others).Values[key]; known && !computed.IsText() && math.Abs(computed.Float()-given.Float()) > rounding*math.Abs(given.Float()) {
			reading.Remark(line, "the table's "+key+" is taken, though its formula gives another value")
		}
	}
}

// CompleteImported gives an imported run the outputs that were entered for it, or are computed from those.
// If it is [Unjudgeable], it becomes a bad condition, as a run of the campaign's own would.
func CompleteImported(plan *config.Plan, r *journal.Run) (err error) {
	var failure error
	r.Status, r.Blame, r.Reason, r.Values = journal.Completed, "", "", r.Entered
	if len(plan.Protocol.Tasks)+len(plan.Protocol.Calculated) > 0 {
		forecast := plan.Forecast(r.Inputs, r.Entered)
		known, outputs := forecast.Values, plan.Domain.OutputKeys()
		maps.DeleteFunc(known, func(name string, _ spec.Value) bool { return !slices.Contains(outputs, name) })
		r.Values, failure = Merged(known, r.Entered), Unjudgeable(plan.Domain, forecast.Undefined)
	}
	r.Outputs, r.Bounds, err = Outputs(plan.Domain, r.Values)
	if failure != nil {
		r.Status, r.Blame, r.Reason, r.Outputs, r.Bounds = journal.Failed, journal.BlameCondition, failure.Error(), map[string]float64{}, nil
	}
	return err
}

// Fingerprint identifies a run's inputs and some of its values by 12 digits,
// which survive a spreadsheet's 15. Journals hold it, so it must not change.
func Fingerprint(r *journal.Run, values spec.Values) string {
	if r.Blame == journal.BlameCondition {
		values = nil
	}
	text := make([]byte, 0, 256)
	for _, part := range []spec.Values{r.Inputs, values} {
		for _, key := range slices.Sorted(maps.Keys(part)) {
			if text = append(text, key+"="...); part[key].IsText() {
				text = strconv.AppendQuote(text, part[key].String())
			} else {
				text = strconv.AppendFloat(text, part[key].Float(), 'g', 12, 64)
			}
			text = append(text, ',')
		}
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:12])
}
