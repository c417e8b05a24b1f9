package e2e

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"labagent/internal/results"
	"labagent/internal/testing/labtest"
)

const pumped = `
devices:
  pump: {driver: gpio_pump, pin: GPIO17, ml_per_s: 0.50, max_ml: 5}
protocols:
  p:
    inputs: [{key: dose.ml, type: discrete, values: [1, 2, 3]}]
    tasks: [{name: dose, run: pump.dose}, {name: m, manual: Weigh it, values: [grams]}]
    outputs: [{key: m.grams, objective: maximize}]
    optimizer: {type: grid}
`

func TestThePrintedCommandAcceptsARecalibration(t *testing.T) {
	t.Parallel()
	const reason = `<b>new</b> tubing & "weighed"`
	for _, listed := range []string{"campaigns: [{name: c, protocol: p}]", ""} {
		f := newFolder(t, pumped+listed)
		fails := func(args ...string) string {
			out, err := f.Command(args...).CombinedOutput()
			if err == nil {
				t.Fatalf("labagent %v succeeded:\n%s", args, out)
			}
			return string(out)
		}
		campaign := func(p *labtest.Process) results.Campaign { return labtest.Get[results.Campaign](p, "/campaigns/c") }
		waitsAt := func(p *labtest.Process, run int) {
			eventually(t, "a run waits", func() bool { return strings.Contains(p.Steer("status"), fmt.Sprintf("c run %d  Weigh it", run)) })
		}
		p := f.Serve("--sim")
		if listed == "" {
			p.Send(201, "POST /api/campaigns", `{"name": "c", "protocol": "p"}`)
		}
		waitsAt(p, 1)
		p.Kill()

		f.Put("bench.yaml", strings.Replace(pumped, "0.50", "0.48", 1)+listed)
		var refusal string
		if listed == "" {
			p = f.Serve("--sim")
			refusal = p.Steer("status")
			labtest.Contains(t, fails("accept", "bench.yaml", "c", "devices.pump.ml_per_s", "--sim", "--reason", reason), "end it first")
			p.Kill()
		} else {
			refusal = fails("run", "bench.yaml", "--sim", "--listen", "off")
		}
		printed := regexp.MustCompile(`labagent (accept .* --reason) "\.\.\."`).FindStringSubmatch(refusal)
		if printed == nil {
			t.Fatalf("no command in:\n%s", refusal)
		}
		command := strings.Fields(printed[1])
		labtest.Contains(t, fails(append(command, "...")...), "say in words why")
		labtest.Contains(t, f.Run(append(command, reason)...), "from run 2 on", `devices.pump.ml_per_s was "0.5", is now "0.48"`)

		p = f.Serve("--sim")
		p.Steer("result", "c", "1", "grams=1")
		waitsAt(p, 2)
		got := campaign(p).Accepted
		if len(got) != 1 || fmt.Sprintln(got[0].FromRun, got[0].Place, *got[0].Before, *got[0].After, got[0].Reason) != "2 devices.pump.ml_per_s 0.5 0.48 "+reason+"\n" {
			t.Fatalf("the accepted changes are %+v", got)
		}
		labtest.Contains(t, f.Run("report", "c", "--sim"), "<code>0.5</code>", "<code>0.48</code>", "&lt;b&gt;new&lt;/b&gt; tubing")
		labtest.Contains(t, f.Run("replay", "c", "--sim"), "agrees")
	}
}
