package agent

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// dust is the rounding error forgiven when amounts are added up.
const dust = 1e-9

// unknownAmount is more than a forecast sets aside for amounts that follow from a measurement.
const unknownAmount = 100 * dust

func capacity(s *procedure.Supply) float64 {
	if s.Numbered {
		return float64(s.To-s.From) + 1
	}
	return s.Amount
}

func checkAmount(s *procedure.Supply, amount float64) error {
	if amount < 0 || math.IsNaN(amount) || s.Numbered && amount != math.Trunc(amount) {
		return fmt.Errorf("%g is no amount of %s", amount, s.Name)
	}
	return nil
}

func (a *Agent) stock(s *procedure.Supply) (stock journal.Supply, left float64) {
	stock, left = journal.Supply{Name: s.Name}, capacity(s)
	if saved := a.supplies[s.Name]; saved != nil {
		stock = *saved
	}
	if stock.FilledTo != nil {
		left = min(left, *stock.FilledTo)
	}
	return stock, max(0, tidy(left-stock.Used))
}

// tidy rids a sum of its dust, which a large number has no digits for.
func tidy(x float64) float64 {
	if math.Abs(x) > 1/dust {
		return x
	}
	return math.Round(x*(1/dust)) / (1 / dust)
}

// draw takes from a supply, and returns the task's values and the row to journal.
func (a *Agent) draw(s *procedure.Supply, amount float64) (spec.Values, journal.Supply, error) {
	stock, left := a.stock(s)
	if amount > left+dust {
		return nil, stock, fmt.Errorf("needs %g of %s, and %g is left", amount, s.Name, left)
	}
	values := spec.Values{"amount": spec.Number(amount)}
	if s.Numbered {
		values["number"] = spec.Number(float64(s.From) + stock.Used)
	}
	stock.Used += amount
	a.supplies[s.Name] = &stock
	_, left = a.stock(s)
	values["left"] = spec.Number(left)
	return values, stock, nil
}

// shortage is a supply that cannot meet a run's needs.
type shortage struct {
	supply       *procedure.Supply
	needed, left float64
	reserved     float64 // the part of what is left that runs under way will take
}

func (s *shortage) overCapacity() bool { return s.needed > capacity(s.supply)+dust }

// String gives the amounts, as the rest of a sentence about the run.
func (s *shortage) String() string {
	needed := amountOf(s.supply, s.needed)
	if s.needed < unknownAmount {
		needed = "some"
	}
	text := fmt.Sprintf("needs %s of %s, ", needed, s.supply.Name)
	if s.overCapacity() {
		return text + fmt.Sprintf("which holds only %s when full", amountOf(s.supply, capacity(s.supply)))
	}
	text += fmt.Sprintf("which has %s left", amountOf(s.supply, s.left))
	if s.reserved >= unknownAmount {
		text += fmt.Sprintf(", with %s set aside for runs under way", amountOf(s.supply, s.reserved))
	}
	return text
}

func amountOf(s *procedure.Supply, amount float64) string {
	return strings.TrimSpace(spec.Number(tidy(amount)).String() + " " + s.Unit)
}

// shortOf returns a supply that cannot meet the needs, beside those of runs under
// way. One that no refill would help comes first.
func (a *Agent) shortOf(n procedure.Needs) (first *shortage) {
	for _, s := range a.bench.Supplies {
		if n[s] == 0 {
			continue
		}
		short := &shortage{supply: s, needed: n[s]}
		if _, short.left = a.stock(s); short.overCapacity() {
			return short
		}
		for _, c := range a.campaigns {
			for _, r := range c.open {
				short.reserved += r.reserved[s]
			}
		}
		if first == nil && short.needed > short.left-short.reserved+dust {
			first = short
		}
	}
	return first
}

// Refill is what a person says of a supply. With neither field, it is full.
type Refill struct {
	Amount *float64 `json:"amount,omitempty" doc:"How much is left now. Of numbered items these are the last ones, unless next is given."`
	Next   *int     `json:"next,omitempty" doc:"The number of the item to take next."`
}

// stock returns the supply as the refill leaves it.
func (r Refill) stock(s *procedure.Supply) (journal.Supply, error) {
	stock, room := journal.Supply{Name: s.Name}, capacity(s)
	switch {
	case r.Next == nil:
	case !s.Numbered:
		return stock, fmt.Errorf("%s is not numbered, so no item is next", s.Name)
	case *r.Next < s.From || *r.Next > s.To:
		return stock, fmt.Errorf("%s are numbered from %d to %d, so %d cannot be next", s.Name, s.From, s.To, *r.Next)
	default:
		stock.Used = float64(*r.Next - s.From)
	}
	if r.Amount == nil {
		return stock, nil
	}
	switch amount := *r.Amount; {
	case amount > room-stock.Used && r.Next != nil:
		return stock, fmt.Errorf("%s holds at most %g from number %d on, by the bench file", s.Name, room-stock.Used, *r.Next)
	case amount > room:
		return stock, fmt.Errorf("%s holds at most %g, by the bench file", s.Name, room)
	case s.Numbered && r.Next == nil:
		stock.Used = room - amount
	default:
		stock.FilledTo = new(stock.Used + amount)
	}
	return stock, checkAmount(s, *r.Amount)
}

// Refill records how much a supply holds now, and says how that was understood.
func (a *Agent) Refill(name string, r Refill) (said string, err error) {
	i := slices.IndexFunc(a.bench.Supplies, func(s *procedure.Supply) bool { return s.Name == name })
	if i < 0 {
		return "", refuse(journal.ErrNotFound, "there is no supply %q", name)
	}
	stock, err := r.stock(a.bench.Supplies[i])
	if err != nil {
		return "", refuse(ErrInvalid, "%w", err)
	}
	err = a.locked(func() error {
		a.supplies[name] = &stock
		view := a.viewSupply(a.bench.Supplies[i])
		said = fmt.Sprintf("%s is refilled: %s left", name, amountOf(a.bench.Supplies[i], view.Left))
		if view.Next != nil {
			said += fmt.Sprintf(", from number %d, which is next, to %d", *view.Next, *view.Next+int(view.Left)-1)
		}
		return a.announce(journal.Change{
			Supplies: []journal.Supply{stock},
			Events:   []journal.Event{{Kind: journal.Refilled, Data: journal.Data{Text: said}}},
		})
	})
	return said, err
}
