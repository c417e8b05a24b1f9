package soak

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"labagent/hal"
	"labagent/internal/agent"
	"labagent/internal/config"
	"labagent/internal/testing/soak/card"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/optimizer/bayes"
	"labagent/optimizer/random"
)

var (
	crashes    = flag.Int("crashes", 165, "go on until this many agents have crashed")
	firstSeed  = flag.Uint64("seed", 1, "of the first weekend; with -crashes 1 it is the only one")
	only       = flag.String("example", "", "the only example to soak")
	diaryLines = flag.Int("diary", 40, "how many of the steps before a breach to print")
)

func TestSoak(t *testing.T) {
	if *only != "" && seedOf(*only) < 0 {
		t.Fatalf("there is no example %q", *only)
	}
	var sum tally
	var seeds atomic.Uint64
	seeds.Store(*firstSeed)
	var labs sync.WaitGroup
	for range min(runtime.NumCPU(), 1+*crashes/1000) {
		labs.Go(func() {
			for sum.of("crashes") < *crashes && sum.of("breaches") < 3 {
				seed := seeds.Add(1) - 1
				if *only != "" && exampleOf(seed).name != *only {
					continue
				}
				if !t.Run(fmt.Sprint(seed, " ", exampleOf(seed).name), func(t *testing.T) { newWeekend(t, seed, &sum).pass(seed) }) {
					sum.add("breaches", 1)
				}
			}
		})
	}
	labs.Wait()
	t.Log(sum.counts)
}

func exampleOf(seed uint64) example { return examples[seed%uint64(len(examples))] }

// seedOf returns the first seed of an example, or -1.
func seedOf(name string) int {
	return slices.IndexFunc(examples, func(e example) bool { return e.name == name })
}

// tally says how much was tried.
type tally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (t *tally) add(what string, n int) (total int) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[what] += n
	return t.counts[what]
}

func (t *tally) of(what string) int { return t.add(what, 0) }

// weekend is one seed: an example, and many agents that work on it one after another.
type weekend struct {
	*witness
	t     testing.TB
	dice  *rand.Rand
	card  *card.Card
	sum   *tally
	lives int

	// The present agent, which meets its fate when one of the fuses has burnt down.
	life                              *lab.Life
	clock                             *ownClock
	writes, commits, requests, doings int
	errands                           []*errand
	fate                              fate
	struck                            bool
}

type fate int

const (
	powerLoss fate = iota
	kill
	signal
	fullDisk
	readOnlyDisk
)

func (f fate) String() string {
	return []string{"power loss", "kill -9", "signal", "full disk", "read-only disk"}[f]
}

func newWeekend(t testing.TB, seed uint64, sum *tally) *weekend {
	e := exampleOf(seed)
	w := &weekend{t: t, dice: rand.New(rand.NewPCG(seed, 0)), card: card.New(t), sum: sum, lives: 20}
	// One weekend in 13 is slow: with the example's own waits, and a real model.
	faithful := seed%13 == 0
	if faithful && len(e.shorten) > 0 {
		e.pace *= 10
	}
	l := lab.New(e.file(t, w.dice, !faithful, time.Duration(w.lives)*e.pace), filepath.Join(w.card.Dir, "journal.db"))
	if l.Seed = seed; !faithful {
		l.Optimizers[0] = bayes.Type()
		l.Optimizers[0].New = random.Type().New
	}
	bench, err := l.Restore(journal.Bench{Path: "bench.yaml", Text: []byte(l.Text)})
	must(t, err)
	w.witness = newWitness(e, l, bench)

	w.card.OnWrite = func() { w.burn(&w.writes) }
	l.OnOpen = func(j *journal.Journal) {
		// A killed agent's last commit may be there unsynced. Nobody was promised it,
		// but the witness cannot forget it again, so Linux gets round to writing it.
		inDoubt := w.doubtful != nil
		if w.restart(j); inDoubt {
			w.card.Flush()
		}
	}
	l.OnCommit = func(_ *lab.Life, c journal.Change, written bool) error {
		w.onCommit(c, written)
		w.burn(&w.commits)
		return nil
	}
	l.OnSend = func(_ *lab.Life, r lab.Request, sent bool) {
		if w.burn(&w.requests); !sent && !w.life.Dead() && w.hear(r) {
			if w.doings--; w.doings == 0 {
				w.requests = 1 // just after it has gone out
			}
		}
	}
	return w
}

