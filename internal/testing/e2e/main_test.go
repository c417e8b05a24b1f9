package e2e

import (
	"encoding/json"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"labagent"
	"labagent/internal/api"
	"labagent/internal/results"
	"labagent/internal/testing/labtest"
	"labagent/journal"
)

// TestMain puts this very binary on the PATH as labagent.
func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"labagent": func() { labagent.Main() }})
}

func TestCommands(t *testing.T) {
	testscript.Run(t, testscript.Params{Dir: "testdata", RequireExplicitExec: true, Cmds: map[string]func(*testscript.TestScript, bool, []string){
		// exits STATUS ARGS... runs labagent, and checks its exit status.
		"exits": func(ts *testscript.TestScript, _ bool, args []string) {
			if err := ts.Exec("labagent", args[1:]...); err == nil || err.Error() != "exit status "+args[0] {
				ts.Fatalf("got %v, want exit status %s", err, args[0])
			}
		},
	}})
}

var must, eventually, contains, newFolder = labtest.Must, labtest.Await, labtest.Contains, labtest.NewFolder

func exported(f *labtest.Folder, campaign string) []journal.Run {
	f.T.Helper()
	var all api.Runs
	must(f.T, json.Unmarshal([]byte(f.Run("export", campaign, "--format", "json")), &all))
	return all.Runs
}

func awaitStatus(p *labtest.Process, campaign string, status journal.CampaignStatus) {
	p.T.Helper()
	eventually(p.T, campaign+" is "+string(status), func() bool { return labtest.Get[results.Campaign](p, "/campaigns/"+campaign).Status == status })
}
