package procedure

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"labagent/hal"
	"labagent/journal"
	"labagent/sim"
	"labagent/spec"
)

var (
	dose = hal.Action{Name: "dose", Repeat: hal.Never, Parameters: []hal.Parameter{{Name: "ml", Max: new(100.0)}}}
	heat = hal.Action{Name: "heat", Repeat: hal.Safe}
	read = hal.Action{Name: "read", Repeat: hal.Reading, Results: []hal.Result{{Name: "ml"}}}
)

// vessel is a device, a host and a journal at once. It adds up its doses.
type vessel struct {
	doses  []float64
	taken  float64
	events []journal.Event
	lose   int // the dose whose reply is lost, from 1
}

func (*vessel) Actions() []hal.Action      { return []hal.Action{dose, heat, read} }
func (*vessel) Safe(context.Context) error { return nil }

func (v *vessel) Do(_ context.Context, action string, with spec.Values) (spec.Values, error) {
	if action == "read" {
		return spec.Values{"ml": spec.Number(float64(len(v.doses)))}, nil
	}
	if v.doses = append(v.doses, with["ml"].Float()); len(v.doses) == v.lose {
		return nil, hal.ErrOutcomeUnknown
	}
	return nil, nil
}

func (v *vessel) Take(_ string, _ *Supply, amount float64, done func(spec.Values) []journal.Event) (spec.Values, error) {
	v.taken += amount
	values := spec.Values{"amount": spec.Number(amount)}
	return values, v.commit(done(values))
}

func (*vessel) Answer(journal.Prompt) (spec.Values, bool)                { return nil, true }
func (*vessel) Ask(context.Context, journal.Prompt) (spec.Values, error) { return nil, nil }
func (*vessel) Idle()                                                    {}

func (v *vessel) commit(events []journal.Event) error {
	v.events = append(v.events, events...)
	return nil
}

// record is what a restart would find.
func (v *vessel) record() *Record {
	r := &Record{}
	for _, e := range v.events {
		r.Add(e)
	}
	return r
}

func (v *vessel) run(p Procedure, stage journal.Stage, g Given) (err error) {
	clock := sim.NewClock(time.Unix(0, 0), 0)
	live := &Live{Clock: clock, Go: func(f func()) <-chan struct{} { return hal.Start(clock, f) }, Commit: v.commit, Record: v.record(), Host: v}
	<-hal.Start(clock, func() {
		var unsaved []journal.Event
		unsaved, err = live.Run(context.Background(), &p, stage, g)
		_ = v.commit(unsaved)
	})
	return err
}

func formula(text string, names ...string) *spec.Formula {
	scope := spec.Scope{Names: map[string]spec.Kind{"x": spec.KindNumber}}
	for _, name := range names {
		scope.Names[name] = spec.KindNumber
	}
	compile := spec.Compile
	if strings.Contains(text, ">") {
		compile = spec.CompileCondition
	}
	f, err := compile(text, scope)
	if err != nil {
		panic(err)
	}
	return f
}

func call(name string, d *hal.Named, action hal.Action) *Task {
	return &Task{Name: name, Verb: &Call{Device: d, Action: action}}
}

func doseOf(name string, d *hal.Named, ml *spec.Formula) *Task {
	return &Task{Name: name, Verb: &Call{Device: d, Action: dose, With: []Assignment{{"ml", ml}}}}
}

func loop(name string, times int, tasks ...*Task) *Task {
	return &Task{Name: name, Verb: &Group{Loop: repeat(times), Tasks: tasks}}
}

func repeat(times int) *Loop {
	if times == 0 {
		return nil
	}
	return &Loop{Times: formula(fmt.Sprint(times))}
}

func input(x float64) Given { return Given{Inputs: spec.Values{"x": spec.Number(x)}} }

func TestEachTurnOfALoopDosesOnce(t *testing.T) {
	v := &vessel{}
	d := &hal.Named{Name: "rig", Device: v}
	p := Compile([]*Task{loop("outer", 2, loop("inner", 2, doseOf("add", d, formula("x")), call("level", d, read)))}, nil)
	if err := v.run(p, journal.OnBench, input(3)); err != nil {
		t.Fatal(err)
	}
	var intents []string
	for _, e := range v.events {
		if e.Kind == journal.Intent {
			intents = append(intents, e.Task)
		}
	}
	if want := []string{"add[1][1]", "add[1][2]", "add[2][1]", "add[2][2]"}; !slices.Equal(intents, want) || len(v.doses) != 4 {
		t.Errorf("intents %v and doses %v, want %v", intents, v.doses, want)
	}
	if got := v.record().Follow(p.Tasks, input(3)); got.Err != nil || got.Values["level.ml"].Float() != 4 {
		t.Errorf("the record gives %+v, want the reading of the last turn", got)
	}
	if !v.record().Dosed(p.Tasks) {
		t.Error("the doses of a loop are not counted")
	}
}

