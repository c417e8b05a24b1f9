//go:build !linux

package hal

import "time"

func suspendedSinceBoot() time.Duration { return 0 }
