package journal

import (
	"database/sql"
	"fmt"
	"iter"
	"time"

	"labagent/spec"
)

// Occasion says why a job was done.
type Occasion string

// A person asks for a job by hand, and a campaign for the others.
const (
	ByHand          Occasion = "by hand"
	BeforeCampaign  Occasion = "before"
	AfterCampaign   Occasion = "after"
	CampaignStandby Occasion = "standby"
)

// Job is a routine, or one action, done outside any run. Its events are those
// of the campaign "", with its ID in place of a run's.
type Job struct {
	ID       int         `json:"id"`
	Name     string      `json:"name" doc:"The routine, or DEVICE.ACTION."`
	Occasion Occasion    `json:"occasion" enum:"by hand,before,after,standby"`
	Campaign string      `json:"campaign,omitempty"`
	With     spec.Values `json:"with,omitempty" doc:"Its parameters, with defaults filled in."`
	Status   RunStatus   `json:"status" enum:"RUNNING,COMPLETED,FAILED,INTERRUPTED,CANCELLED"`
	Reason   string      `json:"reason,omitempty"`
	Values   spec.Values `json:"values,omitempty" doc:"An action's results, or the values of a routine's tasks."`

	StartTime time.Time `json:"start_time"`
	EndTime   time.Time `json:"end_time,omitzero"`
}

func scanJob(rows *sql.Rows) (j Job, err error) {
	err = rows.Scan(jsonColumn{&j})
	return j, err
}

// jobsAsOf reads each job that the inner query names from its last word on itself.
const jobsAsOf = `SELECT (SELECT data -> 'job' FROM events INDEXED BY events_by_run
	WHERE campaign = '' AND run = id AND kind IN ('job_began', 'job_ended') ORDER BY seq DESC LIMIT 1) FROM `

// Jobs lists the latest jobs, newest first.
func (r *Reader) Jobs(limit int) iter.Seq2[Job, error] {
	return query(r, scanJob, jobsAsOf+`(SELECT run AS id FROM events WHERE campaign = '' AND kind = ? ORDER BY seq DESC LIMIT ?)`, JobBegan, limit)
}

// Job returns one job.
func (r *Reader) Job(id int) (Job, error) {
	return one(query(r, scanJob, jobsAsOf+`(SELECT run AS id FROM events INDEXED BY events_by_run WHERE campaign = '' AND run = ? AND kind = ?)`, id, JobBegan), fmt.Sprintf("job %d", id))
}

// UnendedJobs lists the jobs that have begun, and have no end on record.
func (r *Reader) UnendedJobs() iter.Seq2[Job, error] {
	return query(r, scanJob, jobsAsOf+`(SELECT run AS id FROM events WHERE campaign = '' AND kind = ?
		EXCEPT SELECT run FROM events WHERE campaign = '' AND kind = ?)`, JobBegan, JobEnded)
}

// LastJob returns the highest id of any job, or 0.
func (r *Reader) LastJob() (id int, err error) {
	err = r.view.QueryRow(`SELECT coalesce(max(run), 0) FROM events WHERE campaign = ''`).Scan(&id)
	return id, r.explain(err)
}

// JobEvents returns the history of one job: its intents, and its results with their bytes.
func (r *Reader) JobEvents(id int) ([]Event, error) { return r.RunEvents("", id) }
