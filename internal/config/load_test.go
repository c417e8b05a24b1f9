package config

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"labagent/devices"
	"labagent/hal"
	"labagent/internal/procedure"
	"labagent/optimizer"
	"labagent/optimizer/grid"
	"labagent/optimizer/random"
	"labagent/spec"
)

func stockParts() Parts {
	stock := random.Type() // in the default's place: no test here samples
	stock.Name, stock.ModelBased = defaultOptimizer, true
	return Parts{devices.All(), []optimizer.Type{stock, grid.Type(), random.Type()}, hal.NewBench(hal.WallClock{})}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func fullBench() *Bench { return must(Load("testdata/bench.yaml", stockParts())) }

// edited returns the full bench with pairs of old and new text replaced, in
// whichever of its files holds the old.
func edited(t testing.TB, pairs ...string) Source {
	t.Helper()
	s := Source{Path: "bench.yaml", Files: map[string][]byte{}}
	names := []string{"bench.yaml", "oven.yaml", "solvents.csv", "candidates.csv", "earlier.csv"}
	for _, name := range names {
		s.Files[name] = must(os.ReadFile(filepath.Join("testdata", name)))
	}
	for pair := range slices.Chunk(pairs, 2) {
		i := slices.IndexFunc(names, func(name string) bool { return strings.Contains(string(s.Files[name]), pair[0]) })
		if i < 0 {
			t.Fatalf("no file holds %q", pair[0])
		}
		s.Files[names[i]] = []byte(strings.Replace(string(s.Files[names[i]]), pair[0], pair[1], 1))
	}
	s.Text = s.Files["bench.yaml"]
	return s
}

func restored(t testing.TB, pairs ...string) *Bench {
	t.Helper()
	b, err := Read(edited(t, pairs...), stockParts())
	if err != nil {
		t.Fatal(err)
	}
	return b
}

func faultsOf(s Source) []error {
	_, err := Read(s, stockParts())
	return spec.Split(err)
}

func equal[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s = %v, want %v", what, got, want)
	}
}

func taskNamed(p *Protocol, name string) *procedure.Task {
	return must(named("task", name, slices.Collect(procedure.All(p.WithCleanup()...)), func(t *procedure.Task) string { return t.Name }))
}

func TestLoadReadsEveryPart(t *testing.T) {
	b := fullBench()
	equal(t, "warnings", b.Warnings, nil)
	equal(t, "safe order", b.SafeOrder, []*Device{b.Device("oven"), b.Device("rig")})
	equal(t, "supplies", b.Supplies, []*procedure.Supply{{Name: "vials", Numbered: true, From: 2, To: 24}, {Name: "stock", Amount: 50, Unit: "mL"}})
	equal(t, "alerts", b.Alerts, Alerts{WebhookEnv: "LAB_WEBHOOK", HeartbeatEvery: 10 * time.Minute})
	lock := b.Interlocks[0]
	equal(t, "interlock", fmt.Sprint(lock.Every, lock.MaxAge, lock.BlamesPoint, lock.Require), "2s 10s true bar < 8")
	equal(t, "seed", *b.Campaigns[0].Seed, 1<<64-1)
	equal(t, "data", string(b.Campaigns[1].Data), "x,base,Yield (%)\n1,TEA,40\n")
	equal(t, "candidates", len(b.Protocol("outside").Domain.Candidates), 3)

	p := b.Protocol("blend")
	equal(t, "devices", must(b.Plan(b.Campaigns[0].Submission)).instruments, b.Devices)
	equal(t, "names", p.Domain.Inputs[3].Names, []string{"water", "010"})
	equal(t, "descriptors", p.Domain.Inputs[3].Descriptors, [][]float64{{1, 100}, {0.65, 78}})
	equal(t, "linear constraints", len(p.Domain.Linear), 1)
	equal(t, "group", p.Domain.Groups[0].Members, []int{0, 1})
	equal(t, "measured", fmt.Sprint(p.Measured), "[{nacl dose_nacl.ml} {kcl dose_kcl.ml}]")
	equal(t, "fed by a constant", fmt.Sprint(taskNamed(p, "rinse").Verb.(*procedure.Call).With), "[{ml rinse.ml}]")
	equal(t, "wait", must(taskNamed(p, "drain").Verb.(*procedure.Wait).Seconds.Number(nil)), 90)
	equal(t, "until", taskNamed(p, "settle").Verb.(*procedure.Call).Until.Names(), []string{"settle.degrees", "heat.celsius"})
	equal(t, "own values in compute", taskNamed(p, "score").Verb.(*procedure.Compute).Values[1].Formula.Names(), []string{"hplc.yield", "score.volume"})
	prompt := taskNamed(p, "hplc").Verb.(*procedure.Manual).Prompt(spec.Values{"vial.number": spec.Number(7), "nacl": spec.Number(1.5)})
	equal(t, "prompt", prompt, "Vial 7, 1.50 mL")
}

