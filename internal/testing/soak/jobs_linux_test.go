package soak

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"labagent/hal"
	"labagent/journal"
)

// This part of the witness follows what is done outside the runs, and what runs may then begin on.

// work is a job, and what it has done.
type work struct {
	journal.Job
	wired
	began   time.Time
	sent    map[string]bool // by task
	devices map[string]bool // that it has acted on
	// cut says that safe states have gone out since it began, and claimed that a person's request ended with it.
	dosed, cut, claimed bool
}

// wired is what went out on the wires for a run or a job.
type wired struct {
	ml     float64 // of the example's titrant, before any cleanup
	rinses int
}

// chores is what a campaign's before, standby and after have done.
type chores struct {
	primed     bool // in this agent's life
	mayStandBy bool
	// Since it last used the bench, no after has begun, and none has been completed.
	afterUntried, afterOwed bool
	// dosed holds how the latest job that dosed has ended, until something lets it dose again.
	dosed map[journal.Occasion]journal.RunStatus
}

func (w *witness) choresOf(campaign string) *chores {
	if w.chores[campaign] == nil {
		w.chores[campaign] = &chores{dosed: map[journal.Occasion]journal.RunStatus{}}
	}
	return w.chores[campaign]
}

// forgive lets a routine dose again, if it had been completed or else if it had not.
func (c *chores) forgive(occasion journal.Occasion, completed bool) {
	if (c.dosed[occasion] == journal.Completed) == completed {
		delete(c.dosed, occasion)
	}
}

func (c *chores) useBench() {
	c.afterUntried, c.afterOwed = true, true
	c.forgive(journal.AfterCampaign, true)
}

// resumed notes that a person asks for a campaign to go on.
func (w *witness) resumed(campaign string) {
	w.halted[campaign] = false
	w.choresOf(campaign).forgive(journal.BeforeCampaign, false)
	w.choresOf(campaign).forgive(journal.AfterCampaign, false)
}

func (w *witness) jobEvent(e journal.Event) {
	j := w.jobs[e.Run]
	switch e.Kind {
	case journal.JobBegan:
		w.require(j == nil, "a job's id was used again")
		w.beginJob(*e.Job)
	case journal.Intent:
		w.require(j.Status == journal.Running && !j.cut, "a job carried on after its devices were made safe")
		w.require(!w.halted[j.Campaign], "%s acts after a reset, and nobody has resumed it", j.Campaign)
		w.grant(e, j.sent)
	case journal.TaskDone, journal.TaskFailed:
		w.settle(e)
	case journal.JobEnded:
		w.require(j.Status == journal.Running, "a job ended twice")
		j.Job = *e.Job
		w.endJob(j)
	}
}

func (w *witness) beginJob(job journal.Job) {
	w.note("job %d is %s %v, %s %s", job.ID, job.Name, job.With, job.Occasion, job.Campaign)
	w.jobs[job.ID] = &work{Job: job, began: w.lab.Clock.Now(), sent: map[string]bool{}, devices: map[string]bool{}}
	switch c := w.choresOf(job.Campaign); job.Occasion {
	case journal.BeforeCampaign:
		c.useBench()
		state := w.lab.Physics.State()
		if slices.ContainsFunc(w.prepared, func(name string) bool { return state[name].Float() == 0 || w.preparedFor != job.Campaign }) {
			c.forgive(journal.BeforeCampaign, true) // its setting is lost
		}
		w.preparedFor, w.primings = job.Campaign, w.primings+1
		w.require(w.primings < 10, "befores follow each other, and no run begins")
	case journal.ByHand:
		w.primings = 0
	case journal.CampaignStandby:
		w.require(c.mayStandBy, "a standby began that follows no run")
		c.mayStandBy = false
	case journal.AfterCampaign:
		c.primed, c.afterUntried = false, false
		c.forgive(journal.BeforeCampaign, true)
	}
}

