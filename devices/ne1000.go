package devices

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"labagent/hal"
	"labagent/spec"
)

type pumpOptions struct {
	Line     `yaml:",inline"`
	Address  int     `yaml:"address" doc:"The pump's address on its line, 0 to 99."`
	Diameter float64 `yaml:"diameter_mm,required" doc:"The syringe's inner diameter."`
	MaxML    float64 `yaml:"max_ml" role:"harmless" doc:"The largest volume allowed in one action."`
	MaxRate  float64 `yaml:"max_ml_per_min" role:"harmless" doc:"The highest rate allowed."`
}

// pump is a New Era NE-1000. It is only ever given a finite volume, so it stops
// by itself if the agent dies.
type pump struct {
	device
	pumpOptions
	link     *hal.Link
	clock    hal.Clock
	busy     hal.Lock
	identity identity

	flow atomic.Pointer[float64] // the mL of a flow that was left running
	used atomic.Bool             // it was started since the last Forget, so its counter matters

	state   sync.Mutex
	flowing bool   // it was started, and nobody has yet asked how that went
	alarm   string // raised meanwhile; the pump itself tells of it only once
}

const (
	infuse   = "INF"
	withdraw = "WDR"
)

func ne1000Driver() hal.Driver {
	return newDriver("ne1000", "New Era NE-1000 syringe pump. Several can share a port.", examplePort+"\naddress: 1\ndiameter_mm: 14.43\nmax_ml: 10",
		pumpOptions{Line: lineAt(19200, "8N1"), MaxML: 60, MaxRate: 100}, newPump)
}

func newPump(o pumpOptions, s site) (hal.Device, error) {
	switch {
	case o.Address < 0 || o.Address > 99:
		return nil, s.errorf("address", "address must be from 0 to 99")
	case o.Diameter < 0.1 || o.Diameter > 50:
		return nil, s.errorf("diameter_mm", "diameter_mm must be from 0.1 to 50")
	case o.MaxML <= 0 || o.MaxML > 9999:
		return nil, s.errorf("max_ml", "max_ml must be above 0 and at most 9999")
	case o.MaxRate <= 0 || o.MaxRate > 9999:
		return nil, s.errorf("max_ml_per_min", "max_ml_per_min must be above 0 and at most 9999")
	}
	p := &pump{pumpOptions: o, clock: s.bench.Clock()}
	var err error
	if p.link, err = o.link(s, hal.Dialect{Frame: framedBy([]byte{etx}), Identify: p.identify, Overhear: p.overhear}); err != nil {
		return nil, err
	}
	if err := s.bench.Claim(s.name, fmt.Sprintf("address %d on %s", o.Address, o.Port)); err != nil {
		return nil, s.errorf("address", "%v", err)
	}
	p.safe, p.port = p.makeSafe, o.Port
	p.declare()
	return p, nil
}

func (p *pump) declare() {
	// Four digits, in µL below 10 mL, of which at most three are decimals.
	resolution := coarser(digits(4), decimals(6))
	amount := []hal.Parameter{
		{Name: "ml", Unit: "mL", Min: new(0.0), Max: &p.MaxML, Resolution: resolution, Doc: "With 0 the pump stays still."},
		{Name: "ml_per_min", Unit: "mL/min", Min: new(0.0), Max: &p.MaxRate, Resolution: resolution, Default: new(spec.Number(min(1, p.MaxRate)))},
	}
	dispensed := hal.Result{Name: "dispensed_ml", Unit: "mL", Doc: "By the pump's own count."}
	withdrawn := hal.Result{Name: "withdrawn_ml", Unit: "mL", Doc: dispensed.Doc}
	alone := func(work perform) perform { return exclusive(&p.busy, p.clock, work) }
	p.add(hal.Action{Name: "dose", Doc: "Dispenses a volume and waits.", Parameters: amount, Results: []hal.Result{dispensed}},
		alone(p.mover(infuse, dispensed.Name)))
	p.add(hal.Action{Name: "withdraw", Doc: "Draws a volume in and waits.", Parameters: amount, Results: []hal.Result{withdrawn}},
		alone(p.mover(withdraw, withdrawn.Name)))
	p.add(hal.Action{Name: "start", Doc: "Starts a flow that ends by itself after ml, and returns at once.", Starts: true, Parameters: amount},
		alone(p.leaveRunning))
	p.add(hal.Action{Name: "stop", Doc: "Ends a flow, and fails if the pump stalled or lost power.", Repeat: hal.Safe, Results: []hal.Result{dispensed}},
		p.stop)
	// The pump tells of an alarm only once, so an onlooker could take it from a run.
	p.add(hal.Action{Name: "status", Doc: "Asks what the pump is doing.", Repeat: hal.Reading, Watch: hal.WatchIdle,
		Results: []hal.Result{{Name: "running", Doc: "1 or 0."}, dispensed}}, p.status)
}

