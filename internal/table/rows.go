package table

import (
	"regexp"
	"slices"
	"strings"

	"labagent/journal"
)

var (
	summaryLabel = lazyRegexp(`(?i)^(total|mean|average|avg|median|std?\.? ?dev)\.?( ?[(±].*)?:?$`)
	// shortSummaryLabel could also be someone's name or initials.
	shortSummaryLabel = lazyRegexp(`(?i)^(sum|min(imum)?|max(imum)?|%? ?r?sd|sem|cv)( ?\(.*)?:?$`)
	controlLabel      = lazyRegexp(`(?i)(^|[^a-z])((double)?blanks?|blk|standards?|stds?|cal|calibra\w+|qc|sst|wash)([^a-z]|$)`)
	// sampleName matches the names that labagent gives, which begin with any campaign's.
	sampleName    = regexp.MustCompile(`_\d+_\w+\d$`)
	labelHeading  = regexp.MustCompile(`(^| )((sample)?name|sample|label|id|type|content|description)( |$)`)
	sourceHeading = regexp.MustCompile(`^(run )*source$`)
	kindHeading   = regexp.MustCompile(`^((sample|well|injection) ?type|content)$`)
)

// experiments passes over the rows of a table that are none: remarks, summaries, blanks and standards.
func (h *header) experiments(records []record) []record {
	labels, summaries := h.labelColumns(), h.summaryColumns(records)
	sources := slices.DeleteFunc(h.unused(), func(i int) bool { return !sourceHeading.MatchString(fold(h.headings[i])) })
	return slices.DeleteFunc(records, func(r record) bool {
		why := h.noExperiment(r, labels, summaries, sources)
		if why != "" {
			h.reading.PassOver(r.line, why)
		}
		return why != ""
	})
}

// labelColumns lists the columns in which an instrument may call a row a blank or a standard.
func (h *header) labelColumns() (indexes []int) {
	for _, i := range h.unused() {
		if labelHeading.MatchString(fold(h.headings[i])) {
			indexes = append(indexes, i)
		}
	}
	if f := h.leading(); f != nil {
		indexes = append(indexes, f.index)
	}
	return indexes
}

// summaryColumns lists the columns that label some row as a mean or the like:
// the first, or one that otherwise only counts the rows or replicates.
func (h *header) summaryColumns(records []record) (indexes []int) {
	for i := range h.headings {
		labelled := false
		if slices.ContainsFunc(h.fields, func(f field) bool { return f.index == i }) {
			continue
		}
		hasText := slices.ContainsFunc(records, func(r record) bool {
			cell := r.cell(i)
			if cell == "" || isNumeric(cell) {
				return false
			}
			sure := summaryLabel().MatchString(cell)
			labelled = labelled || sure
			return i > 0 && !sure && !shortSummaryLabel().MatchString(cell)
		})
		if labelled && !hasText {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

func isSummary(cell string) bool {
	return summaryLabel().MatchString(cell) || shortSummaryLabel().MatchString(cell)
}

// leading returns the first field that every experiment has a value for.
func (h *header) leading() *field {
	if i := slices.IndexFunc(h.fields, func(f field) bool { return !f.Optional }); i >= 0 {
		return &h.fields[i]
	}
	return nil
}

// fits reports whether a row begins as an experiment does.
func (h *header) fits(r record) bool {
	f := h.leading()
	return f == nil || f.recognises(r.cell(f.index))
}

// complete reports whether a row has all that an experiment needs.
func (h *header) complete(r record) bool {
	return !slices.ContainsFunc(h.fields, func(f field) bool { return !f.Optional && !f.recognises(r.cell(f.index)) })
}

func (f *field) namesControl(r record) bool {
	label, err := f.parse(r, &Reading{})
	return err == nil && slices.Contains(f.Controls, label)
}

func (h *header) noExperiment(r record, labels, summaries, sources []int) string {
	first, lead := r.cell(0), h.leading()
	switch {
	case !slices.ContainsFunc(h.fields, func(f field) bool { return r.cell(f.index) != "" }):
		return "nothing in the columns that are read"
	case slices.ContainsFunc(h.fields, func(f field) bool { return r.cell(f.index) == struck }):
		return "struck through"
	case (lead == nil || lead.role != runLabel) && slices.ContainsFunc(sources, func(i int) bool { return strings.EqualFold(r.cell(i), journal.SourceControl) }):
		return "a control, which is no result"
	case lead == nil:
		return ""
	case lead.role == runLabel && strings.HasSuffix(lead.Key, ".well") && wellName.MatchString(r.cell(lead.index)) && !h.fits(r):
		return "a well that no run has used" // a plate reader reads them all
	case h.sheet.plate && !h.fits(r):
		return "only the wells that the bench file does not list"
	case slices.ContainsFunc(summaries, func(i int) bool { return isSummary(r.cell(i)) }), !h.complete(r) && isSummary(first):
		return "a summary of other rows"
	case h.isRemark(r), (strings.HasPrefix(first, "# ") || strings.HasSuffix(first, ":")) && !h.fits(r):
		return "a title or a remark"
	}
	for _, i := range labels {
		switch label := r.cell(i); {
		case i == lead.index && h.fits(r), !controlLabel().MatchString(label) && !strings.EqualFold(label, "control"), sampleName.MatchString(label):
		case lead.namesControl(r):
			h.reading.Remark(r.line, "labelled as a blank or a standard, and its run is a control")
		case lead.role == runLabel, kindHeading.MatchString(fold(h.headings[i])), !h.complete(r):
			return "a blank or a standard"
		default:
			h.reading.Remark(r.line, "labelled as a blank or a standard, but it has every input, so it counts as an experiment")
		}
	}
	if lead.Outside != nil {
		if x, err := lead.number(r.cell(lead.index)); err == nil {
			return lead.Outside(x.Float())
		}
	}
	return ""
}
