package agent

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"labagent/internal/procedure"
	"labagent/journal"
	"labagent/spec"
)

// tolerance is the rounding error forgiven when amounts are added up.
const tolerance = 1e-9

// leastShown is the least amount that a message gives as a number.
const leastShown = 50 * procedure.UnknownAmount

// roundSum rounds to the tolerance, unless x is too large to have such digits.
func roundSum(x float64) float64 {
	if math.Abs(x) > 1/tolerance {
		return x
	}
	return math.Round(x*(1/tolerance)) / (1 / tolerance)
}

// stock is what is left of each supply. It has a lock of its own, held across
// the commit of a change, so that a run takes from it without the agent's.
type stock struct {
	supplies []*procedure.Supply

	mu       sync.Mutex
	levels   map[string]journal.Supply
	reserved map[*reservation]bool
}

// reservation is what a run or a job under way has yet to take. The stock's lock guards it.
type reservation struct{ needs procedure.Needs }

func newStock(supplies []*procedure.Supply, saved []journal.Supply) *stock {
	st := &stock{supplies: supplies, levels: map[string]journal.Supply{}, reserved: map[*reservation]bool{}}
	for _, level := range saved {
		st.levels[level.Name] = level
	}
	return st
}

// left is called with the lock held.
func (st *stock) left(s *procedure.Supply) float64 {
	level, filled := st.levels[s.Name], s.Capacity()
	if level.FilledTo != nil {
		filled = min(filled, *level.FilledTo)
	}
	return max(0, roundSum(filled-level.Used))
}

// reserve sets amounts aside in place of any earlier ones.
func (st *stock) reserve(r *reservation, needs procedure.Needs) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if r.needs, st.reserved[r] = needs, true; len(needs) == 0 {
		delete(st.reserved, r)
	}
}

func (st *stock) hasReserved(r *reservation) bool {
	st.mu.Lock()
	defer st.mu.Unlock()
	return st.reserved[r]
}

// take draws on a supply, and has commit journal the task's values and the new level.
func (st *stock) take(r *reservation, s *procedure.Supply, amount float64, commit func(spec.Values, journal.Supply) error) (spec.Values, error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	if left := st.left(s); amount > left+tolerance {
		return nil, fmt.Errorf("needs %g of %s, and %g is left", amount, s.Name, left)
	}
	level, values := st.levels[s.Name], spec.Values{"amount": spec.Number(amount)}
	if s.Numbered {
		values["number"] = spec.Number(float64(s.From) + level.Used)
	}
	if s.Plate != nil {
		well := s.Plate.Well(s.From + int(level.Used))
		values["well"], values["row"], values["column"] = spec.Text(well.String()), spec.Number(float64(well.Row)), spec.Number(float64(well.Column))
	}
	level.Name, level.Used = s.Name, level.Used+amount
	st.levels[s.Name] = level
	values["left"] = spec.Number(st.left(s))
	if st.reserved[r] {
		r.needs[s] = max(0, r.needs[s]-amount)
	}
	return values, commit(values, level)
}

func (st *stock) view(s *procedure.Supply) SupplyView {
	st.mu.Lock()
	defer st.mu.Unlock()
	used := st.levels[s.Name].Used
	view := SupplyView{Name: s.Name, Unit: s.Unit, Capacity: s.Capacity(), Numbered: s.Numbered, Plate: s.Plate != nil, Used: roundSum(used), Left: st.left(s)}
	if s.Numbered && view.Left > 0 {
		view.Next = new(s.From + int(used))
		if view.Plate {
			view.NextWell = s.Plate.Well(*view.Next).String()
		}
	}
	return view
}

// shortage is a supply that cannot meet a run's needs.
type shortage struct {
	supply       *procedure.Supply
	needed, left float64
	reserved     float64 // the part of what is left that runs under way will take
}

func (s *shortage) overCapacity() bool { return s.needed > s.supply.Capacity()+tolerance }

// String gives the amounts, as the rest of a sentence about the run.
func (s *shortage) String() string {
	needed := amountOf(s.supply, s.needed)
	if s.needed < leastShown {
		needed = "some"
	}
	text := fmt.Sprintf("needs %s of %s, ", needed, s.supply.Name)
	if s.overCapacity() {
		return text + fmt.Sprintf("which holds only %s when full", amountOf(s.supply, s.supply.Capacity()))
	}
	text += fmt.Sprintf("which has %s left", amountOf(s.supply, s.left))
	if s.reserved >= leastShown {
		text += fmt.Sprintf(", with %s set aside for runs under way", amountOf(s.supply, s.reserved))
	}
	return text
}

