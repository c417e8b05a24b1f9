//go:build !linux

package hal

import (
	"io"
	"os"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TIOCGETA, unix.TIOCSETA

// lockName locks a file in /tmp, which unlike the temporary folder is the same for all users.
func lockName(name string) (io.Closer, error) {
	file, err := os.OpenFile("/tmp/labagent-"+name, os.O_RDONLY|os.O_CREATE|unix.O_NOFOLLOW, 0o444)
	if err != nil {
		return nil, err
	}
	if unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB) != nil {
		file.Close()
		return nil, unix.EADDRINUSE
	}
	return file, nil
}
