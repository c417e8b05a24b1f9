package hal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// maxFrame bounds what is held for want of a frame's end, and what is traced of one exchange.
const maxFrame = 64 << 10

// Turn is the use of a line by one device, for as long as it holds the lock.
type Turn struct {
	ctx          context.Context
	link         *Link
	initializing bool // a restart banner is no surprise
	sent         bool
	sentAt       time.Time
	heard        bool // a frame came
	replied      bool // the last request has had a reply
	exchange     Exchange

	accept  func(frame []byte) bool // of the last Receive
	doubled bool                    // a frame that it would take has been discarded
}

// Sent reports whether any byte of this turn may have reached the instrument.
func (t *Turn) Sent() bool { return t.sent }

// SentAt returns when the port took the last request.
func (t *Turn) SentAt() time.Time { return t.sentAt }

// Unfinished describes, for the end of a timeout's message, the bytes with no
// end that have come since a time. It is empty if there were none.
func (t *Turn) Unfinished(since time.Time) string {
	l := t.link.line
	loose := l.pending
	if len(bytes.TrimSpace(loose)) == 0 && !l.fragmentAt.Before(since) && l.fragment != nil {
		loose = l.fragment
	}
	if len(loose) == 0 {
		return ""
	}
	return fmt.Sprintf("; %.80q came with no end (check the baud rate and the line ending)", loose)
}

// Sleep waits, and keeps the line.
func (t *Turn) Sleep(d time.Duration) error { return Sleep(t.ctx, t.link.line.bench.clock, d) }

// Send writes a request.
func (t *Turn) Send(request []byte) error {
	if t.sent || t.link.untilGap() > 0 {
		if err := t.clear(); err != nil {
			return err
		}
	}
	if err := t.write(request); err != nil || !t.link.dialect.Echo {
		return err
	}
	l := t.link.line
	deadline := t.exchange.At.Add(t.link.dialect.Timeout)
	for {
		if from, to := t.findEcho(request); to > 0 {
			l.pending = slices.Delete(l.pending, from, to)
			return nil
		}
		if err := t.await(deadline); err != nil {
			if errors.Is(err, ErrNoReply) && len(l.pending) > 0 {
				err = fmt.Errorf("%w, but %.80q", err, l.pending)
			}
			return fmt.Errorf("waiting for the echo of %q: %w", request, err)
		}
	}
}

// findEcho returns where request stands in what has been read, or 0 and 0. An
// adapter returns the very bytes; firmware prints a line, with its own ending.
func (t *Turn) findEcho(request []byte) (from, to int) {
	const lineEnds = "\r\n"
	pending := t.link.line.pending
	if at := bytes.Index(pending, request); at >= 0 {
		return at, at + len(request)
	}
	for ; from < len(pending); from = to {
		if to = from + t.link.dialect.Frame(pending[from:]); to == from {
			break
		}
		frame := pending[from:to]
		if line := bytes.TrimRight(frame, lineEnds); len(line) < len(frame) && bytes.HasSuffix(line, bytes.TrimRight(request, lineEnds)) {
			return from, to
		}
	}
	return 0, 0
}

// Receive returns the first frame that accept takes. Other frames are passed
// over, and do not extend the timeout, for which 0 means the dialect's.
func (t *Turn) Receive(timeout time.Duration, accept func(frame []byte) bool) ([]byte, error) {
	if timeout == 0 {
		timeout = t.link.dialect.Timeout
	}
	l := t.link.line
	began := l.bench.clock.Now()
	deadline := began.Add(timeout)
	t.replied, t.accept = false, accept
	var other []byte
	for {
		for frame := t.next(); frame != nil; frame = t.next() {
			if accept(frame) {
				t.replied = true
				return frame, nil
			}
			if err := t.overhear(frame); err != nil {
				return nil, err
			}
			if len(frame) > 1 { // binary noise comes as frames of one byte
				other = nil
			}
			other = append(other, frame[:min(len(frame), maxFrame-len(other))]...)
		}
		switch err := t.await(deadline); {
		case err == nil:
		case !errors.Is(err, ErrNoReply):
			return nil, err
		case other != nil:
			return nil, fmt.Errorf("%w as expected within %v, but %.80q%s", err, timeout, other, t.Unfinished(began))
		default:
			return nil, fmt.Errorf("%w within %v%s", err, timeout, t.Unfinished(began))
		}
	}
}

