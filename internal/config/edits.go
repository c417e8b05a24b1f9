package config

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"labagent/journal"
)

// Edits lists each place where now is not the same as m, in order.
func (m Meaning) Edits(now Meaning) (edits []journal.Edit) {
	places := slices.AppendSeq(slices.Collect(maps.Keys(m)), maps.Keys(now))
	slices.Sort(places)
	for _, place := range slices.Compact(places) {
		before, after := m.at(place), now.at(place)
		if before != nil && after != nil && *before == *after {
			continue
		}
		if before != nil && after != nil || !strings.HasPrefix(place, fieldsPlace) { // a category's names may come and go
			edits = append(edits, journal.Edit{Place: place, Before: before, After: after})
		}
	}
	return edits
}

func (m Meaning) at(place string) *string {
	if text, ok := m[place]; ok {
		return &text
	}
	return nil
}

// DescribeEdit puts an edit into words.
func DescribeEdit(e journal.Edit) string {
	switch {
	case e.Before == nil:
		return fmt.Sprintf("%s is new: %q", e.Place, *e.After)
	case e.After == nil:
		return fmt.Sprintf("%s was %q, and is gone", e.Place, *e.Before)
	}
	return fmt.Sprintf("%s was %q, is now %q", e.Place, *e.Before, *e.After)
}

// Incomparable says why the runs of an earlier plan could not be read with the plan's
// own, whoever accepts the edits between the two. It is empty if they could.
func (p *Plan) Incomparable(earlier *Plan, edits []journal.Edit) string {
	if (len(p.Protocol.Tasks) == 0) != (len(earlier.Protocol.Tasks) == 0) {
		return "a campaign's runs are either all done by tasks, or all outside labagent"
	}
	emulated := func(driver *string) bool { return driver != nil && strings.HasSuffix(*driver, emulatedMark) }
	inputs, outputs := slices.Concat(p.Domain.InputKeys(), earlier.Domain.InputKeys()), slices.Concat(p.Domain.OutputKeys(), earlier.Domain.OutputKeys())
	for _, e := range edits {
		switch section, key, _ := strings.Cut(e.Place, "."); {
		case section == "inputs" && slices.Contains(inputs, key), section == "outputs" && slices.Contains(outputs, key):
			return fmt.Sprintf("all runs must have the same %s, in the same units (%s)", section, e.Place)
		case section == "devices" && strings.HasSuffix(key, ".driver") && emulated(e.Before) != emulated(e.After):
			return fmt.Sprintf("emulated and real results are never mixed (%s)", e.Place)
		}
	}
	return ""
}

// ChangesSteps reports whether an edit changes which steps a run has, and not only their numbers.
func ChangesSteps(e journal.Edit) bool {
	words := strings.Split(e.Place, ".")
	return (words[0] == "tasks" || words[0] == "cleanup") &&
		(len(words) == 1 || slices.Contains([]string{"tasks", "parallel", "run", "take", "values", "do", "times", "until"}, words[len(words)-1]))
}
