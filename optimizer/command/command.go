// Package command runs an optimizer written in any language, as a child process
// that speaks JSON lines. A child that dies or hangs is started again and told
// everything anew, so it need keep nothing on disk.
package command

import (
	"context"
	"errors"
	"fmt"
	"time"

	"labagent/optimizer"
)

// Type returns the optimizer type "command".
func Type() optimizer.Type {
	return optimizer.Type{
		Name: "command", External: true,
		Params: optimizer.Schema{
			{Key: "command", Type: optimizer.JSON, FileOnly: true, Check: optimizer.IsList, Label: "Command",
				Description: "The program and its arguments, as a list. It runs in the bench file's folder, with no shell."},
			{Key: "timeout", Type: optimizer.Text, Default: "5m", Check: optimizer.IsDuration, Label: "Timeout",
				Description: "How long the program may take over one sample before it is started again."},
			{Key: "options", Type: optimizer.JSON, Default: map[string]any{}, Runtime: true, Label: "Options",
				Description: "Handed to the program as they are. A change starts it again."},
		},
		New: func(s optimizer.Setup) (optimizer.Optimizer, error) {
			argv := s.Params.Strings("command")
			if len(argv) == 0 {
				return nil, errors.New("type command needs a program, such as command: [python3, optimizer.py]")
			}
			program := &Program{Argv: argv, Dir: s.Dir, Timeout: s.Params.Duration("timeout")}
			return struct {
				optimizer.Optimizer
				*Program
			}{program.Optimizer(s), program}, nil
		},
	}
}

// Program is a child process that is started when first needed. One that is slow
// to start can serve several optimizers in turn, each beginning with a setup.
type Program struct {
	Argv    []string
	Dir     string
	Timeout time.Duration

	child   *child
	serving *session
}

// Optimizer returns an optimizer that the program answers for.
func (p *Program) Optimizer(s optimizer.Setup) optimizer.Optimizer {
	return &session{program: p, setup: s, history: optimizer.NewHistory(s)}
}

// Close ends the child, if it is running.
func (p *Program) Close() error {
	if p.child != nil {
		p.child.stop()
	}
	p.child, p.serving = nil, nil
	return nil
}

// session is one campaign's conversation with a program.
type session struct {
	program *Program
	setup   optimizer.Setup
	history *optimizer.History
	unsent  []optimizer.Result
}

func (s *session) Report(results ...optimizer.Result) {
	s.history.Report(results...)
	s.unsent = append(s.unsent, results...)
}

// attempts is how many children may fail over one sample.
const attempts = 3

func (s *session) Sample(ctx context.Context, n int) ([]optimizer.Suggestion, error) {
	for attempt := 1; ; attempt++ {
		line, err := s.ask(ctx, n)
		if err == nil {
			return s.read(line)
		}
		_ = s.program.Close()
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if attempt == attempts {
			return nil, fmt.Errorf("%s failed %d times in a row: %w", s.program.Argv[0], attempts, err)
		}
	}
}

// ask tells the child what it has not heard, and returns its answer to a sample.
func (s *session) ask(ctx context.Context, n int) (line []byte, err error) {
	p := s.program
	if p.child == nil {
		if p.child, err = start(p.Argv, p.Dir); err != nil {
			return nil, err
		}
	}
	var messages []any
	if p.serving != s {
		p.serving, s.unsent = s, s.history.All()
		messages = append(messages, newSetup(s.setup))
	}
	report := reportMessage{Type: "report"}
	for _, r := range s.unsent {
		report.Results = append(report.Results, newResult(s.setup.Domain, r))
	}
	if s.unsent = nil; len(report.Results) > 0 {
		messages = append(messages, report)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.Timeout, fmt.Errorf("no answer within %v", p.Timeout))
	defer cancel()
	return p.child.exchange(ctx, append(messages, sampleMessage{Type: "sample", Count: n}))
}

func (s *session) read(line []byte) ([]optimizer.Suggestion, error) {
	batch, err := parseReply(s.setup.Domain, line)
	if err != nil && !errors.Is(err, optimizer.ErrExhausted) {
		_ = s.program.Close() // its real answer may follow, and be taken for the next
		return nil, fmt.Errorf("%s: %w", s.program.Argv[0], err)
	}
	return batch, err
}