func TestACleanupThatRunsAgainRepeatsNoTurn(t *testing.T) {
	v := &vessel{lose: 2}
	p := Compile(nil, []*Task{loop("wash", 3, doseOf("fill", &hal.Named{Name: "rig", Device: v}, formula("x")))})
	for _, try := range []string{"first", "second"} {
		if err := v.run(p, journal.Cleanup, input(1)); !errors.Is(err, hal.ErrOutcomeUnknown) || len(v.doses) != 2 {
			t.Fatalf("the %s try ended with %v after %d doses", try, err, len(v.doses))
		}
	}
	_ = v.commit([]journal.Event{{Kind: journal.Resolved}})
	if err := v.run(p, journal.Cleanup, input(1)); err != nil || len(v.doses) != 3 {
		t.Errorf("once resolved, it ended with %v after %d doses, want only the third turn's", err, len(v.doses))
	}
}

func TestStages(t *testing.T) {
	d := &hal.Named{Name: "rig", Device: &vessel{}}
	verbs := map[string]Verb{
		"dose": &Call{Device: d, Action: dose}, "heat": &Call{Device: d, Action: heat}, "read": &Call{Device: d, Action: read},
		"wait": &Wait{}, "ask": &Manual{},
	}
	for _, want := range []string{"dose read | wait ask", "heat wait | ask wait", "heat read | wait", "dose | wait", "ask dose |", "| wait ask"} {
		var tasks []*Task
		for name := range strings.FieldsSeq(strings.Replace(want, "|", "", 1)) {
			tasks = append(tasks, &Task{Name: name, Verb: verbs[name]})
		}
		p := Compile([]*Task{{Name: "all", Verb: &Group{Tasks: tasks}}}, nil)
		var got []string
		for _, task := range slices.Concat(p.OnBench.Tasks, []*Task{{Name: "|"}}, p.OffBench.Tasks) {
			got = append(got, task.Name)
		}
		if strings.Join(got, " ") != want {
			t.Errorf("got the stages %v, want %s", got, want)
		}
	}
}

// Random procedures of the input alone are worked out here by hand, as they are made.
func TestTheBenchTheRecordAndTheForecastAgree(t *testing.T) {
	for seed := range uint64(200) {
		rng := rand.New(rand.NewPCG(seed, 0))
		v, supply, x := &vessel{}, &Supply{Name: "stock", Amount: 1e6}, float64(rng.IntN(5))
		d := &hal.Named{Name: "rig", Device: v}
		count, dosed, taken := 0, 0.0, 0.0
		var random func(depth int, turns float64) *Task
		random = func(depth int, turns float64) *Task {
			count++
			task, k := &Task{Name: fmt.Sprint("t", count)}, float64(1+rng.IntN(4))
			if rng.IntN(3) == 0 {
				if task.If = formula(fmt.Sprint("x > ", k)); x <= k {
					turns = 0
				}
			}
			amount := formula(fmt.Sprint("x + ", k))
			switch rng.IntN(4 + 2*min(depth, 1)) {
			case 0:
				task.Verb, dosed = doseOf("", d, amount).Verb, dosed+turns*(x+k)
			case 1:
				task.Verb, taken = &Take{supply, amount}, taken+turns*(x+k)
			case 2:
				task.Verb = &Compute{[]Assignment{{"y", amount}}}
			case 3:
				task.Verb = &Wait{amount}
			default:
				times := rng.IntN(3)
				g := &Group{Parallel: rng.IntN(2) == 0, Loop: repeat(times)}
				for range 3 {
					g.Tasks = append(g.Tasks, random(depth-1, turns*float64(max(1, times))))
				}
				task.Verb = g
			}
			return task
		}
		p := Compile([]*Task{random(3, 1), random(3, 1), random(3, 1)}, nil)
		if err := errors.Join(v.run(p, journal.OnBench, input(x)), v.run(p, journal.OffBench, input(x))); err != nil {
			t.Fatalf("seed %d: %v", seed, err)
		}
		for _, ml := range v.doses {
			dosed -= ml
		}
		forecast, progress := p.Forecast(input(x)), v.record().Follow(p.Tasks, input(x))
		if dosed != 0 || v.taken != taken || forecast.Needs[supply] != taken {
			t.Errorf("seed %d: %g ml were not dosed; %g were taken and %g forecast, want %g", seed, dosed, v.taken, forecast.Needs[supply], taken)
		}
		if progress.Err != nil || progress.Differs != nil || !maps.Equal(progress.Values, forecast.Values) {
			t.Errorf("seed %d: the record gives %+v, and the forecast %v", seed, progress, forecast.Values)
		}
	}
}

func TestAForecastRefusesOnlyWhatIsCertain(t *testing.T) {
	d, supply := &hal.Named{Name: "rig", Device: &vessel{}}, &Supply{Name: "stock", Amount: 10}
	p := Compile([]*Task{
		call("level", d, read),
		{Name: "top_up", If: formula("level.ml > 1", "level.ml"), Verb: &Group{Tasks: []*Task{
			doseOf("maybe", d, formula("1000 * x")),
			{Name: "known", Verb: &Take{supply, formula("2")}},
			{Name: "unknown", Verb: &Take{supply, formula("level.ml", "level.ml")}},
		}}},
		doseOf("surely", d, formula("x")),
	}, nil)
	f := p.Forecast(input(1))
	if _, has := f.Values["maybe.ml"]; f.Refusal != nil || has || f.Needs[supply] != 2+UnknownAmount {
		t.Errorf("got %+v", f)
	}
	if err := p.Forecast(input(101)).Refusal; !errors.Is(err, hal.ErrBadCondition) || !strings.HasPrefix(err.Error(), "surely: ml") {
		t.Errorf("got the refusal %v", err)
	}
}
