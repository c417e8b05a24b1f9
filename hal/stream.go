package hal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"time"

	"go.bug.st/serial"
	"golang.org/x/sys/unix"
)

const dialTimeout = 3 * time.Second

func (p Port) check() error {
	if hostPort, ok := p.Socket(); ok {
		if host, number, err := net.SplitHostPort(hostPort); err != nil || host == "" || number == "" {
			return fmt.Errorf("port %q must have a host and a number, like tcp://192.168.1.20:5025", p.Address)
		}
		return nil
	}
	if p.Address == "" || strings.Contains(p.Address, "://") {
		return fmt.Errorf("port must be a path such as /dev/serial/by-id/usb-rig, or tcp://host:5025, not %q", p.Address)
	}
	_, err := p.mode()
	return err
}

func (p Port) mode() (*serial.Mode, error) {
	if ok, _ := regexp.MatchString(`^[5-8][NOEMS][12]$`, p.Format); !ok {
		return nil, fmt.Errorf("format %q must be data bits, parity (N, E, O, M or S) and stop bits, like 8N1 or 7E1", p.Format)
	}
	if p.Baud <= 0 {
		return nil, fmt.Errorf("baud must be above 0, not %d", p.Baud)
	}
	parities := map[byte]serial.Parity{
		'N': serial.NoParity, 'O': serial.OddParity, 'E': serial.EvenParity, 'M': serial.MarkParity, 'S': serial.SpaceParity,
	}
	stopBits := map[byte]serial.StopBits{'1': serial.OneStopBit, '2': serial.TwoStopBits}
	return &serial.Mode{BaudRate: p.Baud, DataBits: int(p.Format[0] - '0'), Parity: parities[p.Format[1]], StopBits: stopBits[p.Format[2]]}, nil
}

func (system) Dial(ctx context.Context, port Port) (Stream, error) {
	if hostPort, ok := port.Socket(); ok {
		conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, "tcp", hostPort)
		if err != nil {
			return nil, ExplainLookup(err)
		}
		return stream{pollable: conn.(*net.TCPConn)}, nil
	}
	file, err := os.OpenFile(port.Address, os.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK, 0)
	switch {
	case errors.Is(err, os.ErrNotExist):
		return nil, fmt.Errorf("%w (is it plugged in? `labagent ports` lists what is)", err)
	case errors.Is(err, unix.EBUSY):
		return nil, inUse(port)
	case err != nil:
		return nil, needsGroup(err, "dialout")
	}
	s := stream{file, port.RTSCTS}
	if err := s.ownSerial(port); err != nil {
		file.Close()
		return nil, err
	}
	return s, nil
}

// Reserve locks every address of the host, so that it holds under all its
// names. It does not connect, since some instruments then drop their first client.
func (system) Reserve(ctx context.Context, port Port) (io.Closer, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	addresses, err := port.addresses(ctx)
	if err != nil {
		return nil, err
	}
	var held closers
	for _, name := range addresses {
		lock, err := lockName(name)
		if errors.Is(err, unix.EADDRINUSE) {
			err = inUse(port)
		}
		if err != nil {
			return nil, errors.Join(err, held.Close())
		}
		held = append(held, lock)
	}
	return held, nil
}

type closers []io.Closer

func (all closers) Close() (err error) {
	for _, c := range all {
		err = errors.Join(err, c.Close())
	}
	return err
}

func inUse(port Port) error {
	return fmt.Errorf("%s is in use by another program, or by another device under another name", port.Address)
}