func (p *pump) mover(direction, result string) perform {
	return func(ctx context.Context, with spec.Values) (spec.Values, error) {
		ml, rate := with["ml"].Float(), with["ml_per_min"].Float()
		if err := p.start(ctx, direction, ml, rate); err != nil || ml == 0 {
			return spec.Values{result: spec.Number(0)}, err
		}
		moved, err := p.finish(ctx, direction, ml, time.Duration(min(ml/rate, 1e7)*float64(time.Minute)))
		return spec.Values{result: spec.Number(moved)}, err
	}
}

func (p *pump) leaveRunning(ctx context.Context, with spec.Values) (spec.Values, error) {
	ml := with["ml"].Float()
	if err := p.start(ctx, infuse, ml, with["ml_per_min"].Float()); err != nil {
		return nil, err
	}
	if ml > 0 {
		p.flow.Store(&ml)
	}
	return spec.Values{}, nil
}

func (p *pump) start(ctx context.Context, direction string, ml, rate float64) error {
	if ml > 0 && rate == 0 {
		return fmt.Errorf("%v mL cannot be pumped at a rate of 0", ml)
	}
	if err := p.halt(ctx); err != nil {
		return err
	}
	if err := p.endFlow(); err != nil {
		return err
	}
	if ml == 0 { // which the pump would take for "without end"
		return p.clear(ctx, direction)
	}
	if err := p.program(ctx, direction, ml, rate); err != nil {
		return err
	}
	return p.run(ctx, direction)
}

// run starts the dose that has been programmed.
func (p *pump) run(ctx context.Context, direction string) error {
	var reply pumpReply
	sent := false
	err := p.link.Use(ctx, hal.Never, func(t *hal.Turn) (err error) {
		p.setFlowing()
		reply, err = p.exchange(t, "RUN")
		sent = t.Sent()
		return err
	})
	alarmed := reply.status == 'A'
	switch {
	case err == nil && moving(reply.status):
		return nil
	case err == nil:
		err = fmt.Errorf("RUN: its status is %c", reply.status)
	case !sent || errors.As(err, new(refusal)) && !alarmed && !moving(reply.status):
		_ = p.endFlow() // err tells of any alarm
		return err
	case alarmed:
		_ = p.endFlow()
	}
	// The counter was cleared before RUN, so the pump can say what became of it.
	status, moved, askErr := p.progress(ctx, direction)
	switch {
	case askErr != nil:
		return unknown(fmt.Errorf("%w; then %w", err, askErr))
	case status == 'S' && moved == 0:
		_ = p.endFlow() // progress has found no alarm
		return fmt.Errorf("the pump did not start: %w", err)
	case alarmed || !moving(status) && status != 'S':
		return unknown(fmt.Errorf("%w; it has moved %v mL", err, moved))
	}
	return nil
}

