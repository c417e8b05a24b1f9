package cli

import (
	"fmt"
	"strings"
	"time"

	"labagent/internal/procedure"
	"labagent/spec"
)

// rehearsal is what simulated campaigns would have taken on the real bench.
type rehearsal struct {
	Hours    float64     `json:"hours"`
	Supplies []supplyUse `json:"supplies"`
}

// supplyUse is how much of a supply all runs took, over any refills.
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
		for take, task := range procedure.Verbs[*procedure.Take](c.Plan.Protocol.Tasks...) {
			amount := task.Name + ".amount"
			for run, err := range s.journal.Results(k.Name, amount) {
				if err != nil {
					return nil, err
				}
				used[take.Supply.Name] += run.Values[amount].Float()
			}
		}
	}
	for _, supply := range s.rig.Supplies {
		r.Supplies = append(r.Supplies, supplyUse{supply.Name, used[supply.Name], supply.Unit})
	}
	return r, nil
}

func (r *rehearsal) String() string {
	var text strings.Builder
	text.WriteString("On the real bench this would take " + roundedDuration(time.Duration(r.Hours*float64(time.Hour))))
	for _, u := range r.Supplies {
		text.WriteString(strings.TrimRight(fmt.Sprintf("; %s: %s %s", u.Name, spec.Number(u.Used).Short(), u.Unit), " ") + " used")
	}
	return text.String() + "."
}
