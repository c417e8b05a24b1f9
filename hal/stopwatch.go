package hal

import (
	"errors"
	"fmt"
	"time"
)

// ErrOverran means that something timed lasted longer than it was meant to.
// Trying again would not undo that.
var ErrOverran = errors.New("overran")

// Stopwatch measures how long something really lasts. Unlike a timer, it also
// counts the time for which the computer was suspended.
type Stopwatch struct {
	clock     Clock
	began     time.Time
	suspended time.Duration
}

// NewStopwatch returns a stopwatch that starts now.
func NewStopwatch(clock Clock) Stopwatch { return Stopwatch{clock, clock.Now(), suspension(clock)} }

// Elapsed returns the time since the start.
func (s Stopwatch) Elapsed() time.Duration { return s.Until(s.clock.Now()) }

// Until returns the time from the start to a recent moment of the clock.
func (s Stopwatch) Until(t time.Time) time.Duration {
	// The suspension is the difference of two clocks, so its last digits are noise.
	return t.Sub(s.began) + (suspension(s.clock) - s.suspended).Truncate(time.Second)
}

func suspension(clock Clock) time.Duration {
	if _, isReal := clock.(WallClock); !isReal {
		return 0
	}
	return suspendedSinceBoot()
}

// OnTime fails with [ErrOverran] if lasted exceeds planned by more than grace and 1%.
func OnTime(planned, lasted, grace time.Duration) error {
	if lasted <= planned+grace+planned/100 {
		return nil
	}
	return fmt.Errorf("%w: it lasted %v instead of %v", ErrOverran, lasted.Round(time.Millisecond), planned.Round(time.Millisecond))
}
