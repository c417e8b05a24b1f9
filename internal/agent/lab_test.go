package agent_test

import (
	"context"
	"errors"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"labagent/internal/agent"
	"labagent/internal/testing/labtest"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
)

// dosingRig is a vessel with a pump, a heater, a probe and a drain. Its
// emulator counts the most doses that the vessel ever held.
const dosingRig = `
devices:
  rig:
    driver: text
    port: /dev/rig
    timeout: 500ms
    identify: {send: "ID?", expect: "^RIG "}
    safe: [{send: STOP, expect: "^OK$"}]
    actions:
      dose: {parameters: {ml: {min: 0, max: 5}}, steps: [{send: "DOSE {ml:.3f}", expect: "^OK$"}]}
      rinse: {steps: [{send: RINSE, expect: "^OK$"}]}
      heat: {repeat: safe, steps: [{send: HEAT, expect: "^OK$"}]}
      drain: {repeat: safe, steps: [{send: DRAIN, expect: "^OK$"}]}
      read: {repeat: reading, steps: [{send: "READ?", expect: '^VAL (?P<value>\S+)$'}]}
      gauge: {repeat: reading, steps: [{send: "BAR?", expect: '^BAR (?P<bar>\S+)$'}]}
sim:
  state: {ml: 0, doses: 0, most: 0, hot: 0}
  devices:
    rig:
      rules:
        - {match: '^ID\?$', reply: RIG 1}
        - {match: ^STOP$, set: {hot: 0}, reply: OK}
        - {match: ^HEAT$, set: {hot: 1}, reply: OK}
        - {match: '^DOSE (?P<v>\S+)$', set: {ml: =ml + v, doses: =doses + 1, most: "=max(most, doses)"}, takes: 100ms, reply: OK}
        - {match: ^(DRAIN|RINSE)$, set: {ml: 0, doses: 0}, reply: OK}
        - {match: '^READ\?$', reply: "VAL {10 * ml:.3f}"}
        - {match: '^BAR\?$', reply: "BAR {hot * ml:.3f}"}
  faults: []
`

const dosing = dosingRig + `
protocols:
  dosing:
    inputs: [{key: dose.ml, type: discrete, values: [1, 2, 3]}]
    tasks:
      - {name: dose, run: rig.dose}
      - {name: heat, run: rig.heat}
      - {name: react, wait: 1m}
      - {name: probe, run: rig.read}
    cleanup: [{name: empty, run: rig.drain}]
    outputs: [{key: probe.value, objective: maximize}]
    optimizer: {type: grid}
campaigns:
  - {name: c, protocol: dosing}
`

// edit applies pairs of old and new text to a bench file.
func edit(t testing.TB, text string, pairs ...string) string {
	t.Helper()
	for pair := range slices.Chunk(pairs, 2) {
		if !strings.Contains(text, pair[0]) {
			t.Fatalf("the bench file has no %q", pair[0])
		}
		text = strings.Replace(text, pair[0], pair[1], 1)
	}
	return text
}

// rig is a lab, with all that has gone out of it.
type rig struct {
	*lab.Lab
	t testing.TB
	// onSend hears each request before and after it goes out.
	onSend func(a *lab.Life, request string, sent bool)

	mu      sync.Mutex
	sent    []string
	notices []agent.Notice
}

func newLab(t testing.TB, text string) *rig {
	l := &rig{Lab: lab.New(text, filepath.Join(t.TempDir(), "journal.db")), t: t}
	l.OnSend = func(a *lab.Life, r lab.Request, sent bool) {
		if sent {
			l.mu.Lock()
			l.sent = append(l.sent, r.Text)
			l.mu.Unlock()
		}
		if l.onSend != nil {
			l.onSend(a, r.Text, sent)
		}
	}
	l.Notify = func(n agent.Notice) {
		l.mu.Lock()
		defer l.mu.Unlock()
		l.notices = append(l.notices, n)
	}
	return l
}

