package lab

import (
	"context"
	"strings"
	"time"

	"labagent/hal"
)

// Request is something that leaves the computer: a line on a port, the level
// of a pin, or the input of a program.
type Request struct {
	To   string // the port, the pin, or the program's device
	Text string // without its line ending
}

func (a *Life) send(r Request, do func() error) error {
	return a.around(func(sent bool) error {
		if a.lab.OnSend != nil {
			a.lab.OnSend(a, r, sent)
		}
		return nil
	}, do)
}

// wires leave out the buses, on which only sensors sit.
type wires struct {
	hal.Transports
	life *Life
}

func (w wires) Dial(ctx context.Context, port hal.Port) (hal.Stream, error) {
	if w.life.Dead() {
		return nil, ErrPowerCut
	}
	stream, err := w.Transports.Dial(ctx, port)
	return line{stream, port.Address, w.life}, err
}

type line struct {
	hal.Stream
	port string
	life *Life
}

func (l line) Write(ctx context.Context, p []byte, timeout time.Duration) error {
	return l.life.send(Request{l.port, strings.TrimSpace(string(p))}, func() error { return l.Stream.Write(ctx, p, timeout) })
}

func (w wires) Pin(name string) (hal.Pin, error) {
	p, err := w.Transports.Pin(name)
	return pin{p, name, w.life}, err
}

type pin struct {
	hal.Pin
	name string
	life *Life
}

func (p pin) Out(level hal.Level, pull hal.Pull) error {
	return p.life.send(Request{p.name, level.String()}, func() error { return p.Pin.Out(level, pull) })
}

// Run counts a program as sent once it is about to start, since it returns only at its end.
func (w wires) Run(ctx context.Context, program hal.Program, input []byte) ([]byte, error) {
	if err := w.life.send(Request{program.Device, strings.TrimSpace(string(input))}, func() error { return nil }); err != nil {
		return nil, err
	}
	return w.Transports.Run(ctx, program, input)
}
