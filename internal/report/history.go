package report

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"labagent/journal"
)

// EventKinds returns the kinds of event that a report tells of.
func EventKinds() []journal.EventKind {
	return []journal.EventKind{
		journal.CampaignTerms, journal.SourcesRead, journal.CampaignChanged, journal.ParamsChanged, journal.InsightAdded, journal.InsightWithdrawn,
		journal.RunChanged, journal.Remarked, journal.Resolved, journal.Refilled, journal.Tripped, journal.LatchReset,
	}
}

// A failure is the runs that went wrong in one way.
type failure struct {
	Outcome, Reason string
	ids             []int
}

// Runs lists the first of the runs.
func (f failure) Runs() string { return firstRuns(f.ids) }

func firstRuns(all []int) string {
	ids := list(all, 12)
	var words []string
	for _, id := range ids.Items {
		words = append(words, strconv.Itoa(id))
	}
	if ids.More > 0 {
		return fmt.Sprintf("%s and %d more", strings.Join(words, ", "), ids.More)
	}
	return strings.Join(words, ", ")
}

func (c Campaign) failures() []failure {
	var failures []failure
	index := map[[2]string]int{}
	for i := range c.Runs {
		r := &c.Runs[i]
		if isValid(r) {
			continue
		}
		key := [2]string{outcome(r), reason(r)}
		if r.Control != "" {
			key[0] += " (control " + r.Control + ")"
		}
		at, known := index[key]
		if !known {
			at, index[key] = len(failures), len(failures)
			failures = append(failures, failure{Outcome: key[0], Reason: key[1]})
		}
		failures[at].ids = append(failures[at].ids, r.ID)
	}
	return failures
}

type change struct {
	At   time.Time
	Text string
}

// changes tells what people and the bench did to the campaign along the way.
func (c Campaign) changes() []change {
	var changes []change
	h := history{states: map[int]*journal.State{}}
	for _, e := range c.Events {
		if text := h.describe(e); text != "" {
			changes = append(changes, change{e.At, text})
		}
	}
	return changes
}

// history is what has to be remembered to see what an event changed.
type history struct {
	terms  *journal.Terms
	status journal.CampaignStatus
	states map[int]*journal.State
}

func (h *history) describe(e journal.Event) string {
	switch e.Kind {
	case journal.CampaignTerms:
		before := h.terms
		h.terms = e.Terms
		return describeTerms(before, e.Terms)
	case journal.CampaignChanged:
		before := h.status
		h.status = e.Status
		return describeStatus(before, e)
	case journal.RunChanged:
		before := h.states[e.Run]
		h.states[e.Run] = e.State
		return describeRun(e.Run, before, e.State)
	case journal.SourcesRead:
		return strings.NewReplacer(":\n  ", ": ", "\n  ", "; ", "\n", ". ").Replace(e.Text)
	case journal.ParamsChanged:
		return "Optimizer: " + strings.Join(differences(nil, e.Params), "; ")
	case journal.InsightAdded:
		return "Insight added: " + e.Text
	case journal.InsightWithdrawn:
		return "Insight withdrawn: " + e.Text
	case journal.Remarked:
		return fmt.Sprintf("Remark on run %d: %s", e.Run, e.Text)
	case journal.Resolved:
		return fmt.Sprintf("Interrupted run %d resolved: %s", e.Run, e.Text)
	case journal.Refilled:
		return "Refilled: " + e.Text
	case journal.Tripped:
		return "Bench stopped: " + e.Text
	case journal.LatchReset:
		return "Bench reset"
	}
	return ""
}

func describeStatus(before journal.CampaignStatus, e journal.Event) string {
	switch {
	case e.Status == journal.CampaignCreated:
		return ""
	case e.Status != journal.CampaignRunning:
		return strings.TrimSuffix("Campaign "+strings.ToLower(string(e.Status))+": "+e.Text, ": ")
	case before == journal.CampaignSuspended || before.Ended():
		return "Campaign resumed"
	}
	return ""
}

func describeTerms(before, now *journal.Terms) string {
	if before == nil || now == nil {
		return ""
	}
	var was, is map[string]json.RawMessage
	var parts []string
	if json.Unmarshal(before.Submission, &was) == nil && json.Unmarshal(now.Submission, &is) == nil {
		delete(is, "resume")
		parts = differences(was, is)
	}
	if before.Bench != now.Bench {
		parts = append(parts, "the bench file was edited")
	}
	if before.Version != now.Version {
		parts = append(parts, fmt.Sprintf("labagent went from %s to %s", before.Version, now.Version))
	}
	if len(parts) == 0 {
		return ""
	}
	return "New terms: " + strings.Join(parts, "; ")
}

func differences(was, is map[string]json.RawMessage) []string {
	var parts []string
	for _, key := range slices.Sorted(maps.Keys(is)) {
		if string(was[key]) != string(is[key]) {
			parts = append(parts, fmt.Sprintf("%s set to %s", key, is[key]))
		}
	}
	return parts
}

func describeRun(id int, before, now *journal.State) string {
	if before == nil || now == nil {
		return ""
	}
	var parts []string
	was, is := before.Results(), now.Results()
	for _, key := range slices.Sorted(maps.Keys(was)) {
		if v, ok := is[key]; ok && v != was[key] {
			parts = append(parts, fmt.Sprintf("%s corrected from %s to %s", key, shown(was[key]), shown(v)))
		}
	}
	switch {
	case now.Excluded && !before.Excluded:
		parts = append(parts, "excluded")
	case before.Excluded && !now.Excluded:
		parts = append(parts, "included again")
	case before.Status == journal.Completed && now.Status == journal.Failed:
		parts = append(parts, "marked as failed: "+cmp.Or(now.Reason, "no reason given"))
	case before.Status == journal.Failed && now.Status == journal.Completed:
		parts = append(parts, "no longer marked as failed")
	}
	if len(parts) == 0 {
		return ""
	}
	return fmt.Sprintf("Run %d: %s", id, strings.Join(parts, "; "))
}
