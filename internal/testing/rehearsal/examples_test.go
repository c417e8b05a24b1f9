package rehearsal

import (
	"bytes"
	"encoding/json"
	"flag"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"labagent/configs"
	"labagent/internal/cli"
)

var weekend = flag.Bool("weekend", false, "rehearse the long examples to their end")

type run struct {
	Status, Control string
	Inputs, Outputs map[string]float64
}

// rehearseFile runs a bench file as a user would, and returns its runs and all that was printed.
func rehearseFile(t *testing.T, file string, wantStatus int) ([]run, string) {
	t.Helper()
	path, journal := filepath.Join(t.TempDir(), "bench.yaml"), filepath.Join(t.TempDir(), "sim.db")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	var printed, progress, exported bytes.Buffer
	args := []string{"run", path, "--sim", "--listen", "off", "--journal", journal}
	if status := cli.Run(cli.Stock(), args, &printed, &progress); status != wantStatus {
		t.Fatalf("exit status %d, want %d:\n%s%s", status, wantStatus, &progress, &printed)
	}
	campaign := regexp.MustCompile(`(?s)\ncampaigns:.*?name: (\w+)`).FindStringSubmatch(file)[1]
	cli.Run(cli.Stock(), []string{"export", campaign, "--format", "json", "--journal", journal}, &exported, &progress)
	var all struct{ Runs []run }
	if err := json.Unmarshal(exported.Bytes(), &all); err != nil {
		t.Fatalf("%v:\n%s", err, &progress)
	}
	return all.Runs, progress.String() + printed.String()
}

func example(name string) string { return string(must(configs.Examples.ReadFile(name))) }

func shortened(file string) string {
	return regexp.MustCompile(`max_protocol_runs: \d+`).ReplaceAllString(file, "max_protocol_runs: 3")
}

func TestEveryExampleRunsAndRepeatsWithItsSeed(t *testing.T) {
	for _, name := range must(fs.Glob(configs.Examples, "*.yaml")) {
		t.Run(name, func(t *testing.T) {
			first, _ := rehearseFile(t, shortened(example(name)), 0)
			again, _ := rehearseFile(t, shortened(example(name)), 0)
			samples := slices.DeleteFunc(slices.Clone(first), func(r run) bool { return r.Control != "" })
			if len(samples) != 3 || samples[2].Status != "COMPLETED" || !reflect.DeepEqual(first, again) {
				t.Errorf("first %v\nthen %v", first, again)
			}
		})
	}
}

func TestExamplesFindAGoodOptimum(t *testing.T) {
	// The best values were worked out from each file's formulas, apart from the simulator.
	for _, c := range []struct {
		name, output string
		best, within float64
		long         bool
	}{
		{"himmelblau.yaml", "f.value", 0, 0.5, false},
		{"colour-mixing.yaml", "colour.distance", 0, 10, false},
		{"arduino.yaml", "rate.per_minute", 0.222, 0.01, false},
		{"wide-multiplication.yaml", "score_multiplication.loss", 0, 4, true},
		{"formulation.yaml", "haze.ntu", 17.4, 2, true},
		{"flow-reaction.yaml", "result.yield", 78.8, 3, true},
	} {
		if c.long && !*weekend {
			continue
		}
		runs, _ := rehearseFile(t, example(c.name), 0)
		nearest := math.Inf(1)
		for _, r := range runs {
			if y, ok := r.Outputs[c.output]; ok {
				nearest = min(nearest, math.Abs(y-c.best))
			}
		}
		if nearest > c.within {
			t.Errorf("%s came no nearer than %v to %s = %v", c.name, nearest, c.output, c.best)
		}
	}
}

// steadyYield solves the mass balances of the flow example's stirred tank, by
// bisection on the amine that is left.
func steadyYield(celsius, minutes, equivalents float64) float64 {
	damkohler := func(k, energy float64) float64 {
		return 60 * minutes * k * math.Exp(-energy/0.008314*(1/(celsius+273.15)-1/363.15))
	}
	k1, k2, k3, k4 := damkohler(0.579, 33.3), damkohler(0.027, 35.3), damkohler(0.00865, 38.9), damkohler(0.0163, 44.8)
	fed := 0.2 / (2 + equivalents)
	lo, hi, ortho := 0.0, fed*equivalents, 0.0
	for range 60 {
		b := (lo + hi) / 2
		a := fed / (1 + (k1+k2)*b)
		ortho = k1 * a * b / (1 + k3*b)
		para := k2 * a * b / (1 + k4*b)
		if b*(1+(k1+k2)*a+k3*ortho+k4*para) > fed*equivalents {
			hi = b
		} else {
			lo = b
		}
	}
	return 100 * ortho / fed
}

func TestTheFlowReactorGivesItsSteadyStateDespiteFaults(t *testing.T) {
	runs, _ := rehearseFile(t, shortened(example("flow-reaction.yaml"))+`
  faults:
    - {device: amine, fault: lost_reply, match: RUN}
    - {device: valve, fault: unplug, at: 1h, for: 10s}
    - {device: plate, fault: late_reply, at: 2h, for: 3s}`, 0)
	for _, r := range runs {
		// Four volumes of flushing leave 2% of what was there, and the assay has noise.
		want := steadyYield(r.Inputs["temperature"], r.Inputs["residence"], r.Inputs["equivalents"])
		if got := r.Outputs["result.yield"]; math.Abs(got-want) > 2.5 {
			t.Errorf("%v gave a yield of %v, want %v", r.Inputs, got, want)
		}
	}
}

func TestAnUnpluggedGaugeStopsTheRehearsal(t *testing.T) {
	runs, printed := rehearseFile(t, example("flow-reaction.yaml")+"  faults: [{device: gauge, fault: unplug, at: 20m, for: 1h}]", 1)
	if len(runs) != 1 || len(runs[0].Outputs) > 0 || !strings.Contains(printed, "interlock blockage") {
		t.Errorf("runs %v after:\n%s", runs, printed)
	}
}

func TestARequestWithNoRuleIsNamed(t *testing.T) {
	_, printed := rehearseFile(t, strings.Replace(example("arduino.yaml"), "^DOSE ", "^SQUIRT ", 1), 2)
	if !strings.Contains(printed, `rules fits "DOSE `) {
		t.Error(printed)
	}
}