func TestRestoreNeedsNoDisk(t *testing.T) {
	b := fullBench()
	equal(t, "files", slices.Sorted(maps.Keys(b.Source.Files)), []string{"candidates.csv", "earlier.csv", "oven.yaml", "solvents.csv"})
	t.Chdir(t.TempDir())
	again := must(Read(b.Source, stockParts()))
	equal(t, "meaning", meaningOf(again), meaningOf(b))
}

func TestEachWritesOutOneCopyPerEntry(t *testing.T) {
	p := fullBench().Protocol("blend")
	add := taskNamed(p, "add_kcl")
	equal(t, "if", add.If.Canonical(), "kcl > 0")
	equal(t, "else", fmt.Sprint(add.Else), "[{dose_kcl.ml 0}]")
	equal(t, "field", fmt.Sprint(taskNamed(p, "select_kcl").Verb.(*procedure.Call).With), "[{port 3}]")
	equal(t, "short name", taskNamed(p, "sane_kcl").Verb.(*procedure.Check).Condition.Names(), []string{"dose_kcl.ml"})
}

func TestEachNestsAndKeepsTheMeaningOfFields(t *testing.T) {
	b := must(Read(Source{Path: "f", Text: []byte(`
protocols:
  p:
    constants: {a_ml: 1, b_ml: 2}
    tasks:
      - name: row
        each: {a: {k: -3, sum: 1 + 1}, b: {k: 4, sum: 2 + 2}}
        tasks:
          - {name: base, compute: {v: =$k^2 + 2*$sum + $each_ml}}
          - {name: cell, each: [1, 2], compute: {v: =base.v * $each + $k}}
          - {name: total_$each, compute: {v: =cell_1.v + cell_2.v}}
    outputs: [{key: total_b.v, objective: minimize}]
`)}, stockParts()))
	p := b.Protocol("p")
	values := maps.Clone(p.Constants)
	for compute, task := range procedure.Verbs[*procedure.Compute](p.Tasks...) {
		values[task.Name+".v"] = must(compute.Values[0].Formula.Value(values))
	}
	equal(t, "base_a", values["base_a.v"].Float(), 9+4+1)
	equal(t, "cell_b_2", values["cell_b_2.v"].Float(), 26*2+4)
	equal(t, "total_a", values["total_a.v"].Float(), 14*3-6)
}

func TestInputsAreKeptToWhatTheFormatCarries(t *testing.T) {
	resolutionWith := func(pairs ...string) float64 {
		return restored(t, pairs...).Protocol("blend").Domain.Inputs[2].Resolution
	}
	equal(t, "one decimal", resolutionWith(), 0.1)
	equal(t, "whole numbers", resolutionWith("{celsius: {", "{celsius: {integer: true, ", "{celsius:.1f}", "{celsius}"), 1)
	equal(t, "three digits", resolutionWith("{celsius:.1f}", "{celsius:.2e}"), 0.1)
	equal(t, "three digits over decades", resolutionWith("{celsius:.1f}", "{celsius:.2e}", "[30, 90]", "[0.001, 90], scale: log"), 0)
}

