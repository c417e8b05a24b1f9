// Package labtest runs the real program for tests, as a user would: in a
// folder of its own, through its command line and its API on loopback.
package labtest

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"
)

// Patience is only ever used up by a test that fails.
const Patience = time.Minute

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Eventually reports whether something comes to hold.
func Eventually(holds func() bool) bool {
	for deadline := time.Now().Add(Patience); time.Now().Before(deadline); time.Sleep(2 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// Await ends the test unless something comes to hold.
func Await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !Eventually(holds) {
		t.Fatalf("it never came to pass that %s", what)
	}
}

// Contains ends the test unless the text has each part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%.3000s", part, text)
		}
	}
}

// Folder is where a test's commands run, with its bench.yaml and its journal.
type Folder struct {
	T      testing.TB
	Dir    string
	Binary string // by default, labagent on the PATH
	Token  string
	// Env is all that the program sees beside PATH and the token, so that no real key reaches it.
	Env []string
}

// NewFolder makes a folder with a bench file.
func NewFolder(t testing.TB, bench string) *Folder {
	f := &Folder{T: t, Dir: t.TempDir(), Binary: "labagent"}
	f.Put("bench.yaml", bench)
	return f
}

// Put writes a file.
func (f *Folder) Put(name, text string) {
	Must(f.T, os.WriteFile(filepath.Join(f.Dir, name), []byte(text), 0o600))
}

// Command returns a command of the program.
func (f *Folder) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(f.Binary, args...)
	cmd.Dir, cmd.Env = f.Dir, append([]string{"PATH=" + os.Getenv("PATH"), "LABAGENT_TOKEN=" + f.Token}, f.Env...)
	return cmd
}

// Run returns all that a command which must succeed has printed.
func (f *Folder) Run(args ...string) string {
	f.T.Helper()
	out, err := f.Command(args...).CombinedOutput()
	if err != nil {
		f.T.Fatalf("labagent %v: %v\n%s", args, err, out)
	}
	return string(out)
}

// Process is the program in the background. It is killed when the test ends.
type Process struct {
	*Folder
	Cmd     *exec.Cmd
	Address string
	Wait    func() error

	exited atomic.Bool
	mu     sync.Mutex
	output bytes.Buffer
}

func (p *Process) Write(b []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.Write(b)
}

// Printed returns its standard output and error so far.
func (p *Process) Printed() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.output.String()
}

// Start starts a command.
func (f *Folder) Start(args ...string) *Process {
	p := &Process{Folder: f, Cmd: f.Command(args...)}
	p.Cmd.Stdout, p.Cmd.Stderr = p, p
	Must(f.T, p.Cmd.Start())
	p.Wait = sync.OnceValue(p.Cmd.Wait)
	go func() { _ = p.Wait(); p.exited.Store(true) }()
	f.T.Cleanup(func() {
		if p.Kill(); f.T.Failed() {
			f.T.Logf("labagent %v printed:\n%.3000s", args, p.Printed())
		}
	})
	return p
}

// Kill is kill -9.
func (p *Process) Kill() {
	_ = p.Cmd.Process.Kill()
	_ = p.Wait()
}

// Says waits until the process has printed a pattern, and returns its last group.
func (p *Process) Says(pattern string) string {
	p.T.Helper()
	var match []string
	expr := regexp.MustCompile(pattern)
	Eventually(func() bool {
		exited := p.exited.Load()
		match = expr.FindStringSubmatch(p.Printed())
		return match != nil || exited
	})
	if match == nil {
		p.T.Fatalf("labagent never printed %s", pattern)
	}
	return match[len(match)-1]
}

// Serve serves the bench file, on a free port unless the flags name one.
func (f *Folder) Serve(flags ...string) *Process {
	f.T.Helper()
	if !slices.Contains(flags, "--listen") {
		flags = append(flags, "--listen", "127.0.0.1:0")
	}
	p := f.Start(append([]string{"serve", "bench.yaml"}, flags...)...)
	p.Address = p.Says(`are at http://(\S+)\n`)
	return p
}

// Steer runs a client command against the process.
func (p *Process) Steer(args ...string) string {
	p.T.Helper()
	return p.Run(append(args, "--listen", p.Address)...)
}

// Send makes a request, such as "GET /api/health", as `curl -d` does, with any
// headers as pairs. It checks the status, and the form of a refusal.
func (p *Process) Send(status int, request, body string, headers ...string) string {
	p.T.Helper()
	method, path, _ := strings.Cut(request, " ")
	req, err := http.NewRequest(method, "http://"+p.Address+path, strings.NewReader(body))
	Must(p.T, err)
	req.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	req.Header.Set("Authorization", "Bearer "+p.Token)
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	req.Host = req.Header.Get("Host")
	resp, err := (&http.Client{Timeout: Patience}).Do(req)
	Must(p.T, err)
	defer resp.Body.Close()
	reply, err := io.ReadAll(resp.Body)
	Must(p.T, err)
	if resp.StatusCode != status {
		p.T.Fatalf("%s %.200s: got %s %s, want %d", request, body, resp.Status, reply, status)
	}
	var refusal map[string]string
	if status >= http.StatusBadRequest && (json.Unmarshal(reply, &refusal) != nil || len(refusal) != 1 || refusal["error"] == "") {
		p.T.Fatalf(`%s: the reply %s is not {"error": "..."}`, request, reply)
	}
	return string(reply)
}

// Get returns the reply of a path under /api.
func Get[T any](p *Process, path string) (reply T) {
	p.T.Helper()
	Must(p.T, json.Unmarshal([]byte(p.Send(http.StatusOK, "GET /api"+path, "")), &reply))
	return reply
}
