package table

import (
	"fmt"
	"slices"

	"labagent/optimizer/domain"
)

// Candidates reads one point a row. A name that its input does not list has
// the index -1, which no domain allows.
func Candidates(name string, data []byte, inputs []domain.Input, terms Terms) ([]domain.Point, *Reading, error) {
	h, records, err := locate(name, data, terms.inputColumns(inputs))
	if err != nil {
		return nil, nil, err
	}
	points := make([]domain.Point, 0, len(records))
	err = h.scan(records, func(row Row) {
		p := make(domain.Point, len(inputs))
		for i, in := range inputs {
			if v := row.Values[in.Key]; v.IsText() {
				p[i] = float64(slices.Index(in.Names, v.String()))
			} else {
				p[i] = v.Float()
			}
		}
		points = append(points, p)
	})
	if err != nil {
		return nil, nil, err
	}
	if len(points) == 0 {
		return nil, nil, fmt.Errorf("%v: no rows below the header", h.sheet)
	}
	return points, h.reading, nil
}
