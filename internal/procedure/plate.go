package procedure

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// The largest plate has the wells A1 to AZ72.
const MaxPlateRows, MaxPlateColumns = 52, 72

// Plate lays a supply's items out as wells. They are numbered from 1, in the order in which they are filled.
type Plate struct {
	Rows, Columns int
	ByColumn      bool // A1, B1, C1 and not A1, A2, A3
	Border        int  // so many rings of outer wells have no number, and stay empty
}

// Well is a place on a plate, counted from 1.
type Well struct{ Row, Column int }

// String gives the well's name. After row Z come AA and AB.
func (w Well) String() string {
	return fmt.Sprintf("%s%c%d", strings.Repeat("A", (w.Row-1)/26), 'A'+rune((w.Row-1)%26), w.Column)
}

func (p *Plate) inner() (rows, columns int) { return p.Rows - 2*p.Border, p.Columns - 2*p.Border }

// Size is how many wells have a number.
func (p *Plate) Size() int {
	rows, columns := p.inner()
	return rows * columns
}

// Well returns the well that has a number.
func (p *Plate) Well(number int) Well {
	rows, columns := p.inner()
	row, column := (number-1)/columns, (number-1)%columns
	if p.ByColumn {
		row, column = (number-1)%rows, (number-1)/rows
	}
	return Well{p.Border + 1 + row, p.Border + 1 + column}
}

var wellName = regexp.MustCompile(`^([A-Z]{1,2})(\d{1,3})$`)

// Number returns the number of a well such as B7, b7 or B07.
func (p *Plate) Number(name string) (int, error) {
	parts := wellName.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(name)))
	if parts == nil {
		return 0, fmt.Errorf("%.40q is no well; write its row and then its column, as in B7", name)
	}
	var w Well
	for _, letter := range parts[1] {
		w.Row = 26*w.Row + int(letter-'A') + 1
	}
	w.Column, _ = strconv.Atoi(parts[2])
	for number := 1; number <= p.Size(); number++ {
		if p.Well(number) == w {
			return number, nil
		}
	}
	return 0, fmt.Errorf("%s is not among the wells %v to %v", parts[0], p.Well(1), p.Well(p.Size()))
}
