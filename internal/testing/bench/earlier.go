package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/optimizer/bayes"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// members is the size of a round: seeds 1 to 12 are related campaigns, as are 13 to 24.
const members = 12

// place returns the seed's round, and its position in it.
func place(seed uint64) (round uint64, member int) {
	return (seed + members - 1) / members, int((seed + members - 1) % members)
}

// series gives a campaign some others of its round to learn from, as labagent
// played them from cold.
type series struct {
	cold     Problem
	count    int
	shuffled bool      // their results are dealt to the wrong points
	played   *sync.Map // by seed, a func that plays it once
	folder   string    // unless empty, keeps the cold campaigns for the next time
}

// KeepColdIn has the campaigns that the problem learns from saved in a folder,
// and taken from there if they are there already.
func (p Problem) KeepColdIn(folder string) {
	if p.series != nil {
		p.series.folder = folder
	}
}

func (s *series) coldResults(ctx context.Context, seed uint64) (results []optimizer.Result, err error) {
	path := filepath.Join(s.folder, fmt.Sprintf("%s-%d.json", s.cold.Name, seed))
	if s.folder != "" {
		if data, err := os.ReadFile(path); err == nil && json.Unmarshal(data, &results) == nil {
			return results, nil
		}
	}
	cold, err := play(ctx, s.cold, Contender{Type: bayes.Type()}, seed)
	if err != nil || s.folder == "" {
		return cold.results, err
	}
	return cold.results, errors.Join(os.MkdirAll(s.folder, 0o755), os.WriteFile(path, must(json.Marshal(cold.results)), 0o644))
}

// learning returns the problem with so many earlier campaigns.
func (p Problem) learning(count int) Problem {
	p.Plain, p.series = p.Name, &series{cold: p, count: count, played: &sync.Map{}}
	return p
}

func (p Problem) shuffled() Problem {
	s := *p.series
	s.shuffled, p.series = true, &s
	return p.variant("shuffled")
}

// earlier returns the campaigns to learn from. As in the agent, their outputs are
// calculated again by the present formulas.
func (l *laboratory) earlier(ctx context.Context) (earlier []optimizer.Earlier, err error) {
	s, seed := l.series, l.seed
	if s == nil {
		return nil, nil
	}
	rng := rand.New(rand.NewPCG(seed, members))
	_, own := place(seed)
	others := slices.DeleteFunc(rng.Perm(members), func(member int) bool { return member == own })
	for _, member := range others[:s.count] {
		other := seed - uint64(own) + uint64(member)
		once, _ := s.played.LoadOrStore(other, sync.OnceValues(func() ([]optimizer.Result, error) { return s.coldResults(ctx, other) }))
		cold, err := once.(func() ([]optimizer.Result, error))()
		if err != nil {
			return nil, err
		}
		results := slices.Clone(cold)
		for i, r := range results {
			values := l.domain.Values(r.Point)
			for key, y := range r.Readings {
				values[key] = spec.Number(y)
			}
			results[i].Outputs = maps.Clone(r.Outputs)
			for key := range l.formulas {
				results[i].Outputs[key] = l.output(key, values).Float()
			}
		}
		if s.shuffled {
			rng.Shuffle(len(results), func(i, j int) { results[i].Point, results[j].Point = results[j].Point, results[i].Point })
		}
		earlier = append(earlier, optimizer.Earlier{Name: fmt.Sprint("seed ", other), Results: results})
	}
	return earlier, nil
}

func earlierProblems() []Problem {
	second := colour()
	second.Name, second.group = "second_colour", "colour"
	return slices.Concat(kin("hill4", 4, oneHill), kin("decoy5", 5, hillAndDecoy), []Problem{second.learning(1)})
}

// kin returns three series of one shape, whose members are closely related, weakly
// related and unrelated. A shape rises to 1, and is set by 3n numbers from 0 to 1:
// a blend of the round's and the member's own.
func kin(name string, n int, shape func(traits []float64, x domain.Point) float64) (problems []Problem) {
	for _, relation := range []struct {
		name string
		own  float64
	}{{"close", 0.15}, {"weak", 0.55}, {"unrelated", 1}} {
		p := Problem{Name: name + "_" + relation.name, group: relation.name, Budget: 30, inputs: box(n, 0, 1), outputs: maximize("yield"), noise: gaussian(1)}
		p.prepare = func(l *laboratory) {
			round, _ := place(l.seed)
			traits := uniform(rand.New(rand.NewPCG(round, uint64(n))), 3*n, 0, 1)
			for i := range traits {
				traits[i] += relation.own * (l.rng.Float64() - traits[i])
			}
			floor, height := 10*l.rng.Float64(), 45+45*l.rng.Float64()
			l.best = floor + height
			l.read = func(x domain.Point) []float64 { return []float64{floor + height*shape(traits, x)} }
		}
		problems = append(problems, p.learning(3))
	}
	return problems
}

// oneHill has a place, a steepness and a tilt for each input.
func oneHill(traits []float64, x domain.Point) float64 {
	var distance float64
	for i, n := 0, len(x); i < n; i++ {
		next := (i + 1) % n
		distance += square((1 + 2*traits[n+i]) * (x[i] - traits[i] + (traits[2*n+i]-0.5)*(x[next]-traits[next])))
	}
	return 1 / (1 + distance)
}

// hillAndDecoy has a place, a steepness and the place of a lower, broader hill.
func hillAndDecoy(traits []float64, x domain.Point) float64 {
	var top, decoy float64
	for i, n := 0, len(x); i < n; i++ {
		top += (1 + 6*traits[n+i]) * square(x[i]-traits[i])
		decoy += 2 * square(x[i]-traits[2*n+i])
	}
	return 1 - (1-math.Exp(-top))*(1-0.55*math.Exp(-decoy))
}

// amination makes each halide of the table a member, on the conditions that all have.
func amination(path string) ([]Problem, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	want := []table.Column{{Key: "yield"}, {Key: "halide", Text: true}, {Key: "additive", Text: true}, {Key: "base", Text: true}, {Key: "ligand", Text: true}}
	rows, err := table.Read(path, data, want)
	if err != nil {
		return nil, err
	}
	halides := levels(want[1], rows).Names
	p := Problem{Name: "amination", Budget: 30, outputs: maximize("yield")}
	for _, column := range want[2:] {
		p.inputs = append(p.inputs, levels(column, rows))
	}
	yields := map[string]map[string]float64{} // by point, then by halide
	for _, row := range rows {
		var x domain.Point
		for _, in := range p.inputs {
			x = append(x, float64(slices.Index(in.Names, row.Values[in.Key].String())))
		}
		if yields[x.Key()] == nil {
			yields[x.Key()] = map[string]float64{}
		}
		yields[x.Key()][row.Values["halide"].String()] = row.Values["yield"].Float()
		if len(yields[x.Key()]) == len(halides) {
			p.candidates = append(p.candidates, x)
		}
	}
	if len(halides) != members || len(p.candidates) < p.Budget {
		return nil, fmt.Errorf("%s: it needs %d halides with %d conditions in common, and has %d with %d", path, members, p.Budget, len(halides), len(p.candidates))
	}
	p.prepare = func(l *laboratory) {
		_, member := place(l.seed)
		l.read = func(x domain.Point) []float64 { return []float64{yields[x.Key()][halides[member]]} }
		for _, x := range l.candidates {
			l.best = max(l.best, l.read(x)[0])
		}
	}
	p = p.learning(3)
	return []Problem{p, p.shuffled()}, nil
}
