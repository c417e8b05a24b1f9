package results

import (
	"bufio"
	"encoding/json"
	"io"
	"math"

	"labagent/internal/table"
	"labagent/journal"
	"labagent/optimizer/domain"
)

// Export writes all of a campaign's runs as csv, xlsx or json.
func Export(w io.Writer, format string, r *journal.Reader, name string, d *domain.Domain) error {
	if format == "json" {
		return WriteRuns(w, r, name, 0, math.MaxInt)
	}
	runs, err := journal.Collect(r.Runs(name, 0, journal.All))
	if err != nil {
		return err
	}
	return table.Export(w, format, d, runs)
}

// WriteRuns writes up to limit runs with ids above after, as {"runs": [...]}. It reads
// a page at a time, so neither memory nor the journal is tied up by a slow reader.
func WriteRuns(w io.Writer, r *journal.Reader, campaign string, after, limit int) error {
	const pageSize = 500
	out := bufio.NewWriter(w) // it keeps the first error for Flush
	_, _ = out.WriteString(`{"runs":[`)
	for separator := "\n"; limit > 0; limit -= pageSize {
		page, err := journal.Collect(r.Runs(campaign, after, min(limit, pageSize)))
		if err != nil {
			return err
		}
		for _, run := range page {
			text, err := json.Marshal(run)
			if err == nil {
				_, err = out.Write(append([]byte(separator), text...))
			}
			if err != nil {
				return err
			}
			separator, after = ",\n", run.ID
		}
		if len(page) < pageSize {
			break
		}
	}
	_, _ = out.WriteString("\n]}\n")
	return out.Flush()
}
