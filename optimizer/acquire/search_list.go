package acquire

import (
	"math"
	"slices"

	"labagent/optimizer/domain"
)

// list returns the points in the region, if the domain has candidates or is so
// small that trying every point costs no more than a search.
func (m *maximizer) list() (rows []domain.Point, listed bool) {
	d := m.Domain
	switch {
	case len(d.Candidates) > 0:
		rows = slices.Clone(d.Candidates)
	case d.Size() <= float64(4*m.Samples):
		rows = slices.Collect(d.Cells(false))
	default:
		return nil, false
	}
	return slices.DeleteFunc(rows, func(p domain.Point) bool { return !m.inside(p) }), true
}

// bestListed scores all of a short list. Of a long one it scores a random part,
// then in rounds the rows nearest to the best so far. Asking whether a row is
// taken costs as much as its score, so only the best are asked about.
func (m *maximizer) bestListed(rows []domain.Point) scored {
	const rounds = 4
	// Shuffled, a tie does not always go to the same corner.
	m.rng.Shuffle(len(rows), func(i, k int) { rows[i], rows[k] = rows[k], rows[i] })
	var leaders []scored
	take := func(n int) {
		leaders = bestFirst(append(leaders, m.rank(n, func(i int) scored { return m.at(rows[i]) })...))
		rows = rows[n:]
	}
	if len(rows) <= 25*m.Samples {
		take(len(rows))
	} else {
		take(10 * m.Samples)
		for round := range rounds {
			var centres []domain.Point
			if round == 0 {
				centres = slices.Clone(m.Around[:min(len(m.Around), 3)])
			}
			for _, s := range m.separated(leaders) {
				centres = append(centres, s.point)
			}
			m.nearestFirst(rows, centres, 3*m.Samples)
			take(3 * m.Samples)
		}
	}
	if i := slices.IndexFunc(leaders, func(s scored) bool { return !m.taken(s.point) }); i >= 0 {
		return leaders[i]
	}
	return scored{}
}

// nearestFirst moves about n rows, the nearest to any of the centres, to the front.
func (m *maximizer) nearestFirst(rows, centres []domain.Point, n int) {
	const block, part = 1024, 8
	var places [][]float64
	for _, c := range centres {
		places = append(places, m.unit(c))
	}
	distances := make([]float64, len(rows))
	m.each((len(rows)+block-1)/block, func(b int) {
		u := make([]float64, len(m.scales))
		for i := b * block; i < min((b+1)*block, len(rows)); i++ {
			m.unitInto(u, rows[i])
			distances[i] = math.Inf(1)
			for _, v := range places {
				distances[i] = min(distances[i], m.distance(u, v))
			}
		}
	})
	// The rows are in random order, so a part of them tells the cut-off.
	cutOff := slices.Sorted(slices.Values(distances[:len(rows)/part]))[n/part]
	front := 0
	for i, distance := range distances {
		if distance <= cutOff {
			rows[front], rows[i] = rows[i], rows[front]
			front++
		}
	}
}
