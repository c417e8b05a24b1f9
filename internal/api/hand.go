package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"labagent/internal/agent"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// ByHand is the terms on which a routine or an action is done.
type ByHand struct {
	With      spec.Values `json:"with,omitempty" doc:"Its parameters."`
	Keep      Duration    `json:"keep,omitempty" doc:"How long its devices stay as it has set them, such as 5m, or in seconds."`
	Wait      Duration    `json:"wait,omitempty" doc:"How long it may wait for a run to leave its devices; 3 seconds unless given."`
	RequestID string      `json:"request_id,omitempty" maxLength:"100" doc:"A name of your own for this request. A second request of that name is refused."`
	Detach    bool        `json:"detach,omitempty" doc:"Reply 202 if it has not ended within half a second. It goes on, and /requests/{request_id} tells what came of it."`
}

// Duration is a length of time as people write it, or a number of seconds.
type Duration time.Duration

// Schema implements [huma.SchemaProvider].
func (Duration) Schema(r huma.Registry) *huma.Schema { return numberOrText{}.Schema(r) }

// MarshalJSON gives the seconds.
func (d Duration) MarshalJSON() ([]byte, error) { return json.Marshal(time.Duration(d).Seconds()) }

// UnmarshalJSON reads either form.
func (d *Duration) UnmarshalJSON(data []byte) error {
	var seconds float64
	if json.Unmarshal(data, &seconds) == nil && seconds >= 0 {
		*d = Duration(min(seconds, 1e9) * float64(time.Second)) // the agent refuses far less
		return nil
	}
	var text string
	_ = json.Unmarshal(data, &text) // anything else leaves no duration
	parsed, ok := spec.ParseDuration(text)
	if !ok {
		return fmt.Errorf(`keep and wait take a duration with its unit, such as "5m", or a number of seconds from 0 up; not %.40s`, data)
	}
	*d = Duration(parsed)
	return nil
}

// Done is what came of a routine or an action.
type Done struct {
	Error     string             `json:"error,omitempty" doc:"Why a job that began did not complete."`
	Job       journal.Job        `json:"job,omitzero" doc:"Absent while a detached request has not ended."`
	Results   spec.Values        `json:"results" doc:"An action's results, or the values of a routine's tasks."`
	Exchanges []journal.Exchange `json:"exchanges" doc:"What was sent and received."`
	Omitted   int                `json:"exchanges_omitted,omitempty"`
	Kept      []string           `json:"kept" doc:"The devices that a person keeps now."`
	KeptUntil time.Time          `json:"kept_until,omitzero" doc:"When the first of them goes to its safe state."`
}

type doneReply struct {
	Status int
	Body   Done
}

// StatusJobFailed is no 5xx, since some clients and proxies send such a request again.
const StatusJobFailed = http.StatusFailedDependency

// Release says what to end.
type Release struct {
	RequestID string `json:"request_id,omitempty" maxLength:"100" doc:"End only this request, and the keep if it asked for one."`
}

// Jobs is a list of jobs, newest first.
type Jobs struct {
	Jobs []journal.Job `json:"jobs"`
}

// JobHistory is a job with its events.
type JobHistory struct {
	journal.Job
	Events []journal.Event `json:"events"`
}

// Readings is the live readings.
type Readings struct {
	Readings []agent.LiveReading `json:"readings"`
}

