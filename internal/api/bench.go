package api

import (
	"context"
	"strings"
	"time"

	"labagent/internal/agent"
	"labagent/internal/results"
	"labagent/journal"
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
	Now       time.Time        `json:"now" doc:"By the agent's clock."`
	LastJob   int              `json:"last_job" doc:"The highest id of any job."`
	Serves    bool             `json:"takes_submissions"`
	Protocols []string         `json:"protocols"`
	Campaigns []results.Glance `json:"campaigns"`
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
	o := Overview{Overview: s.agent.Overview(), Serves: s.Serves, Protocols: []string{}, Campaigns: []results.Glance{}}
	o.Health = s.health(o.Overview)
	o.Now, o.LastJob = s.agent.Pulse()
	for _, p := range s.Bench.Protocols {
		o.Protocols = append(o.Protocols, p.Name)
	}
	for _, name := range s.agent.Names() {
		summary, err := s.agent.Summary(name)
		if err != nil {
			return o, err
		}
		g, err := summary.InBrief(s.Journal)
		if err != nil {
			return o, err
		}
		o.Campaigns = append(o.Campaigns, g)
	}
	return o, nil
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
			return Stopped{messagef("the bench is stopped, but NOT every device confirmed its safe state"), strings.Split(unsafe.Error(), "\n")}, err
		}
		return Stopped{messagef("the bench is stopped, and every device confirmed its safe state"), []string{}}, err
	})
	on(s, route{pattern: "POST /reset", summary: "Clear the latch, unless an interlock fails. Nothing moves until a resume"}, func(_ context.Context, in *struct{ Body *Reset }) (Message, error) {
		halted, err := s.agent.Reset(orZero(in.Body).Resume)
		if len(halted) > 0 {
			return messagef("the stop is reset. Nothing moves until you resume %s: `labagent resume CAMPAIGN`, or `labagent reset --resume` for all", strings.Join(halted, ", ")), err
		}
		return messagef("the stop is reset"), err
	})
	on(s, route{pattern: "POST /supplies/{supply}/refill", summary: "Say that a supply has been filled"}, func(_ context.Context, in *struct {
		Supply string `path:"supply"`
		Body   *agent.Refill
	}) (Message, error) {
		said, err := s.agent.Refill(in.Supply, orZero(in.Body))
		return messagef("%s", said), err
	})
}
