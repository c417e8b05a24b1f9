package table

import (
	"bytes"
	"encoding/csv"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"labagent/journal"
	"labagent/optimizer/domain"
	"labagent/spec"
)

var awkwardNames = []string{"010", "10", "=HYPERLINK(\"x\")", "-µ", "'+a", "a,b;c"}

func screen(t testing.TB) *domain.Domain {
	t.Helper()
	d, err := domain.New([]domain.Input{
		{Key: "source", Type: domain.Categorical, Names: awkwardNames},
		{Key: "dose.ml", Type: domain.Continuous, Lo: -5, Hi: 5, Unit: "mL"},
	}, []domain.Output{
		{Key: "hplc.yield", Objective: domain.Maximize, Valid: &[2]float64{0, 100}},
		{Key: "hplc.area"},
	}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	return d
}

func inputs(name string, ml float64) spec.Values {
	return spec.Values{"source": spec.Text(name), "dose.ml": spec.Number(ml)}
}

func exported(t testing.TB, format string, runs []journal.Run) []byte {
	t.Helper()
	var file bytes.Buffer
	if err := Export(&file, format, screen(t), runs); err != nil {
		t.Fatal(err)
	}
	return file.Bytes()
}

func everyKindOfRun() []journal.Run {
	yield := map[string]float64{"hplc.yield": 0.123456789012345}
	var runs []journal.Run
	for i, state := range []journal.State{
		{Status: journal.Completed, Outputs: yield, Actual: spec.Values{"dose.ml": spec.Number(-1.2)}},
		{Status: journal.Failed, Blame: journal.BlameCondition, Reason: "=gelled"},
		{Status: journal.Waiting},
		{Status: journal.Waiting, Outputs: yield},
		{Status: journal.Running, Outcome: journal.Completed, Outputs: yield},
		{Status: journal.Completed, Outputs: yield},
		{Status: journal.Failed, Blame: journal.BlameInstrument, Outputs: yield},
		{Status: journal.Completed, Excluded: true, Outputs: yield},
		{Status: journal.Discarded, Outputs: yield},
		{Status: journal.Interrupted},
		{Status: journal.Cancelled},
	} {
		runs = append(runs, journal.Run{ID: i + 1, Source: "bayes", State: state,
			Inputs: inputs(awkwardNames[i%len(awkwardNames)], -1.234), Values: spec.Values{"vial.number": spec.Number(float64(i))}})
	}
	return runs
}

func TestExportsImportBackWithTheirMeaning(t *testing.T) {
	runs := everyKindOfRun()
	yield, none := spec.Values{"hplc.yield": spec.Number(runs[0].Outputs["hplc.yield"])}, spec.Values{}
	want := []Result{
		{Line: 2, Inputs: runs[0].Inputs, Values: yield, Actual: runs[0].Actual},
		{Line: 3, Inputs: runs[1].Inputs, Values: none, Failed: "=gelled"},
		{Line: 4, Inputs: runs[2].Inputs, Values: none, Pending: true},
		{Line: 5, Inputs: runs[3].Inputs, Values: yield, Pending: true},
		{Line: 6, Inputs: runs[4].Inputs, Values: yield},
		{Line: 7, Inputs: runs[5].Inputs, Values: yield},
	}
	for _, format := range []string{"csv", "xlsx"} {
		got, _, err := allResults(exported(t, format, runs), screen(t), Terms{})
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, got, want)
	}
}

func TestExportedTextStaysText(t *testing.T) {
	data, marked := bytes.CutPrefix(exported(t, "csv", everyKindOfRun()), []byte("\uFEFF"))
	rows, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
	if err != nil || !marked {
		t.Fatalf("error %v, byte-order mark %v", err, marked)
	}
	wantEqual(t, strings.Join(rows[0], " "), "id status run_source source dose.ml hplc.yield hplc.area measured_dose.ml blame reason excluded vial.number")
	wantEqual(t, rows[3][3:5], []string{`'=HYPERLINK("x")`, "-1.234"})

	book, err := excelize.OpenReader(bytes.NewReader(exported(t, "xlsx", everyKindOfRun())))
	if err != nil {
		t.Fatal(err)
	}
	for cell, want := range map[string]string{"D2": "010", "D4": awkwardNames[2]} {
		value, _ := book.GetCellValue("Sheet1", cell)
		kind, _ := book.GetCellType("Sheet1", cell)
		formula, _ := book.GetCellFormula("Sheet1", cell)
		if value != want || kind != excelize.CellTypeInlineString || formula != "" {
			t.Errorf("%s holds %q of type %v with formula %q", cell, value, kind, formula)
		}
	}
}