func amountOf(s *procedure.Supply, amount float64) string {
	return strings.TrimSpace(spec.Readable(spec.Number(roundSum(amount)).String()) + " " + s.Unit)
}

// shortOf returns a supply that cannot meet the needs, beside those of runs under
// way. One that no refill would help comes first.
func (st *stock) shortOf(n procedure.Needs) (first *shortage) {
	st.mu.Lock()
	defer st.mu.Unlock()
	for _, s := range st.supplies {
		if n[s] == 0 {
			continue
		}
		short := &shortage{supply: s, needed: n[s], left: st.left(s)}
		if short.overCapacity() {
			return short
		}
		for r := range st.reserved {
			short.reserved += r.needs[s]
		}
		if first == nil && short.needed > short.left-short.reserved+tolerance {
			first = short
		}
	}
	return first
}

// Refill is what a person says of a supply. With no field, it is full.
type Refill struct {
	Amount   *float64 `json:"amount,omitempty" doc:"How much is left now. Of numbered items these are the last ones, unless next is given."`
	Next     *int     `json:"next,omitempty" doc:"The number of the item to take next."`
	NextWell string   `json:"next_well,omitempty" doc:"Of a plate, in place of next: the well to take next, such as B7."`
}

// level returns the supply as the refill leaves it.
func (r Refill) level(s *procedure.Supply) (journal.Supply, error) {
	level, room := journal.Supply{Name: s.Name}, s.Capacity()
	if r.NextWell != "" {
		next, err := r.nextWell(s)
		if err != nil {
			return level, err
		}
		r.Next = &next
	}
	switch {
	case r.Next == nil:
	case !s.Numbered:
		return level, fmt.Errorf("%s is not numbered, so no item is next", s.Name)
	case *r.Next < s.From || *r.Next > s.To:
		return level, fmt.Errorf("%s are numbered from %d to %d, so %d cannot be next", s.Name, s.From, s.To, *r.Next)
	default:
		level.Used = float64(*r.Next - s.From)
	}
	if r.Amount == nil {
		return level, nil
	}
	switch amount := *r.Amount; {
	case amount > room-level.Used && r.Next != nil:
		return level, fmt.Errorf("%s holds at most %g from %s on, by the bench file", s.Name, room-level.Used, s.Item(*r.Next))
	case amount > room:
		return level, fmt.Errorf("%s holds at most %g, by the bench file", s.Name, room)
	case s.Numbered && r.Next == nil:
		level.Used = room - amount
	default:
		level.FilledTo = new(level.Used + amount)
	}
	return level, s.CheckAmount(*r.Amount)
}

// nextWell returns the number of the well that is next.
func (r Refill) nextWell(s *procedure.Supply) (int, error) {
	if s.Plate == nil {
		return 0, fmt.Errorf("%s is no plate, so %.40q cannot be next", s.Name, r.NextWell)
	}
	if r.Next != nil {
		return 0, errors.New("give next or next_well, not both")
	}
	next, err := s.Plate.Number(r.NextWell)
	if err == nil && (next < s.From || next > s.To) {
		err = fmt.Errorf("%s goes from %v to %v, so %v cannot be next", s.Name, s.Plate.Well(s.From), s.Plate.Well(s.To), s.Plate.Well(next))
	}
	return next, err
}

// Refill records how much a supply holds now, and says how that was understood.
func (a *Agent) Refill(name string, r Refill) (said string, err error) {
	i := slices.IndexFunc(a.bench.Supplies, func(s *procedure.Supply) bool { return s.Name == name })
	if i < 0 {
		return "", refuse(journal.ErrNotFound, "there is no supply %q", name)
	}
	level, err := r.level(a.bench.Supplies[i])
	if err != nil {
		return "", refuse(ErrInvalid, "%w", err)
	}
	err = a.locked(func() error {
		if said, err = a.stock.refill(a.bench.Supplies[i], level, a.commit); err != nil {
			return err
		}
		return a.reviewAll()
	})
	return said, err
}

func (st *stock) refill(s *procedure.Supply, level journal.Supply, commit func(journal.Change) error) (said string, err error) {
	st.mu.Lock()
	defer st.mu.Unlock()
	st.levels[s.Name] = level
	left := st.left(s)
	said = fmt.Sprintf("%s is refilled: %s left", s.Name, amountOf(s, left))
	if next := s.From + int(level.Used); s.Numbered && left > 0 {
		_, last, _ := strings.Cut(s.Item(next+int(left)-1), " ")
		said += fmt.Sprintf(", from %s, which is next, to %s", s.Item(next), last)
	}
	return said, commit(journal.Change{Supplies: []journal.Supply{level}, Events: []journal.Event{{Kind: journal.Refilled, Text: said}}})
}
