package table

import (
	"fmt"
	"strings"
	"testing"

	"labagent/optimizer/domain"
	"labagent/spec"
)

var (
	well  = domain.Input{Key: "well", Type: domain.Categorical, Names: []string{"A1", "A2", "A3", "B1", "B2", "B3"}}
	dose  = domain.Input{Key: "dose", Type: domain.Continuous, Hi: 100}
	yield = domain.Output{Key: "yield", Objective: domain.Maximize}
)

func called(column, unit string) domain.Output {
	return domain.Output{Key: "yield", Objective: domain.Maximize, Column: column, Unit: unit}
}

// readAs gives a table's results as "input=yield ...", and then its reading; or else the error.
func readAs(t *testing.T, data []byte, in domain.Input, o domain.Output, terms Terms) string {
	t.Helper()
	d, err := domain.New([]domain.Input{in}, []domain.Output{o}, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	results, reading, err := allResults(data, d, terms)
	if err != nil {
		return "refused: " + err.Error()
	}
	var rows []string
	for _, r := range results {
		rows = append(rows, fmt.Sprintf("%v=%s", r.Inputs[in.Key], describe(valueCell(o.Key, r.Values))))
	}
	return strings.Join(rows, " ") + "\n" + reading.String()
}

// A sample is a table with all its results, or "refused", and something that must be said of it.
type sample struct {
	text, results, says string
}

func wantRead(t *testing.T, in domain.Input, o domain.Output, terms Terms, samples ...sample) {
	t.Helper()
	for _, s := range samples {
		got := readAs(t, []byte(s.text), in, o, terms)
		if !strings.HasPrefix(got, s.results+"\n") && !strings.HasPrefix(got, s.results+": ") || !strings.Contains(got, s.says) {
			t.Errorf("%q gave\n%s\nwant %s, and %q", s.text, got, s.results, s.says)
		}
	}
}

func TestAHeadingNeedsASingleCandidate(t *testing.T) {
	wantRead(t, dose, yield, Terms{},
		sample{"dose,Mean yield,Yield (SD)\n1,20,9", "refused", "no column for yield"},
		sample{"dose,Yield (S.D.)\n1,9", "refused", "no column for yield"},
		sample{"dose,Yield (24 h)\n1,9", "refused", "no column for yield"},
		sample{"dose,Yield (1)\n1,9", "refused", "no column for yield"},
		sample{"dose,\"Yield, crude\"\n1,9", "refused", "no column for yield"},
		sample{"dose,Isolated yield (%),Yield (mg)\n1,20,9", "refused", "column B (Isolated yield (%)) or column C (Yield (mg))"},
		sample{"dose,Yield (min),Yield (max)\n1,20,90", "refused", "could be column B"},
		sample{"dose,Yield (%),Yield (mg)\n1,20,9", "refused", "could be column B"},
		sample{"dose,Yield,YIELD\n1,20,9", "refused", "could be column B"},
		sample{"dose,Yield (SD),Yield (%),Yield notes\n1,9,20,oily", "1=20", "columns not used: Yield (SD), Yield notes"},
		sample{"dose,Yield (mg),Yield\n1,9,20", "1=20", `yield from column C, "Yield"`},
		sample{"Dose in µmol,Yield (mg/(g·h))\n1,20", "1=20", ""})
	wantRead(t, dose, called("", "%"), Terms{},
		sample{"dose,Yield,Yield (mg),Yield (%),Crude yield (%)\n1,7,9,20,30", "1=20", "column D"},
		sample{"dose,Yield (mg)\n1,9", "refused", "in mg but yield is in %"})
	wantRead(t, dose, called("", "furlongs"), Terms{}, sample{"dose,Yield (furlongs)\n1,9", "1=9", ""})
	wantRead(t, dose, called("Yield (crude)", ""), Terms{}, sample{"dose,Yield,Yield (crude)\n1,9,20", "1=20", ""})
	wantRead(t, dose, called("Isolated", ""), Terms{}, sample{"dose,yield,Isolated (%)\n1,90,70", "1=70", ""})
	wantRead(t, dose, domain.Output{Key: "m.area", Objective: domain.Maximize, Column: "Product Area"}, Terms{}, sample{",IS\ndose,Area\n1,9000", "refused", "no column for m.area"})
	wantRead(t, domain.Input{Key: "temp", Type: domain.Continuous, Hi: 99, Unit: "°C"}, yield, Terms{},
		sample{"Temp °C,% Yield\n1,9%", "1=9", ""}, sample{"Temp_C,Yield\n1,9", "1=9", ""},
		sample{"Temp °F,Yield\n1,9", "refused", "in °F but"}, sample{"Temp,Yield A\n1,9", "refused", "no column for yield"})
	for key, heading := range map[string]string{"t": "T", "Co": "CO", "c1ccccc1": "C1CCCCC1"} {
		wantRead(t, domain.Input{Key: key, Type: domain.Continuous, Hi: 9}, yield, Terms{}, sample{heading + ",yield\n1,2", "refused", "no column for " + key})
	}
	for key, heading := range map[string]string{"mn": "Mn", "t_res": "T_RES", "pH": "PH", "x": "X", "conc_mm": "Conc (mM)"} {
		wantRead(t, domain.Input{Key: key, Type: domain.Continuous, Hi: 9}, yield, Terms{}, sample{heading + ",yield\n1,2", "1=2", ""})
	}
}

func TestUnits(t *testing.T) {
	for a, b := range map[string]string{"°C": "deg C", "mL/min": "ml min-1", "M": "mol·L⁻¹", "mM": "mmol/L", "µm": "microns", "mPa·s": "mPas", "wt%": "wt. %", "1/s": "s-1", "a.u.": "AU"} {
		if !sameUnit(a, b) || !isUnit(a) {
			t.Errorf("%s and %s are one unit", a, b)
		}
	}
	for a, b := range map[string]string{"mM": "mm", "µM": "µm", "M": "m", "MPa": "mPa", "ng/uL": "ng/mL", "wt%": "mol%", "K": "°C"} {
		if sameUnit(a, b) {
			t.Errorf("%s and %s are two units", a, b)
		}
	}
	wantRead(t, well, called("Conc.", "ng/mL"), Terms{},
		sample{"Well,Conc.,Conc. units\nA1,412,ng/uL", "refused", "in ng/uL but yield is in ng/mL"},
		sample{"Well,Unit,Conc.\nA1,ng/uL,412", "refused", "in ng/uL but"},
		sample{"Well,Conc.,Units\nA1,412,ng/ml\nA2,,", "A1=412 A2=no value", "in ng/mL"},
		sample{"Well,Conc.,Volume,Units\nA1,412,5,uL", "A1=412", "not used: Volume, Units"},
		sample{"Well,Conc.\n,ng/ml (x10^3)\nA1,412", "refused", "in ng/ml (x10^3) but"})
	wantRead(t, well, yield, Terms{}, sample{"Well,Yield,Unit\nA1,412,mg\nA2,1,g", "refused", "row 3, column B (Yield): the table is in g but yield is in mg"})
}

func TestNamesAreRespelledOnlyWhereNothingElseCanBeMeant(t *testing.T) {
	read := func(name, cell string) string {
		return readAs(t, []byte("k;yield\n"+cell+";1"), domain.Input{Key: "k", Type: domain.Categorical, Names: []string{name, "other"}}, yield, Terms{})
	}
	for cell, name := range map[string]string{
		"thf": "THF", "THF.": "THF", "Water": "water", "k2co3": "K2CO3", "K₂CO₃": "K2CO3", "ethyl_acetate": "ethyl acetate", "p1 l3": "P1-L3",
		"a01": "A1", "c11": "C11", "10": "010", "0,5": "0.5", "NO": "no", "catalyst b": "Catalyst B", "(−)-menthol": "(-)-menthol",
	} {
		if got := read(name, cell); !strings.HasPrefix(got, name+"=1") || !strings.Contains(got, fmt.Sprintf("%q is read as %s", cell, name)) {
			t.Errorf("%s for %s gave %s", cell, name, got)
		}
	}
	for cell, name := range map[string]string{
		"c1ccccc1": "C1CCCCC1", "CC1CCC(C)CC1": "Cc1ccc(C)cc1", "CO": "Co", "NA": "Na", "Hf": "HF", "Cs": "CS", "CO cat": "Co cat", "5 mm": "5 mM", "5mm": "5mM",
		"N-butyl": "n-butyl", "CC.O": "CC-O", "20 C": "-20 C", "1-5 eq": "1.5 eq", "Cl": "Cl-", "(+)-menthol": "(-)-menthol",
	} {
		if got := read(name, cell); !strings.HasPrefix(got, cell+"=1") {
			t.Errorf("%s beside %s gave %s", cell, name, got)
		}
	}
	_, _, err := Descriptors("t", []byte("smiles,bp\nc1ccccc1,80\nO,100"), "solvent", []string{"C1CCCCC1", "O"}, nil)
	wantError(t, err, `no row for "C1CCCCC1"`)
}

func TestBoundsAndWords(t *testing.T) {
	wantRead(t, dose, yield, Terms{},
		sample{"dose,yield\n1,≥90%\n2,> 99\n3,<=5\n4,7", "1=≥90 2=>99 3=≤5 4=7", "rows 2 to 4: yield is a bound"},
		sample{"dose;yield\n1;<0,1", "1=<0.1", ""},
		sample{"dose,yield\n1,≥90%\n2,0.5", "refused", "could be 90 or 0.9"},
		sample{"dose,yield\n<1,5", "refused", `"<1" is not a number`},
		sample{"dose,yield\n1,trace", "refused", `words: {"trace": 0}`},
		sample{"dose,yield\n,5", "refused", "write 0"})
	terms := Terms{Words: map[string]Words{
		"yield": {"trace": new(spec.Bound("<", 1)), "NR": new(spec.Number(0)), "n.d.": nil, "-999": nil},
		"dose":  {"": new(spec.Number(0)), "full": new(spec.Number(100))},
		"well":  {"first": new(spec.Text("A1"))},
	}}
	wantRead(t, dose, yield, terms, sample{"dose,yield\n,Trace\nfull,nr\n3,n.d.\n4,-999", "0=<1 100=0 3=no value 4=no value", `yield: "Trace" is read as <1`})
	wantRead(t, well, yield, terms, sample{"well,yield\nFirst,5", "A1=5", `well: "First" is read as A1`})
}

func TestPercentages(t *testing.T) {
	wantRead(t, dose, called("", "%"), Terms{},
		sample{"dose,yield\n1,20%\n2,0.91\n3,0", "refused", `row 3, column B (yield): "0.91" has no %`},
		sample{"dose,yield\n1,20%\n2,55\n3,0.5", "1=20 2=55 3=0.5", ""})
	rows := [][]any{{"dose", "yield"}, {1, shownAs{0, 9}}, {2, shownAs{0.0025, 9}}, {3, shownAs{1, 9}}}
	for want, got := range map[string]string{
		"1=0 2=0.25 3=100\n": readAs(t, workbook(t, rows), dose, called("", "%"), Terms{}),
		"row 3, column B (yield): \"0.25%\" could be 0.25 or 0.0025; for 0.25, give yield `unit: \"%\"`": readAs(t, workbook(t, rows), dose, yield, Terms{}),
		`row 5, column B (yield): "2.5" has no %`:                                                        readAs(t, workbook(t, append(rows, []any{4, 2.5})), dose, yield, Terms{}),
	} {
		if !strings.Contains(got, want) {
			t.Errorf("got %s\nwant %s", got, want)
		}
	}
}

func TestInstrumentsHeaders(t *testing.T) {
	wantRead(t, well, yield, Terms{},
		sample{"Well,Yield,Size\n,/ml (x10^6),(microns)\nA1,6.1,14", "A1=6.1", "in /ml (x10^6)"},
		sample{"Well,Yield\n,0s\n,25.1 °C\nA1,0.061", "A1=0.061", "rows 2, 3 passed over: it describes the columns"},
		sample{"Well,Yield\n,0.5\nA1,0.061", "refused", "row 2, column A (Well): a value is needed"},
		sample{"Well,Yield,\n,SD,Mean\nA1,2,60", "refused", `stands over "SD" and "Mean"`},
		sample{"Well,Yield\n,SD\nA1,2", "refused", "does not hold yield itself"},
		sample{"Well,Results,\n,Time,Yield\nA1,2,60", "A1=60", "column C"},
		sample{strings.Repeat("Setting,5\n", 300) + "Well,Yield\nA1,6", "A1=6", ""})
	wantRead(t, well, called("Yield Mean", ""), Terms{}, sample{"Well,Yield,\n,SD,Mean\nA1,2,60", "A1=60", "column C"})
	wantRead(t, well, called("Product Area", ""), Terms{}, sample{",Standard,,Product,\nWell,RT,Area,RT,Area\nA1,1.1,500,2.2,60", "A1=60", "column E"})
}

func TestSections(t *testing.T) {
	const results = "Well,Yield\nA1,12\nA2,34\n"
	wantRead(t, well, yield, Terms{},
		sample{"[Results]\n" + results + "\n[Method]\nName,Value\nColumn,C18\nFlow,1.0", "A1=12 A2=34", "rows 7 to 9 passed over: another section"},
		sample{results + "[Method]\nFlow,1.0\n\nA3,5,6", "A1=12 A2=34", ""},
		sample{results + "\nMethod\n\nFlow,1.0\nColumn,C18", "A1=12 A2=34", ""},
		sample{results + "\nWell,Height\nA1,7\n\nA2,8", "A1=12 A2=34", ""},
		sample{results + "\nStandards\nWell,Yield\nB1,100", "A1=12 A2=34", ""},
		sample{"[Standards]\nWell,Yield\nB1,100\n\n[Samples]\n" + results, "A1=12 A2=34", "row 3 passed over"},
		sample{results + "\nStandards\nB1,100\n\nSamples\nB2,5", "A1=12 A2=34 B2=5", "row 6 passed over"},
		sample{results + "\nPlate 2\nWell,Yield\nB1,5", "A1=12 A2=34 B1=5", "the header again"},
		sample{results + "\nDay 2\nZ9,1\nB1,5", "A1=12 A2=34 Z9=1 B1=5", ""},
		sample{results + "\nZ9,1", "A1=12 A2=34 Z9=1", ""},
		sample{results + "Mean,23\nSD,15", "A1=12 A2=34", "rows 4, 5 passed over: a summary"},
		sample{results + "\nB1,oily", "refused", "row 5"},
		sample{"[Detector A]\n" + results + "\n[Detector B]\n" + results, "refused", "rows 2 and 7 each begin a table"},
		sample{results + "\nYield,Well\n5,B1", "refused", "rows 1 and 5 each begin a table"})
	wantRead(t, dose, yield, Terms{},
		sample{"Entry,dose,yield\n1,1,2\n\n[Ni]\n2,3,4", "1=2 3=4", ""},
		sample{"[Peaks]\ndose,yield\n1,2\n\n[Spectrum]\n200,0.1", "1=2", ""},
		sample{"dose,Replicate,yield\n1,1,50\n1,2,60\n1,Mean,55\n1,SD (n=2),7.1", "1=50 1=60", "rows 4, 5 passed over: a summary"},
		sample{"Operator,dose,yield,Crystals\nSD,1,50,good\nMax,2,60,average", "1=50 2=60", ""},
		sample{"dose,yield\n1,2\n\nlots,5", "refused", "row 4, column A"},
		sample{"Name,dose,yield\nBlank 1,,0\nfirst,1,2\nstandard,2,3", "1=2 2=3", "row 4: labelled as a blank or a standard"},
		sample{"Sample Type,dose,yield\nUnknown,1,2\nCheck Standard,2,3", "1=2", "row 3 passed over: a blank or a standard"})
}

func TestPlateGrids(t *testing.T) {
	const grid = ",1,2,3\nA,0.06,0.74,1.10\nB,0.31,,0.95\n"
	const wells = "A1=0.06 A2=0.74 A3=1.1 B1=0.31 B3=0.95"
	wantRead(t, well, yield, Terms{},
		sample{"Yield,,,\n,,,\n" + grid, wells, `yield from the plate grid, "Yield"`},
		sample{"Yield" + grid + "C,0.04,0.04,0.04", wells, "row 4 passed over: only the wells"},
		sample{"Mode,Yield\nTemperature: 25 °C\n<>" + grid + "\nEnd Time:,12:00", wells, ""},
		sample{"Dilution\n,1,2\nA,9,9\n\nYield\n" + grid, wells, "not used: Dilution"},
		sample{";;01;02\n;B;0,5;1,25;yield", "B1=0.5 B2=1.25", ""},
		sample{"Fluorescence\n" + grid, "refused", "no plate grid for yield"},
		sample{"Yield\n" + grid + "Yield\n" + grid, "refused", "two plate grids"},
		sample{"Yield\n,1,2\nA,0.5,OVER", "refused", `well A2 of "Yield": "OVER" is not a number`},
		sample{"Yield\n,1,2\nA,0,5,1,2", "refused", "decimal comma"},
		sample{"Label: Yield\nFlashes,25\nTemperature: 25 °C\n<>" + grid, wells, ""},
		sample{"Signal,Yield\n\nDilution\n" + grid, "refused", `titles are ["Dilution"]`})
	wantRead(t, well, called("600", ""), Terms{},
		sample{"450,,,,600\n,1,2,,,1,2\nA,0.1,0.2,,A,1.1,1.2", "A1=1.1 A2=1.2", "not used: 450"},
		sample{"Wavelengths,450,600\n\n450\n,1,2\nA,0.1,0.2\n\nRead 2:600\n,1,2\nA,1.1,1.2", "A1=1.1 A2=1.2", ""},
		sample{"Results\n,1,2\nA,0.1,0.2,450\n,1.1,1.2,600\nB,0.3,0.4,450\n,1.3,1.4,600", "A1=1.1 A2=1.2 B1=1.3 B2=1.4", ""})
}

func TestLateResultsAsInstrumentsWriteThem(t *testing.T) {
	vial := Column{Key: "vial.number", Outside: func(n float64) string { return map[bool]string{true: "outside the rack"}[n > 24] }}
	named := Column{Key: "vial.name", Text: true, Names: []string{"c_1_vial1", "c_2_vial2"}}
	for _, c := range []struct {
		key Column
		sample
	}{
		{vial, sample{"Vial,Yield\nVial 1,5\n#2,6", "1=5 2=6", "rows 2, 3: the word or sign"}},
		{vial, sample{"Vial No.,Yield\n1,5\n2,", "1=5", "row 3 passed over: no result yet"}},
		{vial, sample{"Vial,Yield\n91,n.d.\n1,5\n91,0", "1=5", "rows 2, 4 passed over: outside the rack"}},
		{vial, sample{"Name,Vial,Yield,Method\nblank,1,0,standard\nsample,2,5,standard\nStd 10 uM,,9,standard", "2=5", "rows 2, 4 passed over: a blank or a standard"}},
		{vial, sample{"Name,Vial,Yield\nMeCN blank,1,0\nSST,3,9\nblank-screen_2_vial2,2,5", "2=5", "rows 2, 3 passed over"}},
		{named, sample{"Injection,Yield\nc_1_vial1,5", "", "rename the heading to vial.name"}},
		{vial, sample{"Vial,Yield\nRack 1,5", "", `"Rack 1" is not a number`}},
		{named, sample{"Sample ID,Sample Name,Vial,Yield\n7,QC low,91,0\n8,C_2_VIAL2,2,6", "c_2_vial2=6", "column B"}},
	} {
		matches, reading, err := Matches("t", []byte(c.text), c.key, []domain.Output{yield}, Terms{})
		var rows []string
		for _, m := range matches {
			rows = append(rows, fmt.Sprintf("%v=%v", m.Key, m.Values["yield"]))
		}
		if said := fmt.Sprint(reading, err); strings.Join(rows, " ") != c.results || !strings.Contains(said, c.says) {
			t.Errorf("%q gave %v and %s", c.text, rows, said)
		}
	}
}
