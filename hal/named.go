package hal

import (
	"context"
	"errors"
	"fmt"
	"math"

	"labagent/spec"
)

// Named is a device with the name that it has on its bench.
type Named struct {
	Name string
	Device
}

// Unconfirmed is the error of a [Never] action that may or may not have happened.
type Unconfirmed struct{ Cause error }

func (u Unconfirmed) Error() string { return u.Cause.Error() }
func (u Unconfirmed) Unwrap() error { return u.Cause }

// Perform sends an action once. Whatever the driver does, a result that is
// missing or not finite is an error, and only a [Never] action can be [Unconfirmed].
func (d *Named) Perform(ctx context.Context, action Action, sent spec.Values) (spec.Values, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	results, err := d.Do(ctx, action.Name, sent)
	refused := err != nil && !errors.Is(err, ErrOutcomeUnknown) && ctx.Err() == nil
	for _, r := range action.Results {
		value, given := results[r.Name]
		if err == nil && (!given || !r.Text && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0))) {
			err = fmt.Errorf("%s.%s gave no usable %s", d.Name, action.Name, r.Name)
		}
	}
	switch {
	case err == nil:
		return results, nil
	case action.Repeat == Never && !refused:
		return nil, Unconfirmed{err}
	}
	return nil, err
}

// Retryable reports whether err is a failure that another try could mend.
func Retryable(ctx context.Context, err error) bool {
	final := errors.Is(err, ErrBadCondition) || errors.Is(err, ErrRestarted) || errors.Is(err, ErrOverran)
	return err != nil && ctx.Err() == nil && !final
}
