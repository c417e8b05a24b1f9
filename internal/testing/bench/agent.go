package bench

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"labagent/internal/table"
	"labagent/optimizer"
	"labagent/optimizer/domain"
	"labagent/spec"
)

// timeAgent measures the real binary, journal and all, in a folder of its own.
func (c Case) timeAgent(ctx context.Context, s optimizer.Setup, binary string) (spent cost, err error) {
	dir, err := os.MkdirTemp("", "labagent-bench")
	if err != nil {
		return cost{}, err
	}
	defer os.RemoveAll(dir)
	file, err := c.writeBenchFile(dir, s)
	if err != nil {
		return cost{}, err
	}
	if c.offline {
		return c.timeSuggest(ctx, s.Domain, binary, file)
	}
	address, err := freeAddress()
	if err != nil {
		return cost{}, err
	}
	var log bytes.Buffer
	cmd := exec.CommandContext(ctx, binary, "serve", file, "--journal", filepath.Join(dir, "bench.db"), "--listen", address)
	cmd.Env, cmd.Stderr = []string{}, &log // no token, and the runtime's defaults
	if err := cmd.Start(); err != nil {
		return cost{}, err
	}
	a := &agent{ctx: ctx, url: "http://" + address + "/api/campaigns/bench", d: s.Domain, batch: c.batch}
	if err = a.await(); err == nil {
		spent.rounds, err = c.timeRounds(c.rounds, a.turn)
	}
	spent.kilobytes = peakMemory(cmd.Process.Pid)
	_ = cmd.Process.Signal(syscall.SIGTERM) // it may be gone already, which err tells
	_ = cmd.Wait()
	if err != nil {
		return cost{}, fmt.Errorf("%w\n%s", err, &log)
	}
	return spent, nil
}

// peakMemory returns the kilobytes that a live process has held at most, or 0.
// The figure from wait4 will not do: it starts at the parent's own peak.
func peakMemory(pid int) (kilobytes int64) {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	_, rest, _ := strings.Cut(string(status), "VmHWM:")
	_, _ = fmt.Sscan(rest, &kilobytes)
	return kilobytes
}

func freeAddress() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

func (c Case) timeSuggest(ctx context.Context, d *domain.Domain, binary, file string) (spent cost, err error) {
	results, err := c.problem.open(1).scatter(c.results)
	if err != nil {
		return cost{}, err
	}
	data := filepath.Join(filepath.Dir(file), "data.csv")
	if err := writeResults(data, d, results); err != nil {
		return cost{}, err
	}
	for range c.rounds {
		var log bytes.Buffer
		cmd := exec.CommandContext(ctx, binary, "suggest", file, "--data", data, "-n", fmt.Sprint(c.batch))
		cmd.Env, cmd.Stderr = []string{}, &log
		start := time.Now()
		if err := cmd.Start(); err != nil {
			return cost{}, err
		}
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		for ; len(exited) == 0; time.Sleep(2 * time.Millisecond) {
			spent.kilobytes = max(spent.kilobytes, peakMemory(cmd.Process.Pid))
		}
		if err := <-exited; err != nil {
			return cost{}, fmt.Errorf("%w\n%s", err, &log)
		}
		spent.rounds = append(spent.rounds, milliseconds(time.Since(start)))
	}
	return spent, nil
}

