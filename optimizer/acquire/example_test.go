package acquire_test

import (
	"context"
	"fmt"
	"log"

	"labagent/optimizer"
	"labagent/optimizer/acquire"
	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

var (
	waste    = domain.Output{Key: "waste", Objective: domain.Minimize}
	energy   = domain.Output{Key: "energy", Objective: domain.Minimize}
	pressure = domain.Output{Key: "pressure", Max: new(5.0)}
)

// evidence models six runs of a reaction that wastes least at 70 °C, but whose
// pressure passes 5 bar at 50 °C.
func evidence(outputs ...domain.Output) acquire.Evidence {
	d, err := domain.New([]domain.Input{{Key: "celsius", Type: domain.Continuous, Hi: 100, Step: 1}}, outputs, nil, nil)
	if err != nil {
		log.Fatal(err)
	}
	e := acquire.Evidence{Domain: d, Data: map[string]gp.Dataset{}, Models: map[string]gp.Posterior{}}
	for i, c := range []float64{0, 20, 40, 60, 85, 100} {
		measured := map[string]float64{"waste": 10 + (c-70)*(c-70)/100, "energy": c, "pressure": c / 10}
		e.Results = append(e.Results, optimizer.Result{ID: i + 1, Point: domain.Point{c}, Outputs: measured})
	}
	space := gp.NewSpace(d.Inputs)
	for _, o := range outputs {
		var data gp.Dataset
		for _, r := range e.Results {
			data.Add(r.Point, r.Outputs[o.Key])
		}
		e.Data[o.Key] = data
		if e.Models[o.Key], err = space.Fit(space.Learn(gp.Ensemble{}, data, gp.Options{}, 1), data, gp.Options{}, nil); err != nil {
			log.Fatal(err)
		}
	}
	return e
}

// maximiser returns a function that finds the best temperature in a region.
func maximiser(d *domain.Domain) func(acquire.Acquisition, acquire.Region) float64 {
	return func(a acquire.Acquisition, r acquire.Region) float64 {
		found, err := acquire.Search{Domain: d, Region: r}.Maximize(context.Background(), a)
		if err != nil {
			log.Fatal(err)
		}
		return found.Point[0]
	}
}

// An acquisition builder is a Step[Acquisition].
func ExampleStep_builder() {
	var builder acquire.Step[acquire.Acquisition] = acquire.EHVI
	score, _ := builder(evidence(waste, energy), acquire.State{})
	fmt.Println("30 °C promises more than 95 °C:", score(domain.Point{30}, nil) > score(domain.Point{95}, nil))
	// Output: 30 °C promises more than 95 °C: true
}

// A search region is a Step[Region], which may keep a state.
func ExampleStep_region() {
	region, state := acquire.TuRBO(evidence(waste), acquire.State{})
	fmt.Printf("from %.0f to %.0f °C, radius %v\n", region.Lo[0], region.Hi[0], state.Trust.Radius)
	// Output: from 20 to 100 °C, radius 0.4
}

// Efficient global optimization is a builder and a region, joined by a maximiser.
func ExampleMap2() {
	e := evidence(waste)
	ego := acquire.Map2(acquire.EI(waste), acquire.Everywhere(), maximiser(e.Domain))
	next, _ := ego(e, acquire.State{})
	fmt.Println("near 70 °C:", 65 < next && next < 75)
	// Output: near 70 °C: true
}

// The negative lower confidence bound. Its gradient is negated along with it.
func ExampleMap() {
	score, _ := acquire.Map(acquire.LCB(waste, 2), acquire.Negate)(evidence(waste), acquire.State{})
	slope := make([]float64, 1)
	score(domain.Point{30}, slope)
	fmt.Println("warmer is better at 30 °C:", slope[0] > 0)
	// Output: warmer is better at 30 °C: true
}

// Constrained improvement is a product, done in logarithms.
func ExampleReduce() {
	e := evidence(waste, pressure)
	constrained := acquire.Reduce(acquire.Product, acquire.EI(waste), acquire.PoF(pressure))
	next, _ := acquire.Map2(constrained, acquire.Everywhere(), maximiser(e.Domain))(e, acquire.State{})
	fmt.Println("close to the limit:", 44 < next && next <= 50)
	// Output: close to the limit: true
}

// The Pareto set is carried from step to step.
func ExamplePareto() {
	e := evidence(waste, energy)
	_, state := acquire.Pareto(e, acquire.State{})
	fmt.Println(state.Pareto.IDs)

	e.Results = append(e.Results, optimizer.Result{ID: 7, Point: domain.Point{35}, Outputs: map[string]float64{"waste": 18, "energy": 35}})
	_, state = acquire.Pareto(e, state)
	fmt.Println(state.Pareto.IDs)
	// Output:
	// [1 2 3 4]
	// [1 2 4 7]
}