// Each edit makes one mistake, which must give one fault, on its line.
func TestOneMistakeGivesOneFault(t *testing.T) {
	for _, c := range []struct{ old, new, want, line string }{
		{"driver: text\n", "driver: txet\n", `did you mean "text"`, ""},
		{"  oven: {", "  oven.2: {driver: multiplier}\n  oven: {", "cannot name a device", ""},
		{"profile: oven.yaml", "profile: none.yaml", "does not exist", ""},
		{"[oven, rig]", "[oven, oven]", "listed twice", ""},
		{"from: 2, to: 24", "from: 30, to: 24", "count up", ""},
		{"to: 24", "to: 24, amount: 3", "either numbered", ""},
		{"read: rig.read", "read: rig.spare", "not a reading", ""},
		{"bar < 8", "bra < 8", `did you mean "bar"`, ""},
		{"bar < 8", "1 < 8", "guards nothing", ""},
		{"every: 2s, blame", "every: 2s, max_age: 1s, blame", "longer than every", ""},
		{"every: 2s, blame", "every: 2, blame", "with its unit", ""},
		{"webhook_env: LAB_WEBHOOK", "webhook: 'https://me:pw@example.org'", "holds a secret", ""},
		{"webhook_env: LAB_WEBHOOK", "webhook_env: 'https://example.org'", "environment variable", ""},

		{"rinse.ml: 2", "rinse.ml: 9", "above the maximum of 5", ""},
		{"rinse.ml: 2", "rinse.ml: much", "takes a number", ""},
		{"total: 6", "total: =2*3", "plain value", ""},
		{"[30, 90]", "[30, 120]", "goes beyond what oven.heat can take", ""},
		{"[30, 90]", "[90, 30]", "lower bound comes first", ""},
		{"[30, 90]", "[30]", "list of 2", ""},
		{"[30, 90]", "[30, 90], step: 0.25", "cannot carry the value 30.25", ""},
		{"type: continuous, bounds: [30, 90]", "type: discrete, values: [30, 40.04]", "would go out as 40", ""},
		{"type: continuous, bounds: [30, 90]", "type: discrete, bounds: [30, 90]", "has values, and no bounds", ""},
		{"type: continuous, bounds: [30, 90]", "type: contnuous, bounds: [30, 90]", `did you mean "continuous"`, ""},
		{"[1, 5]", "[1, 1]", "listed twice", ""},
		{"[1, 5]", "[1, 5 min]", "expected a number", ""},
		{"      - {key: minutes", "      - {key: total, type: discrete, values: [1]}\n      - {key: minutes", "already the name", ""},
		{"        if: $each > 0\n        else: {dose.ml: 0}\n", "", "skip the task with if", "- key: $each"},
		{"010,0.65,78\n", "", `no row for "010"`, "key: solvent"},

		{"nacl + kcl <= total", "nacl + kcl = total", "compare with ==", ""},
		{"nacl + kcl <= total", "nacl + kcl >= 11", "", ""},
		{"nacl + kcl <= total", "probe.bar < 3", "known only after the run", ""},
		{`solvent == "water"`, `solvent == "watr"`, `did you mean "water"`, ""},
		{`solvent == "water"`, `solvent == water`, "text goes in quotes", ""},
		{"choose: *salts", "choose: [nacl, kci]", `did you mean "kcl"`, ""},
		{"max_count: 2", "max_count: 2.7", "whole number", ""},

		{"take: vials", "take: vial", `did you mean "vials"`, ""},
		{"take: vials", "take: vials, amount: 1.5", "whole number", ""},
		{"take: vials", "take: vials, wait: 1s", "one verb", ""},
		{"take: vials", "take: vials, samples: 2", "goes with run", ""},
		{", amount: =nacl + kcl", "", "say how much", ""},
		{"amount: =nacl + kcl", "amount: nacl + kcl", "starts with =", ""},
		{"amount: =nacl + kcl", "amount: =probe.bar", "has not run at this point", ""},
		{"amount: =nacl + kcl", "amount: =min(nacl, kcl)", "quote this formula", ""},
		{"amount: =nacl + kcl", "amount: =solvent", "is text", ""},
		{"name: draw", "name: vial", "already called vial", ""},
		{"run: rig.label", "run: rig.lable", `did you mean "label"`, ""},
		{"run: rig.read, samples", "run: gir.read, samples", "unknown device", ""},
		{", with: {name: =solvent}", "", "needs a value for name", ""},
		{"{name: =solvent}", "{nme: =solvent}", `did you mean "name"`, ""},
		{"{name: =solvent}", "{name: =solvent}, retries: 1", "never be sent twice", ""},
		{"{name: =solvent}", "{name: =solvent}, samples: 3", "not a reading", ""},
		{"        if: $each", "        retries: 1\n        if: $each", "rig.dose must never be sent twice", ""},
		{"kcl: {port: 3}", "kcl: {port: 9}", "above the maximum of 8", "name: select"},
		{"dose.ml < 6", "dose.lm < 6", "did you mean", ""},
		{"else: {dose.ml: 0}", "else: {dose.lm: 0}", "did you mean", ""},
		{"run: oven.heat}", "run: oven.heat, with: {celsius: 50}}", "fed twice", ""},
		{"          - {name: settle", "          - {name: cool, run: oven.heat, with: {celsius: 20}}\n          - {name: settle", "both act on oven", ""},
		{"          - {name: heat,", "          - {name: early, compute: {x: 1}}\n          - {name: late, wait: =early.x}\n          - {name: heat,", "runs at the same time", "name: late"},
		{", timeout: 20m", "", "needs a timeout", ""},
		{"timeout: 20m", "timeout: 20s", "cannot be finished", ""},
		{"wait: 90s", "wait: 90", "with its unit", ""},
		{"wait: 90s", "wait: =probe.bar", "cleanup cannot read", ""},
		{"wait: 90s", "manual: Wash the vial", "unattended", ""},
		{"wait: 90s}\n    outputs:", "compute: {v: 1}}\n    outputs:\n      - {key: drain.v}", "a value of the cleanup", "key: drain.v"},
		{"wait: 90s", "take: vials", "cannot depend on a supply", ""},
		{"{vial.number}", "{vial.numbr}", `did you mean "vial.number"`, ""},
		{"volume: =dose_nacl.ml", "volume: =dose_nacl.l", "did you mean", ""},
		{"volume: =dose_nacl.ml", "volume: dose_nacl.ml", "starts with =", ""},
		{"samples: 5,", "samples: 5, if: minutes > 1,", "when probe is skipped", "key: probe.bar_sd"},

		{"with: {port: $port}", "with: {port: =port}", "as in $port", ""},
		{"safe_order:", "constraints: [nacl < 1]\nsafe_order:", "belongs in a protocol", ""},
		{"    description: Salts", "    interlocks: []\n    description: Salts", "belongs at the top", ""},
		{"    seed:", "    optimizer: {type: grid}\n    seed:", "belongs in the protocol", ""},

		{"key: probe.bar_sd", "key: probe.bar_ds", `did you mean "probe.bar_sd"`, ""},
		{"key: probe.bar_sd", "key: mark.name", "is text", ""},
		{"key: probe.bar_sd", "key: minutes", "already the name", ""},
		{", target: 80", "", "go together", ""},
		{"type: random", "type: rnadom", `did you mean "random"`, ""},
		{"type: random", "type: random, p_ia: 1", `did you mean "p_ai"`, ""},
		{"[probe.bar]", "[probe.baz]", `did you mean "probe.bar"`, ""},
		{"{type: grid}", "grid", "as in optimizer: {type: grid}", ""},

		{"name: weekend", "name: ../weekend", "cannot name a campaign", ""},
		{"name: table", "name: weekend", "another campaign", "protocol: outside"},
		{"protocol: blend", "protocol: blnd", `did you mean "blend"`, ""},
		{"runs: 4", "runs: 1001", "from 1 to 1000", ""},
		{"runs: 4", "runs: 0", "at least 1", ""},
		{"score.rate > 50", "score.rte > 50", `did you mean "score.rate"`, ""},
		{"ai_history_size: 5", "ai_history_size: lots", "must be a number", ""},
		{"optimizer_overrides", "optimizer_override", `did you mean "optimizer_overrides"`, ""},
		{"1,TEA,40", "1,TEA,forty", "earlier.csv", "data: earlier.csv"},
	} {
		source := edited(t, c.old, c.new)
		text := string(source.Text)
		at := strings.Index(text, c.line)
		if c.line == "" {
			at = strings.Index(string(edited(t).Text), c.old)
		}
		faults := faultsOf(source)
		if line := 1 + strings.Count(text[:at], "\n"); len(faults) != 1 || position(faults[0]).Line != line || !strings.Contains(faults[0].Error(), c.want) {
			t.Errorf("%q -> %q: want one fault with %q on line %d, got %q", c.old, c.new, c.want, line, faults)
		}
	}
}