// writeBenchFile states a domain of continuous inputs as a protocol without tasks.
func (c Case) writeBenchFile(dir string, s optimizer.Setup) (path string, err error) {
	d := s.Domain
	var file strings.Builder
	fmt.Fprintf(&file, "campaigns:\n  - name: bench\n    protocol: bench\n    seed: 1\n    max_concurrent_protocol_runs: %d\n", c.batch)
	if len(s.Knowledge.Earlier) > 0 {
		file.WriteString("    learn_from:\n")
	}
	for i, campaign := range s.Knowledge.Earlier {
		name := fmt.Sprintf("earlier%d.csv", i+1)
		fmt.Fprintf(&file, "      - %s\n", name)
		if err := writeResults(filepath.Join(dir, name), d, campaign.Results); err != nil {
			return "", err
		}
	}
	file.WriteString("protocols:\n  bench:\n    inputs:\n")
	for _, in := range d.Inputs {
		fmt.Fprintf(&file, "      - {key: %s, type: continuous, bounds: [%v, %v], allow_zero: %v}\n", in.Key, in.Lo, in.Hi, in.AllowZero)
	}
	file.WriteString("    outputs:\n")
	for _, key := range c.problem.measured {
		fmt.Fprintf(&file, "      - key: %s\n", key)
	}
	for _, out := range d.Outputs {
		fmt.Fprintf(&file, "      - key: %s\n        objective: %s\n", out.Key, out.Objective)
		if formula, calculated := s.Knowledge.Formulas[out.Key]; calculated {
			fmt.Fprintf(&file, "        formula: =%s\n", formula.Canonical())
		}
	}
	fmt.Fprintf(&file, "    constraints: [%s]\n", strings.Join(d.Describe().Constraints, ", "))
	if len(d.Candidates) > 0 {
		file.WriteString("    candidates: candidates.csv\n")
		if err := writeCSV(filepath.Join(dir, "candidates.csv"), keys(d.Inputs), d.Candidates); err != nil {
			return "", err
		}
	}
	path = filepath.Join(dir, "bench.yaml")
	return path, os.WriteFile(path, []byte(file.String()), 0o644)
}

// writeResults writes the inputs and the first output.
func writeResults(path string, d *domain.Domain, results []optimizer.Result) error {
	var rows []domain.Point
	for _, r := range results {
		rows = append(rows, append(slices.Clone(r.Point), r.Outputs[d.Outputs[0].Key]))
	}
	return writeCSV(path, append(keys(d.Inputs), d.Outputs[0].Key), rows)
}

func writeCSV(path string, header []string, rows []domain.Point) error {
	var cells [][]*spec.Value
	for _, row := range rows {
		var line []*spec.Value
		for _, x := range row {
			line = append(line, new(spec.Number(x)))
		}
		cells = append(cells, line)
	}
	var text bytes.Buffer
	if err := table.Write(&text, "csv", header, slices.Values(cells)); err != nil {
		return err
	}
	return os.WriteFile(path, text.Bytes(), 0o644)
}

// agent drives a campaign from outside, as a user's script would.
type agent struct {
	ctx   context.Context
	url   string
	d     *domain.Domain
	batch int
	asked []int // the ids of the last batch
}

func (a *agent) await() (err error) {
	for start := time.Now(); time.Since(start) < 30*time.Second && a.ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if err = a.request(http.MethodGet, "", nil, new(struct{})); err == nil {
			break
		}
	}
	return err
}

func (a *agent) turn(results []optimizer.Result) ([]domain.Point, error) {
	if err := a.tell(results); err != nil {
		return nil, err
	}
	var reply struct {
		Runs []struct {
			ID     int
			Inputs spec.Values
		}
	}
	if err := a.request(http.MethodPost, "/ask", map[string]int{"count": a.batch}, &reply); err != nil {
		return nil, err
	}
	a.asked = nil
	var points []domain.Point
	for _, run := range reply.Runs {
		x, err := a.d.Point(run.Inputs)
		if err != nil {
			return nil, err
		}
		a.asked, points = append(a.asked, run.ID), append(points, x)
	}
	return points, nil
}

func (a *agent) tell(results []optimizer.Result) error {
	for i, r := range results {
		if len(r.Readings) > 0 { // the agent calculates the outputs itself
			results[i].Outputs = r.Readings
		}
	}
	if a.asked == nil {
		return a.request(http.MethodPost, "/results", map[string][]row{"results": rowsOf(a.d, results)}, new(struct{}))
	}
	for i, id := range a.asked {
		if err := a.request(http.MethodPost, fmt.Sprintf("/runs/%d/result", id), row{Outputs: results[i].Outputs}, new(struct{})); err != nil {
			return err
		}
	}
	return nil
}

func (a *agent) request(method, path string, body, reply any) error {
	payload, err := json.Marshal(body)
	if err != nil {
		return err
	}
	request, err := http.NewRequestWithContext(a.ctx, method, a.url+path, bytes.NewReader(payload))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s: %s", method, path, response.Status, text)
	}
	return json.Unmarshal(text, reply)
}