// onClock does everything in goroutines of the virtual clock, so that a seed repeats exactly.
func (w *weekend) onClock(f func()) { <-hal.Start(w.lab.Clock, f) }

func (w *weekend) pass(seed uint64) {
	w.onClock(func() {
		for i := 0; i < w.lives && len(w.breaches) == 0; i++ {
			w.storm()
			w.editFile()
		}
		w.calm()
	})
	w.replay()
	if len(w.breaches) > 0 {
		w.t.Fatalf("%s\nagain: go test ./internal/testing/soak -run Soak -seed %d -crashes 1", strings.Join(w.breaches, "\n"), seed)
	}
	w.sum.add("weekends", 1)
	w.sum.add("actions", w.actsSeen)
	w.sum.add("spoilt runs", w.spoiltSeen)
	for _, j := range w.jobs {
		w.sum.add("jobs "+string(j.Occasion), 1)
	}
	for _, r := range w.runs {
		if r.Control != "" {
			w.sum.add("controls", 1)
		}
		w.sum.add(strings.ToLower(string(r.Status))+" runs", 1)
	}
}

func (w *weekend) burn(fuse *int) {
	if *fuse--; *fuse == 0 {
		w.strike()
	}
}

func (w *weekend) strike() {
	if w.struck {
		return
	}
	w.struck = true
	w.note("fate: %s", w.fate)
	w.card.Suffer([]card.Fault{card.Gone, card.Gone, card.None, card.Full, card.ReadOnly}[w.fate])
	w.reachAgent()
}

func (w *weekend) reachAgent() {
	switch {
	case w.life == nil || !w.struck:
	case w.fate == signal:
		w.life.Shutdown()
	case w.fate <= kill:
		w.life.CutPower()
	}
}

// storm is the life of an agent that comes to a bad end.
func (w *weekend) storm() {
	upTo := func(most float64) int { return int(math.Pow(most, math.Sqrt(w.dice.Float64()))) }
	w.fate = pick(w.dice, []fate{powerLoss, powerLoss, powerLoss, powerLoss, powerLoss, powerLoss, powerLoss, powerLoss, kill, kill, kill, signal, fullDisk, readOnlyDisk})
	fuse := w.dice.IntN(3)
	*[]*int{&w.writes, &w.requests, &w.doings}[fuse] = upTo([]float64{1500, 2000, 25}[fuse])
	visits := 1 + w.dice.IntN(20)
	err := w.live(func(a *lab.Life) bool {
		w.mend(a, 0.8)
		w.meddle(a)
		if visits--; visits == 0 {
			w.strike()
		}
		return visits > -5 // a failing disk goes unnoticed until something is written
	})
	w.mourn(err, pick(w.dice, []float64{0, 0, 0.5, 0.98}))
}

// mourn clears up after an agent. luck is the chance that a sector which was never synced outlasts a power loss.
func (w *weekend) mourn(err error, luck float64) {
	w.require(err == nil || w.struck && w.fate != signal || unconfirmed(err), "the agent ended with: %v", err)
	if w.fate == powerLoss {
		w.require(w.card.LosePower(func() bool { return w.dice.Float64() < luck }) == nil, "the card cannot be rewritten")
	}
	if w.struck && w.fate <= kill {
		w.sum.add("crashes", 1)
	}
	if w.struck && (w.fate <= signal || err != nil) {
		w.sum.add(w.fate.String(), 1)
	}
	w.writes, w.commits, w.requests, w.doings, w.struck = 0, 0, 0, 0, false
	w.card.Suffer(card.None)
	w.sleep(w.pace / 20)
}

// calm is the life of an agent that is given all it asks for, and must then finish.
func (w *weekend) calm() {
	visits := 0
	err := w.live(func(a *lab.Life) bool {
		w.mend(a, 1)
		visits++
		if visits >= 2000 {
			for _, name := range w.names() {
				c := w.campaigns[name]
				w.note("%s is %s (%s), with its after %q", name, c.Status, c.Reason, c.After)
			}
			w.require(false, "the campaigns never end: %+v", a.Overview().Needs)
		}
		return !w.done()
	})
	w.require(err == nil || unconfirmed(err), "the last agent ended with: %v", err)
	w.requireAfters()
}

