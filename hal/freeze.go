package hal

import (
	"sync"
	"time"
)

// WatchForFreezes notices when the whole program stands still, as under SIGSTOP
// or on a computer that is suspended or swapping. The function that it returns
// ends the watch, and gives the longest such time. Simulated time has none.
func WatchForFreezes(clock Clock) (end func() time.Duration) {
	if _, isReal := clock.(WallClock); !isReal {
		return func() time.Duration { return 0 }
	}
	const every = 100 * time.Millisecond
	var mu sync.Mutex
	var longest time.Duration
	var timer *time.Timer
	watch, ended := NewStopwatch(clock), false
	look := func(last bool) time.Duration {
		mu.Lock()
		defer mu.Unlock()
		longest, watch = max(longest, watch.Elapsed()-every), NewStopwatch(clock)
		if ended = ended || last; ended {
			timer.Stop()
		} else {
			timer.Reset(every)
		}
		return longest
	}
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(every, func() { look(false) })
	return func() time.Duration { return look(true) }
}
