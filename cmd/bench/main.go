// Bench measures labagent's optimizer beside its peers, and prints Markdown
// tables: the experiments needed on seeded problems or, with -timing, time and
// memory. docs/benchmarks.md has the method.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"time"

	"labagent/internal/testing/bench"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/random"
)

type options struct {
	run, problems, peers                           []string
	label, tables, cold, save, svg, python, timing string
	seeds, workers                                 int
	untold                                         bool
	firstSeed                                      uint64
	params                                         optimizer.Params
}

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	o := parseFlags()
	measure := o.measureRegret
	if o.timing != "" {
		measure = o.measureTime
	}
	err := measure(ctx)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func parseFlags() options {
	o := options{run: []string{"bayes"}, params: optimizer.Params{}}
	list := func(into *[]string) func(string) error {
		return func(text string) error {
			*into = strings.FieldsFunc(text, func(r rune) bool { return r == ',' })
			return nil
		}
	}
	flag.Func("run", "the `optimizers` to run, of bayes (the default), random, "+strings.Join(bench.PeerNames(), ", "), list(&o.run))
	flag.Func("problems", "`names` of problems or of the families standard, lab, unseen, batches, formulas, earlier, beliefs, spoiled, plates, and unseen_ before formulas, earlier, beliefs or spoiled (default all); with -timing, of cases", list(&o.problems))
	flag.Func("peers", "JSON `files` of recorded curves to compare with; later ones win", list(&o.peers))
	flag.Func("set", "a parameter of bayes, as `key=value`; may be repeated", o.set)
	flag.StringVar(&o.label, "as", "bayes", "the `name` for the curves of bayes, to set variants side by side")
	flag.StringVar(&o.tables, "tables", "", "a `folder` of measured tables, with its problems.json")
	flag.StringVar(&o.cold, "cold", "", "a `folder` that keeps the earlier campaigns, so that they are played only once")
	flag.StringVar(&o.save, "save", "", "a JSON `file` to add the new curves to")
	flag.StringVar(&o.svg, "svg", "", "a `file` to draw the regret curves in")
	flag.StringVar(&o.python, "python", "python3", "the `interpreter` that has BoTorch and Optuna")
	flag.StringVar(&o.timing, "timing", "", "measure time and memory instead, of this labagent `binary`")
	flag.BoolVar(&o.untold, "untold", false, "tell the optimizers only the outputs: no formulas, beliefs, earlier campaigns, bounds or errors")
	flag.IntVar(&o.seeds, "seeds", 20, "campaigns for each problem")
	flag.Uint64Var(&o.firstSeed, "first-seed", 1, "the seed of the first campaign")
	flag.IntVar(&o.workers, "workers", runtime.GOMAXPROCS(0), "campaigns at a time")
	flag.Parse()
	if flag.NArg() > 0 || o.seeds < 1 || o.workers < 1 {
		flag.Usage()
		os.Exit(2)
	}
	return o
}

func (o options) set(assignment string) error {
	key, text, ok := strings.Cut(assignment, "=")
	if !ok {
		return errors.New("expected key=value")
	}
	var value any
	if json.Unmarshal([]byte(text), &value) != nil {
		value = text // a bare word
	}
	o.params[key] = value
	return nil
}

func (o options) measureRegret(ctx context.Context) error {
	problems, err := o.chosenProblems()
	if err != nil {
		return err
	}
	curves := bench.Curves{}
	for _, path := range o.peers {
		if err := curves.Load(path); err != nil {
			return err
		}
	}
	for _, name := range o.run {
		if err := o.play(ctx, name, problems, curves); err != nil {
			return err
		}
	}
	if err := o.addReferences(ctx, problems, curves); err != nil {
		return err
	}
	subject := o.label
	if len(o.run) > 0 && !slices.Contains(o.run, "bayes") {
		subject = o.run[0]
	}
	bench.Report(os.Stdout, problems, curves, subject)
	if o.svg == "" {
		return nil
	}
	problems = slices.DeleteFunc(problems, func(p bench.Problem) bool { return p.Family == bench.Batches })
	return os.WriteFile(o.svg, []byte(bench.Plot(problems, curves, subject)), 0o644)
}

