package journal

import (
	"os"

	"golang.org/x/sys/unix"
)

// InUse reports whether some process has a journal open for writing. It creates nothing.
func InUse(path string) bool {
	lock, err := os.Open(resolve(path) + ".lock")
	if err != nil {
		return false
	}
	defer lock.Close()
	return unix.Flock(int(lock.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
}
