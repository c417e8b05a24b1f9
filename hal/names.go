package hal

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Names lists what a port is known by on this computer. Two ports that share
// a name lead to one instrument, also after a reboot or a replug.
func (p Port) Names() []string {
	if _, ok := p.Socket(); ok {
		ctx, cancel := context.WithTimeout(context.Background(), time.Second)
		defer cancel()
		addresses, _ := p.addresses(ctx) // without them, the name as written serves
		return append(addresses, strings.ToLower(p.Address))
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

// addresses lists where a socket leads, with one spelling for this computer.
func (p Port) addresses(ctx context.Context) ([]string, error) {
	hostPort, _ := p.Socket()
	host, service, _ := net.SplitHostPort(hostPort) // check has passed it
	number, err := net.DefaultResolver.LookupPort(ctx, "tcp", service)
	if err != nil {
		return nil, err
	}
	addresses, err := net.DefaultResolver.LookupNetIP(ctx, "ip", host)
	if err != nil {
		return nil, ExplainLookup(err)
	}
	var names []string
	for _, a := range addresses {
		if a = a.Unmap().WithZone(""); a.IsUnspecified() || a == netip.IPv6Loopback() {
			a = netip.AddrFrom4([4]byte{127, 0, 0, 1})
		}
		names = append(names, netip.AddrPortFrom(a, uint16(number)).String())
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