func TestEveryMisspeltKeyGivesOneFault(t *testing.T) {
	known := map[string]bool{}
	for _, shape := range fileShapes() {
		for _, field := range spec.Fields(shape) {
			known[field.Name] = true
		}
	}
	ownName := regexp.MustCompile(`^(read:\n|name: \{text)`) // of an action, and of a parameter
	source := edited(t)
	text := string(source.Text)
	for _, m := range regexp.MustCompile(`(\w+):\s`).FindAllStringSubmatchIndex(text, -1) {
		if key := text[m[2]:m[3]]; known[key] && !ownName.MatchString(text[m[2]:]) {
			source.Text = []byte(text[:m[3]] + "x" + text[m[3]:])
			line := 1 + strings.Count(text[:m[2]], "\n")
			if faults := faultsOf(source); len(faults) != 1 || position(faults[0]).Line != line || !strings.Contains(faults[0].Error(), `did you mean "`+key+`"`) {
				t.Errorf("line %d, %sx: got %q", line, key, faults)
			}
		}
	}
}

func TestFaultsComeAllAtOnceInFileOrder(t *testing.T) {
	var lines []int
	for _, fault := range faultsOf(edited(t,
		"name: table", "name: a/b", "valid: [0, 100]", "valid: [100, 0]", "wait: 90s", "wait: soon",
		"[1, 5]", "[1, 1]", "bar < 8", "bar <", "amount: 50", "amount: -1", "run: oven.heat", "run: oven.cool",
	)) {
		lines = append(lines, position(fault).Line)
	}
	equal(t, "lines", lines, []int{32, 35, 54, 74, 82, 84, 105})
}

