package procedure

import (
	"errors"
	"fmt"

	"labagent/hal"
	"labagent/spec"
)

// Two ways in which the interpreter stops before the last task, with nothing wrong.
var (
	ErrUnanswered = errors.New("waiting for a person")
	ErrNotDone    = errors.New("has not been done")
)

// Unfinished reports whether err is one of those two.
func Unfinished(err error) bool { return errors.Is(err, ErrUnanswered) || errors.Is(err, ErrNotDone) }

// BadCondition marks a failure that the run's point is to blame for. The message stays as it is.
func BadCondition(err error) error { return badCondition{err} }

type badCondition struct{ error }

func (b badCondition) Unwrap() []error { return []error{b.error, hal.ErrBadCondition} }

// formulaError is a formula that has no value for this run.
type formulaError struct{ badCondition }

// noValue adds what the formula read to its error, which names the formula.
func noValue(f *spec.Formula, values spec.Values, err error) error {
	if read := values.List(f.Names()); len(f.Names()) > 0 && read != "" {
		err = fmt.Errorf("%w (%s)", err, read)
	}
	return formulaError{badCondition{err}}
}

// groupError is the error of a parallel group: its first failure, else ErrNotDone, else ErrUnanswered.
func groupError(branches []error) (group error) {
	for _, err := range branches {
		switch {
		case err == nil:
		case !Unfinished(err):
			return err
		case group == nil || errors.Is(err, ErrNotDone):
			group = err
		}
	}
	return group
}
