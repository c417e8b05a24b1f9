package e2e

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"testing"
)

// TestInputPastALimitIsRefusedWithinACapOnMemoryAndTime gives each command
// 400 MB of data and 10 s of CPU. The kernel ends one that needs more.
func TestInputPastALimitIsRefusedWithinACapOnMemoryAndTime(t *testing.T) {
	t.Parallel()
	lines := func(n int, format string) string {
		var text strings.Builder
		for i := range n {
			fmt.Fprintf(&text, format, i, i+1)
		}
		return text.String()
	}
	f := newFolder(t, outside)
	f.Put("large.yaml", "# "+strings.Repeat("x", 2<<20))
	f.Put("deep.yaml", "devices: "+strings.Repeat("[", 200_000))
	f.Put("aliases.yaml", "a0: &a0 [x]\n"+lines(40, "a%[2]d: &a%[2]d [*a%[1]d, *a%[1]d]\n"))
	f.Put("wide.yaml", strings.Replace(outside, "inputs: [", "inputs: ["+lines(201, "{key: x%d_%d, type: continuous, bounds: [0, 1]}, "), 1))
	f.Put("formula.yaml", strings.Replace(outside, "    outputs:", "    constraints: ['"+strings.Repeat("(", 100_000)+"']\n    outputs:", 1))
	f.Put("columns.csv", strings.Repeat("a,", 5_000_000))
	f.Put("nested.json", strings.Repeat("[", 1<<20))
	for _, command := range []string{
		"check large.yaml", "check deep.yaml", "check aliases.yaml", "check wide.yaml", "check formula.yaml", "check /dev/zero",
		"suggest bench.yaml --data /dev/zero", "suggest bench.yaml --data columns.csv", "suggest bench.yaml -n 1001",
		"init --from-bofire nested.json",
	} {
		capped := exec.Command("sh", "-c", "ulimit -d 400000 && ulimit -t 10 && exec labagent "+command)
		capped.Dir = f.Dir
		out, err := capped.CombinedOutput()
		// The Go runtime also exits with 2 when it runs out of memory, but at length.
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != 2 || len(out) == 0 || len(out) > 1000 {
			t.Errorf("labagent %s: %v, after %d bytes:\n%.500s", command, err, len(out), out)
		}
	}
}
