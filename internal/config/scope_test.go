package config

import (
	"fmt"
	"strings"
	"testing"
)

func TestAValueIsReadOnlyWhereItsScopePassesIt(t *testing.T) {
	const (
		always  = "{name: a, compute: {v: 1}}"
		maybe   = "{name: a, if: x > 1, compute: {v: 1}}"
		read    = "{name: b, wait: =a.v}"
		sameIf  = "{name: b, if: x>1, wait: =a.v}"
		skipped = "a.v has no value when a is skipped"
	)
	for _, c := range []struct{ tasks, cleanup, fault string }{
		{tasks: maybe + ", " + sameIf},
		{tasks: maybe + ", {name: g, if: x > 1, tasks: [" + sameIf + ", {name: c, wait: =a.v}]}"},
		{tasks: "{name: g, if: x > 1, tasks: [" + maybe + ", " + read + "]}"},
		{tasks: "{name: a, if: x > 1, compute: {v: 1}, else: {v: 0}}, " + read},
		{tasks: maybe + ", {name: b, if: x > 0, wait: =a.v}", fault: skipped},
		{tasks: maybe + ", " + sameIf + ", {name: c, wait: =a.v}", fault: skipped},
		{tasks: maybe + ", {name: b, if: x > 1, compute: {v: =a.v}, else: {v: =a.v}}", fault: skipped},
		{tasks: "{name: g, if: x < 3, tasks: [" + maybe + "]}, " + sameIf, fault: skipped},
		{tasks: maybe + ", {name: b, if: x > 1, wait: =a.w}", fault: `did you mean "a.v"`},

		{tasks: "{name: g, parallel: [" + always + "]}, " + read},
		{tasks: "{name: g, parallel: [" + maybe + "]}, " + sameIf},
		{tasks: always + ", {name: g, parallel: [" + read + "]}"},
		{tasks: "{name: g, parallel: [{name: h, tasks: [" + always + ", " + read + "]}]}"},
		{tasks: "{name: g, parallel: [" + always + ", " + read + "]}", fault: "read it after the group g"},
		{tasks: "{name: g, parallel: [" + maybe + ", " + sameIf + "]}", fault: skipped},

		{tasks: "{name: g, each: [p], tasks: [" + always + ", " + read + "]}, {name: c, wait: =a_p.v}"},
		{tasks: "{name: g, each: [p], tasks: [" + always + "]}, " + read, fault: `unknown name "a.v"`},
		{tasks: "{name: g, each: [p], tasks: [" + read + ", " + always + "]}", fault: "the task a_p has not run"},

		{cleanup: always + ", " + read},
		{tasks: always, cleanup: read, fault: "cleanup cannot read a.v"},
		{tasks: maybe, cleanup: sameIf, fault: skipped},
	} {
		text := fmt.Sprintf(`protocols: {p: {inputs: [{key: x, type: discrete, values: [1, 2, 3]}], outputs: [{key: y.v}],
  tasks: [{name: y, compute: {v: =x}}, %s], cleanup: [%s]}}`, c.tasks, c.cleanup)
		faults := faultsOf(Source{Path: "f", Text: []byte(text)})
		if c.fault == "" && len(faults) > 0 || c.fault != "" && (len(faults) != 1 || !strings.Contains(faults[0].Error(), c.fault)) {
			t.Errorf("%+v: got %q", c, faults)
		}
	}
}
