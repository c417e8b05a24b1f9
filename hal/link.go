package hal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"
)

const (
	// quiet is the silence after which a line counts as drained. USB adapters
	// hold bytes back for up to 16 ms.
	quiet = 50 * time.Millisecond
	// replyRoom is how long a request that nobody waits on is left to draw a reply.
	replyRoom = 100 * time.Millisecond
	// stopGrace is how long a stop command waits for the exchange in flight.
	stopGrace = 5 * time.Millisecond
	// maxOwed bounds the requests that a stalled instrument is taken to remember.
	maxOwed = 32
	// redialEvery is the pause between two looks for a port that went away.
	redialEvery = 250 * time.Millisecond
)

var (
	// ErrNoAnswer means that the instrument could not be heard, as opposed to
	// giving a wrong answer: a missed reply, a lost link, a port that will not open.
	ErrNoAnswer = errors.New("no answer")
	// ErrNoReply is the [ErrNoAnswer] of an open line: no acceptable reply came in time.
	ErrNoReply error = unanswered{errors.New("no reply")}

	// ErrStranger is how [Dialect.Identify] says that the answer came from another instrument.
	ErrStranger = errors.New("another instrument answers")

	errLinkLost error = unanswered{errors.New("link lost")}
)

// unanswered makes an error an [ErrNoAnswer] without changing its words.
type unanswered struct{ error }

func (u unanswered) Unwrap() []error { return []error{u.error, ErrNoAnswer} }

// Dialect is how one instrument talks on a line.
type Dialect struct {
	Port     Port
	Timeout  time.Duration // for a write, its echo, and by default a reply
	BootWait time.Duration // for a board that restarts whenever its port is opened
	Gap      time.Duration // the least silence before a request
	Echo     bool          // every request comes back before its reply
	Drop     string        // bytes that are no part of any reply
	// Frame returns the length of the first whole frame in data, or 0.
	Frame func(data []byte) int
	// Identify asks something that no other reply could be taken to answer. It
	// runs on every connect, and to get back in step. It may be nil.
	Identify func(*Turn) error
	// Setup runs after Identify on every connect and restart. It may be nil.
	Setup func(*Turn) error
	// Overhear is shown every frame on the line that nobody took as a reply,
	// and says whether it tells of a restart. It may be nil.
	Overhear func(frame []byte) (restarted bool)
}

// line is a port that devices share. Its lock guards it and its links.
type line struct {
	bench *Bench
	port  Port
	lock  Lock
	links []*Link

	stream     Stream    // nil while closed
	reserved   io.Closer // for a socket; it outlasts each connection
	wasOpen    bool
	bootsAt    time.Time
	inStep     bool // nothing was missed since the last drain
	missed     int  // replies that may be owed still: to Identify, or for want of one
	lastByte   time.Time
	sentUntil  time.Time // when the last request has left the wire
	answered   int       // above 0 once more than its echo has come since
	fragment   []byte    // the last bytes that were discarded for want of an end
	fragmentAt time.Time
	bytePause  time.Duration // the longest pause within a frame, since the last request
	pending    []byte
	readSpace  [512]byte
}

// Link is one device's use of a line. It opens the port when first needed,
// reopens it after an unplug, and never trusts it after a missed reply until it
// has been drained and the instrument has identified itself.
type Link struct {
	dialect Dialect
	device  string
	line    *line

	known    bool // it identified itself on this connection
	stranger bool // something else answered in its place
	setUp    bool

	restarts, replugs, redials atomic.Int64
}

// History counts the events in which an instrument may have lost its settings.
type History struct {
	Restarts int64 // it is known to have restarted
	Replugs  int64 // its serial port went away and came back
	Redials  int64 // its socket did
}

// History returns what has been noticed so far. It does no I/O.
func (k *Link) History() History {
	return History{k.restarts.Load(), k.replugs.Load(), k.redials.Load()}
}

