package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"labagent/hal"
	"labagent/spec"
)

const (
	// listenEvery is the pause between two looks for an awaited line.
	listenEvery = 50 * time.Millisecond
	// waitGrace leaves room for an interlock's exchange between a wait and the next request.
	waitGrace = 250 * time.Millisecond
)

type step struct {
	request              *request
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
	values         spec.Values
	priority       hal.Priority
	identifying    bool
	failsOnRestart bool // a restart of the instrument voids it
	changes        bool
	unverifiable   bool // what it changes cannot be read back
	committed      bool // something that must not be repeated may have gone out
	uncertain      bool // a refusal would no longer prove that nothing happened
	unanswered     bool // the last request awaited no reply, so it may yet be refused
	readBacks      [][]*step
	suspended      []*setting // kept again afterwards, unless the action turns out to have changed them
	awaiting       []*listener
	reply          []byte // the last
	pause          pause
	overran        error
}

// pause times the waits between one exchange and the next request.
type pause struct {
	watch   hal.Stopwatch
	planned time.Duration
	lost    time.Duration // before the watch began
}

func (w *pause) restart(clock hal.Clock, lost time.Duration) {
	*w = pause{watch: hal.NewStopwatch(clock), lost: lost}
}

// endPause notes a wait that overran. The script goes on, since what comes next may switch something off.
func (p *pass) endPause(at time.Time) {
	if w := p.pause; w.planned > 0 && p.overran == nil {
		if err := hal.OnTime(w.planned, w.lost+w.watch.Until(at), p.grace); err != nil {
			p.overran = fmt.Errorf("a wait %w", err)
		}
	}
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
			p.endPause(p.clock.Now())
			err = p.await(ctx, s)
			p.pause.restart(p.clock, 0)
		case s.request != nil || s.expect != nil:
			err = p.turn(ctx, script[:n], script[n:])
		}
		if wait := script[n-1].wait; err == nil && due && wait > 0 {
			if p.changes {
				p.pause.planned += wait
			}
			err = hal.Sleep(ctx, p.clock, wait)
		}
		if err != nil {
			return err
		}
		if due && s.keeps != "" {
			p.readBacks = append(p.readBacks, script[:n])
		}
		p.uncertain = p.uncertain || p.committed
		script = script[n:]
	}
	return nil
}

// longestHold finds the step with a timeout of its own that keeps the line the longest.
func longestHold(script []*step) (longest hal.Hold) {
	for _, s := range script {
		if s.request != nil && s.expect != nil && s.every == 0 && s.timeout > longest.For {
			longest = hal.Hold{Step: s.request.source, For: s.timeout}
		}
	}
	return longest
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
	next := p.pause
	defer func() {
		p.pause = next
		// Only the last try counts: a request that went out again after a replug has lost nothing.
		if p.changes && sentAt != nil {
			p.note(*sentAt, p.unverifiable)
		}
	}()
	return p.link.Use(ctx, steps[0].repeat, func(t *hal.Turn) error {
		if err := p.checkRestart(); err != nil {
			return err
		}
		history := p.link.History()
		for _, s := range steps {
			watch := hal.NewStopwatch(p.clock)
			err := p.exchange(t, s)
			// A reply may take until its timeout. Beyond that, it was this process that stood still.
			next.restart(p.clock, max(0, watch.Elapsed()-cmp.Or(s.timeout, p.timeout)))
			if t.Sent() && s.request != nil {
				sentAt = &history
				p.endPause(t.SentAt())
				if s.repeat == hal.Never {
					p.committed, p.uncertain = true, p.uncertain || p.unanswered
				}
			}
			if err != nil {
				return err
			}
			p.unanswered = s.expect == nil
			p.uncertain = p.uncertain || p.committed && !p.unanswered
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

func (p *pass) checkRestart() error {
	if !p.failsOnRestart {
		return nil
	}
	return p.checkHistory()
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
		return s.expect.Match(line) && !matches(p.strangers, line)
	case p.isBanner(line) || matches(p.ignore, line) || p.awaited(line):
		return false
	case len(line) == 0:
		return s.expect.String() == "^$"
	}
	if s.every > 0 || s.expect.Match(line) || p.refusal.Match(line) {
		return true
	}
	p.uncertain = p.uncertain || s.repeat == hal.Never // it may be a garbled OK
	return false
}

// take reads a step's results from its reply.
func (p *pass) take(s *step, line []byte) error {
	p.reply = line
	at := s.expect.FindSubmatchIndex(line)
	switch {
	case at == nil && p.refusal.Match(line):
		return refusal{fmt.Errorf("the instrument answered %.120q", line)}
	case at == nil:
		return notYet{fmt.Errorf("the reply is %.120q", line)}
	}
	for _, g := range s.groups {
		from, to := at[2*g.index], at[2*g.index+1]
		if from < 0 {
			continue // in an alternative that did not match
		}
		v, err := p.value(g, string(line[from:to]))
		if err != nil {
			return err
		}
		if !g.text && v.Float() > 0 && leavesOutSign(line, at[0], from) {
			return fmt.Errorf("%s could be %v or -%[2]v in %.120q: take the sign into its group, as in (?P<%[1]s>-? *[\\d.]+)", g.name, v, line)
		}
		if whole := wholeNumber(line, at[0], at[1], from, to, g.greedy); !g.text && len(whole) > to-from {
			return fmt.Errorf("%s could be %v or %s in %.120q: have the pattern match all of the number", g.name, v, whole, line)
		}
		p.values[g.name] = v
	}
	if s.check == nil {
		return nil
	}
	holds, err := s.check.Holds(p.values)
	if err == nil && !holds {
		err = notYet{fmt.Errorf("the reply %.120q fails the check %s, %s", line, s.check, p.values.List(s.check.Names()))}
	}
	return err
}

func (p *pass) value(g group, text string) (_ spec.Value, err error) {
	if p.pick != nil {
		if text, err = p.pick(p.identity.who, g.name, text); err != nil {
			return spec.Value{}, err
		}
	}
	return g.parse(text, p.priority)
}

// poll asks until the answer is right, and leaves the line free in between.
func (p *pass) poll(ctx context.Context, s *step, later []*step) error {
	began := p.clock.Now()
	deadline := began.Add(s.timeout)
	once := []*step{s}
	last := errors.New("the reply did not stay as expected")
	for good := 0; ; {
		switch err := retry(ctx, func() error { return p.turn(ctx, once, later) }); {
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
			return fmt.Errorf("not ready within %v: %w%s", s.timeout, last, p.unfinished(ctx, began))
		}
		if err := hal.Sleep(ctx, p.clock, s.every); err != nil {
			return err
		}
	}
}

// unfinished is [hal.Turn.Unfinished], for waits that leave the line to others.
func (p *pass) unfinished(ctx context.Context, since time.Time) (note string) {
	_ = p.link.Use(ctx, hal.Reading, func(t *hal.Turn) error { // the caller has an error to tell already
		note = t.Unfinished(since)
		return nil
	})
	return note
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
			return p.checkRestart()
		})
		if mine != nil && p.heard(mine) != nil {
			return p.take(s, p.heard(mine))
		}
		if err != nil && !errors.Is(err, hal.ErrNoReply) {
			return err
		}
		if !p.clock.Now().Before(deadline) {
			return fmt.Errorf("%w like %s within %v%s", hal.ErrNoReply, s.expect, s.timeout, p.unfinished(ctx, deadline.Add(-s.timeout-p.timeout)))
		}
		if err := hal.Sleep(ctx, p.clock, listenEvery); err != nil {
			return err
		}
	}
}
