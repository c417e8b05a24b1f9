package devices

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"labagent/hal"
	"labagent/spec"
)

// listenEvery is the pause between two looks for an awaited line.
const listenEvery = 50 * time.Millisecond

type step struct {
	request              *template
	expect               *regexp.Regexp
	groups               []group
	when, check          *spec.Formula
	timeout, every, wait time.Duration
	times                int
	repeat               hal.Repeat
	keeps                string // the setting that it reads back, if any
}

// unnamed is the setting of a read-back that does not say which it is. Any later action may have changed it.
const unnamed = " "

// group is a named part of a reply.
type group struct {
	index int
	text  bool
	words spec.Map[float64]
	*gauge
}

func (s *step) groupNames() []string {
	if s.expect == nil {
		return nil
	}
	return s.expect.SubexpNames()
}

// listens reports whether the step awaits a line that may be long in coming.
func (s *step) listens() bool { return s.request == nil && s.expect != nil && s.timeout > 0 }

// continues reports whether the step reads a further line of the reply before it.
func (s *step) continues() bool { return s.request == nil && s.expect != nil && s.timeout == 0 }

// refusal is an answer by which the instrument says that it did not do as asked.
type refusal struct{ error }

func (r refusal) Unwrap() error { return r.error }

// notYet is a reply for which a poll asks again.
type notYet struct{ error }

// pass is one run through a script.
type pass struct {
	*text
	values      spec.Values
	identifying bool
	guarded     bool // a restart of the instrument voids it
	changes     bool
	blind       bool // what it changes cannot be read back
	committed   bool // something that must not be repeated may have gone out
	doubtful    bool // a refusal would no longer prove that nothing happened
	unanswered  bool // the last request awaited no reply, so it may yet be refused
	readBacks   [][]*step
	awaiting    []*listener
}

func (p *pass) run(ctx context.Context, script []*step) error {
	defer func() { p.unlisten(p.awaiting) }()
	for len(script) > 0 {
		s, n := script[0], 1
		for s.every == 0 && !s.listens() && n < len(script) && script[n].continues() && script[n-1].wait == 0 {
			n++
		}
		due, err := p.due(s)
		switch {
		case err != nil || !due:
		case s.every > 0:
			err = p.poll(ctx, s, script[n:])
		case s.listens():
			err = p.await(ctx, s)
		case s.request != nil || s.expect != nil:
			err = p.turn(ctx, script[:n], script[n:])
		}
		if wait := script[n-1].wait; err == nil && due && wait > 0 {
			err = hal.Sleep(ctx, p.clock, wait)
		}
		if err != nil {
			return err
		}
		if due && s.keeps != "" {
			p.readBacks = append(p.readBacks, script[:n])
		}
		p.doubtful = p.doubtful || p.committed
		script = script[n:]
	}
	return nil
}

func (p *pass) due(s *step) (bool, error) {
	if s.when == nil {
		return true, nil
	}
	return s.when.Holds(p.values)
}

// turn takes the line for one request and the lines of its reply.
func (p *pass) turn(ctx context.Context, steps, later []*step) error {
	var sentAt *hal.History
	defer func() {
		// Only the last try counts: a request that went out again after a replug has lost nothing.
		if p.changes && sentAt != nil {
			p.note(*sentAt, p.blind)
		}
	}()
	return p.link.Use(ctx, steps[0].repeat, func(t *hal.Turn) error {
		if err := p.guard(); err != nil {
			return err
		}
		history := p.link.History()
		for _, s := range steps {
			err := p.exchange(t, s)
			if t.Sent() && s.request != nil {
				sentAt = &history
				if s.repeat == hal.Never {
					p.committed, p.doubtful = true, p.doubtful || p.unanswered
				}
			}
			if err != nil {
				return err
			}
			p.unanswered = s.expect == nil
			p.doubtful = p.doubtful || p.committed && !p.unanswered
		}
		// Listen before the line is given up, or another device's turn would discard what is awaited.
		p.unlisten(p.awaiting)
		p.awaiting = nil
		for ; len(later) > 0 && later[0].request == nil; later = later[1:] {
			if later[0].listens() {
				p.awaiting = append(p.awaiting, p.listen(later[0]))
			}
		}
		return nil
	})
}

func (p *pass) guard() error {
	if !p.guarded {
		return nil
	}
	return p.intact()
}

