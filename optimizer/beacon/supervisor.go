package beacon

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"runtime/debug"
	"time"

	"labagent/optimizer"
)

// callTimeout bounds the calls into an optimizer that come with no context.
const callTimeout = 30 * time.Second

// supervisor builds the inner optimizer and keeps it up to date. An instance that
// panics, hangs or is interrupted is never used again: the next call builds
// another from the last good state and the reports, just as a restart does.
type supervisor struct {
	kind     optimizer.Type
	setup    optimizer.Setup
	state    json.RawMessage     // as of the last Sample that succeeded
	history  *optimizer.History  // the latest report of every run
	instance optimizer.Optimizer // nil until it is built
	unsent   []optimizer.Result  // reports that the instance has yet to get
}

func (s *supervisor) report(results []optimizer.Result) {
	s.history.Report(results...)
	if s.instance != nil {
		s.unsent = append(s.unsent, results...)
	}
}

// call brings the optimizer up to date and applies f to it, on a goroutine that
// shares nothing with s, so that it can be abandoned. After an error f may still
// be running, so the caller must not read what f writes.
func (s *supervisor) call(ctx context.Context, f func(optimizer.Optimizer) error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	own := *s
	if own.instance == nil {
		own.unsent = s.history.All()
	}
	s.instance, s.unsent = nil, nil

	done := make(chan error)
	go func() {
		panicked, err := own.recovering(func() error {
			if err := own.catchUp(); err != nil {
				return err
			}
			return f(own.instance)
		})
		if panicked || ctx.Err() != nil {
			_ = own.release() // the panic or the interruption is the error to report
		}
		select {
		case done <- err:
		case <-ctx.Done():
			_ = own.release()
		}
	}()
	select {
	case err := <-done:
		s.instance = own.instance
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// callWithTimeout is call for methods that have no context of their own.
func (s *supervisor) callWithTimeout(f func(optimizer.Optimizer) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), callTimeout)
	defer cancel()
	err := s.call(ctx, f)
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("optimizer %q did not answer within %v", s.kind.Name, callTimeout)
	}
	return err
}

// recovering runs f, and turns a panic into an error.
func (s *supervisor) recovering(f func() error) (panicked bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			slog.Error("optimizer panicked", "type", s.kind.Name, "cause", cause, "stack", string(debug.Stack()))
			panicked, err = true, fmt.Errorf("the optimizer panicked: %v", cause)
		}
	}()
	return false, f()
}

// catchUp builds the optimizer from its setup and state if there is none, and
// sends it the reports that it lacks.
func (s *supervisor) catchUp() error {
	if s.instance == nil {
		built, err := s.kind.New(s.setup)
		if err != nil {
			return err
		}
		s.instance = built
		if stateful, ok := built.(optimizer.Stateful); ok && len(s.state) > 0 {
			if err := stateful.Restore(s.state); err != nil {
				_ = s.release()
				return fmt.Errorf("the optimizer cannot restore its state: %w", err)
			}
		}
	}
	if len(s.unsent) > 0 {
		s.instance.Report(s.unsent...)
	}
	return nil
}

// release closes and forgets the optimizer.
func (s *supervisor) release() (err error) {
	if closer, ok := s.instance.(io.Closer); ok {
		_, err = s.recovering(closer.Close)
	}
	s.instance, s.unsent = nil, nil
	return err
}

// rebuild replaces the optimizer by one built with params. If that fails, the
// present one stays.
func (s *supervisor) rebuild(params optimizer.Params) error {
	next := supervisor{kind: s.kind, setup: s.setup, state: s.state, history: s.history}
	next.setup.Params = params
	if err := next.callWithTimeout(func(optimizer.Optimizer) error { return nil }); err != nil {
		return err
	}
	_ = s.release() // its successor is in place, whatever it says
	*s = next
	return nil
}

// tune changes the parameters in place where the optimizer can do that.
func (s *supervisor) tune(params optimizer.Params) error {
	if _, ok := s.instance.(optimizer.Tunable); !ok {
		return s.rebuild(params)
	}
	if err := s.callWithTimeout(func(o optimizer.Optimizer) error { return o.(optimizer.Tunable).Tune(params) }); err != nil {
		_ = s.release() // it may have taken some of them
		return err
	}
	s.setup.Params = params
	return nil
}
