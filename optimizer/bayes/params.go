package bayes

import (
	"labagent/optimizer"
	"labagent/pruning"
)

// Type returns the optimizer that bench files call "bayes".
func Type() optimizer.Type {
	return optimizer.Type{
		Name: "bayes", ModelBased: true, Params: schema(),
		New: func(s optimizer.Setup) (optimizer.Optimizer, error) { return newBayes(s), nil },
	}
}

func schema() optimizer.Schema {
	prune := pruning.Defaults()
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
	}, {
		Key: "pruning", Type: optimizer.Select, Default: string(prune.Strategy), Runtime: true,
		Options: []string{string(pruning.Auto), string(pruning.Greedy), string(pruning.Beam), string(pruning.BranchAndBound)},
		Label:   "Pruning", Description: "How the ingredients of a recipe are chosen.",
	}, {
		Key: "swap", Type: optimizer.Checkbox, Default: prune.Swap, Runtime: true,
		Label: "Swap ingredients", Description: "Go on exchanging, adding and dropping ingredients while the recipe improves.",
	}, {
		Key: "beam_width", Type: optimizer.Number, Default: float64(prune.BeamWidth), Runtime: true, Min: new(1.0), Max: new(256.0), Step: 1,
		Label: "Beam width", Description: "How many partial recipes beam search keeps.",
	}, {
		Key: "node_budget", Type: optimizer.Number, Default: float64(prune.NodeBudget), Runtime: true, Min: new(1.0), Max: new(100000.0), Step: 1,
		Label: "Node budget", Description: "How many nodes branch-and-bound may expand.",
	}, {
		Key: "per_step_local_reopt", Type: optimizer.Checkbox, Default: prune.PerStepLocalReopt, Runtime: true,
		Label: "Polish each step", Description: "Adjust the amounts after every pruning action, before actions are compared.",
	}, {
		Key: "final_local_reopt", Type: optimizer.Checkbox, Default: prune.FinalLocalReopt, Runtime: true,
		Label: "Polish the recipe", Description: "Adjust the amounts once the ingredients are chosen.",
	}}
}

func pruningOptions(p optimizer.Params) pruning.Options {
	return pruning.Options{
		Strategy: pruning.Strategy(p.Text("pruning")), Swap: p.Bool("swap"),
		BeamWidth: p.Int("beam_width"), NodeBudget: p.Int("node_budget"),
		PerStepLocalReopt: p.Bool("per_step_local_reopt"), FinalLocalReopt: p.Bool("final_local_reopt"),
	}
}
