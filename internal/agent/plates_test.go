package agent_test

import (
	"fmt"
	"testing"

	"labagent/internal/agent"
	"labagent/journal"
)

func TestRunsTakeWellsAndAreFilledFromAGrid(t *testing.T) {
	l := newLab(t, `
supplies: {plate: {rows: 2, columns: 2, by: column, from: B1}, vials: {to: 3}}
protocols:
  p:
    inputs: [{key: x, type: discrete, values: [1, 2, 3, 4, 5]}]
    tasks:
      - {name: spot, take: plate}
      - {name: at, compute: {mm: =10 * spot.row + spot.column}}
      - {name: reader, manual: "Read {spot.well}", values: [od]}
    outputs: [{key: reader.od, objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p, max_protocol_runs: 4, max_concurrent_protocol_runs: 3}]`)
	a := l.serve()
	equal(t, "wells", eventually(func() bool { return l.have("spot.well") == "B1 A2 B2" }), true)
	filled, _, err := a.EnterTable("c", agent.Sheet{File: "reader.csv", Data: []byte("OD,1,2\nA,0.01,0.3\nB,0.2,0.4\n"), Key: "spot.well"})
	must(t, err)
	equal(t, "filled", fmt.Sprint(len(filled.Entered)), "3")
	l.await("c", journal.CampaignSuspended, "completed completed completed")
	equal(t, "results", l.have("reader.od"), "0.2 0.3 0.4")

	refused(t, a.refill("plate", agent.Refill{NextWell: "A1"}), agent.ErrInvalid, "from B1 to B2")
	refused(t, a.refill("plate", agent.Refill{NextWell: "C1"}), agent.ErrInvalid, "not among the wells")
	refused(t, a.refill("vials", agent.Refill{NextWell: "A1"}), agent.ErrInvalid, "no plate")
	equal(t, "name", l.runs("c")[0].Values["spot.name"].String(), "c_1_spot_B1")
	said, err := a.Refill("plate", agent.Refill{NextWell: "a02"})
	must(t, err)
	equal(t, "said", said, "plate is refilled: 2 left, from well A2, which is next, to B2")
	equal(t, "coordinates", eventually(func() bool { return l.have("at.mm") == "21 12 22 12" }), true)
	equal(t, "next", a.Overview().Supplies[0].NextWell, "B2")
}

func TestACategoryMayGainNamesButKeepsItsFields(t *testing.T) {
	const bench = `
protocols:
  p:
    inputs: [{key: s, type: categorical, values: {water: {port: 2}}}]
    tasks: [{name: pick, compute: {port: =s.port}}]
    outputs: [{key: pick.port, objective: maximize}]
    optimizer: {type: grid}
campaigns: [{name: c, protocol: p, max_protocol_runs: 1}]`
	l := newLab(t, bench)
	must(t, l.run())
	l.Text = edit(t, bench, "{port: 2}", "{port: 2}, ethanol: {port: 3}", "runs: 1", "runs: 2")
	must(t, l.run())
	equal(t, "ports", l.have("pick.port"), "2 3")
	l.Text = edit(t, l.Text, "port: 3", "port: 4", "runs: 2", "runs: 3")
	refused(t, l.run(), agent.ErrInvalid, `fields.s.ethanol.port was "3", is now "4"`)
}