// allowJob sees one of a job's actions go out.
func (w *witness) allowJob(j *work, action string) {
	device, _, _ := strings.Cut(action, ".")
	for id, r := range w.runs {
		w.require(!r.HoldsDevices() || !w.uses(id.campaign, device), "%s acts on %s, where run %v has its sample", j.Name, device, id)
	}
	for _, other := range w.jobs {
		w.require(other == j || other.Status != journal.Running || !other.devices[device], "jobs %d and %d are both on %s", j.ID, other.ID, device)
	}
	j.devices[device] = true
	if w.actions[action].Repeat == hal.Never {
		earlier := w.choresOf(j.Campaign).dosed[j.Occasion]
		w.require(earlier == "", "%s doses again unasked, after it was %s", j.Name, earlier)
		j.dosed = true
	}
}

func (w *witness) uses(campaign, device string) bool {
	return slices.ContainsFunc(w.protocol(campaign).OnBench.Devices, func(d *hal.Named) bool { return d.Name == device })
}

func (w *witness) endJob(j *work) {
	w.note("job %d is %s %s", j.ID, j.Status, j.Reason)
	w.intents = slices.DeleteFunc(w.intents, func(i *intent) bool { return i.Campaign == "" && i.Run == j.ID })
	completed, c := j.Status == journal.Completed, w.choresOf(j.Campaign)
	if want, known := w.rinses[j.Name]; known {
		w.require(j.rinses == want || j.rinses < want && !completed, "%s rinsed %d times", j.Name, j.rinses)
	}
	w.mayBeDirty = w.mayBeDirty || j.dosed && (!completed || j.Occasion != journal.BeforeCampaign)
	switch j.Occasion {
	case journal.ByHand:
		w.lastByHand = w.lab.Clock.Now()
		return
	case journal.CampaignStandby:
		return
	case journal.BeforeCampaign:
		c.primed, c.mayStandBy = completed, completed && !j.cut
	case journal.AfterCampaign:
		c.afterOwed = c.afterOwed && !completed
	}
	if j.dosed {
		c.dosed[j.Occasion] = j.Status
	}
	if j.Status == journal.Interrupted && w.submission(j.Campaign).OnInterrupt == "retry" {
		c.forgive(j.Occasion, false)
	}
}

// cutJobs notes a stop or a restart.
func (w *witness) cutJobs() {
	w.primings = 0
	for _, j := range w.jobs {
		j.cut = true
	}
	for _, c := range w.chores {
		c.mayStandBy = false
	}
}

// restartJobs compares the jobs on disk with those that were acknowledged.
func (w *witness) restartJobs(j *journal.Journal) {
	for _, c := range w.chores {
		c.primed = false
		c.forgive(journal.BeforeCampaign, true)
	}
	found, err := journal.Collect(j.Jobs(len(w.jobs) + 1))
	w.require(err == nil && len(found) == len(w.jobs), "the journal has %d jobs, not %d (%v)", len(found), len(w.jobs), err)
	for _, got := range found {
		w.require(w.jobs[got.ID] != nil && same(got, w.jobs[got.ID].Job), "job %d is not as acknowledged", got.ID)
	}
}

// beginRun looks at the bench that a run begins on.
func (w *witness) beginRun(id runID, r *history) {
	c, s := w.choresOf(id.campaign), w.submission(id.campaign)
	w.require(s.Before == nil || c.primed, "a run began without its campaign's before")
	c.useBench()
	w.requireZero(w.notForRuns, 0, "when a run begins")
	for _, j := range w.jobs {
		for device := range j.devices {
			w.require(j.Status != journal.Running || !w.uses(id.campaign, device), "a run began while job %d has %s", j.ID, device)
		}
	}
	w.begun, w.primings = w.begun+1, 0
	r.wired, r.order, r.calibration = wired{}, w.begun, w.calibration
	if r.Control != "" {
		return
	}
	for _, k := range s.Controls {
		last, since := w.lastControl(id.campaign, k.Name), 0
		if w.require(last != nil, "a run began with no %s before it", k.Name); last == nil {
			return
		}
		for other, r := range w.runs {
			if other.campaign == id.campaign && r.Control == "" && r.order > last.order && r.Controls[k.Name] == last.ID && other != id {
				since++
			}
		}
		w.require(since < k.Every, "a run began %d runs after the last %s", since, k.Name)
		for output, limit := range k.Limits {
			y := last.Outputs[output]
			w.require((limit.Min == nil || y >= *limit.Min) && (limit.Max == nil || y <= *limit.Max), "a run began although %s has %s = %v", k.Name, output, y)
		}
	}
}

