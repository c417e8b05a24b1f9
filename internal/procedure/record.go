package procedure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"labagent/journal"
	"labagent/spec"
)

// Record is what is known of a run's steps since it last began. The zero
// value is that of a run that has done nothing. It is safe for concurrent use.
type Record struct {
	mu      sync.Mutex
	steps   map[string]stepRecord // by the step's key
	invalid error
}

type stepRecord struct {
	sent    bool // its intent is on disk
	refused bool // its action is known not to have happened; a restart forgets this
	done    bool
	failed  bool
	excused bool // it had failed when a person last resolved the run
	values  spec.Values
}

// Add takes in one of the run's events.
func (r *Record) Add(e journal.Event) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.steps[e.Task]
	switch {
	case e.Kind == journal.Intent:
		s.sent = true
	case e.Kind == journal.TaskDone:
		s.done, s.values = true, e.Values
	case e.Kind == journal.TaskFailed && e.Task != "":
		s.failed = true
	default:
		r.addOfRun(e)
		return
	}
	if r.steps == nil {
		r.steps = map[string]stepRecord{}
	}
	r.steps[e.Task] = s
}

// addOfRun takes in an event that is of no single step.
func (r *Record) addOfRun(e journal.Event) {
	switch e.Kind {
	case journal.RunBegan:
		r.steps, r.invalid = nil, nil
	case journal.TaskFailed:
		r.invalid = errors.New(e.Text)
	case journal.Resolved:
		for key, s := range r.steps {
			s.excused = s.failed
			r.steps[key] = s
		}
	}
}

func (r *Record) of(s step) stepRecord {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.steps[s.key()]
}

// turnsOf says what became of a loop after n turns.
func (r *Record) turnsOf(s step, n int) verdict {
	switch known := r.of(s); {
	case !known.done:
		return undecided
	case float64(n) < known.values["turns"].Float():
		return goesOn
	}
	return ends
}

func (r *Record) refuse(s step) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if known := r.steps[s.key()]; known.sent {
		known.refused = true
		r.steps[s.key()] = known
	}
}

// Invalid says why the run does not count, although its tasks may all be done.
func (r *Record) Invalid() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.invalid
}

// Acted reports whether anything but a reading may have happened.
func (r *Record) Acted() bool {
	return r.anyStep(func(_ string, s stepRecord) bool { return s.sent })
}

// Dosed reports whether a `never` action among tasks may have happened, in any turn.
func (r *Record) Dosed(tasks []*Task) bool {
	never := map[string]bool{}
	for call, t := range Verbs[*Call](tasks...) {
		never[t.Name] = call.Doses()
	}
	return r.anyStep(func(key string, s stepRecord) bool { return never[TaskOfStep(key)] && s.sent && !s.refused })
}

// TaskOfStep returns the task that a step's key names: add, for add[2].
func TaskOfStep(key string) string {
	task, _, _ := strings.Cut(key, "[")
	return task
}

func (r *Record) anyStep(test func(key string, s stepRecord) bool) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	for key, s := range r.steps {
		if test(key, s) {
			return true
		}
	}
	return false
}

// Progress is how far a record takes some tasks.
type Progress struct {
	Values  spec.Values
	Prompts []journal.Prompt // the manual steps that wait for an answer
	// Differs is the first parameter that would now be sent otherwise than it was.
	Differs error
	// Err is nil if every task is done.
	Err error
}

// Follow goes through tasks with the record's results in place of the bench.
// Recovery, corrections and replay all use it. It does nothing, and never waits.
func (r *Record) Follow(tasks []*Task, g Given) Progress {
	past := recorded{record: r, given: g}
	in := newInterpreter(&past, g)
	past.Values, past.Err = in.values, in.sequence(context.Background(), step{}, tasks)
	if invalid := r.Invalid(); invalid != nil {
		past.Err = invalid
	}
	return past.Progress
}

// recorded is the effects of [Record.Follow].
type recorded struct {
	Progress
	record *Record
	given  Given
}

