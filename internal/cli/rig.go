package cli

import (
	"cmp"
	"slices"
	"time"

	"labagent/hal"
	"labagent/internal/config"
	"labagent/journal"
	"labagent/sim"
)

// rig is a bench file with its clock and transports.
type rig struct {
	*config.Bench
	hardware  *hal.Bench
	emulators *sim.Bench
	kind      journal.Kind
}

// loader reads a bench file from somewhere.
type loader func(config.Parts) (*config.Bench, error)

func fromFile(path string) loader {
	return func(parts config.Parts) (*config.Bench, error) { return config.Load(path, parts) }
}

func (p *program) configParts(clock hal.Clock) config.Parts {
	return config.Parts{Drivers: p.parts.Drivers, Optimizers: p.parts.Optimizers, Hardware: hal.NewBench(clock)}
}

// restore implements results.Restorer.
func (p *program) restore(source journal.Bench) (*config.Bench, error) {
	return config.Restore(config.Source(source), p.configParts(hal.WallClock{}))
}

// assemble loads a bench file and connects it: under --sim to emulators alone,
// in virtual time. It opens nothing.
func (p *program) assemble(load loader) (*rig, error) {
	var clock hal.Clock = hal.WallClock{}
	if p.sim {
		clock = sim.NewClock(p.rehearsalStart(), p.speed)
	}
	parts := p.configParts(clock)
	bench, err := load(parts)
	if err != nil {
		return nil, badInput{err}
	}
	r := &rig{Bench: bench, hardware: parts.Hardware, kind: journal.Real}
	if r.emulators, err = sim.New(bench.Sim, bench.SimDevices(), clock, p.seedOf(bench.Campaigns)); err != nil {
		return nil, badInput{err}
	}
	if !p.sim {
		if slices.ContainsFunc(bench.Devices, (*config.Device).Emulated) {
			r.kind = journal.Emulated
		}
		r.hardware.Connect(r.emulators.Beside(hal.System()))
		return r, nil
	}
	if err := r.emulators.Covers(); err != nil {
		return nil, badInput{err}
	}
	r.kind = journal.Simulated
	r.hardware.Connect(r.emulators)
	return r, nil
}

// rehearsalStart is where the journal's virtual time has got to, or else now.
func (p *program) rehearsalStart() time.Time {
	var last time.Time
	_ = p.reading(func(r *journal.Reader) error { // opening it for the agent says what is wrong with it
		campaigns, err := r.Campaigns()
		for _, c := range campaigns {
			for e, err := range r.Latest(c.Name, journal.RunChanged, 1) {
				if err == nil && e.At.After(last) {
					last = e.At.Local()
				}
			}
		}
		return err
	})
	return cmp.Or(last, time.Now())
}

// seedOf returns --seed, or else the first of the campaigns' seeds, or else 1.
func (p *program) seedOf(campaigns []config.Campaign) uint64 {
	seed := p.seed
	for _, c := range campaigns {
		seed = cmp.Or(seed, c.Seed)
	}
	return *cmp.Or(seed, new(uint64(1)))
}

func (r *rig) close() { _ = r.hardware.Close() } // devices are safe by now, and the process ends

const (
	realJournal = "labagent.db"
	simJournal  = "labagent.sim.db"
)

func (p *program) journalPath() string {
	if p.sim {
		return cmp.Or(p.journal, simJournal)
	}
	return cmp.Or(p.journal, realJournal)
}
