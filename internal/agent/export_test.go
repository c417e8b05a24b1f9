package agent

// Lock takes the agent's lock, as a slow request would, and returns what frees it.
func (a *Agent) Lock() (unlock func()) {
	a.mu.Lock()
	return a.mu.Unlock
}