// Use runs f with the line to itself, in step. Keep f to one exchange, so that
// interlocks get their turn. If the link is lost, f runs again on a new
// connection, unless it had sent something and repeat is [Never].
func (k *Link) Use(ctx context.Context, repeat Repeat, f func(*Turn) error) error {
	clock := k.line.bench.clock
	var giveUp time.Time
	for {
		sent := false
		err := k.line.lock.Hold(ctx, clock, func(ctx context.Context) error {
			if err := k.ready(ctx); err != nil {
				return err
			}
			t := &Turn{ctx: ctx, link: k}
			defer func() { sent = t.sent }()
			return t.run(f)
		})
		switch {
		case err == nil || ctx.Err() != nil || sent && repeat == Never:
			return err
		case errors.Is(err, errEvicted):
			continue
		case !errors.Is(err, errLinkLost):
			return err
		case giveUp.IsZero():
			giveUp = clock.Now().Add(redialTimeout(PriorityOf(ctx)))
		case !clock.Now().Before(giveUp):
			return err
		default:
			if cause := Sleep(ctx, clock, redialEvery); cause != nil {
				return fmt.Errorf("%w: %w", err, cause)
			}
		}
	}
}

// redialTimeout is how long to wait for a port to come back. An interlock looks
// again by itself, and a safe state must report its failure soon.
func redialTimeout(p Priority) time.Duration {
	switch p {
	case TaskPriority:
		return 30 * time.Second
	case InterlockPriority:
		return 0
	default:
		return 2 * time.Second
	}
}

// Stop makes an instrument safe. confirm must send the stop commands through
// [Link.Use] and check their effect. Where that would have to wait, for an
// exchange in flight or for a drain, the commands first go out unconfirmed if
// ctx has [SafetyPriority]. They also do if confirm fails, before its second try.
// They never go to an instrument that answered as another.
func (k *Link) Stop(ctx context.Context, commands [][]byte, confirm func() error) error {
	l := k.line
	sendAhead := func(needed func() bool) {
		priority, grace := PriorityOf(ctx), Forever
		if priority == SafetyPriority {
			priority, grace = priority+1, stopGrace
		}
		// Only confirm can tell whether the commands arrived, so it reports the errors.
		_ = l.lock.acquire(ctx, l.bench.clock, priority, grace, func(ctx context.Context) error {
			if l.stream == nil || !needed() {
				return nil
			}
			return (&Turn{ctx: ctx, link: k}).writeAll(commands)
		})
	}
	if PriorityOf(ctx) == SafetyPriority {
		sendAhead(func() bool {
			return k.known && (!l.inStep || !k.setUp || l.lock.hasWaiters())
		})
	}
	err := confirm()
	if err == nil || ctx.Err() != nil || errors.Is(err, errLinkLost) {
		return err
	}
	sendAhead(func() bool { return !k.stranger })
	return confirm()
}

func (k *Link) untilGap() time.Duration {
	if k.dialect.Gap == 0 {
		return 0
	}
	l := k.line
	now := l.bench.clock.Now()
	return max(l.lastByte.Sub(now), l.sentUntil.Sub(now), -k.dialect.Gap) + k.dialect.Gap
}

// ready leaves the line open, empty and in step, and the instrument identified and set up.
func (k *Link) ready(ctx context.Context) error {
	l := k.line
	if l.stream == nil {
		if err := l.open(ctx); err != nil {
			return err
		}
	}
	t := &Turn{ctx: ctx, link: k, initializing: true}
	err := t.clear()
	if err == nil && (!l.inStep || !k.known || !k.setUp || k.misplaced() != nil) {
		err = t.initialize()
	}
	t.trace(err)
	return err
}

