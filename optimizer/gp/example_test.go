package gp_test

import (
	"fmt"
	"log"

	"labagent/optimizer/domain"
	"labagent/optimizer/gp"
)

func Example() {
	space := gp.NewSpace([]domain.Input{{Key: "celsius", Type: domain.Continuous, Lo: 20, Hi: 100}})
	var yields gp.Dataset
	for celsius := 20.0; celsius <= 100; celsius += 10 {
		yields.Add(domain.Point{celsius}, 90-(celsius-65)*(celsius-65)/25)
	}
	ensemble := space.Learn(gp.Ensemble{}, yields, gp.Options{}, 1)
	model, err := space.Fit(ensemble, yields, gp.Options{}, nil)
	if err != nil {
		log.Fatal(err)
	}
	mean, _ := gp.Predict(model, domain.Point{65})
	fmt.Printf("%.0f%%\n", mean)
	// Output: 90%
}