// ownSerial locks the port and sets its line up. The lock is on the device
// itself, so it holds under every name, against root too, and dies with the process.
//
// The serial package sets the line up, but its handle is not kept: its writes
// have no timeout, they reach whoever next gets the descriptor after Close, and
// child processes inherit it. The settings last while s is open.
func (s stream) ownSerial(port Port) error {
	mode, err := port.mode()
	if err != nil {
		return err
	}
	if s.control(func(fd int) error { return unix.Flock(fd, unix.LOCK_EX|unix.LOCK_NB) }) != nil {
		return inUse(port)
	}
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	handle, err := serial.Open(port.Address, mode)
	if err != nil {
		return fmt.Errorf("%s: %w", port.Address, err)
	}
	if err := handle.Close(); err != nil {
		return err
	}
	if port.RTSCTS {
		if err := s.control(startHandshake); err != nil {
			return fmt.Errorf("%s: rtscts: %w", port.Address, err)
		}
	}
	// Keep out programs that ignore locks. A pseudo-terminal would stay shut after a crash.
	if path, _ := filepath.EvalSymlinks(port.Address); strings.HasPrefix(path, "/dev/pts/") {
		return nil
	}
	return s.control(func(fd int) error { return unix.IoctlSetInt(fd, unix.TIOCEXCL, 0) })
}

// startHandshake switches on what the serial package always switches off.
func startHandshake(fd int) error {
	settings, err := unix.IoctlGetTermios(fd, getTermios)
	if err != nil {
		return err
	}
	settings.Cflag |= unix.CRTSCTS
	return unix.IoctlSetTermios(fd, setTermios, settings)
}

// stream is a serial port or a socket.
type stream struct {
	pollable
	handshake bool
}

type pollable interface {
	io.ReadWriteCloser
	syscall.Conn
	SetDeadline(time.Time) error
}

func (s stream) control(f func(fd int) error) error {
	raw, err := s.SyscallConn()
	if err != nil {
		return err
	}
	var inner error
	if err := raw.Control(func(fd uintptr) { inner = f(int(fd)) }); err != nil {
		return err
	}
	return inner
}

func (s stream) Read(ctx context.Context, p []byte, timeout time.Duration) (n int, err error) {
	if timeout > 0 {
		n, err = s.within(ctx, timeout, s.pollable.Read, p)
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
	}
	// Past its deadline Go does not even look, so look once without it.
	err = s.control(func(fd int) error {
		n, err = unix.Read(fd, p)
		return err
	})
	switch {
	case errors.Is(err, unix.EAGAIN) || errors.Is(err, unix.EINTR):
		return 0, nil
	case err != nil:
		return 0, err
	case n == 0:
		return 0, io.EOF
	}
	return n, nil
}

func (s stream) Write(ctx context.Context, p []byte, timeout time.Duration) error {
	n, err := s.within(ctx, timeout, s.pollable.Write, p)
	if err == nil && s.handshake {
		err = s.flush(ctx, timeout)
	}
	if err == nil || n == 0 && errors.Is(err, context.Cause(ctx)) {
		return err
	}
	// What is stuck on its way must not reach the instrument at some later time.
	if socket, ok := s.pollable.(*net.TCPConn); ok {
		_ = socket.SetLinger(0)
	} else {
		_ = s.control(discardOutput)
	}
	return fmt.Errorf("the port took %d of %d bytes: %s", n, len(p), err.Error())
}

// flush waits until the kernel has passed on what was written, which the handshake can hold up for ever.
func (s stream) flush(ctx context.Context, timeout time.Duration) error {
	for deadline := time.Now().Add(timeout); ; time.Sleep(time.Millisecond) {
		var queued int
		err := s.control(func(fd int) (err error) {
			queued, err = unix.IoctlGetInt(fd, unix.TIOCOUTQ)
			return err
		})
		if err != nil || queued == 0 {
			return err
		}
		if ctx.Err() != nil || time.Now().After(deadline) {
			return errors.New("the instrument was not ready for them (check rtscts and the cable)")
		}
	}
}

// within runs a read or a write that ends with the timeout, or with ctx.
func (s stream) within(ctx context.Context, timeout time.Duration, op func([]byte) (int, error), p []byte) (int, error) {
	if err := s.SetDeadline(time.Now().Add(timeout)); err != nil {
		return 0, err
	}
	woken := make(chan struct{})
	stop := context.AfterFunc(ctx, func() {
		_ = s.SetDeadline(time.Unix(1, 0)) // it worked a moment ago
		close(woken)
	})
	n, err := op(p)
	if !stop() {
		<-woken // or it could cut the next operation short
		if errors.Is(err, os.ErrDeadlineExceeded) {
			err = context.Cause(ctx)
		}
	}
	return n, err
}