// program sets a dose up and reads it back, since a wrong digit is a wrong dose.
func (p *pump) program(ctx context.Context, direction string, ml, rate float64) error {
	// A stored program would go on after the dose, or start again after a power
	// cut. Not all firmware has these commands.
	for _, command := range []string{"PF0", "PHN2", "FUNSTP", "PHN1", "FUNRAT"} {
		if _, err := p.ask(ctx, command); err != nil && !errors.Is(err, errUnknownCommand) {
			return err
		}
	}
	volume, volumeUnit := inUnits(ml, "UL", "ML")
	speed, speedUnit := inUnits(rate, "UM", "MM")
	// The diameter resets the unit of volume, so it comes first.
	settings := []struct{ name, value, reads string }{
		{"DIA", pumpNumber(p.Diameter), pumpNumber(p.Diameter)},
		{"VOL", volumeUnit, ""},
		{"VOL", volume, volume + volumeUnit},
		{"RAT", speed + speedUnit, speed + speedUnit},
		{"DIR", direction, direction},
	}
	for _, s := range settings {
		if _, err := p.ask(ctx, s.name+s.value); err != nil {
			return err
		}
		if s.reads == "" {
			continue
		}
		reply, err := p.ask(ctx, s.name)
		if err != nil {
			return err
		}
		if !sameSetting(reply.data, s.reads) {
			return fmt.Errorf("%s was set to %s but reads back as %q", s.name, s.reads, reply.data)
		}
	}
	return p.clear(ctx, direction)
}

func (p *pump) clear(ctx context.Context, direction string) error {
	if _, err := p.ask(ctx, "CLD"+direction); err != nil {
		return err
	}
	_, moved, err := p.progress(ctx, direction)
	if err == nil && moved != 0 {
		return fmt.Errorf("the pump's counter reads %v mL after clearing", moved)
	}
	return err
}

// finish waits until the pump has stopped and has moved the whole volume.
func (p *pump) finish(ctx context.Context, direction string, ml float64, takes time.Duration) (float64, error) {
	due := p.clock.Now().Add(takes)
	deadline := due.Add(takes/5 + 10*time.Second)
	defer p.endFlow() //nolint:errcheck // progress has reported any alarm
	for {
		if err := hal.Sleep(ctx, p.clock, min(max(due.Sub(p.clock.Now()), 100*time.Millisecond), 2*time.Second)); err != nil {
			return 0, unknown(err)
		}
		status, moved, err := p.progress(ctx, direction)
		switch {
		case errors.Is(err, hal.ErrNoReply) && p.clock.Now().Before(deadline):
			// The counter keeps, so a later poll can still tell how the dose went.
		case err != nil:
			return 0, unknown(err)
		case done(status, moved, ml):
			return moved, nil
		case !moving(status):
			return 0, unknown(stoppedShort(status, moved, ml))
		case p.clock.Now().After(deadline):
			return 0, unknown(errors.Join(fmt.Errorf("the pump is still running long after it was due, at %v of %v mL", moved, ml), p.halt(ctx)))
		}
	}
}

func moving(status byte) bool { return status == 'I' || status == 'W' || status == 'X' }

func done(status byte, moved, ml float64) bool {
	return status == 'S' && math.Abs(moved-ml) <= 0.01*ml+1e-6
}

func stoppedShort(status byte, moved, ml float64) error {
	return fmt.Errorf("the pump stopped (status %c) after %v of %v mL", status, moved, ml)
}

// Verify checks a flow that was left running. The pump's alarm and its
// counter outlast a replug, so they tell more than the line can.
func (p *pump) Verify(ctx context.Context) error {
	flow := p.flow.Load()
	if flow == nil {
		return nil
	}
	status, moved, err := p.progress(ctx, infuse)
	if p.flow.Load() != flow { // it was stopped meanwhile
		return nil
	}
	if err == nil && !moving(status) && !done(status, moved, *flow) {
		err = stoppedShort(status, moved, *flow)
	}
	if err != nil && ctx.Err() == nil {
		p.Forget()
	}
	return err
}

