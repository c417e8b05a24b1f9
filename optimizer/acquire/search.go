package acquire

import (
	"cmp"
	"context"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"labagent/optimizer/domain"
	"labagent/pruning"
)

// Search finds the point at which an acquisition is highest. Its budgets count
// evaluations, so the answer depends on neither the clock nor the cores.
type Search struct {
	Domain *domain.Domain
	// Region gives way to the whole domain if no point is found in it.
	Region Region
	// Around holds good points, best first, near which to look closely.
	Around []domain.Point
	// Taken, if set, tells which points may not be returned.
	Taken func(domain.Point) bool
	// Fixed pins inputs, by position.
	Fixed map[int]float64
	Seed  uint64
	// Pruning chooses among ingredients. Zero stands for [pruning.Defaults].
	Pruning pruning.Options

	// Samples is how many points are scored to find where to start: 400 if zero.
	Samples int
	// Starts is how many of those climb a few steps: 8 if zero. The best third go on.
	Starts int
}

// climbBudget is the most gradients that one climb takes.
const climbBudget = 40

// Found is a point that can be run, and its acquisition value.
type Found struct {
	Point domain.Point
	Value float64
	// Trace tells how the ingredients were chosen, if pruning chose them.
	Trace *pruning.Trace
}

// Maximize returns the best point it finds that is feasible and not taken, or
// [domain.ErrExhausted] if none is left.
func (s Search) Maximize(ctx context.Context, a Acquisition) (Found, error) {
	s.Samples, s.Starts = cmp.Or(s.Samples, 400), cmp.Or(s.Starts, 8)
	s.Pruning = cmp.Or(s.Pruning, pruning.Defaults())
	m := &maximizer{Search: s, scaling: newScaling(s.Domain), ctx: ctx, acquisition: a, rng: rand.New(rand.NewPCG(s.Seed, 1))}
	found := m.search(s.Region)
	if found.Point == nil && s.Region.Lo != nil {
		found = m.search(Region{})
	}
	if err := ctx.Err(); err != nil {
		return Found{}, err
	}
	if found.Point != nil {
		return found, nil
	}
	p, err := s.Domain.Fresh(m.rng, m.taken, s.Fixed)
	if err != nil {
		return Found{}, err
	}
	return Found{Point: p, Value: m.score(p, nil)}, nil
}

// maximizer is the state of one call of Maximize.
type maximizer struct {
	Search
	scaling
	ctx         context.Context
	acquisition Acquisition
	rng         *rand.Rand
	takenMu     sync.Mutex // Taken need not be safe for concurrent use
	// recipe has each input's range within the region, and the groups.
	recipe pruning.Problem
}

// scored is a point and its value. The zero one stands for no point.
type scored struct {
	point domain.Point
	value float64
}

func (s scored) beats(other scored) bool {
	return s.point != nil && (other.point == nil || s.value > other.value)
}

// bestFirst sorts in place, and drops those that are no point.
func bestFirst(all []scored) []scored {
	all = slices.DeleteFunc(all, func(s scored) bool { return s.point == nil })
	slices.SortStableFunc(all, func(a, b scored) int { return cmp.Compare(b.value, a.value) })
	return all
}

// search returns no point if it finds none in the region.
func (m *maximizer) search(r Region) Found {
	if !m.confine(r) {
		return Found{}
	}
	if rows, listed := m.list(); listed {
		best := m.bestListed(rows)
		return Found{Point: slices.Clone(best.point), Value: best.value}
	}
	samples := m.samples()
	starts := m.separated(samples)
	starts = m.rank(len(starts), func(i int) scored { return m.shortClimb(starts[i]) })
	finalists := starts[:min(len(starts), (m.Starts+2)/3)]

	found := m.prune(finalists, slices.Concat(starts, samples))
	if found.Point != nil && !m.nonconvex() {
		return found
	}
	for _, group := range [][]scored{finalists, starts[len(finalists):]} {
		ends := m.rank(len(group), func(i int) scored { return m.refine(group[i].point) })
		if len(ends) == 0 {
			continue
		}
		if ends[0].beats(scored{found.Point, found.Value}) {
			found = Found{Point: ends[0].point, Value: ends[0].value}
		}
		break
	}
	return found
}

// score is the acquisition, but −Inf where that is NaN and once the context ends.
func (m *maximizer) score(p, grad []float64) float64 {
	if m.ctx.Err() == nil {
		if v := m.acquisition(p, grad); !math.IsNaN(v) {
			return v
		}
	}
	return math.Inf(-1)
}

func (m *maximizer) at(p domain.Point) scored { return scored{p, m.score(p, nil)} }

func (m *maximizer) taken(p domain.Point) bool {
	m.takenMu.Lock()
	defer m.takenMu.Unlock()
	return m.Taken != nil && m.Taken(p)
}

// rank makes n points on all cores, and returns them best first.
func (m *maximizer) rank(n int, build func(i int) scored) []scored {
	all := make([]scored, n)
	m.each(n, func(i int) { all[i] = build(i) })
	return bestFirst(all)
}

func (m *maximizer) each(n int, do func(i int)) { Each(m.ctx, n, do) }

// Each calls do(0) to do(n-1) on all cores, until the context ends. A panic is
// raised again in the caller's goroutine, where it can be recovered.
func Each(ctx context.Context, n int, do func(i int)) {
	var (
		next     atomic.Int64
		workers  sync.WaitGroup
		once     sync.Once
		panicked any
	)
	work := func() {
		defer func() {
			if r := recover(); r != nil {
				once.Do(func() { panicked = r })
			}
		}()
		for i := next.Add(1); i <= int64(n) && ctx.Err() == nil; i = next.Add(1) {
			do(int(i - 1))
		}
	}
	for range min(n, runtime.GOMAXPROCS(0), runtime.NumCPU()) - 1 {
		workers.Go(work)
	}
	work()
	workers.Wait()
	if panicked != nil {
		panic(panicked)
	}
}
