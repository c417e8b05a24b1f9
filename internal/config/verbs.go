package config

import (
	"math"
	"time"

	"labagent/internal/procedure"
	"labagent/spec"
)

func (b *builder) compute(d *draft) procedure.Verb {
	compute := &procedure.Compute{}
	scope := b.scope(d.in)
	resolve := scope.Resolve
	scope.Resolve = func(written string) (string, error) {
		if own := d.Name + "." + written; b.given[written] == "" && (b.readable(own) || b.barred[own] != nil) {
			written = own
		}
		return resolve(written)
	}
	if len(d.Compute) == 0 && d.whole {
		b.fail(d.node.Get("compute"), "compute needs at least one name: =formula")
	}
	for _, entry := range d.Compute {
		name := d.Name + "." + entry.Key
		f, err := entry.Value.Formula(scope)
		if err == nil && !entry.Value.IsFormula() && f.Kind() == spec.KindText {
			err = forgottenEquals(entry.Value, scope)
		}
		if b.ok(entry.At, checkWord("a value", entry.Key)) && b.ok(entry.Value, err) && b.ok(entry.At, b.define(name, f.Kind())) {
			compute.Values = append(compute.Values, procedure.Assignment{Name: entry.Key, Formula: f})
		} else {
			b.barred[name] = errFollowOn
		}
	}
	return compute
}

func (b *builder) wait(d *draft) procedure.Verb {
	wait := &procedure.Wait{}
	var length time.Duration
	if d.Wait.IsFormula() {
		wait.Seconds = b.formula(d.Wait, b.scope(d.in), spec.KindNumber)
	} else if b.decode(d.Wait, &length) {
		wait.Seconds = spec.Literal(spec.Number(length.Seconds()))
	}
	if seconds, ok := fixedValue(wait.Seconds); ok && seconds < 0 {
		b.fail(d.Wait, "a wait cannot be negative")
	} else if ok && d.Timeout > 0 && seconds >= d.Timeout.Seconds() {
		b.fail(d.Wait, "the wait is no shorter than the task's timeout of %v", d.Timeout)
	}
	return wait
}

func (b *builder) check(d *draft) procedure.Verb {
	return &procedure.Check{Condition: b.condition(d.Check, b.scope(d.in)), BlameInstrument: d.Blame == "instrument"}
}

func (b *builder) take(d *draft) procedure.Verb {
	if b.inCleanup {
		b.fail(d.Take, "cleanup must always be able to run, so it cannot depend on a supply; take the amount in the tasks")
	}
	supply, err := b.supplies.find(d.Take.Text())
	if !b.ok(d.Take, err) {
		return nil
	}
	take := &procedure.Take{Supply: supply, Amount: spec.Literal(spec.Number(1))}
	values, holds := []string{"amount", "left"}, supply.Amount
	if supply.Numbered {
		values, holds = append(values, "number"), float64(supply.To-supply.From+1)
	}
	if feed := b.feedOf(d, "amount", d.Amount, spec.KindNumber); feed != nil {
		take.Amount = feed.formula
	} else if !supply.Numbered && d.whole && !b.blind {
		b.fail(d.Take, "say how much of %s is taken, with amount", supply.Name)
	}
	if x, ok := fixedValue(take.Amount); ok && d.Amount.Exists() && (x <= 0 || x > holds) {
		b.fail(d.Amount, "the amount must be above 0, and at most the %v that %s holds", holds, supply.Name)
	} else if ok && supply.Numbered && x != math.Trunc(x) {
		b.fail(d.Amount, "%s are numbered, so the amount must be a whole number", supply.Name)
	}
	for _, value := range values {
		if name := d.Name + "." + value; value != "amount" || b.given[name] == "" {
			b.ok(d.Take, b.define(name, spec.KindNumber))
		}
	}
	if supply.Numbered {
		b.ok(d.Take, b.define(d.Name+".name", spec.KindText))
	}
	return take
}
