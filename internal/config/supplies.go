package config

import (
	"cmp"

	"labagent/internal/procedure"
	"labagent/spec"
)

type supplyFile struct {
	From    spec.Node `yaml:"from" doc:"The first numbered item, 1 unless given; or a plate's first well."`
	To      spec.Node `yaml:"to" doc:"The last numbered item, or a plate's last well."`
	Rows    *int      `yaml:"rows" doc:"How many rows a plate has: A, B, C and so on."`
	Columns *int      `yaml:"columns" doc:"How many columns a plate has."`
	By      string    `yaml:"by" enum:"row,column" doc:"A plate is filled by row (A1, A2), unless this says column (A1, B1)."`
	Border  int       `yaml:"border" doc:"So many rings of a plate's outer wells stay empty."`
	Amount  *float64  `yaml:"amount" doc:"How much a full stock holds."`
	Unit    string    `yaml:"unit" doc:"The unit of the amount."`
}

func (l *loader) supply(entry spec.Entry[spec.Node]) *procedure.Supply {
	var file supplyFile
	if !l.ok(entry.At, checkWord("a supply", entry.Key)) || !l.decode(entry.Value, &file) {
		return nil
	}
	from, to := 1, 0
	isPlate := file.Rows != nil || file.Columns != nil || file.By != "" || file.Border != 0
	switch {
	case isPlate && file.Amount == nil:
		return l.plate(entry, file)
	case isPlate, file.To.Exists() == (file.Amount != nil), file.Amount != nil && file.From.Exists():
		l.fail(entry.At, "a supply is either numbered, as {from: 1, to: 24}, or a plate, as {rows: 8, columns: 12}, or a stock, as {amount: 50}")
	case file.Amount != nil && *file.Amount <= 0:
		l.fail(entry.Value.Get("amount"), "the amount must be above 0")
	case file.Amount != nil:
		return &procedure.Supply{Name: entry.Key, Amount: *file.Amount, Unit: file.Unit}
	case !l.decode(file.From, &from) || !l.decode(file.To, &to):
	case from < 0 || to < from:
		l.fail(entry.Value.Get("to"), "numbers count up from 0 or more, not from %d to %d", from, to)
	default:
		return &procedure.Supply{Name: entry.Key, Numbered: true, From: from, To: to, Unit: file.Unit}
	}
	return nil
}

func (l *loader) plate(entry spec.Entry[spec.Node], file supplyFile) *procedure.Supply {
	switch {
	case file.Rows == nil || file.Columns == nil:
		l.fail(entry.At, "a plate needs rows and columns, as {rows: 8, columns: 12}")
	case *file.Rows < 1 || *file.Rows > procedure.MaxPlateRows:
		l.fail(entry.Value.Get("rows"), "a plate has from 1 to %d rows", procedure.MaxPlateRows)
	case *file.Columns < 1 || *file.Columns > procedure.MaxPlateColumns:
		l.fail(entry.Value.Get("columns"), "a plate has from 1 to %d columns", procedure.MaxPlateColumns)
	case file.Border < 0 || file.Border > (min(*file.Rows, *file.Columns)-1)/2:
		l.fail(entry.Value.Get("border"), "the border must be 0 or more, and leave some wells inside it")
	default:
		plate := &procedure.Plate{Rows: *file.Rows, Columns: *file.Columns, ByColumn: file.By == "column", Border: file.Border}
		s := &procedure.Supply{Name: entry.Key, Numbered: true, From: 1, To: plate.Size(), Plate: plate, Unit: file.Unit}
		if !l.well(file.From, plate, &s.From) || !l.well(file.To, plate, &s.To) {
			return nil
		}
		if s.From <= s.To {
			return s
		}
		l.fail(file.To, "%v comes before %v, since the plate is filled by %s", plate.Well(s.To), plate.Well(s.From), cmp.Or(file.By, "row"))
	}
	return nil
}

// well reads the number of a well, if one is written.
func (l *loader) well(n spec.Node, plate *procedure.Plate, number *int) bool {
	var err error
	if n.Exists() {
		*number, err = plate.Number(n.Text())
	}
	return l.ok(n, err)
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
	if supply.Plate != nil {
		r.ok(d.Take, s.define(d.Name+".well", spec.KindText))
		r.ok(d.Take, s.define(d.Name+".row", spec.KindNumber))
		r.ok(d.Take, s.define(d.Name+".column", spec.KindNumber))
	}
	return &procedure.Take{Supply: supply, Amount: amount}
}
