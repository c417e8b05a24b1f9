package hal

import (
	"context"
	"fmt"
	"net"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Names lists what a port is known by on this computer. Two ports that share
// a name lead to one instrument, also after a reboot or a replug.
func (p Port) Names() []string {
	if hostPort, ok := p.Socket(); ok {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		host, number, _ := net.SplitHostPort(hostPort)            // the port has been checked
		addresses, _ := net.DefaultResolver.LookupHost(ctx, host) // without them, the name as written serves
		names := []string{strings.ToLower(p.Address)}
		for _, address := range addresses {
			names = append(names, "tcp://"+net.JoinHostPort(address, number))
		}
		return slices.Compact(names)
	}
	written, _ := filepath.Abs(p.Address)
	file, err := filepath.EvalSymlinks(written)
	if err != nil {
		return []string{written}
	}
	// The kernel gives a number such as that of ttyUSB0 or pts/3 to whatever comes
	// next, so a device file stands for an instrument only as long as it exists.
	var status unix.Stat_t
	_ = unix.Stat(file, &status)
	names := []string{fmt.Sprintf("%s of %d", file, status.Ctim.Nano())}
	if written != file || !strings.HasPrefix(file, "/dev/pts/") {
		names = append(names, written)
	}
	ports, _ := Ports()
	if i := slices.IndexFunc(ports, func(info PortInfo) bool { return info.Detail == file }); i >= 0 {
		names = append(names, ports[i].Name)
	}
	return slices.Compact(names)
}