func TestLikelyMistakesAreWarnings(t *testing.T) {
	for want, pairs := range map[string][]string{
		"some runs will fail, such as with nacl":    {"      - {name: hold", "      - {name: more, run: rig.dose, with: {ml: =nacl + 3}}\n      - {name: hold"},
		"1 of the 3 candidates will never be tried": {"3,DBU", "30,DBU"},
		"nothing is optimized":                      {"objective: target, target: 80", "valid: [0, 100]", "{type: grid}", "{type: bayes}"},
		"retries changes nothing":                   {"take: vials", "take: vials, retries: 1"},
		"uses the device idle":                      {"  oven: {", "  idle: {driver: multiplier}\n  oven: {"},
		"takes from the supply caps":                {"  stock:", "  caps: {to: 9}\n  stock:"},
		"stand idle while hplc":                     {"runs: 4", "runs: 1", "      - {same_in_batch: heat.celsius}\n", ""},
		"the run keeps the bench":                   {"      - {name: score", "      - {name: last, run: rig.read}\n      - {name: score"},
		"at most 3 different points":                {"data: earlier.csv", "max_protocol_runs: 4"},
		"runs until it is cancelled":                {"    max_protocol_runs: 20\n", "", "stop_when:", "owner:"},
		"will still wait for a person":              {"seed:", "on_interrupt: retry\n    seed:"},
		"minutes feeds no parameter":                {"=minutes * 60", "1m", `manual: "Vial {vial.number}, {nacl:.2f} mL", values: [yield]`, "compute: {yield: 1}"},
		"ends after its 1 protocol_run":             {"data: earlier.csv", "optimize: false, max_protocol_runs: 2, protocol_run_parameters: [{x: 1, base: TEA}]"},
	} {
		if warnings := restored(t, pairs...).Warnings; len(warnings) != 1 || !strings.Contains(warnings[0].Error(), want) || position(warnings[0]).Line == 0 {
			t.Errorf("want one placed warning with %q, got %q", want, warnings)
		}
	}
}

