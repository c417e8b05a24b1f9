package config

import (
	"maps"
	"math/rand/v2"
	"slices"

	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/optimizer/domain"
	"labagent/spec"
)

func (l *loader) warnOfUnusedParts(file benchFile) {
	if len(l.bench.Protocols) == 0 {
		return // the file is for trying devices by hand
	}
	used := map[*hal.Named]bool{}
	drawn := map[string]bool{}
	for _, device := range l.bench.SafeOrder {
		used[device.Named] = true
	}
	for _, lock := range l.bench.Interlocks {
		used[lock.Device] = true
	}
	var tasks []*procedure.Task
	for _, p := range l.bench.Protocols {
		tasks = append(tasks, p.WithCleanup()...)
	}
	for _, r := range l.bench.Routines {
		tasks = append(tasks, r.Tasks...)
	}
	for _, device := range procedure.Devices(tasks, nil) {
		used[device] = true
	}
	for take := range procedure.Verbs[*procedure.Take](tasks...) {
		drawn[take.Supply.Name] = true
	}
	for _, entry := range file.Devices {
		if !used[l.devices.parts[entry.Key].Named] {
			l.warn(entry.At, "no task or interlock uses the device %s", entry.Key)
		}
	}
	for _, entry := range file.Supplies {
		if !drawn[entry.Key] {
			l.warn(entry.At, "no task takes from the supply %s", entry.Key)
		}
	}
}

// warnOfNoObjective tells of a protocol whose optimizer has no objective to
// model, unless its campaigns all give their own points.
func (l *loader) warnOfNoObjective(file benchFile) {
	optimized := map[string]bool{}
	for _, c := range l.bench.Campaigns {
		optimized[c.Protocol] = optimized[c.Protocol] || c.Optimize == nil || *c.Optimize
	}
	for _, entry := range file.Protocols {
		p := l.protocols.parts[entry.Key]
		if optimizes, run := optimized[p.Name]; (optimizes || !run) && p.Optimizer.ModelBased && len(p.Domain.Objectives()) == 0 {
			l.warn(entry.At, "nothing is optimized: no output of %s has an objective, so its points only fill gaps; add objective: maximize, minimize or target to one", p.Name)
		}
	}
}

// warnOfLimits tells of limits on computed outputs that no point can keep.
func (l *loader) warnOfLimits(at spec.Node, p *Protocol, d *domain.Domain, constants spec.Values) {
	if _, err := p.space.searched(d, p.formulas(constants)); err != nil {
		l.warn(at, "no point can keep the limits of the computed outputs, so no run will be named best: %v", spec.Split(err)[0])
	}
}

func (c checker) warnOfUnusedNames(used map[string]bool) {
	if tasks := c.protocol.Tasks; len(tasks) == 0 || procedure.First[*procedure.Manual](tasks...) != nil {
		return // a person may act on any of them
	}
	for _, name := range slices.Sorted(maps.Keys(c.draft.given)) {
		if declared := c.draft.given[name]; !used[name] {
			c.warn(declared.node, "the %s %s feeds no parameter and no formula reads it, so it changes nothing", declared.what, name)
		}
	}
}

// warnOfCandidates tells of rows that are passed over, as a misspelt name makes them.
func (c checker) warnOfCandidates() {
	d, rows := c.protocol.Domain, c.protocol.space.candidates
	if len(d.Candidates) == len(rows) {
		return // the domain has checked each, and kept them all
	}
	infeasible := slices.DeleteFunc(slices.Clone(rows), func(p domain.Point) bool { return d.Feasible(d.Tidy(p)) })
	if len(infeasible) > 0 {
		reason := spec.Split(d.Check(d.Tidy(infeasible[0])))[0]
		c.warn(c.draft.file.Candidates, "%d of the %d candidates will never be tried; in the first, %v", len(infeasible), len(rows), reason)
	}
}

