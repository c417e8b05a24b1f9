package bayes

import (
	"labagent/optimizer"
	"labagent/optimizer/acquire"
)

// Type returns the optimizer that bench files call "bayes".
func Type() optimizer.Type {
	return optimizer.Type{
		Name: "bayes", ModelBased: true, Params: append(schema(), acquire.PruningParams()...),
		New: func(s optimizer.Setup) (optimizer.Optimizer, error) { return newBayes(s), nil },
	}
}

func schema() optimizer.Schema {
	return optimizer.Schema{{
		Key: "acquisition", Type: optimizer.Select, Default: "ei", Runtime: true,
		Options: []string{"ei", "ucb", "pi", "thompson", "ehvi", "parego"},
		Label:   "Acquisition", Description: "How promising points are scored. With several objectives, ei means ehvi.",
	}, {
		Key: "beta", Type: optimizer.Number, Default: 2.0, Runtime: true, Min: new(0.0), Max: new(100.0), Step: 0.1,
		Label: "Beta", Description: "For ucb: how many standard deviations of optimism. More explores more.",
	}, {
		Key: "trust_region", Type: optimizer.Select, Default: "auto", Runtime: true,
		Options: []string{"auto", "off", "trego", "turbo"},
		Label:   "Trust region", Description: "How the search is kept near the best result.",
	}, {
		Key: "num_initial_samples", Type: optimizer.Number, Min: new(0.0), Max: new(100000.0), Step: 1,
		Label: "Initial samples", Description: "Runs, earlier data included, before the model takes over. Unset, a few.",
	}, {
		Key: "initial_sampling_method", Type: optimizer.Select, Default: "sobol",
		Options: []string{"sobol", "lhs", "uniform"},
		Label:   "Initial sampling", Description: "How the first runs are spread out.",
	}}
}
