// Package e2e tests the whole program as users meet it: a real process, its
// command line and HTTP API, pseudo-terminals and signals.
package e2e
