package config

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// RoutineCall is how a campaign names a routine: by its name alone, or with these keys.
type RoutineCall struct {
	Do   string      `json:"do" yaml:"do,required" doc:"The routine."`
	With spec.Values `json:"with,omitempty" yaml:"with" doc:"Its parameters."`
	For  string      `json:"for,omitempty" yaml:"for" doc:"How long a standby lasts, such as 2h. Then its devices go to their safe state."`
}

// routineKeys is a RoutineCall that does not decode itself.
type routineKeys RoutineCall

// UnmarshalSpec implements [spec.Unmarshaler].
func (c *RoutineCall) UnmarshalSpec(n spec.Node) error {
	if n.IsScalar() {
		return n.Decode(&c.Do)
	}
	if n.IsList() {
		return n.Errorf("name one routine; it may call the others with do")
	}
	return n.Decode((*routineKeys)(c))
}

// UnmarshalJSON reads a name, or the keys.
func (c *RoutineCall) UnmarshalJSON(data []byte) error {
	if json.Unmarshal(data, &c.Do) == nil {
		return nil
	}
	strict := json.NewDecoder(strings.NewReader(string(data)))
	strict.DisallowUnknownFields()
	return strict.Decode((*routineKeys)(c))
}

// Job is a routine to run outside any run, with the values of all its parameters.
type Job struct {
	*procedure.Routine
	With  spec.Values
	For   time.Duration // of a standby
	Needs procedure.Needs
}

// NewJob checks all that can be known before the first command. Any error is the asker's.
func NewJob(r *procedure.Routine, with spec.Values) (*Job, error) {
	if manual := procedure.First[*procedure.Manual](r.Tasks...); manual != nil {
		return nil, fmt.Errorf("%s waits for a person in its task %s, so only a protocol's task can call it", r.Name, manual.Name)
	}
	with, err := r.Prepare(with)
	if err != nil {
		return nil, err
	}
	job := &Job{Routine: r, With: with}
	forecast := r.Alone(nil).Forecast(job.Given())
	if forecast.Refusal != nil {
		return nil, errors.New(forecast.Refusal.Error()) // unwrapped, since no point is to blame
	}
	job.Needs = forecast.Needs
	return job, nil
}

// Given returns what the job's formulas read.
func (j *Job) Given() procedure.Given { return procedure.Given{Constants: j.With} }

// Devices lists all that the job uses.
func (j *Job) Devices() []*hal.Named { return procedure.Devices(j.Tasks, nil) }

// MaxKeep is the longest that devices stay as a standby or a person has set them.
const MaxKeep = 7 * 24 * time.Hour

// routineCalls lists the routines that a submission names. Each occasion is also the key.
func (s *Submission) routineCalls() []spec.Entry[*RoutineCall] {
	calls := []spec.Entry[*RoutineCall]{
		{Key: string(journal.BeforeCampaign), Value: s.Before}, {Key: string(journal.CampaignStandby), Value: s.Standby}, {Key: string(journal.AfterCampaign), Value: s.After},
	}
	return slices.DeleteFunc(calls, func(call spec.Entry[*RoutineCall]) bool { return call.Value == nil })
}

// planJobs binds before, after and standby, and finds the devices that each run holds.
func (p *Plan) planJobs(b *Bench, faults *fieldFaults) {
	p.Jobs, p.Devices = map[journal.Occasion]*Job{}, p.Protocol.OnBench.Devices
	for _, call := range p.routineCalls() {
		occasion := journal.Occasion(call.Key)
		if job, err := p.job(b, occasion, call.Value); faults.add(call.Key, 0, err) {
			p.Jobs[occasion] = job
		}
	}
	if before := p.Jobs[journal.BeforeCampaign]; before != nil {
		p.Prepared = procedure.Devices(before.Tasks, func(c *procedure.Call) bool { return c.Sets() && !p.Protocol.replaces(c) })
		p.Devices = procedure.Union(p.Devices, p.Prepared)
	}
	for _, d := range p.Devices {
		p.instruments = append(p.instruments, b.Device(d.Name))
	}
}

// replaces reports whether each run does the action of a call itself, so that
// nothing rests on the call's setting. Of several parameters one may be a channel,
// and a cleanup's setting is lost in a pause just as the call's is.
func (p *Protocol) replaces(c *procedure.Call) bool {
	tasks := p.Tasks
	if len(c.Action.Parameters) == 0 {
		tasks = p.WithCleanup()
	}
	for own, task := range procedure.Verbs[*procedure.Call](tasks...) {
		if own.Device == c.Device && own.Action.Name == c.Action.Name && len(task.Conditions) == 0 {
			return len(c.Action.Parameters) <= 1
		}
	}
	return false
}

func (p *Plan) job(b *Bench, occasion journal.Occasion, call *RoutineCall) (*Job, error) {
	routine, err := b.Routine(call.Do)
	if err != nil {
		return nil, err
	}
	lasts, isDuration := spec.ParseDuration(call.For)
	switch standby := occasion == journal.CampaignStandby; {
	case !p.Protocol.UsesBench():
		return nil, fmt.Errorf("the protocol %s uses no device, so there is no bench to look after", p.Protocol.Name)
	case !standby && call.For != "":
		return nil, errors.New("for goes with standby")
	case standby && call.For == "":
		return nil, fmt.Errorf("say how long it may last, as in {do: %s, for: 2h}", call.Do)
	case standby && (!isDuration || lasts <= 0 || lasts > MaxKeep):
		return nil, fmt.Errorf("for must be a duration with its unit, such as 2h, and at most 7 days; not %.40q", call.For)
	}
	job, err := NewJob(routine, call.With)
	if err == nil {
		job.For = lasts
	}
	return job, err
}

// keepRoutineTexts restores text that reads as a number, such as 010. It reports
// whether the routines that the campaign names are free of faults of their own.
func (l *loader) keepRoutineTexts(n spec.Node, s *Submission) (sound bool) {
	sound = true
	for _, call := range s.routineCalls() {
		r, err := l.routine(call.Value.Do)
		if err != nil {
			sound = sound && !errors.Is(err, errFollowOn)
			continue
		}
		for _, p := range r.Parameters {
			if written := n.Get(call.Key).Get("with").Get(p.Name); p.Text && written.IsScalar() && call.Value.With != nil {
				call.Value.With[p.Name] = spec.Text(written.Text())
			}
		}
	}
	return sound
}
