package sim

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"time"

	"labagent/hal"
)

const (
	// bufferSize bounds the bytes that wait in either direction, as a tty does.
	bufferSize = 4096
	// turnaround is the time from the end of a request to the end of its reply.
	turnaround = 10 * time.Millisecond
)

var errLinkLost = errors.New("the simulated port is closed")

// lineEmulator is an emulator on a serial line or a socket.
type lineEmulator interface {
	emulator
	// frame splits the first request off the input; size is 0 if it is incomplete.
	frame(input []byte) (request []byte, size int)
	// accepts reports whether a request is addressed to it.
	accepts(request []byte) bool
	handle(request []byte)
}

// terminator frames requests that end with it, for an instrument with no address.
type terminator string

func (t terminator) frame(input []byte) ([]byte, int) {
	request, _, found := bytes.Cut(input, []byte(t))
	if !found {
		return nil, 0
	}
	return request, len(request) + len(t)
}

func (terminator) accepts([]byte) bool { return true }

// line is a cable, with the instruments that share it.
type line struct {
	bench     *Bench
	devices   []*device
	framer    lineEmulator
	stream    *stream // nil while the port is closed
	input     []byte
	busyUntil time.Duration // no request is looked at before this
	sentUntil time.Duration // replies keep their order
}

// hasFault reports whether any device on the line has a fault.
func (l *line) hasFault(kind faultKind) bool {
	return slices.ContainsFunc(l.devices, func(d *device) bool { return d.hasFault(kind) })
}

// receive takes bytes from the host.
func (l *line) receive(p []byte) {
	if len(l.input)+len(p) > bufferSize {
		l.input = nil
		return
	}
	l.input = append(l.input, p...)
	l.work()
}

// work handles complete requests, one after another.
func (l *line) work() {
	for l.bench.world.now >= l.busyUntil {
		request, size := l.framer.frame(l.input)
		if size == 0 {
			return
		}
		raw := l.input[:size]
		l.input = l.input[size:]
		l.dispatch(request, raw)
	}
}

func (l *line) dispatch(request, raw []byte) {
	i := slices.IndexFunc(l.devices, func(d *device) bool { return d.emulator.(lineEmulator).accepts(request) })
	if i < 0 {
		if t, ok := l.framer.(*textDevice); ok && len(request) > 0 {
			t.world.fail(t.lacksRule(string(request)))
		}
		return
	}
	d := l.devices[i]
	d.countRequest(request)
	if d.hasFault(echo) || decoded(d.Options.Get("echo"), false) {
		l.deliver(raw)
	}
	if !d.hasFault(lostRequest) && !l.hasFault(hang) && !l.hasFault(unplug) {
		d.emulator.(lineEmulator).handle(request)
	}
}

// busyFor keeps the device from further requests for dt, and then calls finish.
func (d *device) busyFor(dt time.Duration, finish func()) {
	d.line.busyUntil = later(d.world.now, dt)
	d.after(dt, finish)
	d.world.at(d.line.busyUntil, d.line.work)
}

// say sends a reply after the usual turnaround.
func (d *device) say(format string, args ...any) {
	d.send(fmt.Appendf(nil, format, args...), turnaround)
}

// send passes a reply through the faults of the line, to arrive after delay.
func (d *device) send(reply []byte, delay time.Duration) {
	if d.hasFault(lostReply) {
		return
	}
	if f := d.faultOf(lateReply); f != nil {
		delay += f.For
	}
	if d.hasFault(cutReply) {
		reply = reply[:len(reply)/2]
	}
	if d.hasFault(garbledReply) {
		reply = slices.Insert(reply, len(reply)/2, 0xFF, 0x00)
	}
	if len(reply) > 0 && d.hasFault(wrongDigit) {
		at := bytes.IndexAny(reply, "0123456789")
		if at < 0 || d.binary {
			at = len(reply) / 2
		}
		reply[at] ^= 1
	}
	if d.hasFault(doubleReply) {
		reply = bytes.Repeat(reply, 2)
	}
	piece, gap := max(len(reply), 1), time.Duration(0)
	if d.hasFault(splitReply) {
		piece, gap = 1, time.Millisecond
	}
	l := d.line
	l.sentUntil = max(l.sentUntil, later(d.world.now, delay))
	for part := range slices.Chunk(reply, piece) {
		l.sentUntil += gap
		d.world.at(l.sentUntil, func() { l.deliver(part) })
	}
}

