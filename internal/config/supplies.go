package config

import (
	"cmp"

	"labagent/internal/procedure"
	"labagent/spec"
)

type supplyFile struct {
	From   *int     `yaml:"from" doc:"The first numbered item; 1 unless given."`
	To     *int     `yaml:"to" doc:"The last numbered item."`
	Amount *float64 `yaml:"amount" doc:"How much a full stock holds."`
	Unit   string   `yaml:"unit" doc:"The unit of the amount."`
}

func (l *loader) supply(entry spec.Entry[spec.Node]) *procedure.Supply {
	var file supplyFile
	if !l.ok(entry.At, checkWord("a supply", entry.Key)) || !l.decode(entry.Value, &file) {
		return nil
	}
	from := *cmp.Or(file.From, new(1))
	switch {
	case (file.To == nil) == (file.Amount == nil), file.Amount != nil && file.From != nil:
		l.fail(entry.At, "a supply is either numbered, as {from: 1, to: 24}, or a stock, as {amount: 50}")
	case file.Amount != nil && *file.Amount <= 0:
		l.fail(entry.Value.Get("amount"), "the amount must be above 0")
	case file.Amount != nil:
		return &procedure.Supply{Name: entry.Key, Amount: *file.Amount, Unit: file.Unit}
	case from < 0 || *file.To < from:
		l.fail(entry.Value.Get("to"), "numbers count up from 0 or more, not from %d to %d", from, *file.To)
	default:
		return &procedure.Supply{Name: entry.Key, Numbered: true, From: from, To: *file.To, Unit: file.Unit}
	}
	return nil
}

func (r resolver) take(d *taskDraft, s *scope) procedure.Verb {
	supply, err := r.supplies.find(d.Take.Text())
	if !r.ok(d.Take, err) {
		return nil
	}
	amount, supplied := r.argument(d.Name+".amount", d.Amount, s, spec.KindNumber)
	if !supplied && supply.Numbered {
		amount = spec.Literal(spec.Number(1))
	} else if !supplied && d.whole && !s.incomplete {
		r.fail(d.Take, "say how much of %s is taken, with amount", supply.Name)
	}
	if s.given(d.Name+".amount") == "" {
		r.ok(d.Take, s.define(d.Name+".amount", spec.KindNumber))
	}
	r.ok(d.Take, s.define(d.Name+".left", spec.KindNumber))
	if supply.Numbered {
		r.ok(d.Take, s.define(d.Name+".number", spec.KindNumber))
		r.ok(d.Take, s.define(d.Name+".name", spec.KindText))
	}
	return &procedure.Take{Supply: supply, Amount: amount}
}