func TestResultsAsPeopleKeepThem(t *testing.T) {
	got, _, err := allResults([]byte("Source,ml,Yield,Failed,Status\nother,9,50,no,done\n010,1,0,clogged,\n"), screen(t), Terms{})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, []Result{
		{Line: 2, Inputs: inputs("other", 9), Values: spec.Values{"hplc.yield": spec.Number(50)}},
		{Line: 3, Inputs: inputs("010", 1), Values: spec.Values{}, Failed: "clogged"},
	})
	if got, _, err = allResults([]byte("source,dose.ml\n10,1\n"), screen(t), Terms{}); err != nil || !got[0].Pending {
		t.Errorf("a table of suggestions gave %v, %v", got, err)
	}
	for text, cause := range map[string]string{
		"source,ml,yeld\n10,1,5":                "no column for hplc.yield",
		"source,ml,yield\n10,1,5\n10,1,500":     "row 3, column C",
		"source,ml,yield,status\n10,1,0,failed": "whose fault",
	} {
		_, _, err := allResults([]byte(text), screen(t), Terms{})
		wantError(t, err, cause)
	}
}

func TestMatches(t *testing.T) {
	vial := Column{Key: "vial.number"}
	values := screen(t).Outputs
	got, _, err := Matches("t", []byte("Number,Vial,Yield\n1,07,12.5\n2,8,\n"), vial, values, Terms{})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, []Match{{2, spec.Number(7), spec.Values{"hplc.yield": spec.Number(12.5)}}})
	for text, cause := range map[string]string{
		"vial,yield\n7,1\n7.0,2": "row 3: vial.number 7 is also in row 2",
		"vial,yield\n,1":         "row 2, column A",
		"vial,yield\n7,failed":   "not a number",
		"vial,yield\n7,101":      "100",
		"vial,height\n7,1":       "no column for hplc.yield, hplc.area",
		"number,yield\n7,1":      "no column for vial.number",
	} {
		_, _, err := Matches("t", []byte(text), vial, values, Terms{})
		wantError(t, err, cause)
	}
}

func TestCandidates(t *testing.T) {
	got, _, err := Candidates("t", []byte("ml,source,yield\n1.5,10,3\n2,other,4\n"), screen(t).Inputs, Terms{})
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, got, []domain.Point{{1, 1.5}, {-1, 2}})
}

func TestDescriptors(t *testing.T) {
	names := []string{"water", "THF"}
	for _, text := range []string{
		"name,polarity,bp\nTHF,0.207,66\nwater,1,100\n",
		"Solvents\n;Name;SMILES;polarity;bp\n0;thf;C1CCOC1;0,207;66\n1;DMF;CN(C)C=O;0,386;153\n2;Water;O;1;100\n",
		"water\t1\t100\nTHF\t0.207\t66\n",
	} {
		got, _, err := Descriptors("t", []byte(text), "solvent", names, nil)
		if err != nil {
			t.Fatal(err)
		}
		wantEqual(t, got, [][]float64{{1, 100}, {0.207, 66}})
	}
	for text, cause := range map[string]string{
		"name,bp\nwater,100":               `no row for "THF"`,
		"name,bp\nwater,100\nTHF,":         "row 3, column B (bp)",
		"name,bp\nwater,1\nTHF,2\nwater,3": "also in row 2",
		"name,smell\nwater,no\nTHF,yes":    "no column of numbers",
	} {
		_, _, err := Descriptors("t", []byte(text), "solvent", names, nil)
		wantError(t, err, cause)
	}
}

func TestDescriptorsSayWhatTheyPassOver(t *testing.T) {
	rows := [][]any{{"name", "bp"}, {"water", 100}, {"DMF", 153}, {"THF", 66}}
	_, reading, err := Descriptors("t", workbook(t, rows, [][]any{{"notes"}}), "solvent", []string{"water", "THF"}, nil)
	if err != nil {
		t.Fatal(err)
	}
	wantEqual(t, reading.PassedOver, []Remark{{"not among the values of solvent", []int{3}}})
	wantEqual(t, reading.UnusedSheets, []string{"Sheet2"})
}

func BenchmarkResults10000(b *testing.B) {
	rng := rand.New(rand.NewPCG(1, 1))
	runs := slices.Repeat(everyKindOfRun()[:1], 10_000)
	for i := range runs {
		runs[i].Inputs = inputs("010", rng.Float64())
		runs[i].Outputs = map[string]float64{"hplc.yield": 100 * rng.Float64(), "hplc.area": float64(rng.IntN(1e5)) / 1000}
	}
	for _, format := range []string{"csv", "xlsx"} {
		data, d := exported(b, format, runs), screen(b)
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if got, _, err := allResults(data, d, Terms{}); len(got) != len(runs) {
					b.Fatal(err)
				}
			}
		})
	}
}

func allResults(data []byte, d *domain.Domain, terms Terms) ([]Result, *Reading, error) {
	rows, reading, err := Results("t", data, d, terms)
	if err != nil {
		return nil, nil, err
	}
	return slices.Collect(rows), reading, nil
}
