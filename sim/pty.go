package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
	"golang.org/x/term"

	"labagent/hal"
)

// ServePTYs puts each emulated line on a pseudo-terminal until ctx ends, and
// returns the path for each device that has a port. The bench must live by
// [hal.WallClock].
func (b *Bench) ServePTYs(ctx context.Context) (map[string]string, error) {
	b.lock()
	b.onTerminals = true
	lines := maps.Clone(b.lines)
	b.mu.Unlock()
	paths := map[string]string{}
	for _, port := range slices.Sorted(maps.Keys(lines)) {
		t, err := openTerminal()
		if err != nil {
			return nil, fmt.Errorf("opening a pseudo-terminal for %s: %w", port, err)
		}
		context.AfterFunc(ctx, t.close)
		for _, d := range lines[port].devices {
			paths[d.Name] = t.slave.Name()
		}
		t.stream.Store(&stream{line: lines[port]}) // closed, until it has connected
		t.connect(ctx, b, port)
		go t.carryRequests(ctx)
		go t.carryReplies(ctx, b, port)
	}
	return paths, nil
}

// terminal joins a pseudo-terminal to an emulated line. It holds the slave
// open, as the master cannot be read between two clients otherwise.
type terminal struct {
	master, slave *os.File
	stream        atomic.Pointer[stream]
}

func openTerminal() (*terminal, error) {
	master, slave, err := pty.Open()
	if err != nil {
		return nil, err
	}
	t := &terminal{master: master, slave: slave}
	// A terminal that is not raw echoes replies back and turns CR into LF.
	// Only a non-blocking read is ended by Close.
	_, err = term.MakeRaw(int(slave.Fd()))
	if err = errors.Join(err, unix.SetNonblock(int(master.Fd()), true)); err != nil {
		t.close()
		return nil, err
	}
	return t, nil
}

func (t *terminal) close() {
	t.master.Close()
	t.slave.Close()
}

// share clears the terminal's exclusive flag. A client that is killed leaves it
// set, whereas a real port is free once its owner has gone.
func (t *terminal) share() {
	if raw, err := t.slave.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _ = unix.IoctlSetInt(int(fd), unix.TIOCNXCL, 0) }) // fails only once closed
	}
}

// connect dials the line. That fails only while a fault has it unplugged.
func (t *terminal) connect(ctx context.Context, b *Bench, port string) bool {
	s, err := b.Dial(ctx, hal.Port{Address: port})
	if err == nil {
		t.stream.Store(s.(*stream))
	}
	return err == nil
}

func (t *terminal) carryRequests(ctx context.Context) {
	buffer := make([]byte, bufferSize)
	for {
		n, err := t.master.Read(buffer)
		if err != nil {
			return
		}
		t.share()
		_ = t.stream.Load().Write(ctx, buffer[:n], 0) // on a hung or unplugged line, the bytes are lost
	}
}

func (t *terminal) carryReplies(ctx context.Context, b *Bench, port string) {
	const pollEvery = 100 * time.Millisecond
	buffer := make([]byte, bufferSize)
	for ctx.Err() == nil {
		t.share() // for a client killed before it wrote
		n, err := t.stream.Load().Read(ctx, buffer, pollEvery)
		if errors.Is(err, errLinkLost) && !t.connect(ctx, b, port) {
			_ = hal.Sleep(ctx, b.clock, pollEvery) // the loop ends with ctx
		}
		if _, err := t.master.Write(buffer[:n]); err != nil {
			return
		}
	}
}