func unconfirmed(err error) bool {
	return strings.Contains(fmt.Sprint(err), "has not confirmed its safe state")
}

// live starts an agent at some other date, and has a person visit until one of them has had enough.
func (w *weekend) live(visit func(*lab.Life) bool) (err error) {
	w.clock = &ownClock{Clock: w.lab.Clock, ahead: time.Duration(w.dice.IntN(1e6)-5e5) * time.Hour / 10}
	if w.life, err = w.lab.Boot(w.clock, true); err != nil {
		return err
	}
	a := w.life
	w.reachAgent()
	ended := hal.Start(w.lab.Clock, func() { w.clock.here(func() { err = a.Live() }) })
	for stay := true; stay && len(w.breaches) == 0; stay = visit(a) {
		// Now and then a visit falls between two steps of the same instant.
		pause := time.Duration(float64(w.pace) / 4 * w.dice.ExpFloat64() * float64(min(1, w.dice.IntN(4))))
		if over, _ := w.lab.Clock.Wait(context.Background(), ended, pause); over || a.Dead() {
			break
		}
	}
	a.Shutdown()
	hal.Join(w.lab.Clock, ended)
	w.hearAnswers()
	w.require(!strings.Contains(fmt.Sprint(err), "panic"), "%v", err)
	if w.life = nil; !a.Dead() && !unconfirmed(err) {
		w.requireSafe("after the agent has ended")
	}
	return err
}

func (w *weekend) sleep(about time.Duration) {
	_ = hal.Sleep(context.Background(), w.lab.Clock, time.Duration(float64(about)*w.dice.ExpFloat64()))
}

// editFile makes a harmless change or a recalibration, or tries one that must be refused.
func (w *weekend) editFile() {
	switch text := w.lab.Text; w.dice.IntN(15) {
	case 0:
		w.lab.Text = budgets.ReplaceAllString(text, fmt.Sprint("max_protocol_runs: ", 5+w.dice.IntN(9))) + "# edited\n"
	case 1:
		if len(w.campaigns) == 0 {
			return
		}
		w.lab.Text = edit(w.t, text, w.spoil...)
		_, err := w.lab.Boot(w.lab.Clock, true)
		w.require(errors.Is(err, agent.ErrInvalid) && strings.Contains(err.Error(), "would not mean"), "a change of meaning gave: %v", err)
		w.lab.Text = text
		w.sum.add("refused edits", 1)
	case 2, 3:
		if w.calibrated.place != "" && len(w.campaigns) > 0 {
			w.recalibrate()
		}
	}
}

// replay derives every suggestion again, by an optimizer that never restarts.
func (w *weekend) replay() {
	j, err := journal.Open(w.lab.Path, journal.Simulated)
	must(w.t, err)
	defer j.Close()
	w.restart(j)
	loaded := map[string]*config.Bench{}
	restore := func(b journal.Bench) (_ *config.Bench, err error) {
		if loaded[string(b.Text)] == nil {
			loaded[string(b.Text)], err = w.lab.Restore(b)
		}
		return loaded[string(b.Text)], err
	}
	for name := range w.campaigns {
		_, err := agent.Replay(context.Background(), j.Reader, restore, name)
		w.require(err == nil, "replay of %s: %v", name, err)
	}
}

// ownClock is one agent's view of the lab's clock.
type ownClock struct {
	hal.Clock
	ahead  time.Duration
	inline bool
}

func (c *ownClock) Now() time.Time { return c.Clock.Now().Add(c.ahead) }

// here lets a goroutine of the clock call a method that starts another and
// blocks until that has ended: it does the work itself.
func (c *ownClock) here(call func()) {
	c.inline = true
	call()
	c.inline = false
}

func (c *ownClock) Go(f func()) {
	if c.inline {
		c.inline = false
		f()
		return
	}
	c.Clock.Go(f)
}