// running is an agent that serves in the background.
type running struct {
	*lab.Life
	t    testing.TB
	wait func() error
}

func (a *running) shutDown() error {
	a.Shutdown()
	return a.wait()
}

func (a *running) reset(resume bool) error {
	_, err := a.Reset(resume)
	return err
}

func (a *running) resolve(id int, decision agent.Decision) error {
	_, err := a.Resolve("c", id, decision)
	return err
}

func (a *running) refill(supply string, r agent.Refill) error {
	_, err := a.Refill(supply, r)
	return err
}

// run is `labagent run --listen off`.
func (l *rig) run() error {
	a, err := l.Boot(l.Clock, false)
	if err != nil {
		return err
	}
	return a.Live()
}

func (l *rig) serve() *running {
	l.t.Helper()
	life, err := l.Boot(l.Clock, true)
	must(l.t, err)
	a := &running{life, l.t, life.Start()}
	l.t.Cleanup(func() { _ = a.shutDown() })
	return a
}

// when does something once, just after the nth request that starts so has gone out.
func (l *rig) when(prefix string, nth int, do func(*lab.Life)) {
	var seen atomic.Int32
	l.onSend = func(a *lab.Life, request string, sent bool) {
		if sent && strings.HasPrefix(request, prefix) && int(seen.Add(1)) == nth {
			do(a)
		}
	}
}

// requests returns what has gone out and starts with one of the prefixes, as one line.
func (l *rig) requests(prefixes ...string) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strings.Join(slices.DeleteFunc(slices.Clone(l.sent), func(request string) bool {
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(request, prefix) })
	}), ", ")
}

func (l *rig) noticed(event string) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.ContainsFunc(l.notices, func(n agent.Notice) bool { return n.Event == event })
}

func (l *rig) state(name string) float64 { return l.Physics.State()[name].Float() }

func (l *rig) read(f func(*journal.Reader) error) {
	l.t.Helper()
	r, err := journal.Read(l.Path)
	must(l.t, err)
	defer r.Close()
	must(l.t, f(r))
}

func (l *rig) runs(campaign string) (runs []journal.Run) {
	l.t.Helper()
	l.read(func(r *journal.Reader) (err error) {
		runs, err = journal.Collect(r.Runs(campaign, 0, journal.All))
		return err
	})
	return runs
}

// statuses returns those of a campaign's runs, as "completed failed waiting".
func (l *rig) statuses(campaign string) string {
	l.t.Helper()
	var words []string
	for _, r := range l.runs(campaign) {
		words = append(words, strings.ToLower(string(r.Status)))
	}
	return strings.Join(words, " ")
}

func times(n int, status string) string { return strings.Join(slices.Repeat([]string{status}, n), " ") }

func (l *rig) campaign(name string) (c journal.Campaign) {
	l.t.Helper()
	l.read(func(r *journal.Reader) (err error) {
		c, err = r.Campaign(name)
		return err
	})
	return c
}

func (l *rig) replays() {
	l.t.Helper()
	l.read(func(r *journal.Reader) error {
		_, err := agent.Replay(context.Background(), r, l.Restore, "c")
		return err
	})
}

// await waits for a campaign's status and those of its runs.
func (l *rig) await(campaign string, status journal.CampaignStatus, runs string) {
	l.t.Helper()
	if !eventually(func() bool { return l.campaign(campaign).Status == status && l.statuses(campaign) == runs }) {
		c := l.campaign(campaign)
		l.t.Fatalf("campaign %s is %s (%s) with runs %q, want %s with %q", campaign, c.Status, c.Reason, l.statuses(campaign), status, runs)
	}
}

var must, eventually, mentions = labtest.Must, labtest.Eventually, labtest.Contains

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// refused checks an error's kind, if one is given, and that it says each of some things.
func refused(t testing.TB, err, kind error, says ...string) {
	t.Helper()
	if err == nil || kind != nil && !errors.Is(err, kind) {
		t.Fatalf("got error %v, want %v", err, kind)
	}
	mentions(t, err.Error(), says...)
}
