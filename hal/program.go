package hal

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

const (
	maxOutput = 1 << 20
	maxStderr = 2000
)

// ErrNotStarted means that a program never ran.
var ErrNotStarted = errors.New("the program did not start")

// Command prepares a user's program to run with no shell, and without the
// agent's own variables or any that are named like a secret. The end of ctx
// kills its process group; [Program.Start] keeps track of what leaves that.
func (p Program) Command(ctx context.Context) *exec.Cmd {
	secret := regexp.MustCompile(`(?i)^(LABAGENT_|NOTIFY_SOCKET=|[^=]*(_KEY|TOKEN|SECRET|PASSWORD|_BASE_URL))`)
	cmd := exec.CommandContext(ctx, p.Args[0], p.Args[1:]...)
	cmd.Dir = p.Dir
	cmd.Env = slices.DeleteFunc(cmd.Environ(), secret.MatchString)
	cmd.SysProcAttr = childAttributes()
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
	cmd.WaitDelay = time.Second // for a daemon that it leaves holding its output open
	return cmd
}

func (system) Run(ctx context.Context, program Program, input []byte) ([]byte, error) {
	if folder := FolderOf(ctx); folder != "" {
		if err := os.MkdirAll(folder, 0o750); err != nil {
			return nil, fmt.Errorf("%w: %w", ErrNotStarted, err)
		}
	}
	stdout, stderr := &Tail{Limit: maxOutput}, &Tail{Limit: maxStderr}
	cmd := program.Command(ctx)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = bytes.NewReader(input), stdout, stderr
	family, err := program.Start(cmd)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrNotStarted, err)
	}
	// At once, since Wait lingers while any of them holds the output open.
	stopKilling := context.AfterFunc(ctx, func() { _ = family.Kill() })
	err = family.Wait()
	if !stopKilling() || err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		err = cmp.Or(err, context.Cause(ctx))
		_ = family.Kill() // what survives keeps the device from confirming its safe state
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return nil, context.Cause(ctx)
	case stdout.total > maxOutput:
		return nil, fmt.Errorf("%s printed more than %d bytes: keep large data in files", program.Args[0], maxOutput)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return stdout.data, fmt.Errorf("%s: %w%s", program.Args[0], err, strings.TrimSuffix(": "+stderr.String(), ": "))
	}
	return stdout.data, nil
}

// Tail keeps the last Limit bytes that are written to it.
type Tail struct {
	Limit int

	mu    sync.Mutex
	data  []byte
	total int64
}

func (t *Tail) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.total += int64(len(p))
	t.data = append(t.data, p...)
	t.data = t.data[max(0, len(t.data)-t.Limit):]
	return len(p), nil
}

// String returns what has been kept, trimmed.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(bytes.TrimSpace(t.data))
}