func (*recorded) attempt(ctx context.Context, _ step, work func(context.Context) error) error {
	return work(ctx)
}

func (*recorded) parallel(ctx context.Context, s step, g *Group, run func(context.Context, step) error) error {
	return inTurn(ctx, s, g, run)
}

// inTurn goes through the branches of a parallel group one by one, each as far as it gets.
func inTurn(ctx context.Context, s step, g *Group, run func(context.Context, step) error) error {
	var errs []error
	for _, s.Task = range g.Tasks {
		errs = append(errs, run(ctx, s))
	}
	return groupError(errs)
}

func (r *recorded) result(s step) (spec.Values, error) {
	if known := r.record.of(s); known.done {
		return known.values, nil
	}
	return nil, ErrNotDone
}

func (r *recorded) call(_ context.Context, s step, c *Call, with spec.Values, _ func() spec.Values) (spec.Values, error) {
	values, err := r.result(s)
	if err != nil || r.Differs != nil {
		return values, err
	}
	sent, _ := c.Action.Prepare(with) // limits may have been narrowed since: then nothing is compared
	for _, p := range c.Action.Parameters {
		if value, ok := sent[p.Name]; ok && value != values[p.Name] {
			r.Differs = fmt.Errorf("%s.%s comes to %v, but the journal has %v", s.key(), p.Name, value, values[p.Name])
		}
	}
	return values, nil
}

// refuse lets it pass: the routine's limits may have been narrowed since.
func (*recorded) refuse(step, error) error { return nil }

func (r *recorded) afterTurn(s step, n int, over bool) verdict {
	v := r.record.turnsOf(s, n)
	if v == undecided && over && r.began(s, n+1) { // it failed later on, or people have done its turns
		v = goesOn
	}
	if v != undecided && over != (v == ends) && r.Differs == nil {
		r.Differs = fmt.Errorf("the loop %s comes to another number of turns than the journal has", s.key())
	}
	return v
}

// began reports whether any step of a loop's nth turn is on record, or has been answered.
func (r *recorded) began(loop step, n int) bool {
	members, turn := map[string]bool{}, loop.turn.next(n)
	for t := range All(loop.Task) {
		members[t.Name] = true
	}
	ofTurn := func(key string) bool {
		task := TaskOfStep(key)
		return members[task] && strings.HasPrefix(key[len(task):], turn)
	}
	answered := slices.AppendSeq(slices.Clone(r.given.Confirmed), maps.Keys(r.given.Entered))
	return slices.ContainsFunc(answered, ofTurn) || r.record.anyStep(func(key string, _ stepRecord) bool { return ofTurn(key) })
}

func (r *recorded) wait(_ context.Context, s step, _ time.Duration) error {
	_, err := r.result(s)
	return err
}

func (r *recorded) take(_ context.Context, s step, _ *Supply, _ float64) (spec.Values, error) {
	return r.result(s)
}

func (r *recorded) ask(_ context.Context, s step, m *Manual, known func() spec.Values) (spec.Values, error) {
	p := prompt(s, m, known())
	if values, answered := r.given.Answer(p); answered {
		return values, nil
	}
	r.Prompts = append(r.Prompts, p)
	if s.Timeout > 0 {
		return nil, ErrNotDone // a live run has to time it
	}
	return nil, ErrUnanswered
}

func prompt(s step, m *Manual, known spec.Values) journal.Prompt {
	p := journal.Prompt{Task: s.key(), Text: m.Prompt(known)}
	for _, name := range m.Values {
		p.Values = append(p.Values, p.Task+"."+name)
	}
	return p
}

// Answer returns what a person has entered for a prompt, and whether that is all of it.
func (g Given) Answer(p journal.Prompt) (spec.Values, bool) {
	values := spec.Values{}
	for _, name := range p.Values {
		if value, ok := g.Entered[name]; ok {
			values[strings.TrimPrefix(name, p.Task+".")] = value
		}
	}
	return values, len(values) == len(p.Values) && (len(values) > 0 || slices.Contains(g.Confirmed, p.Task))
}
