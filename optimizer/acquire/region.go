package acquire

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

// Region is a range for each input, in real units. The zero Region is the whole
// domain. An ingredient may reach zero whatever its range here.
type Region struct{ Lo, Hi []float64 }

// Trust is the state of a trust region.
type Trust struct {
	// Rule names the step that wrote it, so that another starts afresh.
	Rule string `json:"rule"`
	// Radius is half of the region's side, as a share of each input's range.
	Radius float64 `json:"radius"`
	// Local says that TREGO's last step kept to the region.
	Local bool `json:"local,omitempty"`
	// Streak counts TuRBO's successes in a row, or below zero its failures.
	Streak int `json:"streak,omitempty"`
	// Results and Leader are how many results there were, and the best one's id.
	Results int `json:"results"`
	Leader  int `json:"leader"`
}

// Everywhere is the whole domain.
func Everywhere() Step[Region] { return Pure(Region{}) }

// Nearby follows each free point with three ever closer to the best run.
// Uncertainty is greatest in the corners, and a search that is always free spends
// much of a small budget there. Several objectives have no one best run, and
// are left free.
func Nearby(e Evidence, s State) (Region, State) {
	leaders, s := Leaders(e, s)
	radii := [...]float64{math.Inf(1), 0.4, 0.2, 0.1}
	radius := radii[len(e.Tried)%len(radii)]
	if len(leaders) == 0 || len(e.Objectives()) > 1 || radius > 1 {
		return Region{}, s
	}
	return around(e.Domain, leaders[0].Point, func(int) float64 { return radius }), s
}

// TREGO searches everywhere for as long as that succeeds, and follows each
// failure with one local step, whose success or failure resizes the region
// (Diouane and others, 2023).
func TREGO(e Evidence, s State) (Region, State) {
	const start, shrink, smallest = 0.5, 0.7, 0.01
	leaders, s := trust(e, s, Trust{Rule: "trego", Radius: start}, func(t *Trust, success bool, _ int) {
		switch {
		case t.Local && success:
			t.Radius = min(t.Radius/shrink, 1)
		case t.Local:
			t.Radius *= shrink
		}
		if t.Local = !t.Local && !success; t.Radius < smallest {
			t.Radius = start
		}
	})
	if len(leaders) == 0 || !s.Trust.Local {
		return Region{}, s
	}
	return around(e.Domain, e.centre(leaders), func(int) float64 { return s.Trust.Radius }), s
}

// TuRBO always searches a box around the best run, shaped by the lengthscales.
// Three successes in a row double it, and as many failures as there are inputs
// halve it (Eriksson and others, 2019).
func TuRBO(e Evidence, s State) (Region, State) {
	const start, largest, smallest, successes = 0.4, 0.8, 1.0 / 256, 3
	leaders, s := trust(e, s, Trust{Rule: "turbo", Radius: start}, func(t *Trust, success bool, results int) {
		if success {
			t.Streak = max(t.Streak, 0) + 1
		} else {
			t.Streak = min(t.Streak, 0) - results
		}
		switch {
		case t.Streak >= successes:
			t.Radius, t.Streak = min(2*t.Radius, largest), 0
		case -t.Streak >= max(4, len(e.Domain.Inputs)):
			t.Radius, t.Streak = t.Radius/2, 0
		}
		if t.Radius < smallest {
			t.Radius = start
		}
	})
	if len(leaders) == 0 {
		return Region{}, s
	}
	lengths := e.Models[e.Objectives()[0].Key].Lengthscales()
	usual := stat.GeometricMean(lengths, nil)
	return around(e.Domain, e.centre(leaders), func(j int) float64 { return s.Trust.Radius * lengths[j] / usual }), s
}

// trust calls update if there are new results, and says whether they succeeded.
func trust(e Evidence, s State, fresh Trust, update func(t *Trust, success bool, results int)) ([]optimizer.Result, State) {
	leaders, s := Leaders(e, s)
	if len(leaders) == 0 {
		return nil, s
	}
	if s.Trust.Rule != fresh.Rule {
		s.Trust = fresh
	} else if added := len(e.Results) - s.Trust.Results; added > 0 {
		update(&s.Trust, e.overtaken(s.Trust.Leader, leaders), added)
	}
	s.Trust.Results, s.Trust.Leader = len(e.Results), leaders[0].ID
	return leaders, s
}

// overtaken reports whether the run that led has clearly lost its place.
func (e Evidence) overtaken(id int, leaders []optimizer.Result) bool {
	at := slices.IndexFunc(leaders, func(r optimizer.Result) bool { return r.ID == id })
	objectives := e.Objectives()
	if at <= 0 || len(objectives) > 1 {
		return at != 0
	}
	o := objectives[0]
	gain := e.predictedLoss(o, Made(leaders[at])) - e.predictedLoss(o, Made(leaders[0]))
	return gain > 1e-3*stat.PopStdDev(e.Data[o.Key].Y, nil)
}

func (e Evidence) centre(leaders []optimizer.Result) domain.Point {
	if len(e.Objectives()) > 1 {
		return leaders[e.rand("centre").IntN(len(leaders))].Point
	}
	return leaders[0].Point
}

// around returns the box that reaches a share of each input's range from the
// centre, and at least to the next value either side. Categories stay free.
func around(d *domain.Domain, centre domain.Point, radius func(input int) float64) Region {
	r := Region{Lo: make([]float64, len(centre)), Hi: make([]float64, len(centre))}
	for j, in := range d.Inputs {
		lo, hi := d.Range(j)
		r.Lo[j], r.Hi[j] = lo, hi
		if in.Type == domain.Categorical {
			continue
		}
		x, reach := centre[j], radius(j)*(hi-lo)
		from, to := x-reach, x+reach
		if in.Log {
			factor := math.Pow(in.Hi/in.Lo, radius(j))
			from, to = x/factor, max(x, in.Lo)*factor
		}
		below, above := d.Adjacent(j, x)
		r.Lo[j], r.Hi[j] = max(lo, min(from, below)), min(hi, max(to, above))
	}
	return r
}
