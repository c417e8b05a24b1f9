package hal

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strconv"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// A program's descendants are known by two resource limits that Linux hands
// down but does not enforce. Unlike a process group, a parent or a variable,
// they outlast setsid, a double fork and env -i. Unlike a cgroup or a
// namespace, they need no privilege.
const (
	agentLimit  = unix.RLIMIT_LOCKS // holds agentBase plus the agent's process id
	familyLimit = unix.RLIMIT_RSS   // holds the family's mark
	agentBase   = 0xD1000000
	maxPID      = 1 << 22
)

// watcher waits for its input to close, as it does however the agent ends,
// and then kills what bears the agent's mark until no more turns up. It is a
// shell because under an emulator the agent cannot start itself.
const watcher = `trap '' HUP INT QUIT TERM
PATH=$PATH:/usr/bin:/bin killed=none
read -r _
while found=$(grep -ls "^Max file locks  *$1 " /proc/[0-9]*/limits); [ "$found" != "$killed" ]; do
	for f in $found; do f=${f#/proc/}; kill -9 "${f%/*}"; done
	killed=$found
done`

// marking is global because limits belong to the whole process.
var marking struct {
	sync.Mutex
	watcherInput io.Writer // nil if no watcher runs
}

// startMarked sets the marks on this process while it starts a program, which inherits them before it can fork.
func startMarked(cmd *exec.Cmd, mark uint32) error {
	marking.Lock()
	defer marking.Unlock()
	if err := startWatcher(); err != nil {
		return fmt.Errorf("nothing would end it if the agent died: %w", err)
	}
	return withLimit(agentLimit, agentBase+uint32(os.Getpid()), func() error { return withLimit(familyLimit, mark, cmd.Start) })
}

func startWatcher() error {
	if marking.watcherInput != nil {
		return nil
	}
	cmd := exec.Command("/bin/sh", "-c", watcher, "sh", fmt.Sprint(agentBase+uint32(os.Getpid())))
	cmd.Dir, cmd.Env, cmd.SysProcAttr = "/", []string{"PATH=" + os.Getenv("PATH")}, &syscall.SysProcAttr{Setsid: true}
	watcherInput, err := cmd.StdinPipe()
	if err != nil {
		return err
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	marking.watcherInput = watcherInput
	go func() {
		_ = cmd.Wait()
		marking.Lock()
		defer marking.Unlock()
		if marking.watcherInput = nil; !cmd.ProcessState.Exited() {
			_ = startWatcher() // the next program tries again, and says why
		}
	}()
	return nil
}

func withLimit(resource int, value uint32, f func() error) error {
	var old unix.Rlimit
	err := unix.Prlimit(0, resource, nil, &old)
	if err = cmp.Or(err, unix.Prlimit(0, resource, &unix.Rlimit{Cur: uint64(value), Max: old.Max}, nil)); err != nil {
		return fmt.Errorf("the hard limits on file locks and resident memory must be unlimited: %w", err)
	}
	defer unix.Prlimit(0, resource, &old, nil) //nolint:errcheck // it was allowed a moment ago
	return f()
}

// descendants lists the living processes that this agent's programs started,
// with their marks, and those that a dead agent's did, as orphaned.
func descendants() (map[int]uint32, error) {
	found, self := map[int]uint32{}, os.Getpid()
	seen := map[string]bool{strconv.Itoa(self): true}
	// One that ended before it was looked at may have forked first.
	for again := true; again; {
		again = false
		entries, err := os.ReadDir("/proc")
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			pid, err := strconv.Atoi(e.Name())
			if err != nil || seen[e.Name()] {
				continue
			}
			seen[e.Name()] = true
			limits := procFile(pid, "limits")
			switch agent := softLimit(limits, "Max file locks") - agentBase; {
			case len(limits) == 0, agent <= maxPID && dead(pid):
				again = true
			case int(agent) == self && samePIDSpace(pid):
				found[pid] = softLimit(limits, "Max resident set")
			case agent <= maxPID && dead(int(agent)) && samePIDSpace(pid) && syscall.Kill(pid, 0) == nil:
				found[pid] = orphaned
			}
		}
	}
	return found, nil
}

func procFile(pid int, name string) []byte {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name)) // empty once the process is gone
	return text
}

func softLimit(limits []byte, name string) (value uint32) {
	_, rest, _ := bytes.Cut(limits, []byte(name))
	_, _ = fmt.Sscan(string(rest), &value) // 0 if unlimited
	return value
}

// dead counts a zombie too, since in a container nobody may ever reap it.
func dead(pid int) bool {
	status := procFile(pid, "status")
	return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) ||
		bytes.Contains(status, []byte("\nState:\tZ")) && bytes.Contains(status, []byte("\nThreads:\t1\n"))
}

// samePIDSpace is false for a process inside a container, where process ids mean something else.
func samePIDSpace(pid int) bool {
	depth := func(pid int) int {
		_, ids, _ := bytes.Cut(procFile(pid, "status"), []byte("\nNSpid:"))
		ids, _, _ = bytes.Cut(ids, []byte("\n"))
		return len(bytes.Fields(ids))
	}
	return depth(pid) <= depth(os.Getpid())
}
