package cli

import (
	"fmt"
	"iter"
	"strings"
	"time"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// rehearsal is what simulated campaigns would have taken on the real bench.
type rehearsal struct {
	Hours    float64     `json:"hours"`
	Controls int         `json:"control_runs,omitempty"` // which the hours and the supplies include
	Supplies []supplyUse `json:"supplies"`
}

// supplyUse is how much of a supply all runs and routines took, over any refills.
type supplyUse struct {
	Name string  `json:"name"`
	Used float64 `json:"used"`
	Unit string  `json:"unit,omitempty"`
}

func (s *session) measureRehearsal() (*rehearsal, error) {
	r, used := &rehearsal{Supplies: []supplyUse{}}, map[string]float64{}
	for _, k := range s.rig.Campaigns {
		c, err := s.agent.Summary(k.Name)
		if err != nil {
			return nil, err
		}
		r.Hours = max(r.Hours, s.rig.hardware.Clock().Now().Sub(c.CreatedAt).Hours())
		r.Controls += c.Counts.Controls
		if err := addTakes(used, c.Plan.Protocol.WithCleanup(), s.journal.Events(k.Name, journal.TaskDone), nil); err != nil {
			return nil, err
		}
		if err := s.addJobTakes(used, c.Name, c.Plan); err != nil {
			return nil, err
		}
	}
	for _, supply := range s.rig.Supplies {
		r.Supplies = append(r.Supplies, supplyUse{supply.Name, used[supply.Name], supply.Unit})
	}
	return r, nil
}

// addJobTakes adds what a campaign's before, standby and after have taken.
func (s *session) addJobTakes(used map[string]float64, campaign string, plan *config.Plan) error {
	for occasion, planned := range plan.Jobs {
		ids := map[int]bool{}
		for e, err := range s.journal.Events("", journal.JobBegan) {
			if err != nil {
				return err
			}
			ids[e.Run] = e.Job.Campaign == campaign && e.Job.Occasion == occasion
		}
		if err := addTakes(used, planned.Tasks, s.journal.Events("", journal.TaskDone), ids); err != nil {
			return err
		}
	}
	return nil
}

// addTakes adds up, by supply, what tasks have taken in every turn of every run or job, or of only some.
func addTakes(used map[string]float64, tasks []*procedure.Task, results iter.Seq2[journal.Event, error], only map[int]bool) error {
	supplies := map[string]string{}
	for take, task := range procedure.Verbs[*procedure.Take](tasks...) {
		supplies[task.Name] = take.Supply.Name
	}
	if len(supplies) == 0 {
		return nil
	}
	for e, err := range results {
		if err != nil {
			return err
		}
		if task := procedure.TaskOfStep(e.Task); supplies[task] != "" && (only == nil || only[e.Run]) {
			used[supplies[task]] += e.Values["amount"].Float()
		}
	}
	return nil
}

func (r *rehearsal) String() string {
	var text strings.Builder
	text.WriteString("On the real bench this would take " + roundedDuration(time.Duration(r.Hours*float64(time.Hour))))
	if r.Controls > 0 {
		text.WriteString(", with its " + spec.Counted(r.Controls, "control run"))
	}
	for _, u := range r.Supplies {
		text.WriteString(strings.TrimRight(fmt.Sprintf("; %s: %s %s", u.Name, spec.Number(u.Used).Short(), u.Unit), " ") + " used")
	}
	return text.String() + "."
}