func (s *server) handRoutes() {
	on(s, route{pattern: "GET /routines", summary: "List the routines and the actions, with their parameters"}, func(context.Context, *struct{}) (Menu, error) {
		return MenuOf(s.Bench), nil
	})
	register(s, s.handOperation(route{pattern: "POST /routines/{name}", summary: "Run a routine by hand", slow: true}), func(ctx context.Context, in *struct {
		Name string `path:"name" doc:"The routine."`
		Body *ByHand
	}) (*doneReply, error) {
		routine, err := s.Bench.Routine(in.Name)
		if err != nil {
			return nil, &Error{http.StatusNotFound, err.Error()}
		}
		return s.do(ctx, *routine, orZero(in.Body))
	})
	register(s, s.handOperation(route{pattern: "POST /devices/{device}/{action}", summary: "Do one action by hand", slow: true}), func(ctx context.Context, in *struct {
		Device string `path:"device"`
		Action string `path:"action"`
		Body   *ByHand
	}) (*doneReply, error) {
		routine, err := s.Bench.Action(in.Device, in.Action)
		if err != nil {
			return nil, &Error{http.StatusNotFound, err.Error()}
		}
		return s.do(ctx, *routine, orZero(in.Body))
	})
	register(s, s.handOperation(route{pattern: "GET /requests/{request_id}", summary: "Show what came of a request by hand"}), func(_ context.Context, in *struct {
		ID string `path:"request_id"`
	}) (*doneReply, error) {
		r := s.requests.find(in.ID)
		if r == nil {
			return nil, &Error{http.StatusNotFound, "this agent knows no such request. If it has restarted since, its latest jobs say what was done"}
		}
		return s.outcome(r)
	})
	on(s, route{pattern: "POST /release", summary: "End what is being done by hand, and make the kept devices safe"}, func(ctx context.Context, in *struct{ Body *Release }) (Stopped, error) {
		return s.release(ctx, orZero(in.Body).RequestID), nil
	})
	on(s, route{pattern: "GET /jobs", summary: "List the latest routines and actions outside any run"}, func(_ context.Context, in *struct {
		Limit int `query:"limit" default:"20" minimum:"1" maximum:"1000"`
	}) (Jobs, error) {
		jobs, err := journal.Collect(s.Journal.Jobs(in.Limit))
		return Jobs{append([]journal.Job{}, jobs...)}, err
	})
	on(s, route{pattern: "GET /jobs/{id}", summary: "Show a job, with all that was sent and received"}, func(_ context.Context, in *struct {
		ID int `path:"id"`
	}) (h JobHistory, err error) {
		if h.Job, err = s.Journal.Job(in.ID); err == nil {
			h.Events, err = s.Journal.JobEvents(in.ID)
		}
		return h, err
	})
	on(s, route{pattern: "GET /readings", summary: "Give the live readings, which are not journaled"}, func(ctx context.Context, _ *struct{}) (Readings, error) {
		return Readings{s.agent.Read(ctx, &s.readings)}, nil
	})
	on(s, route{pattern: "GET /identity", summary: "Say which computer, journal and instruments the agent has"}, func(context.Context, *struct{}) (Identity, error) {
		return IdentityOf(s.Bench, s.Journal.Path(), s.Journal.Kind()), nil
	})
}

// handOperation describes the other statuses that come with a [Done].
func (s *server) handOperation(r route) huma.Operation {
	op, done := r.operation(), map[string]*huma.MediaType{"application/json": {Schema: s.schemaOf(reflect.TypeFor[Done]())}}
	op.Responses = map[string]*huma.Response{
		"202":     {Description: "It has not ended yet.", Content: done},
		"424":     {Description: "It began, and did not complete.", Content: done},
		"default": {Description: "It was refused.", Content: map[string]*huma.MediaType{"application/json": {Schema: s.schemaOf(reflect.TypeFor[Error]())}}},
	}
	return op
}

// detachAfter frees a browser's connection, of which it has few: the stop button must always find one.
const detachAfter = 500 * time.Millisecond

// do takes a copy of the routine, by which [agent.Agent.End] knows the request.
func (s *server) do(ctx context.Context, routine procedure.Routine, terms ByHand) (*doneReply, error) {
	if terms.Detach && terms.RequestID == "" {
		return nil, invalid("detach needs a request_id, by which to ask what came of it")
	}
	r := newRequest(agent.Request{Routine: &routine, With: terms.With, Keep: time.Duration(terms.Keep), Wait: time.Duration(terms.Wait)})
	if terms.RequestID != "" && s.requests.add(terms.RequestID, r) != r {
		return nil, &Error{http.StatusConflict, fmt.Sprintf("the request %q has come before, and is not done a second time. The latest jobs say what came of it", terms.RequestID)}
	}
	var detach <-chan time.Time
	if terms.Detach {
		ctx, detach = context.WithoutCancel(ctx), time.After(detachAfter)
	}
	go func() {
		defer close(r.done)
		r.job, r.err = s.agent.Do(ctx, r.Request)
	}()
	select {
	case <-r.done:
	case <-detach:
	}
	return s.outcome(r)
}

