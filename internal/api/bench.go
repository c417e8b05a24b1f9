package api

import (
	"context"
	"strings"

	"labagent/internal/agent"
	"labagent/journal"
	"labagent/spec"
)

// Health says that the agent answers, and what it is.
type Health struct {
	Status  string       `json:"status" enum:"ok,stopped"`
	Version string       `json:"version"`
	Kind    journal.Kind `json:"kind" enum:"real,emulated,simulated"`
}

// Overview is all that a first glance needs.
type Overview struct {
	Health
	agent.Overview
	Serves    bool     `json:"takes_submissions"`
	Protocols []string `json:"protocols"`
	Campaigns []Glance `json:"campaigns"`
}

// Glance is a campaign in brief.
type Glance struct {
	Name     string `json:"name"`
	Protocol string `json:"protocol"`
	Budget   int    `json:"max_protocol_runs"`
	Outside  bool   `json:"driven_from_outside"`
	Progress
	BestCount int         `json:"best_count" doc:"How many runs are tied best, or on the Pareto front."`
	BestRun   int         `json:"best_run,omitempty"`
	Best      spec.Values `json:"best,omitempty" doc:"The objectives of the first of them."`
}

// Devices is the bench's devices.
type Devices struct {
	Devices []agent.DeviceView `json:"devices"`
}

// Stopped is the reply to an emergency stop.
type Stopped struct {
	Message
	Unconfirmed []string `json:"unconfirmed" doc:"Each device that has not confirmed its safe state."`
}

// Reset says what follows the clearing of a stop.
type Reset struct {
	Resume bool `json:"resume,omitempty" doc:"Also resume the campaigns that the stop has halted."`
}

func (s *server) health(o agent.Overview) Health {
	h := Health{Status: "ok", Version: s.Version, Kind: s.Journal.Kind()}
	if o.Latch != nil {
		h.Status = "stopped"
	}
	return h
}

func (s *server) overview(context.Context, *struct{}) (Overview, error) {
	o := Overview{Overview: s.agent.Overview(), Serves: s.Serves, Protocols: []string{}, Campaigns: []Glance{}}
	o.Health = s.health(o.Overview)
	for _, p := range s.Bench.Protocols {
		o.Protocols = append(o.Protocols, p.Name)
	}
	for _, name := range s.agent.Names() {
		g, err := GlanceAt(s.agent, s.Journal, name)
		if err != nil {
			return o, err
		}
		o.Campaigns = append(o.Campaigns, g)
	}
	return o, nil
}

// GlanceAt returns a campaign in brief.
func GlanceAt(a *agent.Agent, r *journal.Reader, name string) (Glance, error) {
	c, err := a.Summary(name)
	if err != nil {
		return Glance{}, err
	}
	g := Glance{Name: name, Protocol: c.Protocol, Budget: c.Plan.MaxRuns, Outside: len(c.Plan.Protocol.Tasks) == 0, Progress: progressOf(c), BestCount: len(c.Best)}
	ids, rows, err := flatRows(r, name, c.Best[:min(1, len(c.Best))])
	if len(rows) > 0 {
		g.BestRun, g.Best = ids[0], spec.Values{}
		for _, o := range c.Plan.Domain.Objectives() {
			g.Best[o.Key] = rows[0][o.Key]
		}
	}
	return g, err
}

func (s *server) benchRoutes() {
	on(s, route{pattern: "GET /health", summary: "Check that the agent answers"}, func(context.Context, *struct{}) (Health, error) {
		return s.health(s.agent.Overview()), nil
	})
	on(s, route{pattern: "GET /overview", summary: "Show what needs a person, the campaigns, devices, interlocks and supplies"}, s.overview)
	on(s, route{pattern: "GET /devices", summary: "List the devices"}, func(context.Context, *struct{}) (Devices, error) {
		return Devices{s.agent.Overview().Devices}, nil
	})
	on(s, route{pattern: "POST /stop", summary: "Emergency stop: make every device safe, and latch"}, func(context.Context, *struct{}) (Stopped, error) {
		unsafe, err := s.agent.Stop("emergency stop")
		if unsafe != nil {
			return Stopped{say("the bench is stopped, but NOT every device confirmed its safe state"), strings.Split(unsafe.Error(), "\n")}, err
		}
		return Stopped{say("the bench is stopped, and every device confirmed its safe state"), []string{}}, err
	})
	on(s, route{pattern: "POST /reset", summary: "Clear the latch, unless an interlock fails. Nothing moves until a resume"}, func(_ context.Context, in *struct{ Body *Reset }) (Message, error) {
		halted, err := s.agent.Reset(orZero(in.Body).Resume)
		if len(halted) > 0 {
			return say("the stop is reset. Nothing moves until you resume %s: `labagent resume CAMPAIGN`, or `labagent reset --resume` for all", strings.Join(halted, ", ")), err
		}
		return say("the stop is reset"), err
	})
	on(s, route{pattern: "POST /supplies/{supply}/refill", summary: "Say that a supply has been filled"}, func(_ context.Context, in *struct {
		Supply string `path:"supply"`
		Body   *agent.Refill
	}) (Message, error) {
		said, err := s.agent.Refill(in.Supply, orZero(in.Body))
		return say("%s", said), err
	})
}
