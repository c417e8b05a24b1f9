package devices

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"labagent/hal"
	"labagent/hal/haltest"
	"labagent/spec"
)

// load builds a device from its lines in a bench file.
func load(bench *hal.Bench, name, file, yaml string) (hal.Device, error) {
	node, err := spec.Parse(file, []byte(yaml), os.ReadFile)
	if err != nil {
		return nil, err
	}
	return build(bench, name, node)
}

func build(bench *hal.Bench, name string, node spec.Node) (hal.Device, error) {
	drivers := All()
	at := slices.IndexFunc(drivers, func(d hal.Driver) bool { return d.Name == node.Get("driver").Text() })
	d, err := drivers[at].New(name, node.Without("driver", "derive"), bench)
	if err != nil {
		return nil, err
	}
	return Derive(d, node.Get("derive"))
}

// rig is a device under test.
type rig struct {
	hal.Device
	t     testing.TB
	bench *hal.Bench
}

func newRig(t testing.TB, transports hal.Transports, yaml string) rig {
	t.Helper()
	bench := hal.NewBench(hal.WallClock{})
	bench.Connect(transports)
	t.Cleanup(func() { bench.Close() })
	return rig{t: t, bench: bench}.beside("first", yaml)
}

// beside adds a device to the same bench.
func (r rig) beside(name, yaml string) rig {
	r.t.Helper()
	var err error
	if r.Device, err = load(r.bench, name, "bench.yaml", yaml); err != nil {
		r.t.Fatal(err)
	}
	return r
}

// try performs a call such as "dose ml=1", or "SAFE", "VERIFY", "FORGET" or "KEEPALIVE".
func (r rig) try(ctx context.Context, call string) (spec.Values, error) {
	words := strings.Fields(call)
	switch words[0] {
	case "SAFE":
		return nil, r.Safe(hal.WithPriority(ctx, hal.SafetyPriority))
	case "VERIFY":
		return nil, r.Device.(hal.Verifier).Verify(ctx)
	case "FORGET":
		r.Device.(hal.Verifier).Forget()
		return nil, nil
	case "KEEPALIVE":
		return nil, r.Device.(hal.Keeper).KeepAlive(ctx)
	}
	with := spec.Values{}
	for _, word := range words[1:] {
		name, text, _ := strings.Cut(word, "=")
		var v spec.Value
		if v.UnmarshalJSON([]byte(text)) != nil {
			v = spec.Text(text)
		}
		with[name] = v
	}
	actions := r.Actions()
	with, err := actions[slices.IndexFunc(actions, func(a hal.Action) bool { return a.Name == words[0] })].Prepare(with)
	if err != nil {
		return nil, err
	}
	return r.Do(ctx, words[0], with)
}

// want checks a call's results, written "a:1 b:2", or its error: "! words" for
// a plain one, and "? words" for an unknown outcome.
func (r rig) want(call, want string) {
	r.t.Helper()
	results, err := r.try(context.Background(), call)
	got := strings.TrimSuffix(strings.TrimPrefix(fmt.Sprint(results), "map["), "]")
	ok := got == want
	if err != nil {
		mark := map[bool]string{false: "! ", true: "? "}[errors.Is(err, hal.ErrOutcomeUnknown)]
		words, marked := strings.CutPrefix(want, mark)
		got, ok = mark+err.Error(), marked && strings.Contains(err.Error(), words)
	}
	if !ok {
		r.t.Errorf("%s: got %q, want %q", call, got, want)
	}
}

// virtually runs a subtest in which waiting takes no time.
func virtually(t *testing.T, name string, f func(*testing.T)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			f(t)
			time.Sleep(time.Hour) // for the instrument's last words
		})
	})
}

func wantRequests(t *testing.T, port *haltest.Port, want string) {
	t.Helper()
	if got := strings.ReplaceAll(strings.Join(port.Requests(), ""), "\n", "|"); got != want {
		t.Errorf("the instrument got %s, want %s", got, want)
	}
}
