package agent

// Lock takes the agent's lock, as a slow request would, and returns what frees it.
func (a *Agent) Lock() (unlock func()) {
	a.mu.Lock()
	return a.mu.Unlock
}

// Attend has an agent that does not serve wait for people, as one that listens does.
func (a *Agent) Attend() { a.options.Unattended = false }
