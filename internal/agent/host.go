package agent

import (
	"context"
	"fmt"
	"slices"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// connect returns the run's live interpreter. Its commits do not take the agent's lock.
func (r *run) connect() *procedure.Live {
	if a := r.agent; r.live == nil {
		r.live = &procedure.Live{Clock: a.clock, Go: a.workers.start, Record: &r.record, Host: host{r}, Commit: func(events []journal.Event) error {
			return a.writer.commit(journal.Change{Events: r.label(events)})
		}}
	}
	return r.live
}

// label says in each of a procedure's events which run it is of.
func (r *run) label(events []journal.Event) []journal.Event {
	for i := range events {
		events[i].Campaign, events[i].Run = r.campaign.Name, r.ID
	}
	return events
}

// host is the [procedure.Host] of a run. It is called without the agent's lock.
type host struct{ *run }

func (h host) Take(task string, s *procedure.Supply, amount float64, done func(spec.Values) []journal.Event) (spec.Values, error) {
	if i := slices.IndexFunc(h.agent.bench.Supplies, func(now *procedure.Supply) bool { return now.Name == s.Name }); i >= 0 {
		s = h.agent.bench.Supplies[i] // the run's plan may be of an earlier file
	}
	taker := fmt.Sprintf("%s_%d_%s", h.campaign.Name, h.ID, task)
	return h.agent.take(&h.reserved, taker, s, amount, func(values spec.Values) []journal.Event { return h.label(done(values)) })
}

// take draws on a supply for a run or a job, and commits that with the events that done makes.
func (a *Agent) take(r *reservation, taker string, s *procedure.Supply, amount float64, done func(spec.Values) []journal.Event) (spec.Values, error) {
	return a.stock.take(r, s, amount, func(values spec.Values, left journal.Supply) error {
		if s.Numbered { // the number comes round again after a refill, and the name never
			values["name"] = spec.Text(taker + values["number"].String())
		}
		if s.Plate != nil {
			values["name"] = spec.Text(taker + "_" + values["well"].String())
		}
		return a.writer.commit(journal.Change{Supplies: []journal.Supply{left}, Events: done(values)})
	})
}

func (h host) Answer(p journal.Prompt) (spec.Values, bool) {
	h.agent.mu.Lock()
	defer h.agent.mu.Unlock()
	return givenTo(h.campaign.plan, &h.Run).Answer(p)
}

func (h host) Ask(ctx context.Context, p journal.Prompt) (values spec.Values, err error) {
	for shown, answered := false, false; ; shown = true {
		var entry <-chan struct{}
		err := h.agent.locked(func() error {
			if ctx.Err() != nil { // whoever aborted the run has decided what becomes of it
				return context.Cause(ctx)
			}
			values, answered = givenTo(h.campaign.plan, &h.Run).Answer(p)
			entry = h.answers.listen()
			switch {
			case !shown && !answered:
				return h.showPrompt(p, true)
			case shown && answered:
				return h.showPrompt(p, false)
			}
			return nil
		})
		if err != nil || answered {
			return values, err
		}
		if _, err := h.agent.clock.Wait(hal.Routine(ctx), entry, hal.Forever); err != nil {
			return nil, err
		}
	}
}

// showPrompt adds a prompt to those that the run waits for, or takes it away.
func (r *run) showPrompt(p journal.Prompt, show bool) error {
	r.Prompts = slices.DeleteFunc(slices.Clone(r.Prompts), func(other journal.Prompt) bool { return other.Task == p.Task })
	switch {
	case show:
		r.Prompts = append(r.Prompts, p)
		r.on(ask)
		r.refresh()
		r.letOthersTake()
	case len(r.Prompts) == 0:
		r.on(answer)
	}
	return r.save()
}

func (h host) Idle() {
	h.agent.mu.Lock()
	defer h.agent.mu.Unlock()
	h.letOthersTake()
}

// letOthersTake is called before a run waits, and when its stage ends.
func (r *run) letOthersTake() {
	if r.campaign.taking == r {
		r.campaign.taking = nil
		r.agent.wake.fire()
	}
}
