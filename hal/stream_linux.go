package hal

import (
	"io"
	"net"

	"golang.org/x/sys/unix"
)

const getTermios, setTermios = unix.TCGETS, unix.TCSETS

// lockName takes a name in the kernel's abstract namespace, which all users
// share and which has no files to go stale.
func lockName(name string) (io.Closer, error) { return net.ListenPacket("unixgram", "@labagent/"+name) }
