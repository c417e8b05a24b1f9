package devices

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sync"
	"time"
	"unicode"
	"unicode/utf8"

	"labagent/hal"
	"labagent/spec"
)

// text is an instrument that is described by steps.
type text struct {
	device
	settings
	constants               spec.Values
	replyEnd                []byte
	timeout                 time.Duration
	banner, ignore, refusal *regexp.Regexp
	strangers               *regexp.Regexp
	identity                identity
	grace                   time.Duration // by which a wait may overrun
	// pick, if set, chooses a result's value from the text of its group.
	pick      func(who, result, text string) (string, error)
	feed      []*step
	feedEvery time.Duration
	reading   hal.Lock // held through a reading of several requests

	state     sync.Mutex
	listeners []*listener
}

// listener awaits a line that the instrument will send by itself, such as DONE.
type listener struct {
	step *step
	line []byte
}

func (d *text) newPass() *pass {
	p := &pass{text: d, values: make(spec.Values, len(d.constants)+4)}
	maps.Copy(p.values, d.constants)
	return p
}

func (d *text) performer(action hal.Action, script []*step) perform {
	replaces := []string{unnamed}
	for _, s := range script {
		if s.keeps != "" {
			replaces = append(replaces, s.keeps)
		}
	}
	unverifiable := len(replaces) == 1
	once := func(ctx context.Context, with spec.Values) (spec.Values, error) {
		p := d.newPass()
		maps.Copy(p.values, with)
		p.changes, p.unverifiable = action.Repeat != hal.Reading, unverifiable
		p.priority = hal.PriorityOf(ctx)
		p.failsOnRestart = p.changes || p.priority == hal.TaskPriority
		if p.changes {
			if gone, lost := d.replace(ctx, replaces...); action.Repeat == hal.Never {
				if lost != nil {
					return nil, lost // a dose would be wasted
				}
				p.suspended = gone
			}
		}
		results, err := p.perform(ctx, script, action.Results)
		if p.failsOnRestart && errors.Is(err, hal.ErrRestarted) {
			d.Forget()
		}
		if err != nil && p.committed && (p.uncertain || !errors.As(err, new(refusal))) {
			err = unknown(err)
		}
		return results, err
	}
	if requests := slices.DeleteFunc(slices.Clone(script), func(s *step) bool { return s.request == nil }); action.Repeat == hal.Reading && len(requests) > 1 {
		return d.oneAtATime(once)
	}
	return once
}

// oneAtATime keeps a reading by hand, or in a parallel task, from selecting another
// channel between two requests of this one. An interlock waits for neither.
func (d *text) oneAtATime(read perform) perform {
	return func(ctx context.Context, with spec.Values) (results spec.Values, err error) {
		if hal.PriorityOf(ctx) > hal.TaskPriority {
			return read(ctx, with)
		}
		err = d.reading.Hold(ctx, d.clock, func(ctx context.Context) error {
			results, err = read(ctx, with)
			return err
		})
		return results, err
	}
}

func (p *pass) perform(ctx context.Context, script []*step, declared []hal.Result) (spec.Values, error) {
	p.pause.restart(p.clock, 0)
	err := p.run(ctx, script)
	if err == nil {
		p.endPause(p.clock.Now())
	}
	if p.changes && p.overran != nil {
		err = errors.Join(p.overran, err)
	}
	if err != nil {
		return nil, err
	}
	results := make(spec.Values, len(declared))
	for _, r := range declared {
		v, ok := p.values[r.Name]
		if !ok {
			return nil, fmt.Errorf("the step that reads %s was skipped", r.Name)
		}
		results[r.Name] = v
	}
	for _, k := range p.suspended {
		if k.name == unnamed && k.readBack(ctx) == nil {
			p.keep(k.name, k.readBack)
		}
	}
	for _, steps := range p.readBacks {
		p.keep(steps[0].keeps, func(ctx context.Context) error {
			again := &pass{text: p.text, values: maps.Clone(p.values)}
			return again.turn(ctx, steps, nil)
		})
	}
	return results, nil
}

func (d *text) safeState(script []*step, commands [][]byte) func(context.Context) error {
	return func(ctx context.Context) error {
		defer d.Forget()
		if len(script) == 0 {
			return nil
		}
		return d.link.Stop(ctx, commands, func() error { return d.newPass().run(ctx, script) })
	}
}

// runInTurn takes steps within a turn that the line has already given.
func (p *pass) runInTurn(t *hal.Turn, script []*step) error {
	for _, s := range script {
		if err := p.exchange(t, s); err != nil {
			return err
		}
		if s.wait > 0 {
			if err := t.Sleep(s.wait); err != nil {
				return err
			}
		}
	}
	return nil
}

func (d *text) KeepAliveEvery() time.Duration { return d.feedEvery }

func (d *text) KeepAlive(ctx context.Context) error {
	if err := d.newPass().run(ctx, d.feed); err != nil {
		return err
	}
	return d.checkHistory()
}

func (d *text) lineOf(frame []byte) []byte {
	return bytes.Trim(bytes.TrimSuffix(frame, d.replyEnd), "\r\n\x00")
}

func matches(pattern *regexp.Regexp, line []byte) bool { return pattern != nil && pattern.Match(line) }

// isBanner looks past the noise that a line picks up while the power comes back.
func (d *text) isBanner(line []byte) bool {
	return d.banner != nil && (d.banner.Match(line) || d.banner.Match(bytes.TrimLeftFunc(line, unprintable)))
}

func unprintable(r rune) bool { return r == utf8.RuneError || unicode.IsControl(r) }

func (d *text) overhear(frame []byte) (restarted bool) {
	line := d.lineOf(frame)
	if d.isBanner(line) {
		return true
	}
	if len(line) == 0 || matches(d.ignore, line) {
		return false
	}
	d.state.Lock()
	defer d.state.Unlock()
	for _, l := range d.listeners {
		if l.line == nil && (l.step.expect.Match(line) || d.refusal.Match(line)) {
			l.line = line
			return false
		}
	}
	if d.refusal.Match(line) {
		d.raise(line)
	}
	return false
}

// awaited reports whether a listener is waiting for this line.
func (d *text) awaited(line []byte) bool {
	d.state.Lock()
	defer d.state.Unlock()
	return slices.ContainsFunc(d.listeners, func(l *listener) bool { return l.line == nil && l.step.expect.Match(line) })
}

func (d *text) listen(s *step) *listener {
	d.state.Lock()
	defer d.state.Unlock()
	l := &listener{step: s}
	d.listeners = append(d.listeners, l)
	return l
}

func (d *text) heard(l *listener) []byte {
	d.state.Lock()
	defer d.state.Unlock()
	return l.line
}

func (d *text) unlisten(gone []*listener) {
	d.state.Lock()
	defer d.state.Unlock()
	d.listeners = slices.DeleteFunc(d.listeners, func(l *listener) bool { return slices.Contains(gone, l) })
}
