package config

// Split divides a protocol's tasks after the last that needs a device: that is
// where cleanup runs, and the bench is freed.
func (p *Protocol) Split() (onBench, offBench []*Task) {
	tasks := flatten(p.Tasks)
	end := len(tasks)
	for end > 0 && !usesDevice(tasks[end-1]) {
		end--
	}
	if end == 0 && len(p.Devices) > 0 { // only the cleanup has devices
		end = len(tasks)
	}
	return tasks[:end], tasks[end:]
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

func usesDevice(t *Task) bool {
	for range Verbs[*Call]([]*Task{t}) {
		return true
	}
	return false
}
