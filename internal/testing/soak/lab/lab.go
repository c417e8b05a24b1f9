// Package lab is for tests: simulated instruments and a journal, both of which
// outlive the agents that are started on them and cut off from them.
package lab

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/grid"
	"labagent/optimizer/random"
	"labagent/sim"
)

// Lab is what outlasts a power cut. Its fields may be changed between agents.
type Lab struct {
	Text       string // the bench file
	Path       string // of the journal
	Seed       uint64 // of the instruments' noise and faults
	Clock      hal.Clock
	Physics    *sim.Bench // built for the first agent that finds none
	Optimizers []optimizer.Type
	Drivers    []hal.Driver

	// OnSend hears each request before and after it goes out, and OnCommit each
	// write before and after it is made. Either may cut the power.
	OnSend   func(a *Life, r Request, sent bool)
	OnCommit func(a *Life, c journal.Change, written bool) error
	// OnOpen sees the journal before an agent does.
	OnOpen func(*journal.Journal)
	Notify func(agent.Notice)
}

// Friday is when a lab's virtual time begins.
var Friday = time.Date(2030, 1, 4, 17, 0, 0, 0, time.UTC)

// New returns a lab with the stock parts, in virtual time.
func New(text, journalPath string) *Lab {
	return &Lab{
		Text: text, Path: journalPath, Seed: 1, Clock: sim.NewClock(Friday, 0),
		Optimizers: []optimizer.Type{bayes.Type(), grid.Type(), random.Type()}, Drivers: devices.All(),
	}
}

func (l *Lab) parts(clock hal.Clock) config.Parts {
	return config.Parts{Drivers: l.Drivers, Optimizers: l.Optimizers, Hardware: hal.NewBench(clock)}
}

// Restore is a results.Restorer.
func (l *Lab) Restore(b journal.Bench) (*config.Bench, error) {
	return config.Restore(config.Source(b), l.parts(l.Clock))
}

// Life is one agent, from its start to its end.
type Life struct {
	*agent.Agent // nil until it has read the journal
	Bench        *config.Bench
	Journal      *journal.Journal

	lab      *Lab
	hardware *hal.Bench
	dead     atomic.Bool
}

// ErrPowerCut is what the journal and the instruments answer an agent that was cut.
var ErrPowerCut = errors.New("power cut")

// Boot prepares an agent that lives by the given clock, as `labagent serve`
// does or else `labagent run --listen off`.
func (l *Lab) Boot(clock hal.Clock, serve bool) (*Life, error) {
	parts := l.parts(clock)
	bench, err := config.Read(config.Source{Path: "bench.yaml", Text: []byte(l.Text)}, parts)
	if err == nil && l.Physics == nil {
		l.Physics, err = sim.New(bench.Sim, bench.SimDevices(), l.Clock, l.Seed)
	}
	if err != nil {
		return nil, err
	}
	a := &Life{Bench: bench, lab: l, hardware: parts.Hardware}
	if a.Journal, err = journal.Open(l.Path, journal.Simulated); err != nil {
		return nil, err
	}
	if l.OnOpen != nil {
		l.OnOpen(a.Journal)
	}
	a.hardware.Connect(wires{l.Physics, a})
	a.Agent, err = agent.New(agent.Options{
		Bench: bench, Journal: a.Journal, Commit: a.commit, Clock: clock, Log: slog.New(slog.DiscardHandler),
		Restore: l.Restore, Serve: serve, Unattended: !serve, Notify: l.Notify,
	})
	if err != nil {
		return nil, errors.Join(err, a.Journal.Close())
	}
	return a, nil
}

// Live runs the agent to its end, and lets go of the ports and the journal.
func (a *Life) Live() error {
	return errors.Join(a.Run(context.Background()), a.hardware.Close(), a.Journal.Close())
}

// Start is Live in the background. The function that it returns waits for the end.
func (a *Life) Start() func() error {
	done := make(chan error, 1)
	go func() { done <- a.Live() }()
	return sync.OnceValue(func() error { return <-done })
}

// CutPower lets nothing more reach the instruments or the journal.
func (a *Life) CutPower() {
	if a.dead.Store(true); a.Agent != nil {
		a.Shutdown()
	}
}

// Dead reports whether the power was cut.
func (a *Life) Dead() bool { return a.dead.Load() }

// around does something between two calls of a hook, as far as the power lasts.
func (a *Life) around(hook func(done bool) error, do func() error) error {
	for _, step := range []func() error{func() error { return hook(false) }, do, func() error { return hook(true) }} {
		if a.Dead() {
			return ErrPowerCut
		}
		if err := step(); err != nil {
			return err
		}
	}
	return nil
}

func (a *Life) commit(c journal.Change) error {
	return a.around(func(written bool) error {
		if a.lab.OnCommit == nil {
			return nil
		}
		return a.lab.OnCommit(a, c, written)
	}, func() error { return a.Journal.Commit(c) })
}
