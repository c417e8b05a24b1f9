package e2e

import "testing"

func TestAQueuedRunIsWithdrawnByCommand(t *testing.T) {
	t.Parallel()
	p := newFolder(t, `
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1, 2, 3]}]
    tasks: [{name: lab, manual: Weigh, values: [y]}]
    outputs: [{key: lab.y, objective: maximize}]
campaigns: [{name: c, protocol: p}]`).Serve()
	p.Says("needs a person")
	contains(t, p.Steer("queue", "c", "x=2"), "run 2 is queued: it is this campaign's next run, and none begins until")
	contains(t, p.Steer("queue", "c", "x=3"), "run 3 is queued: 1 queued run goes before it")
	contains(t, p.Steer("withdraw", "c", "2"), "run 2 is withdrawn")
	contains(t, p.Send(200, "GET /api/campaigns/c/runs/3", ""), `"place":"it is this campaign's next run`)
	p.Send(409, "POST /api/campaigns/c/runs/2/withdraw", "")
}

func TestAWrongFieldIsNamedAsItWasSent(t *testing.T) {
	t.Parallel()
	p := newFolder(t, outside).Serve()
	for field, want := range map[string]string{
		`"seed": -1`:               `"seed: must be at least 0"`,
		`"max_protocol_runs": " "`: `"max_protocol_runs: must be a whole number"`,
		`"owner": 3`:               `"owner: must be text"`,
		`"budget": 3`:              `"budget: there is no such field"`,
	} {
		contains(t, p.Send(400, "POST /api/campaigns", `{"name": "d", "protocol": "p", `+field+"}"), want)
	}
	contains(t, p.Send(400, "GET /api/campaigns/c/runs?limit=0", ""), `"limit: must be at least 1"`)
	contains(t, p.Send(400, "POST /api/campaigns/c/optimizer/insight", "{}"), "insight is missing")
}