// run calls f. If f fails while a reply may yet come, the line is out of step.
func (t *Turn) run(f func(*Turn) error) error {
	l := t.link.line
	t.replied = true
	err := f(t)
	if (err == nil || t.replied) && l.stream != nil && l.missed > 0 && t.accept != nil && !t.initializing {
		err = cmp.Or(t.checkSingleReply(), err) // a refusal may be a late one too
	}
	if err != nil && !t.replied {
		l.inStep = false
	}
	t.trace(err)
	return err
}

// checkSingleReply keeps reading after a reply: had it been a late one, the true one would follow.
func (t *Turn) checkSingleReply() error {
	t.doubled = false
	if err := t.awaitLateReplies(); err != nil {
		return err
	}
	if t.doubled {
		return fmt.Errorf("%w that is surely to this request: two came", ErrNoReply)
	}
	return nil
}

// writeAll writes commands without regard to replies.
func (t *Turn) writeAll(commands [][]byte) (err error) {
	defer func() { t.trace(err) }()
	for _, command := range commands {
		t.link.line.inStep = false
		if err := t.keepGap(); err != nil {
			return err
		}
		if err := t.write(command); err != nil {
			return err
		}
	}
	return nil
}

// keepGap keeps the gap after a request whose reply nobody waits for. On a
// half-duplex line the next request would collide with that reply.
func (t *Turn) keepGap() error {
	k, l := t.link, t.link.line
	if k.dialect.Gap == 0 {
		return nil
	}
	room := min(replyRoom, k.dialect.Timeout)
	giveUp := l.bench.clock.Now().Add(max(0, k.untilGap()) + 2*room) // on an instrument that never falls silent
	for now := l.bench.clock.Now(); now.Before(giveUp); now = l.bench.clock.Now() {
		free := l.sentUntil.Add(room)
		if l.answered > 0 {
			free = l.lastByte.Add(quiet / 2) // an adapter may still hold the rest
		}
		if n, err := t.read(max(0, k.untilGap(), free.Sub(now))); n == 0 || err != nil {
			return err
		}
	}
	return nil
}

func (t *Turn) write(request []byte) error {
	if err := context.Cause(t.ctx); err != nil {
		return err
	}
	t.trace(nil)
	l := t.link.line
	l.lastByte, l.bytePause = l.bench.clock.Now(), 0
	t.sent, t.replied = true, false
	t.exchange = Exchange{At: l.lastByte, Sent: request}
	err := l.stream.Write(t.ctx, request, t.link.dialect.Timeout)
	t.sentAt = l.bench.clock.Now()
	l.sentUntil, l.answered = t.sentAt.Add(l.port.transmission(len(request))), 0
	if t.link.dialect.Echo {
		l.answered = -len(request)
	}
	if err != nil && !errors.Is(err, context.Cause(t.ctx)) {
		return t.lost(err)
	}
	return err
}

// clear keeps the gap before a request, and discards what came unasked.
func (t *Turn) clear() error {
	if wait := t.link.untilGap(); wait > 0 {
		if err := t.Sleep(wait); err != nil {
			return err
		}
	}
	l := t.link.line
	if l.bytePause == 0 || PriorityOf(t.ctx) == SafetyPriority {
		return t.drain(0)
	}
	// Where bytes trickle in, a second reply may be on its way right behind the first.
	return t.drain(max(0, min(2*l.bytePause, quiet)-l.bench.clock.Now().Sub(l.lastByte)))
}