func (p *pass) exchange(t *hal.Turn, s *step) error {
	if due, err := p.due(s); !due {
		return err
	}
	var request []byte
	var err error
	if s.request != nil {
		if request, err = s.request.render(p.values); err != nil {
			return err
		}
		err = t.Send(request)
	}
	if err == nil && s.expect != nil {
		timeout := s.timeout
		if s.every > 0 {
			timeout = 0
		}
		var frame []byte
		if frame, err = t.Receive(timeout, func(frame []byte) bool { return p.answers(s, p.lineOf(frame)) }); err == nil {
			err = p.take(s, p.lineOf(frame))
		}
	}
	if err != nil && request != nil {
		return fmt.Errorf("%q: %w", strings.TrimSuffix(string(request), s.request.end), err)
	}
	return err
}

// answers reports whether a line is the reply to a step, and not something said unasked.
func (p *pass) answers(s *step, line []byte) bool {
	switch {
	case p.identifying:
		return s.expect.Match(line)
	case p.isBanner(line) || matches(p.ignore, line) || p.awaited(line):
		return false
	case len(line) == 0:
		return s.expect.String() == "^$"
	}
	return s.every > 0 || s.expect.Match(line) || p.refusal.Match(line)
}

// take reads a step's results from its reply.
func (p *pass) take(s *step, line []byte) error {
	parts := s.expect.FindSubmatch(line)
	switch {
	case parts == nil && p.refusal.Match(line):
		return refusal{fmt.Errorf("the instrument answered %.120q", line)}
	case parts == nil:
		return notYet{fmt.Errorf("the reply is %.120q", line)}
	}
	for _, g := range s.groups {
		if parts[g.index] == nil {
			continue // in an alternative that did not match
		}
		v, err := g.parse(string(parts[g.index]))
		if err != nil {
			return err
		}
		p.values[g.name] = v
	}
	if s.check == nil {
		return nil
	}
	holds, err := s.check.Holds(p.values)
	if err == nil && !holds {
		err = notYet{fmt.Errorf("the reply %.120q fails the check %s%s", line, s.check, p.show(s.check.Names()))}
	}
	return err
}

func (p *pass) show(names []string) string {
	var b strings.Builder
	for _, name := range names {
		fmt.Fprintf(&b, ", %s = %v", name, p.values[name])
	}
	return b.String()
}

func (g group) parse(s string) (spec.Value, error) {
	if g.text {
		return spec.Text(strings.ToValidUTF8(s, "\uFFFD")), nil
	}
	if x := lookup(g.words, strings.TrimSpace(s)); x != nil {
		return g.read(*x)
	}
	x, err := strconv.ParseFloat(strings.TrimSpace(s), 64)
	if err != nil || strings.ContainsAny(s, "_xX") {
		return spec.Value{}, fmt.Errorf("%s reads %.40q, which is not a number", g.name, s)
	}
	return g.read(x)
}

// poll asks until the answer is right, and leaves the line free in between.
func (p *pass) poll(ctx context.Context, s *step, later []*step) error {
	deadline := p.clock.Now().Add(s.timeout)
	once := []*step{s}
	last := errors.New("the reply did not stay as expected")
	for good := 0; ; {
		switch err := persist(ctx, func() error { return p.turn(ctx, once, later) }); {
		case err == nil:
			if good++; good >= s.times {
				return nil
			}
		case errors.As(err, new(notYet)):
			good, last = 0, err
		default:
			return err
		}
		if !p.clock.Now().Before(deadline) {
			return fmt.Errorf("not ready within %v: %w", s.timeout, last)
		}
		if err := hal.Sleep(ctx, p.clock, s.every); err != nil {
			return err
		}
	}
}

// await waits for a line that comes unasked, and leaves the line free meanwhile.
func (p *pass) await(ctx context.Context, s *step) error {
	var mine *listener
	for _, l := range p.awaiting {
		if l.step == s {
			mine = l
		}
	}
	deadline := p.clock.Now().Add(s.timeout)
	for {
		// Taking a turn is what reads the line.
		err := p.link.Use(ctx, hal.Reading, func(*hal.Turn) error {
			if mine == nil {
				mine = p.listen(s)
				p.awaiting = append(p.awaiting, mine)
			}
			return p.guard()
		})
		if mine != nil && p.heard(mine) != nil {
			return p.take(s, p.heard(mine))
		}
		if err != nil && !errors.Is(err, hal.ErrNoReply) {
			return err
		}
		if !p.clock.Now().Before(deadline) {
			return fmt.Errorf("%w like %s within %v", hal.ErrNoReply, s.expect, s.timeout)
		}
		if err := hal.Sleep(ctx, p.clock, listenEvery); err != nil {
			return err
		}
	}
}
