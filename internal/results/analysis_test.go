package results

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"labagent/internal/config"
	"labagent/journal"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/beacon"
	"labagent/optimizer/random"
)

func TestTheAnalysisGetsOnlyWhatBelongsToTheBayesianOptimizer(t *testing.T) {
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	j, err := journal.Open(filepath.Join(t.TempDir(), "journal.db"), journal.Real)
	must(err)
	defer j.Close()
	record := journal.Campaign{Name: "c", Terms: journal.Terms{Seed: 77}, Tuned: map[string]json.RawMessage{"acquisition": json.RawMessage(`"ucb"`)}}
	for _, c := range []struct {
		chooses                     optimizer.Type
		savedBy, state, acquisition string
	}{
		{bayes.Type(), "bayes", `{"a":1}`, "ucb"},
		{bayes.Type(), "random", "", "ucb"},
		{random.Type(), "bayes", "", "ei"},
	} {
		must(j.Commit(journal.Change{Campaign: &record, Name: "c", Optimizer: &journal.OptimizerState{Type: c.savedBy, State: json.RawMessage(`{"a":1}`)}}))
		schema, err := beacon.Schema(c.chooses)
		must(err)
		setup, state, err := modelOf(j.Reader, "c", &config.Plan{Protocol: &config.Protocol{Optimizer: c.chooses}, Params: schema.Defaults()})
		must(err)
		if setup.Seed != 77 || setup.Params["acquisition"] != c.acquisition || string(state) != c.state {
			t.Errorf("%s after %s: got seed %d, %v and state %q", c.chooses.Name, c.savedBy, setup.Seed, setup.Params["acquisition"], state)
		}
	}
}
