package hal

import (
	"time"

	"golang.org/x/sys/unix"
)

// suspendedSinceBoot is what CLOCK_BOOTTIME has counted and CLOCK_MONOTONIC has not.
func suspendedSinceBoot() time.Duration {
	var awake, all unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &awake) // every kernel that Go runs on has both
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &all)
	return time.Duration(all.Nano() - awake.Nano())
}
