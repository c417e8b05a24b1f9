package procedure

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"labagent/hal"
	"labagent/journal"
)

// forgetSettings keeps what happened to devices before a run from counting against it.
func forgetSettings(devices []*hal.Named) {
	for _, d := range devices {
		if v, ok := d.Device.(hal.Verifier); ok {
			v.Forget()
		}
	}
}

// verifySettings takes the error that the tasks ended with, and returns the one
// that counts. Neither a result nor a bad condition does if a device lost a
// setting on the way. That is journaled, so that no later entry can complete the run.
func (l *Live) verifySettings(ctx context.Context, devices []*hal.Named, ended error) error {
	if ended != nil && !errors.Is(ended, hal.ErrBadCondition) {
		return ended
	}
	for _, d := range devices {
		v, ok := d.Device.(hal.Verifier)
		if !ok {
			continue
		}
		if err := v.Verify(ctx); err != nil {
			err = fmt.Errorf("%s may not have kept its settings: %w", d.Name, err)
			if ctx.Err() != nil {
				return cmp.Or(ended, err)
			}
			l.log(journal.TaskFailed, "", journal.Data{Text: err.Error()})
			return err
		}
	}
	return ended
}
