package api

import (
	"context"
	"fmt"
	"net/http"

	"labagent/internal/results"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/beacon"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// Optimizer is an optimizer's problem and parameters.
type Optimizer struct {
	Type string `json:"optimizer_type"`
	domain.Description
	Constants spec.Values      `json:"constants"`
	Params    optimizer.Params `json:"params"`
	Schema    optimizer.Schema `json:"param_schema"`
}

func optimizerOf(kind optimizer.Type, d *domain.Domain, constants spec.Values, params optimizer.Params) (Optimizer, error) {
	schema, err := beacon.Schema(kind)
	return Optimizer{Type: kind.Name, Description: d.Describe(), Constants: constants, Params: params, Schema: schema}, err
}

// Defaults is what a new campaign of a protocol starts from.
type Defaults struct {
	Optimizer
	Related []string `json:"related_campaigns" doc:"The journal's campaigns that it could name in learn_from."`
}

// Info is a campaign's optimizer as it is now.
type Info struct {
	Status string `json:"status" enum:"ready"`
	Optimizer
	Labels    []string          `json:"labels" doc:"The task values that are written on a run's samples, such as vial.number."`
	MatchKeys []string          `json:"match_keys" doc:"All that a table's rows can be matched to runs by."`
	Runtime   optimizer.Params  `json:"runtime_params" doc:"The parameters that may change while it runs."`
	Insights  []string          `json:"insights" doc:"Those in force."`
	Records   []journal.Insight `json:"insight_records" doc:"All insights, with their ids."`
	Journal   []string          `json:"journal" doc:"The optimizer's last 1,000 notes, oldest first."`
}

const maxNotes = 1000

func (s *server) info(_ context.Context, in *Named) (Info, error) {
	c, err := s.agent.Summary(in.Name)
	if err != nil {
		return Info{}, err
	}
	info := Info{
		Status: "ready", Labels: c.Plan.Protocol.Labels(), MatchKeys: c.Plan.Protocol.MatchKeys(), Runtime: optimizer.Params{},
		Insights: results.InForce(c.Insights), Records: append([]journal.Insight{}, c.Insights...), Journal: []string{},
	}
	if info.Optimizer, err = optimizerOf(c.Plan.Protocol.Optimizer, c.Plan.Domain, c.Plan.Constants, c.Params); err != nil {
		return info, err
	}
	for _, p := range info.Schema {
		if p.Runtime {
			info.Runtime[p.Key] = c.Params[p.Key]
		}
	}
	for e, err := range s.Journal.Latest(in.Name, journal.Noted, maxNotes) {
		if err != nil {
			return info, err
		}
		info.Journal = append(info.Journal, fmt.Sprintf("Run %d: %s", e.Run, e.Text))
	}
	return info, nil
}

// Advice is a scientist's insight.
type Advice struct {
	Insight string `json:"insight" required:"true"`
}

// InsightAdded is the reply to an insight.
type InsightAdded struct {
	Message
	ID int `json:"id"`
}

func (s *server) optimizerRoutes() {
	on(s, route{pattern: "GET /campaigns/{name}/optimizer/info", summary: "Show a campaign's optimizer"}, s.info)
	on(s, route{pattern: "PUT /campaigns/{name}/optimizer/params", summary: "Change runtime parameters, all or none, from the next sample on"},
		func(_ context.Context, in *namedWith[optimizer.Params]) (Message, error) {
			plan, err := s.agent.Plan(in.Name)
			if err != nil {
				return Message{}, err
			}
			return messagef("the parameters hold from the next sample on"), s.agent.Tune(in.Name, beacon.WithoutNulls(plan.Protocol.Optimizer, in.Body, true))
		})
	on(s, route{pattern: "POST /campaigns/{name}/optimizer/insight", summary: "Give the language model an insight", status: http.StatusCreated},
		func(_ context.Context, in *namedWith[Advice]) (InsightAdded, error) {
			id, err := s.agent.AddInsight(in.Name, in.Body.Insight)
			return InsightAdded{messagef("insight %d is in force", id), id}, err
		})
	on(s, route{pattern: "DELETE /campaigns/{name}/optimizer/insight/{id}", summary: "Withdraw an insight"},
		func(_ context.Context, in *Numbered) (Message, error) {
			return messagef("insight %d is withdrawn", in.ID), s.agent.WithdrawInsight(in.Name, in.ID)
		})
	on(s, route{pattern: "GET /campaigns/optimizer/defaults/{protocol}", summary: "Show a protocol's optimizer, as the bench file has it"},
		func(_ context.Context, in *struct {
			Protocol string `path:"protocol"`
		}) (Defaults, error) {
			p := s.Bench.Protocol(in.Protocol)
			if p == nil {
				return Defaults{}, &Error{http.StatusNotFound, fmt.Sprintf("there is no protocol %q", in.Protocol)}
			}
			o, err := optimizerOf(p.Optimizer, p.Domain, p.Constants, p.Params)
			return Defaults{o, s.agent.Related(p.Name)}, err
		})
}