func (w *witness) lastControl(campaign, name string) (last *history) {
	for id, r := range w.runs {
		if id.campaign == campaign && r.Control == name && r.Status == journal.Completed && !r.Excluded && (last == nil || r.ID > last.ID) {
			last = r
		}
	}
	return last
}

// compareWithWires looks at a run's new state.
func (w *witness) compareWithWires(id runID, r *history, run journal.Run) {
	if r.HoldsDevices() && !run.HoldsDevices() {
		w.choresOf(id.campaign).mayStandBy = true
		if want, known := w.rinses["cleanup"]; known {
			w.require(r.rinses == want || r.rinses < want && r.resolved, "the cleanup rinsed %d times", r.rinses)
		}
	}
	if run.Status != journal.Completed {
		return
	}
	if total, ok := run.Outputs[w.total]; ok {
		w.require(math.Abs(total-r.ml) < 1e-9, "the journal has %v mL, but %v went out", total, r.ml)
	}
	if scaled, ok := run.Outputs["scaled"]; ok {
		w.require(math.Abs(scaled-cmp.Or(r.calibration, 1)*run.Outputs["probe.value"]) < 1e-9, "%v is not by the gain that the run began with", run.Outputs)
	}
	if net, ok := run.Outputs["net"]; ok && run.Control == "" {
		blank := w.runs[runID{id.campaign, run.Controls["blank"]}]
		if y, ok := blank.Outputs["probe.value"]; ok {
			w.require(math.Abs(net-run.Outputs["probe.value"]+y) < 1e-9, "%v is not net of its blank", run.Outputs)
		}
	}
}

// campaignChanged looks at a campaign's new status.
func (w *witness) campaignChanged(e journal.Event) {
	c := w.choresOf(e.Campaign)
	c.afterOwed = c.afterOwed && e.Status != journal.CampaignCancelled
	w.require(e.Status != journal.CampaignCompleted || !c.afterOwed || w.submission(e.Campaign).After == nil, "%s is completed without its after", e.Campaign)
}

// requireAfters is for the end, when cancelled campaigns have had their time too.
func (w *witness) requireAfters() {
	for _, name := range slices.Sorted(maps.Keys(w.campaigns)) {
		w.require(!w.choresOf(name).afterUntried || w.submission(name).After == nil, "%s never began its after", name)
	}
}

// requireLapsed checks that nothing stays as a standby or a person has set it for ever.
func (w *witness) requireLapsed() {
	const slack = 3 * time.Minute // for a safe state that waits behind a hung port
	now := w.lab.Clock.Now()
	for _, j := range w.jobs {
		if j.Status != journal.Running {
			continue
		}
		if j.Occasion == journal.ByHand {
			return
		}
		if j.Occasion == journal.CampaignStandby {
			lasts, err := time.ParseDuration(w.submission(j.Campaign).Standby.For)
			w.require(err == nil && now.Sub(j.began) < lasts+slack, "the standby, job %d, never ends", j.ID)
		}
	}
	if now.Sub(w.lastByHand) > longestKeep+time.Minute && w.acted {
		w.requireZero(w.onlyByHand, 0, "after it should have lapsed")
	}
}
