package command

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	"labagent/hal"
)

const (
	maxLine = 16 << 20
	maxTail = 1000
	// grace is how long a child has to leave by itself once its input is closed.
	grace = 200 * time.Millisecond
)

// child is one run of a program.
type child struct {
	cmd    *exec.Cmd
	family *hal.Family
	stdin  io.WriteCloser
	stdout *os.File
	lines  *bufio.Scanner
	stderr hal.Tail
	kill   context.CancelFunc
	exited chan struct{}
}

func start(argv []string, dir string) (c *child, err error) {
	ctx, kill := context.WithCancel(context.Background())
	program := hal.Program{Args: argv, Dir: dir}
	c = &child{cmd: program.Command(ctx), stderr: hal.Tail{Limit: maxTail}, kill: kill, exited: make(chan struct{})}
	// Not StdoutPipe, which would lose the last words of a child that answers and exits.
	stdout, childEnd, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childEnd.Close()
	c.stdout, c.cmd.Stdout, c.cmd.Stderr = stdout, childEnd, &c.stderr
	if c.stdin, err = c.cmd.StdinPipe(); err == nil {
		c.family, err = program.Start(c.cmd)
	}
	if err != nil {
		stdout.Close()
		return nil, err
	}
	c.lines = bufio.NewScanner(stdout)
	c.lines.Buffer(nil, maxLine)
	go func() {
		_ = c.family.Wait() // ProcessState tells how it ended
		close(c.exited)
	}()
	return c, nil
}

// exchange sends the messages and returns the next line that is not blank. After
// an error the child has been stopped.
func (c *child) exchange(ctx context.Context, messages []any) ([]byte, error) {
	var request bytes.Buffer
	for _, m := range messages {
		if err := json.NewEncoder(&request).Encode(m); err != nil {
			return nil, err
		}
	}
	// Written aside, so that a child which stops reading cannot block us. A
	// failure shows as a missing answer.
	go func() { _, _ = request.WriteTo(c.stdin) }()
	defer context.AfterFunc(ctx, func() { c.stdout.Close() })()
	for c.lines.Scan() && c.lines.Err() == nil {
		if line := bytes.TrimSpace(c.lines.Bytes()); len(line) > 0 {
			return line, nil
		}
	}
	c.stop()
	err := cmp.Or(context.Cause(ctx), c.lines.Err(), fmt.Errorf("it ended (%v)", c.cmd.ProcessState))
	if said := c.stderr.String(); said != "" {
		err = fmt.Errorf("%w; its last words: %s", err, said)
	}
	return nil, err
}

func (c *child) stop() {
	c.stdin.Close()
	select {
	case <-c.exited:
	case <-time.After(grace):
	}
	c.kill()
	_ = c.family.Kill() // nothing more can be done about one that survives
	<-c.exited
	c.stdout.Close()
}
