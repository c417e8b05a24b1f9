package spec

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

type Wiring struct {
	Baud int `yaml:"baud" doc:"The speed."`
}

type pump struct {
	Node    Node `yaml:"-"`
	Wiring  `yaml:",inline"`
	Name    string         `yaml:"name,required"`
	Rate    float64        `yaml:"rate"`
	Address uint8          `yaml:"address"`
	Seed    *uint64        `yaml:"seed"`
	Echo    bool           `yaml:"echo"`
	Timeout time.Duration  `yaml:"timeout"`
	Mode    string         `yaml:"mode" enum:"infuse,withdraw"`
	Bounds  [2]float64     `yaml:"bounds"`
	Tags    []string       `yaml:"tags"`
	Values  Map[Value]     `yaml:"values"`
	Meta    map[string]any `yaml:"meta"`
	Extra   Node           `yaml:"extra"`
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func failsWith(t *testing.T, what string, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%.60q: got %.300v, want %q", what, err, want)
	}
}

func parse(src string) (Node, error) { return Parse("f", []byte(src), nil) }

func TestScalarsAreReadByTheTypeExpected(t *testing.T) {
	p := pump{Mode: "infuse"}
	err := must(parse(`
name: 1.10
rate: 1e-6
baud: 010
address: 0x48
seed: 18446744073709551615
echo: Yes
timeout: 5 min
mode: null
bounds: [-.5, 1_000]
tags: [010, no, null, 2020-01-01]
values: {z: 1e3, a: "1e3", b: NaN, c: 12:30}
meta: {a: [1, true, ~, x, "2"]}
`)).Decode(&p)
	equal(t, "error", err, nil)
	equal(t, "scalars", fmt.Sprintln(p.Name, p.Rate, p.Baud, p.Address, *p.Seed, p.Echo, p.Timeout, p.Mode, p.Bounds),
		"1.10 1e-06 10 72 18446744073709551615 true 5m0s infuse [-0.5 1000]\n")
	equal(t, "tags", p.Tags, []string{"010", "no", "null", "2020-01-01"})
	equal(t, "order", p.Values.Keys(), []string{"z", "a", "b", "c"})
	for i, want := range []Value{Number(1000), Text("1e3"), Text("NaN"), Text("12:30")} {
		equal(t, "value", p.Values[i].Value, want)
	}
	equal(t, "meta", p.Meta, map[string]any{"a": []any{1.0, true, nil, "x", "2"}})
	equal(t, "own node", p.Node.Pos(), Pos{"f", 2, 1})
}

func TestBadValuesAreRefusedWhereTheyStand(t *testing.T) {
	for line, want := range map[string]string{
		"baud: 2.7":         `f:2:7: expected a whole number, found "2.7"`,
		"baud: 1e30":        "out of range",
		"address: 256":      "from 0 to 255",
		"seed: -1":          "from 0 to",
		"rate: 1,5":         "decimal point",
		"rate: .inf":        "expected a number",
		"rate: NaN":         "expected a number",
		"rate: 1e999":       "too large",
		"rate:":             "f:2:1: expected a number, found nothing",
		"extra:":            `"extra" has no value`,
		"echo: maybe":       "true or false",
		"timeout: 90":       "with its unit",
		"timeout: -1s":      "with its unit",
		"mode: infuze":      `did you mean "infuse"`,
		"bounds: [1, 2, 3]": "list of 2 values, found 3",
		"tags: a":           "expected a list",
		"values: [a]":       "expected keys and values, found a list",
		"timout: 1s":        `f:2:1: unknown key "timout"; did you mean "timeout"?`,
		"colour: red":       "the choices are address, baud,",
	} {
		failsWith(t, line, must(parse("name: p\n"+line)).Decode(&pump{}), want)
	}
}

func TestDecodeReportsAllFaultsAndFillsTheRest(t *testing.T) {
	var p pump
	faults := Split(must(parse("nme: p\nrate: fast\nbaud: 9600\ntags: [a, [b], c]")).Decode(&p))
	equal(t, "faults, a misspelt key not being missing too", len(faults), 3)
	equal(t, "the rest", []any{p.Baud, p.Tags}, []any{9600, []string{"a", "", "c"}})
	failsWith(t, "absent", Node{}.Decode(&p), `"name" is missing`)
}

func TestDecodeDoesNotWriteThroughADefault(t *testing.T) {
	shared := uint64(1)
	p := pump{Seed: &shared}
	equal(t, "error", must(parse("{name: p, seed: 2}")).Decode(&p), nil)
	equal(t, "seeds", []uint64{shared, *p.Seed}, []uint64{1, 2})
}

func TestFaultsKeepTheirCause(t *testing.T) {
	cause := errors.New("cause")
	equal(t, "is", errors.Is(must(parse("a")).Errorf("x: %w", cause), cause), true)
}

func TestFieldsAndSchemaComeFromTheTags(t *testing.T) {
	example := pump{Wiring: Wiring{9600}, Timeout: time.Second}
	equal(t, "fields", Fields(example)[:2], []Field{
		{Name: "baud", Doc: "The speed.", Default: "9600", index: []int{1, 0}}, {Name: "name", Required: true, index: []int{2}},
	})
	schema := SchemaOf(example)
	equal(t, "baud", schema.Properties["baud"], &Schema{Description: "The speed.", Type: []string{"integer"}, Default: 9600.0})
	equal(t, "enum", schema.Properties["mode"].Enum, []string{"infuse", "withdraw"})
	equal(t, "required", schema.Required, []string{"name"})
}

func TestNearest(t *testing.T) {
	known := []string{"timeout", "every", "dose.ml", "max_protocol_runs", "a", "if"}
	for word, want := range map[string]string{
		"timeuot": "timeout", "EVERY": "every", "dose.lm": "dose.ml", "max_protocol": "max_protocol_runs", "fi": "if", "b": "", "colour": "", "": "",
	} {
		equal(t, word, Nearest(word, known), want)
	}
}