func (t *Turn) initialize() error {
	k, l := t.link, t.link.line
	if wait := l.bootsAt.Sub(l.bench.clock.Now()); wait > 0 {
		if err := t.Sleep(wait); err != nil {
			return err
		}
	}
	if err := t.resync(); err != nil {
		l.inStep = false
		return err
	}
	k.known, k.stranger, l.inStep = true, false, true
	if k.setUp || k.dialect.Setup == nil {
		k.setUp = true
		return nil
	}
	if err := t.run(k.dialect.Setup); err != nil {
		return fmt.Errorf("setting up: %w", err)
	}
	k.setUp = true
	return t.clear()
}

// resync drains the line and has the instrument identify itself. One drain is
// not enough: a late reply may come after it, but not after the answer to a
// later question.
func (t *Turn) resync() error {
	k, l := t.link, t.link.line
	if !l.inStep {
		if err := t.keepGap(); err != nil {
			return err
		}
	}
	if k.dialect.Identify == nil {
		if l.inStep {
			return t.drain(quiet)
		}
		l.missed = min(l.missed+1, maxOwed)
		return t.drain(max(quiet, k.dialect.Timeout))
	}
	if err := t.drain(quiet); err != nil {
		return err
	}
	t.heard = false
	err := k.dialect.Identify(t)
	if err == nil {
		return t.awaitLateReplies() // that may have been the answer to an earlier try
	}
	l.missed = min(l.missed+1, maxOwed)
	if errors.Is(err, ErrStranger) && k.known { // the cable was moved at the instrument's end
		k.known, k.setUp = false, false
		k.replugs.Add(1)
	}
	k.stranger = !k.known && (k.stranger || t.heard)
	if _, socket := l.port.Socket(); socket && errors.Is(err, ErrNoReply) && !t.heard && k.known {
		l.close() // a socket whose peer lost power stays open, and silent
	}
	return fmt.Errorf("identifying the instrument on %s: %w", l.port.Address, err)
}

// awaitLateReplies waits for the replies that are still owed, which come in order and
// each within a timeout of the one before.
func (t *Turn) awaitLateReplies() error {
	l := t.link.line
	for t.heard = true; l.missed > 0 && t.heard; l.missed-- {
		t.heard = false
		if err := t.drain(max(quiet, t.link.dialect.Timeout)); err != nil {
			return err
		}
	}
	l.missed = 0
	return t.drain(quiet)
}

func (l *line) open(ctx context.Context) error {
	transports, err := l.bench.connected()
	if err != nil {
		return err
	}
	stream, err := l.dial(ctx, transports)
	switch {
	case err != nil && ctx.Err() != nil:
		return context.Cause(ctx)
	case err != nil && l.wasOpen:
		return fmt.Errorf("%w: %w", errLinkLost, err)
	case err != nil:
		return unanswered{err}
	}
	l.stream, l.inStep, l.missed, l.pending = stream, true, 0, nil
	var bootWait time.Duration
	for _, k := range l.links {
		k.known, k.stranger, k.setUp = false, false, false
		bootWait = max(bootWait, k.dialect.BootWait)
		switch _, socket := l.port.Socket(); {
		case !l.wasOpen:
		case k.dialect.BootWait > 0:
			k.restarts.Add(1)
		case socket:
			k.redials.Add(1)
		default:
			k.replugs.Add(1)
		}
	}
	l.wasOpen, l.bootsAt = true, l.bench.clock.Now().Add(bootWait)
	return nil
}

func (l *line) dial(ctx context.Context, transports Transports) (_ Stream, err error) {
	if _, socket := l.port.Socket(); socket && l.reserved == nil {
		if l.reserved, err = transports.Reserve(ctx, l.port); err != nil {
			return nil, err
		}
	}
	return transports.Dial(ctx, l.port)
}

// release closes the line for good.
func (l *line) release() {
	l.close()
	if l.reserved != nil {
		_ = l.reserved.Close() // at worst it ends with the process
		l.reserved = nil
	}
}

func (l *line) close() {
	if l.stream != nil {
		_ = l.stream.Close() // nothing more can be done about a port that will not close
		l.stream = nil
	}
}
