package devices

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"labagent/hal"
)

func TestAnAnswerIsFoundAmongOtherOutput(t *testing.T) {
	const log = `{"level": "warn", "error": "retrying"}` + "\n"
	for _, c := range []struct{ output, withResult, without string }{
		{`{"error": "jam"}` + "\nclosing the port\n", "! jam", "! jam"},
		{`{"error": "jam", "code": 3}` + "\n{}\n", "! jam", "! jam"},
		{`{"error": ["jam"]} {"closed": true}`, `! ["jam"]`, `! ["jam"]`},
		{"hello\r\n  {\r\n    \"error\": \"jam\"\r\n  }\r\nbye\r\n", "! jam", "! jam"},
		{"\ufeff" + `{"error": "jam"} bye`, "! jam", "! jam"},
		{"50%\r" + `{"bad_condition": "gel"}` + "\n" + `{"ml": 2}`, "! bad condition: gel", "! bad condition: gel"},
		{`{"error": "jam"}` + "\n" + `{"ml": 2}`, "? both results and an error: jam", "! jam"},
		{`{"ml": 2}` + "\n" + `{"error": "jam"}`, "? both results and an error: jam", "? both results and an error: jam"},
		{`{"ml": 0, "error": "jam"}`, "! jam", "! jam"},
		{`dosing...{"error": "jam"}`, "? begins a line", "? begins a line"},
		{`{'error': 'jam'}` + "\n{}", "? not a JSON object", "? not a JSON object"},
		{`{"error": "a "quoted" jam"}` + "\n{}", "? not a JSON object", "? not a JSON object"},
		{`{"ml": 1}` + "\n" + `{"ml": NaN}`, "? not a JSON object", "map[]"},
		{`{"ml": 1}` + "\n" + `{"ml": 2`, "? not a JSON object", "map[]"},
		{`{"ml": 1}` + "\n" + `{"ml": 2}` + "\nbye\n{}\n", "ml:2", "map[]"},
		{"{\n\"ml\": 2, \"tries\": [\n{\"error\": \"busy\"}\n]\n}", "ml:2", "map[]"},
		{"[INFO] hello\n{ not JSON\n" + `{"ml": 2, "error": 0.1}`, "ml:2", "map[]"},
		{`it said {"error": "busy"}` + "\n" + `{"ml": 2}`, "ml:2", "map[]"},
		{log + `{"ml": 2}`, "ml:2", "map[]"},
		{log, "! retrying", "! retrying"},
		{"done", "? lacks ml", "map[]"},
		{"", "? lacks ml", "map[]"},
	} {
		for want, results := range map[*string][]group{&c.withResult: {{validator: Plausible{}.validator("ml")}}, &c.without: nil} {
			values, err := readOutput([]byte(c.output), results, hal.TaskPriority)
			got := fmt.Sprint(values)
			if errors.As(err, new(refusal)) {
				got = "! " + err.Error()
			} else if err != nil {
				got = "? " + err.Error()
			}
			words, unknown := strings.CutPrefix(*want, "? ")
			if !strings.Contains(got, words) || unknown != (got[0] == '?') {
				t.Errorf("%q with %d results: got %s, want %s", c.output, len(results), got, *want)
			}
		}
	}
}

func TestAProgramWithoutActionsCanBeMadeSafe(t *testing.T) {
	newRig(t, hal.System(), `{driver: command, command: [echo, '{"error": "called"}'], safe: true}`).want("SAFE", "! called")
}

func BenchmarkProgram(b *testing.B) {
	r := newRig(b, hal.System(), `{driver: command, command: ["true"], safe: false, actions: {dose: {}}}`)
	for _, call := range []string{"dose", "SAFE"} {
		b.Run(call, func(b *testing.B) {
			for b.Loop() {
				r.want(call, "")
			}
		})
	}
}
