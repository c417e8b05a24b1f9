package api

import (
	"context"
	"maps"
	"net/http"
	"time"

	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/spec"
)

// Campaign is a campaign's submission, and what has come of it.
type Campaign struct {
	config.Submission
	Progress
	ErrorMessage *string       `json:"error_message" doc:"Why it is suspended; otherwise null."`
	Pareto       []spec.Values `json:"pareto_solutions" doc:"Inputs and outputs of the tied best runs, or of the Pareto front."`
	BestRuns     []int         `json:"best_runs" doc:"The ids of those runs."`
	BestNote     string        `json:"best_note,omitempty" doc:"Names the runs that beat those, but are known only as a bound such as >99."`
}

// NewCampaign is a submission, as EOS's scripts send it.
type NewCampaign struct {
	config.Submission
	OptimizerIP string `json:"optimizer_ip" doc:"Ignored: the optimizer runs in the agent."`
}

// Progress is how far a campaign has come.
type Progress struct {
	Status        journal.CampaignStatus `json:"status" enum:"CREATED,RUNNING,SUSPENDED,COMPLETED,CANCELLED,FAILED"`
	Reason        string                 `json:"reason" doc:"Why it is suspended, or why it ended."`
	Paused        bool                   `json:"paused" doc:"It waits for a resume, whatever else holds it up."`
	RunsCompleted int                    `json:"protocol_runs_completed"`
	Counts        results.Counts         `json:"run_counts"`
	LastRun       int                    `json:"last_run" doc:"The highest run id."`
	SecondsLeft   int                    `json:"seconds_left,omitempty" doc:"An estimate from the runs so far."`
	Revision      int64                  `json:"revision" doc:"Grows with every change to the campaign or its runs."`
	CreatedAt     time.Time              `json:"created_at"`
	StartTime     *time.Time             `json:"start_time"`
	EndTime       *time.Time             `json:"end_time"`
}

func progressOf(s agent.Summary) Progress {
	return Progress{
		Status: s.Status, Reason: s.Reason, Paused: s.Paused != "" && !s.Status.Ended(),
		RunsCompleted: s.Counts.Completed, Counts: s.Counts, LastRun: s.LastRun,
		SecondsLeft: int(s.TimeLeft.Seconds()), Revision: s.Revision,
		CreatedAt: s.CreatedAt, StartTime: orNull(s.StartTime), EndTime: orNull(s.EndTime),
	}
}

func orNull(t time.Time) *time.Time {
	if t.IsZero() {
		return nil
	}
	return &t
}

// CampaignOf returns a campaign as the API shows it.
func CampaignOf(a *agent.Agent, r *journal.Reader, name string) (Campaign, error) {
	s, err := a.Summary(name)
	if err != nil {
		return Campaign{}, err
	}
	c := Campaign{Submission: s.Plan.Submission, Progress: progressOf(s), BestNote: s.BestNote}
	c.Seed = &s.Terms.Seed
	if s.Status == journal.CampaignSuspended || s.Status == journal.CampaignFailed {
		c.ErrorMessage = &s.Reason
	}
	c.BestRuns, c.Pareto, err = flatRows(r, name, s.Best)
	return c, err
}

func flatRows(r *journal.Reader, campaign string, ids []int) (found []int, rows []spec.Values, err error) {
	found, rows = []int{}, []spec.Values{}
	for run, err := range r.RunsByID(campaign, ids) {
		if err != nil {
			return nil, nil, err
		}
		row := maps.Clone(run.Inputs)
		maps.Copy(row, run.Results())
		found, rows = append(found, run.ID), append(rows, row)
	}
	return found, rows, nil
}

// Campaigns is a list of campaigns, oldest first.
type Campaigns struct {
	Campaigns []Campaign `json:"campaigns"`
}

func (s *server) campaignRoutes() {
	on(s, route{pattern: "POST /campaigns", summary: "Start a campaign, or resume one on new terms", status: http.StatusCreated},
		func(_ context.Context, in *struct{ Body NewCampaign }) (Message, error) {
			return say("campaign %s is submitted", in.Body.Name), s.agent.Submit(in.Body.Submission)
		})
	on(s, route{pattern: "GET /campaigns", summary: "List the campaigns"}, func(context.Context, *struct{}) (Campaigns, error) {
		all := Campaigns{[]Campaign{}}
		for _, name := range s.agent.Names() {
			c, err := CampaignOf(s.agent, s.Journal, name)
			if err != nil {
				return all, err
			}
			all.Campaigns = append(all.Campaigns, c)
		}
		return all, nil
	})
	on(s, route{pattern: "GET /campaigns/{name}", summary: "Show a campaign"}, func(_ context.Context, in *Named) (Campaign, error) {
		return CampaignOf(s.agent, s.Journal, in.Name)
	})
	on(s, route{pattern: "POST /campaigns/{name}/cancel", summary: "Abort the current run, clean up and end the campaign", status: http.StatusCreated},
		func(_ context.Context, in *Named) (Message, error) {
			return say("campaign %s is cancelled", in.Name), s.agent.Cancel(in.Name)
		})
	on(s, route{pattern: "POST /campaigns/{name}/pause", summary: "Let the current run finish, and begin no other"},
		func(_ context.Context, in *Named) (Message, error) {
			return say("campaign %s is paused; a run under way will finish", in.Name), s.agent.Pause(in.Name)
		})
	on(s, route{pattern: "POST /campaigns/{name}/resume", summary: "Go on after a pause, or after too many failures"},
		func(_ context.Context, in *Named) (Message, error) {
			if err := s.agent.Resume(in.Name); err != nil {
				return Message{}, err
			}
			c, err := s.agent.Summary(in.Name)
			if c.Status == journal.CampaignSuspended {
				return say("campaign %s is not paused, but cannot go on yet: %s", in.Name, c.Reason), err
			}
			return say("campaign %s is resumed", in.Name), err
		})
}
