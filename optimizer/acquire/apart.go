package acquire

import (
	"math"

	"labagent/optimizer/domain"
)

// Apart keeps a point away from those that are under way. Once a model is sure of a
// peak, only the peak promises anything, and a batch would be copies of one run.
// The distance is a tenth of each range, or less if so many points need the room.
func Apart(score Step[Acquisition]) Step[Acquisition] {
	return func(e Evidence, s State) (Acquisition, State) {
		gain, s := score(e, s)
		if len(e.UnderWay) == 0 {
			return gain, s
		}
		return Product(crowding(e.Domain, e.UnderWay), drawnIn(gain)), s
	}
}

// crowding is a steep penalty, Σ (1 − distance²/reach²)², for the points within reach.
func crowding(d *domain.Domain, points []domain.Point) Acquisition {
	const steepness = 1e3
	c, numbers := scaling{scales: make([]scale, len(d.Inputs))}, 0.0
	for j := range d.Inputs {
		if c.scales[j] = newScale(d, j, true); !c.scales[j].nominal && d.Inputs[j].Lo < d.Inputs[j].Hi {
			numbers++
		}
	}
	reach := min(0.1, 0.5*math.Pow(float64(len(points)+1), -1/max(numbers, 1)))
	places := make([][]float64, len(points))
	for i, p := range points {
		places[i] = c.unit(p)
	}
	return func(p domain.Point, grad []float64) (value float64) {
		clear(grad)
		u := c.unit(p)
		for _, v := range places {
			overlap := 1 - c.distance(u, v)/(reach*reach)
			if overlap <= 0 {
				continue
			}
			value -= steepness * overlap * overlap
			for j := range grad {
				grad[j] += 4 * steepness * overlap * (u[j] - v[j]) / (reach * reach * c.scales[j].slope(p[j]))
			}
		}
		return value
	}
}
