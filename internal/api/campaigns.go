package api

import (
	"context"
	"net/http"

	"labagent/internal/results"
	"labagent/journal"
)

// NewCampaign is a submission, as EOS's scripts send it. It may be a campaign as
// it was shown, whose progress is then passed over.
type NewCampaign struct {
	results.Campaign
	OptimizerIP string `json:"optimizer_ip" doc:"Ignored: the optimizer runs in the agent."`
}

func (s *server) campaign(name string) (results.Campaign, error) {
	summary, err := s.agent.Summary(name)
	if err != nil {
		return results.Campaign{}, err
	}
	return summary.InFull(s.Journal)
}

// Campaigns is a list of campaigns, oldest first.
type Campaigns struct {
	Campaigns []results.Campaign `json:"campaigns"`
}

func (s *server) campaignRoutes() {
	on(s, route{pattern: "POST /campaigns", summary: "Start a campaign, or resume one on new terms", status: http.StatusCreated},
		func(_ context.Context, in *struct{ Body NewCampaign }) (Message, error) {
			if c := in.Body; c.CreatedAt.IsZero() && (c.Paused || c.Status != "") {
				return Message{}, invalid("status and paused cannot be set: submit the campaign, and then pause it")
			}
			return messagef("campaign %s is submitted", in.Body.Name), s.agent.Submit(in.Body.Submission)
		})
	on(s, route{pattern: "GET /campaigns", summary: "List the campaigns"}, func(context.Context, *struct{}) (Campaigns, error) {
		all := Campaigns{[]results.Campaign{}}
		for _, name := range s.agent.Names() {
			c, err := s.campaign(name)
			if err != nil {
				return all, err
			}
			all.Campaigns = append(all.Campaigns, c)
		}
		return all, nil
	})
	on(s, route{pattern: "GET /campaigns/{name}", summary: "Show a campaign"}, func(_ context.Context, in *Named) (results.Campaign, error) {
		return s.campaign(in.Name)
	})
	on(s, route{pattern: "POST /campaigns/{name}/cancel", summary: "Abort the current run, clean up and end the campaign", status: http.StatusCreated},
		func(_ context.Context, in *Named) (Message, error) {
			return messagef("campaign %s is cancelled", in.Name), s.agent.Cancel(in.Name)
		})
	on(s, route{pattern: "POST /campaigns/{name}/pause", summary: "Let the current run finish, and begin no other"},
		func(_ context.Context, in *Named) (Message, error) {
			return messagef("campaign %s is paused; a run under way will finish", in.Name), s.agent.Pause(in.Name)
		})
	on(s, route{pattern: "POST /campaigns/{name}/resume", summary: "Go on after a pause, or after too many failures"},
		func(_ context.Context, in *Named) (Message, error) {
			if err := s.agent.Resume(in.Name); err != nil {
				return Message{}, err
			}
			c, err := s.agent.Summary(in.Name)
			if c.Status == journal.CampaignSuspended {
				return messagef("campaign %s is not paused, but cannot go on yet: %s", in.Name, c.Reason), err
			}
			return messagef("campaign %s is resumed", in.Name), err
		})
}
