package agent

import (
	"cmp"
	"slices"
	"strings"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
)

// cutJob is a job that an earlier agent left under way. None is taken up again.
type cutJob struct {
	journal.Job
	dosed   bool
	devices []*hal.Named // that it had acted on
}

// cutJobs returns them as they have ended.
func (a *Agent) cutJobs() (cut []cutJob, err error) {
	unended, err := journal.Collect(a.journal.UnendedJobs())
	if err != nil {
		return nil, err
	}
	for _, j := range unended {
		events, err := a.journal.JobEvents(j.ID)
		if err != nil {
			return nil, err
		}
		c := cutJob{Job: j}
		c.Status, c.Reason, c.EndTime = journal.Interrupted, cutByRestart, a.now()
		for _, e := range slices.DeleteFunc(events, func(e journal.Event) bool { return e.Kind != journal.Intent }) {
			device, action, _ := strings.Cut(e.Text, ".")
			r, unknown := a.bench.Action(device, action) // the file may have changed
			if unknown == nil {
				c.devices = procedure.Union(c.devices, procedure.Devices(r.Tasks, nil))
			}
			c.dosed = c.dosed || unknown != nil || len(procedure.Devices(r.Tasks, (*procedure.Call).Doses)) > 0
		}
		if c.dosed {
			c.Reason += mayHaveDosed
		}
		cut = append(cut, c)
	}
	return cut, nil
}

func (a *Agent) recoverJobs() error {
	cut, err := a.cutJobs()
	for _, j := range cut {
		err = cmp.Or(err, a.endCutJob(j))
	}
	return err
}

func (a *Agent) endCutJob(j cutJob) error {
	a.logJob(j.Job)
	change := journal.Change{Events: []journal.Event{jobEvent(journal.JobEnded, j.Job)}}
	c := a.find(j.Campaign)
	if c == nil {
		return a.commit(change)
	}
	c.noteJobEnd(j.Job, j.dosed)
	return c.save(change)
}
