package safety

import (
	"context"
	"fmt"
	"time"

	"labagent/hal"
)

// feedWatchdog keeps an instrument's own watchdog from firing, except while the bench is latched.
func (m *Monitor) feedWatchdog(d *hal.Named, keeper hal.Keeper, l Listener) {
	for {
		if permit := m.Use(); permit.Err() == nil {
			if err := m.feedOnce(hal.WithPriority(permit, hal.InterlockPriority), keeper); err != nil && permit.Err() == nil {
				l.WatchdogMissed(d, fmt.Errorf("the watchdog of %s could not be fed: %w", d.Name, err))
			}
		}
		every, watch := keeper.KeepAliveEvery(), hal.NewStopwatch(m.clock)
		if hal.Sleep(hal.Routine(m.life), m.clock, every) != nil {
			return
		}
		if err := hal.OnTime(every, watch.Elapsed(), max(2*every, time.Second)); err != nil {
			l.WatchdogMissed(d, fmt.Errorf("the pause between two feeds of the watchdog of %s %w", d.Name, err))
		}
	}
}

// feedOnce keeps trying until the next feed would be due: a watchdog outlasts three such intervals.
func (m *Monitor) feedOnce(ctx context.Context, keeper hal.Keeper) error {
	every := keeper.KeepAliveEvery()
	for giveUp := m.clock.Now().Add(every); ; {
		err := keeper.KeepAlive(ctx)
		if !hal.Retryable(ctx, err) || !m.clock.Now().Before(giveUp) {
			return err
		}
		if err := hal.Sleep(ctx, m.clock, every/10); err != nil {
			return err
		}
	}
}
