package e2e

import (
	"net/http"
	"strings"
	"testing"

	"labagent/journal"
)

func TestReadingsByHandLeaveARunAlone(t *testing.T) {
	t.Parallel()
	f, rig := newHandBench(t)
	p := serveHand(f)
	putSampleOn(p)
	for range 2 { // with the run's own, that would be frozen_after
		f.Run("call", "rig.level")
	}
	p.Steer("result", "c", "1", "--task", "cap")
	eventually(t, "the second run waits", func() bool {
		return strings.Contains(p.Send(http.StatusOK, "GET /api/overview", ""), `"run":2,"task":"cap"`)
	})
	rig.restart()
	_ = f.Command("call", "rig.peek", "at=1").Run() // it meets the banner
	p.Steer("result", "c", "2", "--task", "cap")
	eventually(t, "the second run has ended", func() bool { return exported(f, "c")[1].Stage == "" })
	if runs := exported(f, "c"); runs[0].Status != journal.Completed || runs[1].Status != journal.Failed {
		t.Errorf("the first run is %s (%s), and the second, whose rig restarted, is %s", runs[0].Status, runs[0].Reason, runs[1].Status)
	}
}
