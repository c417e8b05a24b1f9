package api

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

// Ask is a request for points.
type Ask struct {
	Count int `json:"count" minimum:"1" maximum:"1000" doc:"By default 1."`
}

// Result is what came of a run. With no outputs, failed or unmark it confirms a manual step.
type Result struct {
	Outputs Outputs `json:"outputs,omitempty" doc:"Outputs, or a manual step's values: numbers, or bounds such as \"<0.1\". Null is not yet known."`
	Failed  *string `json:"failed,omitempty" minLength:"1" maxLength:"2000" doc:"Why this was a bad condition."`
	Unmark  bool    `json:"unmark,omitempty" doc:"Undoes failed: the run is as it was before."`
	Task    string  `json:"task,omitempty" doc:"Which step to confirm, if several wait."`
}

// Entered is the reply to a result.
type Entered struct {
	Message
	Run journal.Run `json:"run"`
}

// Outputs holds numbers, bounds such as "<0.1", and null for what is not yet known.
type Outputs map[string]*spec.Value

// Schema implements [huma.SchemaProvider].
func (Outputs) Schema(huma.Registry) *huma.Schema {
	return &huma.Schema{Type: huma.TypeObject, AdditionalProperties: &huma.Schema{AnyOf: []*huma.Schema{{Type: huma.TypeNumber, Nullable: true}, {Type: huma.TypeString}}}}
}

func (outputs Outputs) known() spec.Values {
	values := spec.Values{}
	for key, y := range outputs {
		if y != nil {
			values[key] = *y
		}
	}
	return values
}

func (s *server) resultRoutes() {
	on(s, route{pattern: "POST /campaigns/{name}/ask", summary: "Take the next points of a protocol without tasks"},
		func(ctx context.Context, in *namedWith[*Ask]) (Runs, error) {
			runs, err := s.agent.Ask(ctx, in.Name, cmp.Or(orZero(in.Body).Count, 1))
			return Runs{append([]journal.Run{}, runs...)}, err
		})
	on(s, route{pattern: "POST /campaigns/{name}/runs/{id}/result", summary: "Give or correct a run's result, or confirm a manual step"},
		func(_ context.Context, in *numberedWith[*Result]) (Entered, error) {
			result := orZero(in.Body)
			entry := agent.Entry{Values: result.Outputs.known(), Failed: orZero(result.Failed), Unmark: result.Unmark, Task: result.Task}
			if len(result.Outputs) > 0 && len(entry.Values) == 0 && entry.Failed == "" {
				return Entered{}, invalid("every output is null")
			}
			run, err := s.agent.Enter(in.Name, in.ID, entry)
			if err == nil && len(entry.Values) == 0 && entry.Failed == "" && !entry.Unmark {
				return Entered{messagef("step %s of run %d is confirmed", run.Confirmed[len(run.Confirmed)-1], run.ID), run.Run}, nil
			}
			return Entered{messagef("run %d is %s%s", run.ID, run.Status, describeEntry(run)), run.Run}, err
		})
	s.uploadRoute()
}

// describeEntry says what an entry has replaced, and what it has led to.
func describeEntry(run agent.Entered) (text string) {
	for _, name := range slices.Sorted(maps.Keys(run.Replaced)) {
		text += fmt.Sprintf("; %s was %s, and is now %s", name, run.Replaced[name].Short(), run.Values[name].Short())
	}
	if run.Outcome == journal.Failed {
		text += ", and will be FAILED once it is cleaned up"
	}
	if run.Verdict() == journal.Failed || run.Status == journal.Discarded {
		text += ": " + run.Reason
	}
	if run.Sequel != "" {
		text += ". " + run.Sequel
	}
	return text
}
