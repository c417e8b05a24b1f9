package results

import (
	"time"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/spec"
)

// Summary is a campaign at one moment, as its agent knows it.
type Summary struct {
	journal.Campaign
	Plan   *config.Plan
	Params optimizer.Params // with the changes made while it ran
	Counts Counts
	Best   []int // ids of the tied best runs, or of the Pareto front
	// BestNote names the runs that, by their bounds, beat the best or may do.
	BestNote string
	LastRun  int
	// TimeLeft is an estimate from the runs so far; 0 if there is none.
	TimeLeft time.Duration
	// Revision grows with each change to the campaign or its runs.
	Revision int64
}

// InForce returns the texts of the insights that are not withdrawn.
func InForce(insights []journal.Insight) []string {
	texts := []string{}
	for _, insight := range insights {
		if !insight.Withdrawn {
			texts = append(texts, insight.Text)
		}
	}
	return texts
}

// Campaign is a campaign's submission, and what has come of it.
type Campaign struct {
	config.Submission
	Progress
	ErrorMessage *string          `json:"error_message" doc:"Why it is suspended; otherwise null."`
	HasObjective bool             `json:"has_objective" doc:"Without one, no run is best."`
	Pareto       []spec.Values    `json:"pareto_solutions" doc:"Inputs and outputs of the tied best runs, or of the Pareto front."`
	BestRuns     []int            `json:"best_runs" doc:"The ids of those runs."`
	BestNote     string           `json:"best_note,omitempty" doc:"Names the runs that beat those or may do, but whose objective is a bound such as >99, or is calculated from one."`
	Accepted     []AcceptedChange `json:"accepted_changes" doc:"The changes to the bench file that a person has accepted, oldest first."`
}

// Progress is how far a campaign has come.
type Progress struct {
	Status        journal.CampaignStatus `json:"status" enum:"CREATED,RUNNING,SUSPENDED,COMPLETED,CANCELLED,FAILED"`
	Reason        string                 `json:"reason" doc:"Why it is suspended, why it ended, or which campaign it waits to learn from."`
	Paused        bool                   `json:"paused" doc:"It waits for a resume, whatever else holds it up."`
	RunsCompleted int                    `json:"protocol_runs_completed"`
	Counts        Counts                 `json:"run_counts"`
	LastRun       int                    `json:"last_run" doc:"The highest run id."`
	SecondsLeft   int                    `json:"seconds_left,omitempty" doc:"An estimate from the runs so far."`
	Revision      int64                  `json:"revision" doc:"Grows with every change to the campaign or its runs."`
	CreatedAt     time.Time              `json:"created_at"`
	StartTime     *time.Time             `json:"start_time"`
	EndTime       *time.Time             `json:"end_time"`
}

func (s Summary) progress() Progress {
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

// InFull returns the campaign with the inputs and outputs of all its best runs.
func (s Summary) InFull(r *journal.Reader) (Campaign, error) {
	c := Campaign{Submission: s.Plan.Submission, Progress: s.progress(), BestNote: s.BestNote, BestRuns: []int{}, Pareto: []spec.Values{}}
	c.HasObjective = len(s.Plan.Domain.Objectives()) > 0
	c.Seed, c.Accepted = &s.Terms.Seed, AcceptedChanges(s.Accepted...)
	if s.Status == journal.CampaignSuspended || s.Status == journal.CampaignFailed {
		c.ErrorMessage = &s.Reason
	}
	for run, err := range r.RunsByID(s.Name, s.Best) {
		if err != nil {
			return c, err
		}
		c.BestRuns, c.Pareto = append(c.BestRuns, run.ID), append(c.Pareto, Merged(run.Inputs, run.Results()))
	}
	return c, nil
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

// InBrief returns the campaign with only the objectives of its first best run.
func (s Summary) InBrief(r *journal.Reader) (Glance, error) {
	g := Glance{Name: s.Name, Protocol: s.Protocol, Budget: s.Plan.MaxRuns, Outside: len(s.Plan.Protocol.Tasks) == 0, Progress: s.progress(), BestCount: len(s.Best)}
	for run, err := range r.RunsByID(s.Name, s.Best[:min(1, len(s.Best))]) {
		if err != nil {
			return g, err
		}
		g.BestRun, g.Best = run.ID, spec.Values{}
		for _, o := range s.Plan.Domain.Objectives() {
			g.Best[o.Key] = run.Results()[o.Key]
		}
	}
	return g, nil
}
