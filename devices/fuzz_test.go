package devices

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"

	"pgregory.net/rapid"

	"labagent/hal"
	"labagent/hal/haltest"
	"labagent/spec"
)

// FuzzReplies replaces one reply of a transcript. Whatever comes, every call
// ends, and gives an error or every declared result, finite.
func FuzzReplies(f *testing.F) {
	transcripts := readTranscripts(f)
	names := slices.Sorted(maps.Keys(transcripts))
	for i := range names {
		f.Add(uint8(i), uint8(i%7), "\x02\x03\xff\x00nan\r\n\x0200S\x03")
	}
	f.Fuzz(func(t *testing.T, which, at uint8, noise string) {
		script := transcripts[names[int(which)%len(names)]]
		replies := map[string]string{}
		for _, c := range script.calls {
			for _, e := range slices.Backward(c.exchanges) {
				if replies[e[0]] == "" {
					replies[e[0]] = e[1]
				}
			}
		}
		asked := -1
		respond := func(request string) string {
			if asked++; asked == int(at) {
				return noise
			}
			return replies[request]
		}
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, &haltest.Port{Respond: respond, Transports: playedChips{respond: respond}}, script.options)
			for _, c := range script.calls {
				results, err := r.try(t.Context(), c.text)
				for _, a := range r.Actions() {
					if err != nil || a.Name != strings.Fields(c.text)[0] {
						continue
					}
					for _, declared := range a.Results {
						if v, ok := results[declared.Name]; !ok || v.IsText() != declared.Text || !declared.Text && !(math.Abs(v.Float()) < overflow) {
							t.Errorf("%s gave %v", c.text, results)
						}
					}
				}
			}
		})
	})
}

func FuzzTemplate(f *testing.F) {
	f.Add(`DOSE {ml:+08.3f} {name} {"a": {ml:X}}`, 1.5, "x")
	f.Fuzz(func(t *testing.T, src string, ml float64, name string) {
		values := spec.Values{"ml": spec.Number(ml), "name": spec.Text(name)}
		request, err := parseRequest(src, "\n", scopeOf(values).Names)
		if err != nil {
			return
		}
		if out, err := request.render(values); err == nil && strings.Count(string(out), "\n") != strings.Count(src, "\n")+1 {
			t.Errorf("%q became %q", src, out)
		}
	})
}

func FuzzProgramAnswer(f *testing.F) {
	f.Add("log\n{\"x\": 1.5, \"error\": 0.1}")
	f.Fuzz(func(t *testing.T, output string) {
		if got, err := readOutput([]byte(output), []group{{validator: Plausible{}.validator("x")}}, hal.TaskPriority); err == nil && !(math.Abs(got["x"].Float()) < overflow) {
			t.Errorf("%q gave %v", output, got)
		}
	})
}

func TestWhatIsStoredIsWhatIsSent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		format := rapid.SampledFrom([]string{"{x}", "{x:.3f}", "{x:.0f}", "{x:d}", "{x:+09.2f}", "{x:.2e}", "{x:.4g}"}).Draw(t, "format")
		request, err := parseRequest(format, "", map[string]spec.Kind{"x": spec.KindNumber})
		if err != nil {
			t.Fatal(err)
		}
		p, asked := hal.Parameter{Name: "x"}, rapid.Float64Range(-1e6, 1e6).Draw(t, "x")
		if err := request.constrain(&p); err != nil {
			t.Fatal(err)
		}
		stored, err := p.Prepare(spec.Number(asked))
		if err != nil || asked != 0 && math.Abs(asked) < 1e-300 { // there the format's step is too small for a float
			return
		}
		out, _ := request.render(spec.Values{"x": stored})
		again, _ := p.Prepare(stored)
		if sent, err := strconv.ParseFloat(string(out), 64); err != nil || sent != stored.Float() || again != stored || (sent == 0) != (asked == 0) {
			t.Fatalf("%v was stored as %v, then %v, and sent as %s", asked, stored, again, out)
		}
	})
}

func TestPumpCarriesEveryPreparedVolume(t *testing.T) {
	ml := newRig(t, nil, "{driver: ne1000, port: /dev/x, diameter_mm: 9, max_ml: 9999}").Actions()[0].Parameters[0]
	rapid.Check(t, func(t *rapid.T) {
		stored, err := ml.Prepare(spec.Number(math.Pow(10, rapid.Float64Range(-6, 3.99).Draw(t, "exponent"))))
		number, unit := inUnits(stored.Float(), "UL", "ML")
		sent, _ := parseCounter("I"+number+"W0"+unit, infuse)
		if err != nil || sent != stored.Float() || len(strings.ReplaceAll(number, ".", "")) > 4 {
			t.Fatalf("%v (%v) goes out as %s%s", stored, err, number, unit)
		}
	})
}
