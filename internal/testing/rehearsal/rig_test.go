package rehearsal

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"labagent/devices"
	"labagent/hal"
	"labagent/sim"
	"labagent/spec"
)

// rig is the drivers of a bench file, and the emulators behind them.
type rig struct {
	t       *testing.T
	ctx     context.Context
	clock   hal.Clock
	world   *sim.Bench
	devices map[string]hal.Device
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func emulators(file string, clock hal.Clock, seed uint64) *sim.Bench {
	root := must(spec.Parse("bench.yaml", []byte(file), nil))
	var all []sim.Device
	for _, e := range root.Get("devices").Entries() {
		all = append(all, sim.Device{Name: e.Key, Driver: e.Value.Get("driver").Text(), Options: e.Value.Without("driver")})
	}
	world := must(sim.New(root.Get("sim"), all, clock, seed))
	return must(world, world.Covers())
}

func connect(t *testing.T, file string, clock hal.Clock, world *sim.Bench, transports hal.Transports) *rig {
	r := &rig{t: t, ctx: t.Context(), clock: clock, world: world, devices: map[string]hal.Device{}}
	bench, drivers := hal.NewBench(clock), devices.All()
	for _, e := range must(spec.Parse("bench.yaml", []byte(file), nil)).Get("devices").Entries() {
		i := slices.IndexFunc(drivers, func(d hal.Driver) bool { return d.Name == e.Value.Get("driver").Text() })
		r.devices[e.Key] = must(drivers[i].New(e.Key, e.Value.Without("driver"), bench))
	}
	bench.Connect(transports)
	t.Cleanup(func() { _ = bench.Close() })
	return r
}

// rehearse plays a scene in memory, in virtual time.
func rehearse(t *testing.T, file string, seed uint64, scene func(*rig)) {
	clock := sim.NewClock(time.Date(2026, 1, 2, 17, 0, 0, 0, time.UTC), 0)
	world := emulators(file, clock, seed)
	r := connect(t, file, clock, world, world)
	<-hal.Start(clock, func() { scene(r) })
}

// rehearseOnPTY plays a scene in real time, with the port "line" on a pseudo-terminal.
func rehearseOnPTY(t *testing.T, file string, scene func(*rig)) {
	world := emulators(file, hal.WallClock{}, 1)
	for _, path := range must(world.ServePTYs(t.Context())) {
		file = strings.ReplaceAll(file, "port: line", "port: "+path)
	}
	scene(connect(t, file, hal.WallClock{}, world, hal.System()))
}

// try performs a call such as "pump.dose ml=0.5".
func (r *rig) try(call string) (spec.Values, error) {
	words := strings.Fields(call)
	name, verb, _ := strings.Cut(words[0], ".")
	with := spec.Values{}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		with[key] = spec.Number(must(strconv.ParseFloat(value, 64)))
	}
	actions := r.devices[name].Actions()
	action := actions[slices.IndexFunc(actions, func(a hal.Action) bool { return a.Name == verb })]
	return r.devices[name].Do(r.ctx, verb, must(action.Prepare(with)))
}

func (r *rig) do(call string) spec.Values {
	r.t.Helper()
	results, err := r.try(call)
	if err != nil {
		r.t.Errorf("%s: %v", call, err)
	}
	return results
}

func (r *rig) fails(call string) {
	r.t.Helper()
	if results, err := r.try(call); err == nil {
		r.t.Errorf("%s gave %v, and should have failed", call, results)
	}
}

func (r *rig) failsWith(call string, want error) {
	r.t.Helper()
	if _, err := r.try(call); !errors.Is(err, want) {
		r.t.Errorf("%s gave %v, want %v", call, err, want)
	}
}

func near(got spec.Value, want float64) bool {
	return math.Abs(got.Float()-want) <= 1e-3*math.Abs(want)+1e-9
}

// gives requires a call to give a result.
func (r *rig) gives(call, result string, want float64) {
	r.t.Helper()
	if results, err := r.try(call); err != nil || !near(results[result], want) {
		r.t.Errorf("%s gave %v, %v; want %s = %v", call, results, err, result, want)
	}
}

// neverLies lets a call fail, but not give a wrong result.
func (r *rig) neverLies(call, result string, want float64) {
	r.t.Helper()
	results, err := r.try(call)
	if err == nil && !near(results[result], want) {
		r.t.Errorf("%s gave %v; want %s = %v, or an error", call, results, result, want)
	}
}

// is requires a variable of the simulation to have a value.
func (r *rig) is(name string, want float64) {
	r.t.Helper()
	if got, ok := r.world.State()[name]; !ok || !near(got, want) {
		r.t.Errorf("%s is %v, want %v", name, got, want)
	}
}

func (r *rig) trySafe(name string) error {
	return r.devices[name].Safe(hal.WithPriority(r.ctx, hal.SafetyPriority))
}

func (r *rig) safe(name string) {
	r.t.Helper()
	if err := r.trySafe(name); err != nil {
		r.t.Errorf("making %s safe: %v", name, err)
	}
}

func (r *rig) sleep(d time.Duration) { _ = hal.Sleep(r.ctx, r.clock, d) }

// until sleeps up to a time from the start.
func (r *rig) until(t time.Duration) {
	r.sleep(t - time.Duration(r.world.State()["elapsed"].Float()*float64(time.Second)))
}
