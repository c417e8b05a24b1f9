package agent

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/results"
	"labagent/journal"
	"labagent/spec"
)

// run is a run in memory. states.go has its states, and stages.go takes it through them.
type run struct {
	journal.Run
	agent    *Agent
	campaign *campaign
	saved    *journal.State // as last committed; nil before that
	unsaved  []journal.Event
	record   procedure.Record
	reserved reservation
	live     *procedure.Live // once a stage has been launched

	abort   context.CancelCauseFunc // set while a stage runs
	hasWork bool                    // off the bench, it has a task that needs a live run
	answers signal                  // a person has entered something
	logged  journal.RunStatus       // the last that was logged

	entries       []spec.Values // each version of what people have entered
	everConfirmed bool          // a person has confirmed a step, also before it started over
}

// log notes an event, to be written with the run's next commit.
func (r *run) log(kind journal.EventKind, data journal.Data) {
	e := journal.Event{At: r.agent.clock.Now(), Kind: kind, Campaign: r.campaign.Name, Run: r.ID, Data: data}
	r.remember(e)
	r.unsaved = append(r.unsaved, e)
}

// remember takes in an event of the run's history.
func (r *run) remember(e journal.Event) {
	switch r.record.Add(e); e.Kind {
	case journal.RunBegan:
		r.entries = nil
	case journal.RunChanged:
		r.everConfirmed = r.everConfirmed || len(e.State.Confirmed) > 0
		if len(e.State.Entered) > 0 {
			r.entries = append(r.entries, e.State.Entered)
		}
	}
}

func (r *run) drain() []journal.Event {
	events := r.unsaved
	r.unsaved = nil
	return events
}

func (r *run) save(with ...*run) error {
	return r.campaign.save(journal.Change{}, append([]*run{r}, with...)...)
}

// busy reports whether the run is doing something other than waiting for a person.
func (r *run) busy() bool { return r.abort != nil && !r.asking() }

func (r *run) asking() bool { return r.is(askingOnBench) || r.is(askingOffBench) }

func (r *run) title() string {
	if r.Control != "" {
		return fmt.Sprintf("run %d, the control %s", r.ID, r.Control)
	}
	return fmt.Sprintf("run %d", r.ID)
}

// logEnd logs the end of a run.
func (r *run) logEnd(log *slog.Logger) {
	if r.Status == r.logged || r.Source == journal.SourceImported {
		return
	}
	switch r.logged = r.Status; {
	case r.is(completed) && log.Enabled(context.Background(), slog.LevelInfo):
		d := r.campaign.plan.Domain
		log.Info(fmt.Sprintf("%s: %s -> %s", r.title(), r.Inputs.ShortList(d.InputKeys()), r.Results().ShortList(d.OutputKeys())))
	case r.is(failed):
		log.Warn(fmt.Sprintf("%s failed (%s): %s", r.title(), r.Blame, r.Reason))
	}
}
func givenTo(plan *config.Plan, r *journal.Run) procedure.Given {
	g := procedure.Given{Constants: plan.Constants, Inputs: r.Inputs, Campaign: r.FromControls, Entered: r.Entered, Confirmed: r.Confirmed, Control: r.Control != ""}
	if slices.Contains(plan.Protocol.OfCampaign, config.RunNumber) {
		g.Campaign = results.Merged(g.Campaign, spec.Values{config.RunNumber: spec.Number(float64(r.ID))})
	}
	return g
}