// deliver hands bytes to the host. With the port closed they are lost.
func (l *line) deliver(p []byte) {
	if s := l.stream; s != nil && len(s.arrived) < bufferSize {
		s.arrived = append(s.arrived, p...)
		s.wake()
	}
}

func (l *line) disconnect() {
	if l.stream != nil {
		l.stream.wake()
	}
	l.stream, l.input = nil, nil
}

// swap has two cables come back under each other's names.
func (l *line) swap(other *line) {
	l.disconnect()
	other.disconnect()
	for port, at := range l.bench.lines {
		switch at {
		case l:
			l.bench.lines[port] = other
		case other:
			l.bench.lines[port] = l
		}
	}
}

// Dial implements [hal.Transports]. A port that is already open passes to the
// new caller, as it does when its owner has died.
func (b *Bench) Dial(_ context.Context, port hal.Port) (hal.Stream, error) {
	var s *stream
	err := b.do(func() error {
		l := b.lines[port.Address]
		switch {
		case l == nil || l.hasFault(unplug):
			return fmt.Errorf("simulated port %s: %w", port.Address, os.ErrNotExist)
		case l.hasFault(portBusy):
			return fmt.Errorf("simulated port %s is in use by another program", port.Address)
		}
		l.disconnect()
		s = &stream{line: l}
		l.stream = s
		for _, d := range l.devices {
			s.wrongBaud = s.wrongBaud || d.text.Baud != 0 && port.Baud != 0 && d.text.Baud != port.Baud
			if d.text.Banner != "" {
				d.reboot()
			}
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Reserve implements [hal.Transports]. No other agent can reach an emulator.
func (*Bench) Reserve(context.Context, hal.Port) (io.Closer, error) { return io.NopCloser(nil), nil }

// stream is the host's end of a line.
type stream struct {
	line      *line
	arrived   []byte
	readable  chan struct{} // closed to wake a reader; nil if there is none
	wrongBaud bool          // opened at the wrong speed
}

func (s *stream) wake() {
	if s.readable != nil {
		close(s.readable)
		s.readable = nil
	}
}

// Read implements [hal.Stream].
func (s *stream) Read(ctx context.Context, p []byte, timeout time.Duration) (n int, err error) {
	b := s.line.bench
	deadline := later(b.clock.Now().Sub(b.start), timeout)
	for {
		var readable chan struct{}
		var wait time.Duration
		err = b.do(func() error {
			if s.line.stream != s {
				return errLinkLost
			}
			n = copy(p, s.arrived)
			s.arrived = s.arrived[n:]
			if now := b.world.now; n == 0 && now < deadline {
				if s.readable == nil {
					s.readable = make(chan struct{})
				}
				readable, wait = s.readable, min(deadline, b.world.next())-now
			}
			return nil
		})
		if err = cmp.Or(err, b.stopped(ctx)); err != nil || readable == nil {
			return n, err
		}
		if _, err := b.clock.Wait(ctx, readable, wait); err != nil {
			return 0, err
		}
	}
}

// Write implements [hal.Stream].
func (s *stream) Write(ctx context.Context, p []byte, timeout time.Duration) error {
	b, stuck := s.line.bench, false
	err := b.do(func() error {
		switch {
		case s.line.stream != s:
			return errLinkLost
		case s.line.hasFault(hang):
			stuck = true
		case s.wrongBaud:
			s.line.deliver([]byte{0xF8, 0x00, 0x80, 0xFE})
		default:
			s.line.receive(p)
			s.wake() // a reader must now wait for the scheduled reply
		}
		return nil
	})
	if err != nil || !stuck {
		return err
	}
	if err := hal.Sleep(ctx, b.clock, timeout); err != nil {
		return err
	}
	return fmt.Errorf("the simulated port takes no bytes: %w", os.ErrDeadlineExceeded)
}

// Close implements [hal.Stream].
func (s *stream) Close() error {
	return s.line.bench.do(func() error {
		if s.line.stream == s {
			s.line.disconnect()
		}
		return nil
	})
}