// drain discards input until there has been none for the given silence. It
// always lets a begun frame end, whose tail could pass for a reply. An
// instrument that never stops talking is given up on after a timeout.
func (t *Turn) drain(silence time.Duration) error {
	l := t.link.line
	var deadline time.Time
	for {
		for frame := t.next(); frame != nil; frame = t.next() {
			t.doubled = t.doubled || l.missed > 0 && t.accept != nil && t.accept(frame)
			if err := t.overhear(frame); err != nil {
				return err
			}
		}
		wait := silence
		begun := len(bytes.TrimSpace(l.pending)) > 0
		if begun {
			wait = max(wait, quiet)
		}
		if !deadline.IsZero() {
			late := l.lastByte.Sub(deadline)
			if late > t.link.dialect.Timeout {
				return fmt.Errorf("%s never falls silent: %.40q (check the baud rate and the line ending)", l.port.Address, l.pending)
			}
			if late > 0 && !begun {
				return nil
			}
		}
		n, err := t.read(wait)
		if err != nil {
			return err
		}
		if n == 0 {
			if begun {
				l.fragment, l.fragmentAt = bytes.Clone(l.pending), l.lastByte
			}
			l.pending = l.pending[:0]
			return nil
		}
		if deadline.IsZero() {
			deadline = l.lastByte.Add(t.link.dialect.Timeout)
		}
	}
}

// next takes a whole frame from what has been read, if there is one.
func (t *Turn) next() []byte {
	l := t.link.line
	if len(l.pending) == 0 {
		return nil
	}
	n := t.link.dialect.Frame(l.pending)
	if n == 0 {
		return nil
	}
	frame := bytes.Clone(l.pending[:n])
	l.pending = slices.Delete(l.pending, 0, n)
	t.heard = true
	return frame
}

func (t *Turn) overhear(frame []byte) (err error) {
	for _, k := range t.link.line.links {
		if k.dialect.Overhear == nil || !k.dialect.Overhear(frame) {
			continue
		}
		k.restarts.Add(1)
		k.setUp = false
		if k == t.link && !t.initializing {
			err = fmt.Errorf("%w: it said %.80q", ErrRestarted, frame)
		}
	}
	return err
}

// await reads more input, or fails with ErrNoReply once the deadline has passed.
func (t *Turn) await(deadline time.Time) error {
	left := deadline.Sub(t.link.line.bench.clock.Now())
	if left < 0 && t.link.line.lastByte.After(deadline) {
		return ErrNoReply
	}
	// A reply that came in time counts even if this process was too busy to look.
	n, err := t.read(max(left, 0))
	if err == nil && n == 0 {
		return ErrNoReply
	}
	return err
}

func (t *Turn) read(timeout time.Duration) (int, error) {
	l := t.link.line
	if len(l.pending) > maxFrame {
		l.pending, l.inStep = nil, false
		return 0, fmt.Errorf("%s sent more than %d bytes with no end", l.port.Address, maxFrame)
	}
	n, err := l.stream.Read(t.ctx, l.readSpace[:], timeout)
	if n > 0 {
		now := l.bench.clock.Now()
		if len(l.pending) > 0 {
			l.bytePause = max(l.bytePause, now.Sub(l.lastByte))
		}
		l.lastByte, l.answered = now, min(l.answered+n, 1)
		for _, b := range l.readSpace[:n] {
			if strings.IndexByte(t.link.dialect.Drop, b) < 0 {
				l.pending = append(l.pending, b)
			}
		}
		if t.exchange.At.IsZero() {
			t.exchange.At = l.lastByte
		}
		if len(t.exchange.Received) < maxFrame {
			t.exchange.Received = append(t.exchange.Received, l.readSpace[:n]...)
		}
	}
	if err != nil && !errors.Is(err, context.Cause(t.ctx)) {
		return n, t.lost(err)
	}
	return n, err
}

func (t *Turn) lost(err error) error {
	t.link.line.close()
	return fmt.Errorf("%w on %s: %w", errLinkLost, t.link.line.port.Address, err)
}

// trace reports the exchange so far, and begins another.
func (t *Turn) trace(err error) {
	if t.exchange.Sent != nil || t.exchange.Received != nil {
		t.exchange.Port, t.exchange.Err = t.link.line.port.Address, err
		Trace(t.ctx, t.exchange)
		t.exchange = Exchange{}
	}
}