func TestFilesPastALimitAreRefused(t *testing.T) {
	list := func(n int) string {
		names := make([]string, n)
		for i := range names {
			names[i] = fmt.Sprint("n", i)
		}
		return "[" + strings.Join(names, ", ") + "]"
	}
	nested := "{name: w, wait: 1s}"
	for i := range 12 {
		nested = fmt.Sprintf("{name: g%d, each: %s, tasks: [%s]}", i, list(10), nested)
	}
	for want, protocol := range map[string]string{
		"limit of 5000 tasks": "tasks: [" + nested + "]",
		"limit of 200":        "inputs: [{key: $each, each: " + list(201) + ", type: discrete, values: [1]}]",
		"limit is 10000":      "inputs: [{key: x, type: categorical, values: " + list(10001) + "}]",
		"or 4 MB":             "tasks: [{name: t, each: {a: {f: " + strings.Repeat("x", 1e5) + "}}, manual: " + strings.Repeat("$f ", 1e4) + "}]",
	} {
		if faults := faultsOf(Source{Path: "f", Text: []byte("protocols: {p: {" + protocol + "}}")}); len(faults) != 1 || !strings.Contains(faults[0].Error(), want) {
			t.Errorf("want one fault with %q, got %.300q", want, faults)
		}
	}
}

func FuzzRead(f *testing.F) {
	source := edited(f)
	f.Add(source.Text)
	f.Add([]byte("protocols: {p: {inputs: [{key: x, type: discrete, values: [1]}], outputs: [{key: y}]}}\ncampaigns: [{name: c, protocol: p}]"))
	f.Fuzz(func(t *testing.T, text []byte) {
		source.Text = text
		loadsOrSaysWhere(t, source)
	})
}

// Whatever stands in a value's place, the answer is a bench that plans, or placed faults.
func TestAnyValueInAnyPlace(t *testing.T) {
	source := edited(t)
	text := string(source.Text)
	odd := []string{"[]", "{}", "''", "null", "-1", "0", "=1/0", "[[x]]", "{a: {b: c}}", "$each", "1e300", "rig.read", ""}
	for i, m := range regexp.MustCompile(`(?:: |\[|, |- )([\w.=$]+)[,}\]\n]`).FindAllStringSubmatchIndex(text, -1) {
		for k := range 2 {
			source.Text = []byte(text[:m[2]] + odd[(2*i+k)%len(odd)] + text[m[3]:])
			loadsOrSaysWhere(t, source)
		}
	}
}

func loadsOrSaysWhere(t *testing.T, source Source) {
	b, err := Read(source, stockParts())
	for _, fault := range spec.Split(err) {
		if position(fault).Line == 0 {
			t.Errorf("fault with no position: %v", fault)
		}
	}
	if err != nil {
		return
	}
	for _, p := range b.Protocols {
		for task := range procedure.All(p.WithCleanup()...) {
			facts(task) // panics on a formula that was left out
		}
	}
	for _, campaign := range b.Campaigns {
		must(b.Plan(campaign.Submission)).Meaning()
	}
}

func BenchmarkLoad(b *testing.B) {
	source := edited(b)
	for b.Loop() {
		must(Read(source, stockParts()))
	}
}
