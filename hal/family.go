package hal

import (
	"context"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"sync"
	"syscall"
	"time"
)

// A family's mark is markBase, plus its device's number, plus its own.
const (
	markBase  = 1 << 31
	perDevice = 1 << 20
	orphaned  = 1 // stands for the mark of any family whose agent is dead
)

const (
	killTimeout = 5 * time.Second
	killPause   = 2 * time.Millisecond
)

// families is global because every bench in a process has its children in common.
var families struct {
	sync.Mutex
	devices [][2]string
	started uint32
	running []uint32
}

// Family is one run of a program, and all that descends from it. On Linux,
// none of it outlives this process.
type Family struct {
	cmd  *exec.Cmd
	mark uint32
}

// Start starts a command that came from [Program.Command].
func (p Program) Start(cmd *exec.Cmd) (*Family, error) {
	first := p.firstMark()
	families.Lock()
	defer families.Unlock()
	families.started++
	f := &Family{cmd, first + families.started%perDevice}
	if err := startMarked(cmd, f.mark); err != nil {
		return nil, err
	}
	families.running = append(families.running, f.mark)
	return f, nil
}

func (p Program) firstMark() uint32 {
	families.Lock()
	defer families.Unlock()
	device := [2]string{p.Dir, p.Device}
	if !slices.Contains(families.devices, device) {
		families.devices = append(families.devices, device)
	}
	return markBase + uint32(slices.Index(families.devices, device))*perDevice
}

// Wait waits for the program itself. What it leaves running is then its device's to end.
func (f *Family) Wait() error {
	err := f.cmd.Wait()
	families.Lock()
	defer families.Unlock()
	families.running = slices.DeleteFunc(families.running, func(mark uint32) bool { return mark == f.mark })
	return err
}

// Kill ends the whole family, and fails unless it is gone.
func (f *Family) Kill() error {
	_, err := kill(context.Background(), 0, func(mark uint32) bool { return mark == f.mark })
	return err
}

func (system) EndLeftovers(ctx context.Context, program Program, grace time.Duration) (bool, error) {
	first := program.firstMark()
	return kill(ctx, grace, func(mark uint32) bool {
		families.Lock()
		defer families.Unlock()
		return mark == orphaned || mark-first < perDevice && !slices.Contains(families.running, mark)
	})
}

// kill ends the processes with some marks, once they have had grace to leave
// by themselves. It reports whether any had to be killed.
func kill(ctx context.Context, grace time.Duration, matches func(mark uint32) bool) (killed bool, err error) {
	for start := time.Now(); ; time.Sleep(killPause + time.Since(start)/8) {
		left, err := descendants()
		if maps.DeleteFunc(left, func(_ int, mark uint32) bool { return !matches(mark) }); len(left) == 0 {
			return killed, err
		}
		if time.Since(start) < grace && ctx.Err() == nil {
			continue
		}
		// Parents first, as far as ids tell, so that a script does not go on to its next line.
		pids := slices.Sorted(maps.Keys(left))
		for _, pid := range pids {
			_ = syscall.Kill(pid, syscall.SIGKILL) // the next look tells
		}
		if killed = true; time.Since(start) > grace+killTimeout {
			return true, fmt.Errorf("its program started processes that cannot be killed: %v", pids)
		}
	}
}
