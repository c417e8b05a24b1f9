package procedure_test

import (
	"strings"
	"testing"

	"labagent/internal/procedure"
)

func TestWellsAreNumberedInTheOrderOfFilling(t *testing.T) {
	for plate, wells := range map[procedure.Plate]map[int]string{
		{Rows: 8, Columns: 12}:                            {1: "A1", 12: "A12", 19: "B7", 96: "H12"},
		{Rows: 8, Columns: 12, ByColumn: true}:            {2: "B1", 9: "A2", 96: "H12"},
		{Rows: 8, Columns: 12, Border: 1}:                 {1: "B2", 11: "C2", 60: "G11"},
		{Rows: 8, Columns: 12, Border: 1, ByColumn: true}: {6: "G2", 7: "B3"},
		{Rows: 52, Columns: 72, ByColumn: true}:           {26: "Z1", 27: "AA1", 32: "AF1", 3744: "AZ72"},
	} {
		for number, name := range wells {
			if back, err := plate.Number(strings.ToLower(name)); plate.Well(number).String() != name || back != number {
				t.Errorf("%+v: well %d is %v, and %s is number %d (%v)", plate, number, plate.Well(number), name, back, err)
			}
		}
	}
}