// addReferences plays random search and the controls, where -peers gave no curve for them.
func (o options) addReferences(ctx context.Context, problems []bench.Problem, curves bench.Curves) error {
	played := bench.Curves{}
	add := func(p bench.Problem, c bench.Contender, first uint64, seeds int) (err error) {
		if _, given := curves[p.Name][c.Name]; given {
			return nil
		}
		plain := cmp.Or(p.Plain, p.Name)
		curve, known := played[plain][c.Name]
		if !known {
			if curve, err = bench.Run(ctx, p.Control(), c, first, seeds, o.workers); err != nil {
				return err
			}
			played.Put(plain, c.Name, curve)
		}
		curves.Put(p.Name, c.Name, curve)
		if c.Name == bench.Baseline {
			return nil
		}
		return o.keep(p.Name, c.Name, curve)
	}
	for _, p := range problems {
		if p.Family != bench.Batches {
			if err := add(p, bench.Contender{Name: bench.Baseline, Type: random.Type()}, 1, 200); err != nil {
				return err
			}
		}
		if p.Plain != "" && slices.Contains(o.run, "bayes") {
			if err := add(p, bench.Contender{Name: bench.Control, Type: bayes.Type(), Params: o.params}, o.firstSeed, o.seeds); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o options) chosenProblems() ([]bench.Problem, error) {
	all := bench.Builtin()
	if o.tables != "" {
		tables, err := bench.Tables(o.tables)
		if err != nil {
			return nil, err
		}
		all = append(all, tables...)
	}
	for _, p := range all {
		p.KeepColdIn(o.cold)
	}
	return choose(all, o.problems, func(p bench.Problem) []string { return []string{p.Name, p.Family} })
}

// choose returns the items that answer to any of the wanted names, or all.
func choose[T any](all []T, wanted []string, namesOf func(T) []string) ([]T, error) {
	var chosen []T
	var known []string
	for _, item := range all {
		names := namesOf(item)
		known = append(known, names...)
		if len(wanted) == 0 || slices.ContainsFunc(names, func(name string) bool { return slices.Contains(wanted, name) }) {
			chosen = append(chosen, item)
		}
	}
	slices.Sort(known)
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("-problems: %q is none of %s", name, strings.Join(slices.Compact(known), ", "))
		}
	}
	return chosen, nil
}

// play runs one optimizer on every problem, saving as it goes.
func (o options) play(ctx context.Context, name string, problems []bench.Problem, curves bench.Curves) error {
	var c bench.Contender
	switch name {
	case "bayes":
		c = bench.Contender{Name: o.label, Type: bayes.Type(), Params: o.params}
	case "random":
		c = bench.Contender{Name: name, Type: random.Type()}
	default:
		peer, err := bench.NewPeer(ctx, name, o.python, o.workers, 1)
		if err != nil {
			return err
		}
		defer peer.Close()
		c = peer.Contender
	}
	for _, p := range problems {
		if o.untold || name == bench.Baseline {
			p = p.Untold()
		}
		start := time.Now()
		curve, err := bench.Run(ctx, p, c, o.firstSeed, o.seeds, o.workers)
		if err != nil {
			return err
		}
		if curve.Seeds == 0 {
			continue
		}
		fmt.Fprintf(os.Stderr, "%s on %s: %.3g after %d, in %.1f s\n", c.Name, p.Name, curve.Mean[p.Budget-1], p.Budget, time.Since(start).Seconds())
		curves.Put(p.Name, c.Name, curve)
		if err := o.keep(p.Name, c.Name, curve); err != nil {
			return err
		}
	}
	return nil
}

func (o options) keep(problem, name string, curve bench.Curve) error {
	if o.save == "" {
		return nil
	}
	saved := bench.Curves{}
	if err := saved.Load(o.save); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	saved.Put(problem, name, curve)
	return saved.Save(o.save)
}

func (o options) measureTime(ctx context.Context) error {
	cases, err := choose(bench.Cases(), o.problems, func(c bench.Case) []string { return []string{c.Name} })
	if err != nil {
		return err
	}
	peers := slices.DeleteFunc(o.run, func(name string) bool { return name == "bayes" })
	return bench.Time(ctx, os.Stdout, cases, o.timing, o.python, peers)
}