func (s *server) outcome(r *request) (*doneReply, error) {
	reply := &doneReply{http.StatusAccepted, Done{Results: spec.Values{}, Exchanges: []journal.Exchange{}, Kept: []string{}}}
	if !r.ended() {
		return reply, nil
	}
	if r.job.ID == 0 {
		return nil, r.err
	}
	done := &reply.Body
	if reply.Status, done.Job = http.StatusOK, r.job; r.err != nil {
		reply.Status, done.Error = StatusJobFailed, r.err.Error()
	}
	maps.Copy(done.Results, r.job.Values)
	events, _ := s.Journal.JobEvents(r.job.ID) // a job that was done must not look refused for want of its bytes
	for _, e := range events {
		done.Exchanges, done.Omitted = append(done.Exchanges, e.Exchanges...), done.Omitted+e.Omitted
	}
	o := s.agent.Overview()
	for _, d := range o.Devices {
		if d.State == "kept" {
			done.Kept = append(done.Kept, d.Name)
			if done.KeptUntil.IsZero() || d.KeptUntil.Before(done.KeptUntil) {
				done.KeptUntil = d.KeptUntil
			}
		}
	}
	return reply, nil
}

const (
	// settleWithin is how long a release waits for devices to confirm their safe state.
	settleWithin = 30 * time.Second
	lookEvery    = 5 * time.Millisecond
)

// release answers once the devices that were a person's are safe, or known not to be.
func (s *server) release(ctx context.Context, requestID string) Stopped {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), settleWithin)
	defer cancel()
	before := s.agent.Overview()
	var theirs []string
	for _, d := range before.Devices {
		if d.State == "kept" || d.Job > 0 && d.Campaign == "" {
			theirs = append(theirs, d.Name)
		}
	}
	said := "the request is ended"
	if requestID == "" {
		said = s.agent.Release()
	} else {
		if s.requests.find(requestID) == nil {
			said = "no request of that name has come, so nothing was ended. If it comes, it will be refused"
		}
		if !s.end(ctx, requestID) {
			theirs = nil
		}
	}
	for {
		reply, settled := Stopped{Message{said}, []string{}}, true
		for _, d := range s.agent.Overview().Devices {
			onItsWay := d.State == "in_use" && d.Run == 0 && d.Job == 0 ||
				requestID == "" && d.Job > 0 && slices.ContainsFunc(before.Jobs, func(j journal.Job) bool { return j.ID == d.Job })
			if slices.Contains(theirs, d.Name) && (onItsWay || d.State == "unconfirmed") {
				settled = settled && !onItsWay
				reply.Unconfirmed = append(reply.Unconfirmed, cmp.Or(d.Error, d.Name+" has not yet confirmed its safe state"))
			}
		}
		if settled || ctx.Err() != nil {
			return reply
		}
		time.Sleep(lookEvery)
	}
}

// end ends one request, and reports whether that gave up any kept devices. One that
// is still on its way here will find its name taken.
func (s *server) end(ctx context.Context, requestID string) (gaveUp bool) {
	r := newRequest(agent.Request{})
	r.err = &Error{http.StatusConflict, "it was released before it came"}
	close(r.done)
	for r = s.requests.add(requestID, r); !r.ended(); time.Sleep(lookEvery) { // it may not have reached the agent yet
		if s.agent.End(r.Request); ctx.Err() != nil {
			return true
		}
	}
	return r.Routine != nil && s.agent.End(r.Request)
}
