//go:build !linux

package hal

import (
	"os/exec"
	"syscall"

	"golang.org/x/sys/unix"
)

func discardOutput(fd int) error { return unix.IoctlSetPointerInt(fd, unix.TIOCFLUSH, unix.TCOFLUSH) }

func childAttributes() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setpgid: true} }

// Only Linux can tell what has left a program's process group.
func startMarked(cmd *exec.Cmd, _ uint32) error { return cmd.Start() }

func descendants() (map[int]uint32, error) { return nil, nil }
