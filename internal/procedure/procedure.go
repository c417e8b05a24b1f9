// Package procedure holds a protocol's tasks, compiled into stages, and their
// one interpreter. It runs them on the bench, follows them through a run's
// record, and forecasts them from the inputs. It knows nothing of campaigns.
package procedure

import (
	"slices"

	"labagent/hal"
)

// Procedure is a protocol's tasks, compiled. Nothing changes it afterwards.
type Procedure struct {
	Tasks []*Task // as written
	// A run goes through two stages: one with its devices, and one without.
	OnBench, OffBench Stage
	// Calculated holds the outputs that have a formula, each after those that it reads. They follow the tasks.
	Calculated []Assignment
}

// Stage is a stretch of tasks during which a run holds the same devices.
type Stage struct {
	Tasks   []*Task
	Devices []*hal.Named
	Cleanup []*Task // it runs however the tasks ended, before the devices are given up
}

// Compile divides tasks into stages.
func Compile(tasks, cleanup []*Task) Procedure {
	p := Procedure{Tasks: tasks, OnBench: Stage{Cleanup: cleanup}}
	for t := range All(p.WithCleanup()...) {
		if t.If != nil {
			t.Conditions = append(slices.Clip(t.Conditions), t.If)
		}
		if g, ok := t.Verb.(*Group); ok {
			for _, member := range g.Tasks {
				member.Depth, member.Conditions, member.InLoop = t.Depth+1, t.Conditions, t.InLoop || g.Loop != nil
			}
		}
	}
	p.OnBench.Devices = Devices(p.WithCleanup(), nil)
	flat := flatten(tasks)
	end := benchEnd(flat)
	if end == 0 && p.UsesBench() { // only the cleanup has devices
		end = len(flat)
	}
	p.OnBench.Tasks, p.OffBench.Tasks = flat[:end], flat[end:]
	return p
}

// WithCleanup returns the tasks, followed by the cleanup.
func (p *Procedure) WithCleanup() []*Task { return slices.Concat(p.Tasks, p.OnBench.Cleanup) }

// UsesBench reports whether a run needs any device.
func (p *Procedure) UsesBench() bool { return len(p.OnBench.Devices) > 0 }

// benchEnd counts the tasks up to the last that needs a device. In "heat, wait,
// take a sample" the wait needs the heater too.
func benchEnd(tasks []*Task) int {
	end := len(tasks)
	for end > 0 && First[*Call](tasks[end-1]) == nil {
		end--
	}
	if leavesRunning(tasks[:end]) {
		for i := end; i < len(tasks) && First[*Manual](tasks[i]) == nil; i++ {
			if First[*Wait](tasks[i]) != nil {
				end = i + 1
			}
		}
	}
	return end
}

// leavesRunning reports whether tasks set or start something, and end with no measurement.
func leavesRunning(tasks []*Task) bool {
	running, measured := false, false
	for call := range Verbs[*Call](tasks...) {
		running, measured = running || call.Sets(), !call.Acts()
	}
	return running && !measured
}

// flatten replaces each group that adds nothing to its members by them.
func flatten(tasks []*Task) (flat []*Task) {
	for _, t := range tasks {
		if g, ok := t.Verb.(*Group); ok && !g.Parallel && g.Loop == nil && g.Routine == nil && t.If == nil && t.Timeout == 0 && t.Retries == nil {
			flat = append(flat, flatten(g.Tasks)...)
		} else {
			flat = append(flat, t)
		}
	}
	return flat
}
