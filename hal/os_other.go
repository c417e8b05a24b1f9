//go:build !linux

package hal

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func discardOutput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCOFLUSH) }

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Only Linux can tell what has left a program's process group.
func startMarked(cmd *exec.Cmd, _ uint32) error { return cmd.Start() }

func descendants() (map[int]uint32, error) { return nil, nil }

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

func suspendedSinceBoot() time.Duration { return 0 }

func (system) Pin(string) (Pin, error) { return nil, fmt.Errorf("%w: pins need Linux", ErrNoPin) }
