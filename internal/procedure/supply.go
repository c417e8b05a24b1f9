package procedure

import (
	"fmt"
	"math"
)

// Supply is a stock that runs draw on: numbered items From..To, or an Amount.
type Supply struct {
	Name     string
	Numbered bool
	From, To int
	Plate    *Plate // where the numbered items are, if they are wells
	Amount   float64
	Unit     string
}

// Capacity is how much the supply holds when it is full.
func (s *Supply) Capacity() float64 {
	if s.Numbered {
		return float64(s.To-s.From) + 1
	}
	return s.Amount
}

// Item names a numbered item, as "number 7" or "well B7".
func (s *Supply) Item(number int) string {
	if s.Plate != nil {
		return fmt.Sprint("well ", s.Plate.Well(number))
	}
	return fmt.Sprint("number ", number)
}

// CheckAmount refuses an amount that cannot be taken from the supply, however full.
func (s *Supply) CheckAmount(amount float64) error {
	if amount < 0 || math.IsNaN(amount) || s.Numbered && amount != math.Trunc(amount) {
		return fmt.Errorf("%g is no amount of %s", amount, s.Name)
	}
	return nil
}
