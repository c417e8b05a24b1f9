package config

import "labagent/hal"

// Split divides a protocol's tasks after the last that needs a device: that is
// where cleanup runs, and the bench is freed. In "heat, wait, take a sample"
// the wait needs the heater too.
func (p *Protocol) Split() (onBench, offBench []*Task) {
	tasks := flatten(p.Tasks)
	end := len(tasks)
	for end > 0 && !has[*Call](tasks[end-1]) {
		end--
	}
	if end == 0 && len(p.Devices) > 0 { // only the cleanup has devices
		end = len(tasks)
	}
	if leavesRunning(tasks[:end]) {
		for i := end; i < len(tasks) && !has[*Manual](tasks[i]); i++ {
			if has[*Wait](tasks[i]) {
				end = i + 1
			}
		}
	}
	return tasks[:end], tasks[end:]
}

// leavesRunning reports whether tasks set or start something, and end with no measurement.
func leavesRunning(tasks []*Task) bool {
	running, measured := false, false
	for call := range Verbs[*Call](tasks) {
		running, measured = running || call.Action.Repeat == hal.Safe || call.Action.Starts, call.Action.Repeat == hal.Reading
	}
	return running && !measured
}

// flatten replaces each group that adds nothing to its members by them.
func flatten(tasks []*Task) (flat []*Task) {
	for _, t := range tasks {
		if g, ok := t.Verb.(*Group); ok && !g.Parallel && t.If == nil && t.Timeout == 0 && t.Retries == nil {
			flat = append(flat, flatten(g.Tasks)...)
		} else {
			flat = append(flat, t)
		}
	}
	return flat
}

func has[V Verb](t *Task) bool {
	for range Verbs[V]([]*Task{t}) {
		return true
	}
	return false
}
