package table

import (
	"cmp"
	"io"
	"maps"
	"slices"
	"time"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Export writes a campaign's runs as "csv" or "xlsx", in a form that [Results]
// reads back. After the inputs and outputs come only the columns that some run
// has a value for.
func Export(w io.Writer, format string, d *domain.Domain, runs []journal.Run) error {
	columns := exportColumns(d, runs)
	header := make([]string, len(columns))
	for i, c := range columns {
		header[i] = c.heading
	}
	return Write(w, format, header, func(yield func([]*spec.Value) bool) {
		row := make([]*spec.Value, len(columns))
		for r := range runs {
			for i, c := range columns {
				row[i] = c.value(&runs[r])
			}
			if !yield(row) {
				return
			}
		}
	})
}

type exportColumn struct {
	heading string
	value   func(*journal.Run) *spec.Value
}

func exportColumns(d *domain.Domain, runs []journal.Run) []exportColumn {
	var columns []exportColumn
	always := func(heading string, value func(*journal.Run) *spec.Value) {
		if !slices.ContainsFunc(columns, func(c exportColumn) bool { return c.heading == heading }) {
			columns = append(columns, exportColumn{heading, value})
		}
	}
	ifAny := func(heading string, value func(*journal.Run) *spec.Value) {
		for i := range runs {
			if value(&runs[i]) != nil {
				always(heading, value)
				return
			}
		}
	}
	own := ownColumns(d)
	always(own.id, func(r *journal.Run) *spec.Value { return numberCell(float64(r.ID), true) })
	always(own.status, func(r *journal.Run) *spec.Value { return textCell(string(r.Verdict())) })
	always(own.source, func(r *journal.Run) *spec.Value { return textCell(r.Source) })
	ifAny(own.control, func(r *journal.Run) *spec.Value { return textCell(r.Control) })
	for _, in := range d.Inputs {
		always(in.Key, func(r *journal.Run) *spec.Value { return valueCell(in.Key, r.Inputs) })
	}
	for _, o := range d.Outputs {
		always(o.Key, func(r *journal.Run) *spec.Value {
			y, ok := r.Outputs[o.Key]
			return cmp.Or(numberCell(y, ok), valueCell(o.Key, r.Bounds))
		})
	}
	for _, in := range d.Inputs {
		ifAny(measuredKey(in.Key), func(r *journal.Run) *spec.Value { return valueCell(in.Key, r.Actual) })
	}
	ifAny(own.blame, func(r *journal.Run) *spec.Value { return textCell(string(r.Blame)) })
	ifAny(own.reason, func(r *journal.Run) *spec.Value { return textCell(r.Reason) })
	ifAny(own.excluded, func(r *journal.Run) *spec.Value {
		if r.Excluded {
			return textCell("yes")
		}
		return nil
	})
	ifAny(own.excluded+"_because", func(r *journal.Run) *spec.Value { return textCell(r.WhyExcluded) })
	for _, key := range valueKeys(runs) {
		always(key, func(r *journal.Run) *spec.Value { return valueCell(key, r.Entered, r.Values) })
	}
	for _, o := range d.Outputs {
		ifAny("predicted_"+o.Key, func(r *journal.Run) *spec.Value { p, ok := r.Predicted[o.Key]; return numberCell(p.Mean, ok) })
		ifAny("predicted_sd_"+o.Key, func(r *journal.Run) *spec.Value { p, ok := r.Predicted[o.Key]; return numberCell(p.SD, ok) })
	}
	ifAny(own.started, func(r *journal.Run) *spec.Value { return timeCell(r.StartTime) })
	ifAny(own.ended, func(r *journal.Run) *spec.Value { return timeCell(r.EndTime) })
	ifAny(own.note, func(r *journal.Run) *spec.Value { return textCell(r.Note) })
	return columns
}

// valueKeys lists the task values that any run has, such as vial.number.
func valueKeys(runs []journal.Run) []string {
	all := spec.Values{}
	for i := range runs {
		maps.Copy(all, runs[i].Values)
		maps.Copy(all, runs[i].Entered)
	}
	// A loop's own sum(x) may be of its last inner loop alone, and would belie the output of that formula.
	maps.DeleteFunc(all, func(name string, _ spec.Value) bool { return spec.IsTally(name) })
	return slices.Sorted(maps.Keys(all))
}

func numberCell(x float64, known bool) *spec.Value {
	if !known {
		return nil
	}
	return new(spec.Number(x))
}

func textCell(text string) *spec.Value {
	if text == "" {
		return nil
	}
	return new(spec.Text(text))
}

func timeCell(t time.Time) *spec.Value {
	if t.IsZero() {
		return nil
	}
	return textCell(t.Format(time.RFC3339))
}

func valueCell(key string, from ...spec.Values) *spec.Value {
	for _, values := range from {
		if v, ok := values[key]; ok {
			return &v
		}
	}
	return nil
}
