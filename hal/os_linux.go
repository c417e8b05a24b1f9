package hal

import (
	"io"
	"net"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

func discardOutput(fd int) error { return unix.IoctlSetInt(fd, unix.TCFLSH, unix.TCOFLUSH) }

// childAttributes gives a program a process group to be killed by, and has it
// die with the agent, so that it cannot go on dosing after a crash.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// lockName takes a name in the kernel's abstract namespace, which all users
// share and which has no files to go stale.
func lockName(name string) (io.Closer, error) { return net.ListenPacket("unixgram", "@labagent/"+name) }

// suspendedSinceBoot is what CLOCK_BOOTTIME has counted and CLOCK_MONOTONIC has not.
func suspendedSinceBoot() time.Duration {
	var awake, all unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &awake) // every kernel that Go runs on has both
	_ = unix.ClockGettime(unix.CLOCK_BOOTTIME, &all)
	return time.Duration(all.Nano() - awake.Nano())
}