// warnOfTrialPoints draws a few points, to find what cannot be proved: that
// there is none, or that a formula takes one beyond a device's limits.
func (c checker) warnOfTrialPoints() {
	const trials = 32
	p, rng := c.protocol, rand.New(rand.NewPCG(0, 0))
	computed := slices.DeleteFunc(slices.Collect(p.arguments()), func(a argument) bool {
		names := a.formula.Bind(p.Constants).Names()
		return len(names) == 0 || c.draft.input(a.formula.Canonical()) != nil ||
			slices.ContainsFunc(names, func(name string) bool { return c.draft.input(name) == nil })
	})
	for trial := 0; trial == 0 || trial < trials && len(computed) > 0; trial++ {
		point, err := p.Domain.Draw(rng, nil)
		if err != nil {
			c.warn(c.draft.node.Get("constraints"), "the constraints may be impossible to keep together: %v", err)
			return
		}
		values := p.Domain.Values(point)
		maps.Copy(values, p.Constants)
		computed = slices.DeleteFunc(computed, func(a argument) bool {
			err := a.check(values)
			if err != nil {
				c.warn(c.place(a), "some runs will fail, such as with %s: %v", values.List(slices.Sorted(slices.Values(a.formula.Names()))), err)
			}
			return err != nil
		})
	}
}

func (l *loader) warnOfCampaign(n spec.Node, p *Plan) {
	const endless = 1e5 // more points than any bench will try
	size := p.Domain.Size()
	switch budget := n.Get("max_protocol_runs"); {
	case p.MaxRuns > 0 && p.MaxRuns < len(p.First):
		l.warn(budget, "the budget ends after %d of the %d protocol_run_parameters", p.MaxRuns, len(p.First))
	case !*p.Optimize && !p.Repeat && p.MaxRuns > len(p.First):
		l.warn(budget, "with optimize: false, the campaign ends after its %d protocol_run_parameters", len(p.First))
	case *p.Optimize && float64(p.MaxRuns) > size+float64(len(p.First)):
		l.warn(budget, "the budget is %d runs, but there are at most %.0f different points; the campaign ends when they are used up", p.MaxRuns, size)
	case p.MaxRuns == 0 && p.Stop == nil && (p.Repeat || *p.Optimize && size > endless) && len(p.Protocol.Tasks) > 0:
		l.warn(budget, "with no max_protocol_runs and no stop_when, the campaign runs until it is cancelled")
	}
	for call, task := range procedure.Verbs[*procedure.Call](p.Protocol.OnBench.Cleanup...) {
		if call.Doses() && p.OnInterrupt == "retry" {
			l.warn(n.Get("on_interrupt"), "a cut in the cleanup task %s will still wait for a person, since %s.%s is never sent twice; if twice is harmless, declare it repeat: safe", task.Name, call.Device.Name, call.Action.Name)
			break
		}
	}
	if len(p.GlobalParameters) > 0 {
		l.warnOfLimits(n.Get("global_parameters"), p.Protocol, p.Domain, p.Constants)
		l.warnOfCampaignsExpectations(n.Get("global_parameters"), p)
	}
	l.warnOfConcurrency(n, p)
	needs := p.Forecast(nil, nil).Needs
	for _, s := range l.bench.Supplies {
		if needs[s] > s.Capacity()*(1+1e-9) {
			l.warn(n.Get("protocol"), "no run can begin: each may need %v of %s, which holds only %v", spec.Number(hal.Tidy(needs[s])), s.Name, s.Capacity())
		}
	}
}

func (l *loader) warnOfConcurrency(n spec.Node, p *Plan) {
	concurrency := n.Get("max_concurrent_protocol_runs")
	onBench, after := procedure.First[*procedure.Manual](p.Protocol.OnBench.Tasks...), procedure.First[*procedure.Manual](p.Protocol.OffBench.Tasks...)
	switch {
	case !p.Protocol.UsesBench():
	case after != nil && p.MaxConcurrentRuns == 1 && p.MaxRuns != 1:
		l.warn(concurrency, "the bench will stand idle while %s waits for a person; raise max_concurrent_protocol_runs to the number of samples that may wait", after.Name)
	case onBench != nil && after == nil && p.MaxConcurrentRuns > 1:
		l.warn(concurrency, "%s waits for a person before the last device task, or in one group with it, so the run keeps the bench and no other can start", onBench.Name)
	}
	for _, c := range p.Protocol.space.constraints {
		if c.SameInBatch != "" && p.MaxConcurrentRuns == 1 && len(p.Protocol.Tasks) > 0 {
			l.warn(concurrency, "same_in_batch: %s does nothing in batches of one; raise max_concurrent_protocol_runs", c.SameInBatch)
		}
	}
}
