package procedure

import (
	"context"
	"fmt"
	"time"

	"labagent/spec"
)

// Forecast is as much of a run as is known before its first command. A task
// that may or may not run reserves supplies, but refuses nothing and gives no values.
// A loop that may end sooner reserves for all the turns that it may take.
type Forecast struct {
	Values    spec.Values
	Undefined Undefined
	Needs     Needs
	// Refusal is the first value that a device or a routine would refuse.
	Refusal error
}

// Needs is how much of each supply a run will take.
type Needs map[*Supply]float64

// UnknownAmount stands for an amount that follows from a measurement. It is
// more than nothing, so that no run begins with an empty supply.
const UnknownAmount = 2e-9

// Forecast goes through the tasks and the cleanup without a bench.
func (p *Procedure) Forecast(g Given) Forecast {
	f := Forecast{Needs: Needs{}}
	in := newInterpreter(&f, g)
	in.partial, in.ranges = true, map[string]spec.Range{}
	_ = in.sequence(context.Background(), step{}, p.WithCleanup()) // attempt drops every error
	f.Values, f.Undefined = in.values, p.Calculate(in.values)
	return f
}

// attempt goes on after a task that would fail: the run itself will report that.
func (*Forecast) attempt(ctx context.Context, _ step, work func(context.Context) error) error {
	_ = work(ctx)
	return nil
}

func (*Forecast) parallel(ctx context.Context, s step, g *Group, run func(context.Context, step) error) error {
	return inTurn(ctx, s, g, run)
}

func (f *Forecast) call(_ context.Context, s step, c *Call, with spec.Values, _ func() spec.Values) (spec.Values, error) {
	for _, p := range c.Action.Parameters {
		value, known := with[p.Name]
		if !known {
			continue
		}
		var err error
		if with[p.Name], err = p.Prepare(value); err != nil {
			delete(with, p.Name)
			_ = f.refuse(s, err) // it goes on
		}
	}
	return with, nil
}

func (f *Forecast) refuse(s step, cause error) error {
	if f.Refusal == nil && !s.uncertain {
		f.Refusal = BadCondition(fmt.Errorf("%s: %w", s.key(), cause))
	}
	return nil
}

func (*Forecast) afterTurn(step, int, bool) verdict { return undecided }

func (*Forecast) wait(context.Context, step, time.Duration) error { return nil }

func (f *Forecast) take(_ context.Context, _ step, supply *Supply, amount float64) (spec.Values, error) {
	f.Needs[supply] += amount
	return spec.Values{"amount": spec.Number(amount)}, nil
}

func (*Forecast) ask(context.Context, step, *Manual, func() spec.Values) (spec.Values, error) {
	return nil, nil
}
