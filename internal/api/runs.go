package api

import (
	"cmp"
	"context"
	"io"
	"mime"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/agent"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/spec"
)

// Runs is a list of runs, in order.
type Runs struct {
	Runs []journal.Run `json:"runs"`
}

// stream answers with what write produces.
func stream(contentType, fileName string, write func(io.Writer) error) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(ctx huma.Context) {
		ctx.SetHeader("Content-Type", contentType)
		if fileName != "" {
			ctx.SetHeader("Content-Disposition", mime.FormatMediaType("attachment", map[string]string{"filename": fileName}))
		}
		if err := write(ctx.BodyWriter()); err != nil {
			panic(err) // for recoverPanics
		}
	}}
}

// RunHistory is a run with everything that happened to it.
type RunHistory struct {
	journal.Run
	Enterable []string        `json:"enterable" doc:"The names that a result may give values for."`
	Place     string          `json:"place,omitempty" doc:"What a run that has not begun waits for. Such a run can be withdrawn."`
	Events    []journal.Event `json:"events" doc:"Intents, results with their raw exchanges, and each earlier state."`
}

// Resolution is a decision on an interrupted run.
type Resolution struct {
	Decision agent.Decision `json:"decision,omitempty" enum:"retry,discard" doc:"Not needed if only the cleanup was interrupted."`
}

// OwnPoint is a run that a person asks for.
type OwnPoint struct {
	Inputs    spec.Values `json:"inputs,omitempty"`
	Replicate int         `json:"replicate,omitempty" doc:"The id of a run to repeat, in place of inputs."`
}

// Queued is a run that a person has asked for, and where it stands.
type Queued struct {
	journal.Run
	Message
}

// Exclusion is why a run should not count, or should again.
type Exclusion struct {
	Reason string `json:"reason,omitempty" maxLength:"2000"`
}

func (s *server) runRoutes() {
	list := route{pattern: "GET /campaigns/{name}/runs", summary: "List runs in order"}.operation()
	list.Responses = map[string]*huma.Response{"200": {Description: "OK", Content: map[string]*huma.MediaType{
		"application/json": {Schema: s.schemaOf(reflect.TypeFor[Runs]())},
	}}}
	register(s, list, func(_ context.Context, in *struct {
		Named
		After int `query:"after" minimum:"0" doc:"Only runs with a higher id."`
		Limit int `query:"limit" minimum:"1" default:"1000"`
	}) (*huma.StreamResponse, error) {
		_, err := s.agent.Plan(in.Name)
		return stream("application/json", "", func(w io.Writer) error {
			return results.WriteRuns(w, s.Journal, in.Name, in.After, in.Limit)
		}), err
	})
	on(s, route{pattern: "GET /campaigns/{name}/runs/{id}", summary: "Show a run with its history"},
		func(_ context.Context, in *Numbered) (h RunHistory, err error) {
			plan, err := s.agent.Plan(in.Name)
			if err != nil {
				return h, err
			}
			if h.Run, err = s.Journal.Run(in.Name, in.ID); err == nil {
				h.Enterable, h.Place = agent.Enterable(plan.OfRun(in.ID), &h.Run), s.agent.Place(in.Name, in.ID)
				h.Events, err = s.Journal.RunEvents(in.Name, in.ID)
			}
			return h, err
		})
	on(s, route{pattern: "POST /campaigns/{name}/runs", summary: "Queue a point of your own, or a replicate", status: http.StatusCreated},
		func(_ context.Context, in *namedWith[OwnPoint]) (Queued, error) {
			run, err := s.agent.Queue(in.Name, in.Body.Inputs, in.Body.Replicate)
			return Queued{run, messagef("run %d is queued: %s", run.ID, cmp.Or(s.agent.Place(in.Name, run.ID), "it has begun"))}, err
		})
	on(s, route{pattern: "POST /campaigns/{name}/runs/{id}/withdraw", summary: "Take a run that has not begun out of the queue"},
		func(_ context.Context, in *Numbered) (Message, error) {
			return messagef("run %d is withdrawn, and uses none of the budget", in.ID), s.agent.Withdraw(in.Name, in.ID)
		})
	on(s, route{pattern: "POST /campaigns/{name}/runs/{id}/resolve", summary: "Clean up after an interrupted run, and go on"},
		func(_ context.Context, in *numberedWith[*Resolution]) (Message, error) {
			said, err := s.agent.Resolve(in.Name, in.ID, orZero(in.Body).Decision)
			return Message{said}, err
		})
	s.exclusionRoute("exclude", "Have the optimizer and the best results pass over a run", true)
	s.exclusionRoute("include", "Count an excluded run again", false)
}

func (s *server) exclusionRoute(verb, summary string, excluded bool) {
	on(s, route{pattern: "POST /campaigns/{name}/runs/{id}/" + verb, summary: summary}, func(_ context.Context, in *numberedWith[*Exclusion]) (Message, error) {
		return messagef("run %d is %sd", in.ID, verb), s.agent.Exclude(in.Name, in.ID, excluded, orZero(in.Body).Reason)
	})
}

// orZero stands in for a body that was left out.
func orZero[T any](body *T) (value T) {
	if body != nil {
		value = *body
	}
	return value
}
