package bench

import (
	"context"
	_ "embed"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"labagent/optimizer"
	"labagent/optimizer/command"
	"labagent/optimizer/domain"
	"labagent/spec"
)

//go:embed peers.py
var peerScript string

// PeerNames returns the optimizers that peers.py offers.
func PeerNames() []string {
	return []string{"botorch", "botorch_ei", "botorch_composite", "botorch_multitask", "optuna_gp", "optuna_tpe"}
}

// Peer is a contender in Python. Its interpreters take seconds to start, so each
// plays one campaign after another.
type Peer struct {
	Contender
	idle chan *command.Program
}

// NewPeer prepares the named peer for so many campaigns at a time, each on so
// many threads.
func NewPeer(ctx context.Context, name, python string, workers, threads int) (*Peer, error) {
	if !slices.Contains(PeerNames(), name) {
		return nil, fmt.Errorf("%q is none of the peers %s", name, strings.Join(PeerNames(), ", "))
	}
	argv := []string{python, "-c", peerScript, name, fmt.Sprint(threads)}
	version, err := exec.CommandContext(ctx, python, slices.Concat(argv[1:], []string{"--version"})...).CombinedOutput()
	if err != nil {
		return nil, fmt.Errorf("%s cannot run %s: %w\n%s", python, name, err, version)
	}
	p := &Peer{idle: make(chan *command.Program, workers)}
	for range workers {
		p.idle <- &command.Program{Argv: argv, Timeout: time.Hour}
	}
	p.Contender = Contender{Name: name, Version: strings.TrimSpace(string(version)), Type: optimizer.Type{Name: name, New: p.lend}}
	p.CanState = func(q Problem) bool {
		switch name {
		case "optuna_gp", "optuna_tpe": // they know only boxes and full grids
			return len(q.constraints) == 0 && (len(q.candidates) == 0 || len(q.candidates) == cells(q.inputs))
		case "botorch_composite":
			return q.formulas != nil && !q.untold
		case "botorch_multitask":
			return q.series != nil && !q.untold
		}
		return true
	}
	return p, nil
}

func cells(inputs []domain.Input) int {
	n := 1
	for _, in := range inputs {
		n *= len(in.Values) + len(in.Names)
	}
	return n
}

// loan is an optimizer on an interpreter, which Close gives back.
type loan struct {
	optimizer.Optimizer
	giveBack func()
}

func (l loan) Close() error {
	l.giveBack()
	return nil
}

// row is a result as JSON.
type row struct {
	Inputs  spec.Values        `json:"inputs,omitempty"`
	Outputs map[string]float64 `json:"outputs"`
}

func rowsOf(d *domain.Domain, results []optimizer.Result) (rows []row) {
	for _, r := range results {
		rows = append(rows, row{d.Values(r.Point), r.Outputs})
	}
	return rows
}

func (p *Peer) lend(s optimizer.Setup) (optimizer.Optimizer, error) {
	earlier := [][]row{} // the protocol has no place for them but the options
	for _, campaign := range s.Knowledge.Earlier {
		earlier = append(earlier, rowsOf(s.Domain, campaign.Results))
	}
	s.Params = optimizer.Params{"options": map[string][][]row{"earlier": earlier}}
	program := <-p.idle
	return loan{program.Optimizer(s), func() { p.idle <- program }}, nil
}

// Close ends the interpreters.
func (p *Peer) Close() {
	for range cap(p.idle) {
		_ = (<-p.idle).Close() // it never fails
	}
}
