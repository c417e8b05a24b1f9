package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"labagent/hal"
	"labagent/journal"
)

// forget keeps what happened to devices before a run from counting against it.
func forget(devices []*hal.Named) {
	for _, d := range devices {
		if v, ok := d.Device.(hal.Verifier); ok {
			v.Forget()
		}
	}
}

// verify fails unless the devices still have all that the run has set on them.
func verify(ctx context.Context, devices []*hal.Named) error {
	for _, d := range devices {
		if v, ok := d.Device.(hal.Verifier); ok {
			if err := v.Verify(ctx); err != nil {
				return fmt.Errorf("%s may not have kept its settings: %w", d.Name, err)
			}
		}
	}
	return nil
}

// vouch returns how the run's tasks really ended. Neither a result nor a bad
// condition counts if a setting was lost on the way to it. That is journaled,
// so that no later entry can complete the run.
func (l live) vouch(ctx context.Context, devices []*hal.Named, ended error) error {
	if l.stage != journal.OnBench || ended != nil && !errors.Is(ended, hal.ErrBadCondition) {
		return ended
	}
	err := verify(ctx, devices)
	if err == nil || ctx.Err() != nil {
		return cmp.Or(ended, err)
	}
	l.agent.mu.Lock()
	defer l.agent.mu.Unlock()
	l.log(journal.TaskFailed, "", journal.Data{Text: err.Error()})
	return err
}