func (p *pump) Forget() {
	p.state.Lock()
	defer p.state.Unlock()
	p.flowing, p.alarm = false, ""
	p.flow.Store(nil)
	p.used.Store(false)
}

// progress returns the status and the mL moved since the counter was cleared.
func (p *pump) progress(ctx context.Context, direction string) (status byte, ml float64, err error) {
	reply, err := p.ask(ctx, "DIS")
	if err == nil {
		err = p.raised()
	}
	if err != nil {
		return 0, 0, err
	}
	ml, err = parseCounter(reply.data, direction)
	return reply.status, ml, err
}

func (p *pump) status(ctx context.Context, _ spec.Values) (spec.Values, error) {
	status, ml, err := p.progress(ctx, infuse)
	if !p.used.Load() && errors.Is(err, hal.ErrRestarted) {
		status, ml, err = p.progress(ctx, infuse)
	}
	return spec.Values{"running": truth(moving(status)), "dispensed_ml": spec.Number(ml)}, err
}

func (p *pump) stop(ctx context.Context, _ spec.Values) (spec.Values, error) {
	// Once it has been stopped, nobody can tell whether it was still running.
	short := p.raised()
	if short == nil {
		short = p.Verify(ctx)
	}
	if err := p.halt(ctx); err != nil {
		return nil, err
	}
	if err := cmp.Or(p.endFlow(), short); err != nil {
		return nil, lostSettings{err} // a second try would find nothing wrong
	}
	_, ml, err := p.progress(ctx, infuse)
	return spec.Values{"dispensed_ml": spec.Number(ml)}, err
}

func (p *pump) makeSafe(ctx context.Context) error {
	err := p.link.Stop(ctx, [][]byte{p.request("STP")}, func() error { return p.halt(ctx) })
	p.Forget() // an alarm does not make a stopped pump unsafe
	return err
}

// halt stops the pump. The first STP only pauses it, and RUN would then resume the old dose.
func (p *pump) halt(ctx context.Context) error {
	p.flow.Store(nil)
	var reply pumpReply
	for range 4 {
		var err error
		if reply, err = p.ask(ctx, "STP"); reply.status == 'S' {
			return nil
		} else if err != nil && !errors.As(err, new(refusal)) {
			return err
		}
	}
	return fmt.Errorf("the pump will not stop: its status is %c", reply.status)
}

func (p *pump) setFlowing() {
	p.state.Lock()
	defer p.state.Unlock()
	p.flowing = true
	p.used.Store(true)
}

func (p *pump) raise(alarm string) {
	p.state.Lock()
	defer p.state.Unlock()
	if p.flowing {
		p.alarm = alarm
	}
}

func (p *pump) raised() error {
	p.state.Lock()
	defer p.state.Unlock()
	return alarmError(p.alarm)
}

// endFlow marks a flow as ended, and returns any alarm that it raised.
func (p *pump) endFlow() error {
	p.state.Lock()
	defer p.state.Unlock()
	err := alarmError(p.alarm)
	p.flowing, p.alarm = false, ""
	return err
}

func inUnits(x float64, micro, milli string) (number, unit string) {
	if x < 10 {
		return pumpNumber(x * 1000), micro
	}
	return pumpNumber(x), milli
}

// pumpNumber writes four digits, of which at most three are decimals.
func pumpNumber(x float64) string {
	for places := 3; places > 0; places-- {
		if s := strconv.FormatFloat(x, 'f', places, 64); len(s) <= 5 {
			return s
		}
	}
	return strconv.FormatFloat(x, 'f', 0, 64)
}

// sameSetting compares numbers with units, such as 1000.UL and 1000UL.
func sameSetting(a, b string) bool {
	split := func(s string) (float64, string) {
		unit := strings.TrimLeft(s, "0123456789.")
		x, _ := strconv.ParseFloat(strings.TrimSuffix(s, unit), 64) // 0 for none
		return x, unit
	}
	x, xUnit := split(a)
	y, yUnit := split(b)
	return x == y && xUnit == yUnit
}
