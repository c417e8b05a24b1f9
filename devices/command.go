package devices

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"time"

	"labagent/hal"
	"labagent/spec"
)

type commandOptions struct {
	Command []string            `yaml:"command,required" role:"program" doc:"The program and its arguments. It runs in the bench file's folder, with no shell."`
	Timeout time.Duration       `yaml:"timeout" role:"harmless" doc:"The program is killed after this long."`
	Safe    spec.Node           `yaml:"safe" role:"harmless" doc:"true if the program handles the action safe; false if it needs none. Required if any action is not a reading."`
	Actions spec.Map[Signature] `yaml:"actions" role:"actions" doc:"What the program can do, by name."`
}

// program is a user's program, run once for each action.
type program struct {
	device
	hal.Program
	bench   *hal.Bench
	timeout time.Duration
	// safeLock keeps one call of Safe from confirming while another has yet to undo what a helper did.
	safeLock hal.Lock
}

// helperGrace is for a helper that the action safe has asked to end, and that may be switching something off.
const helperGrace = 500 * time.Millisecond

// programRequest is what a program reads on its standard input.
type programRequest struct {
	Device     string      `json:"device"`
	Action     string      `json:"action"`
	Parameters spec.Values `json:"parameters"`
	Folder     string      `json:"folder"`
}

func commandDriver() hal.Driver {
	const example = `command: [python3, camera.py]
actions:
  measure:
    repeat: reading
    parameters: {exposure_ms: {min: 1, max: 500, default: 20}}
    results: {turbidity: {min: 0}, image: {text: true}}`
	return newDriver("command", "Your own program as a device: JSON in, JSON out.", example, commandOptions{Timeout: 10 * time.Minute}, newProgram)
}

func newProgram(o commandOptions, s site) (hal.Device, error) {
	if len(o.Command) == 0 || o.Command[0] == "" {
		return nil, s.errorf("command", "command must name a program, like [python3, camera.py]")
	}
	if o.Timeout <= 0 {
		return nil, s.errorf("timeout", "timeout must be above 0")
	}
	p := &program{Device: s.name, Args: o.Command, Dir: s.node.Dir(), bench: s.bench, timeout: o.Timeout}
	var faults []error
	changes := false
	for _, e := range o.Actions {
		action, err := e.Value.action(e.At, nil)
		faults, changes = append(faults, err), changes || action.Repeat != hal.Reading
		if e.Key == "safe" {
			faults = append(faults, e.At.Errorf("the action name safe is kept for the safe state"))
		}
		var results []group
		for _, r := range e.Value.Results {
			action.Results = append(action.Results, r.Value.result(r.Key))
			results = append(results, group{text: r.Value.Text, validator: r.Value.validator(r.Key)})
		}
		p.add(action, func(ctx context.Context, with spec.Values) (spec.Values, error) {
			return p.call(ctx, action, results, with)
		})
	}
	handled, err := handlesSafe(o.Safe, changes, s)
	p.safe = func(ctx context.Context) error {
		return p.safeLock.Hold(ctx, p.bench.Clock(), func(ctx context.Context) error { return p.makeSafe(ctx, handled) })
	}
	return p, errors.Join(append(faults, err)...)
}

func handlesSafe(option spec.Node, needed bool, s site) (handled bool, err error) {
	switch {
	case !option.Exists() && needed:
		return false, s.node.Errorf("device %s must declare safe, since not all of its actions are readings: true if the program handles the action safe, false if it needs none", s.name)
	case !option.Exists(), option.IsList() && len(option.Items()) == 0: // safe: [], as for a text device
		return false, nil
	}
	err = option.Decode(&handled)
	return handled, err
}

// makeSafe lets the program end its own helpers, and kills those that remain.
func (p *program) makeSafe(ctx context.Context, handled bool) error {
	var stuck error
	for over := range p.underWay.Range {
		if ended, _ := p.bench.Clock().Wait(ctx, over.(chan struct{}), 4*helperGrace); !ended {
			stuck = errors.New("the program of an action under way has not ended")
		}
	}
	if !handled {
		_, err := p.bench.EndLeftovers(ctx, p.Program, 0)
		return errors.Join(stuck, err)
	}
	round := func(grace time.Duration) (helpers bool, err error) {
		_, err = p.call(ctx, hal.Action{Name: "safe", Repeat: hal.Safe}, nil, nil)
		helpers, left := p.bench.EndLeftovers(ctx, p.Program, grace)
		return helpers, errors.Join(stuck, err, left)
	}
	helpers, err := round(helperGrace)
	if helpers && ctx.Err() == nil { // they may have undone it
		_, err = round(0)
	}
	return err
}

func (p *program) call(ctx context.Context, action hal.Action, results []group, with spec.Values) (spec.Values, error) {
	request := programRequest{Device: p.Device, Action: action.Name, Parameters: with}
	if with == nil {
		request.Parameters = spec.Values{}
	}
	var err error
	if folder := hal.FolderOf(ctx); folder != "" {
		if request.Folder, err = filepath.Abs(folder); err != nil {
			return nil, err
		}
	}
	input, err := json.Marshal(request)
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return nil, err
	}
	ctx, cancel := hal.WithTimeout(ctx, p.bench.Clock(), p.timeout)
	defer cancel()
	output, err := p.bench.Run(ctx, p.Program, append(input, '\n'))
	values, answerErr := readOutput(output, results, hal.PriorityOf(ctx))
	switch {
	case errors.Is(err, hal.ErrNotStarted):
		return nil, err
	case errors.As(answerErr, new(refusal)):
		// A program that was killed may not have finished its answer. A shell passes that on as 128 plus the signal.
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.Exited() && exit.ExitCode() < 128 {
			return nil, answerErr
		}
		err = fmt.Errorf("%s; then %w", answerErr.Error(), err)
	}
	if err = cmp.Or(err, answerErr); err == nil {
		return values, nil
	}
	if action.Repeat == hal.Never {
		err = unknown(err)
	}
	return nil, err
}
