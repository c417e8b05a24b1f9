package table

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"reflect"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/unicode"

	"labagent/spec"
)

var reaction = []Column{
	{Key: "solvent", Text: true, Names: []string{"water", "éthanol"}},
	{Key: "heat.celsius", Alias: "T", Unit: "°C"},
	{Key: "hplc.yield", Optional: true},
}

var cleanRows = []spec.Values{
	{"solvent": spec.Text("water"), "heat.celsius": spec.Number(-2.5), "hplc.yield": spec.Number(1.125)},
	{"solvent": spec.Text("éthanol"), "heat.celsius": spec.Number(1200.5)},
}

func valuesOf(t *testing.T, data []byte, want []Column) []spec.Values {
	t.Helper()
	read, err := Read("t", data, want)
	if err != nil {
		t.Fatal(err)
	}
	var rows []spec.Values
	for _, row := range read {
		rows = append(rows, row.Values)
	}
	return rows
}

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got error %v, want one with %q", err, part)
		}
	}
}

func wantEqual[T any](t *testing.T, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %v\nwant %v", got, want)
	}
}

const (
	cleanHeader = "solvent,heat.celsius,hplc.yield\n"
	cleanBody   = "water,-2.5,1.125\néthanol,1200.5,\n"
	clean       = cleanHeader + cleanBody
)

func savedForms() map[string]string {
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.ReplaceAll(clean, ",", "\t"))
	return map[string]string{
		"clean":               clean,
		"byte-order mark":     "\uFEFF" + clean,
		"UTF-16 with tabs":    utf16,
		"Windows line ends":   strings.ReplaceAll(clean, "\n", "\r\n"),
		"old Mac line ends":   strings.ReplaceAll(clean, "\n", "\r"),
		"decimal commas":      "solvent;T;yield\nwater;-2,5;1,125\néthanol;1.200,5;\n",
		"quoted commas":       "solvent,T,yield\nwater,\"-2,5\",\"1,125\"\néthanol,\"1 200,5\",\n",
		"thousands":           cleanHeader + "water,−2.5,1.125\néthanol,\"1,200.5\",n/a\n",
		"title":               "sep=,\nYield, by solvent; \"screen 3\n\n,,\n" + clean,
		"empty rows":          cleanHeader + "\nwater,-2.5,1.125\n , ,\néthanol,1200.5\n,,\n",
		"other columns":       "yield,note,T,,solvent\n1.125,2\" vial,-2.5,,water\n,\"two\nlines\",1200.5,,éthanol\n,see notebook\n",
		"letter case":         " SOLVENT ,Heat Celsius,HPLC_Yield\nWater,-2.5,1.125\nE\u0301thanol,1.2005e3,-\n",
		"units in headings":   "solvent,T [deg C],Yield (%)\nwater,-2.5 ℃,1.125%\néthanol,1200.5,\n",
		"row of units":        cleanHeader + ",°C,mol%\n" + cleanBody,
		"row of dashes":       cleanHeader + ",-,-\n" + cleanBody,
		"row of types":        cleanHeader + "DATA,DATA,DATA\n" + cleanBody,
		"joined tables":       cleanHeader + "water,-2.5,1.125\n" + cleanHeader + "éthanol,1200.5,\n",
		"summary rows":        "n," + cleanHeader + "1,water,-2.5,1.125\n2,éthanol,1200.5,\nMean,,599,1.125\n",
		"days":                cleanHeader + "\nDay 1\nwater,-2.5,1.125\n\nLamp changed, see book\n\nDay 2\néthanol,1200.5,\n",
		"comments":            cleanHeader + "water,-2.5,1.125\n# lamp changed\néthanol,1200.5,\nEnd time:,12:30\nEnd of report\n",
		"trailing separators": cleanHeader + strings.ReplaceAll(cleanBody, "\n", ",\n"),
	}
}

func TestSavedFormsGiveTheCleanTable(t *testing.T) {
	for name, text := range savedForms() {
		t.Run(name, func(t *testing.T) { wantEqual(t, valuesOf(t, []byte(text), reaction), cleanRows) })
	}
}

func TestFaultsNameTheirPlaceAndCause(t *testing.T) {
	for text, parts := range map[string][]string{
		"":                                           {"empty"},
		"solvent;T\nwater;1,234\n":                   {"row 2, column B (T)", "1.234 or 1234"},
		"solvent;T\nwater;1.234\n":                   {"row 2, column B (T)", "1.234 or 1234"},
		"solvent,T,yield\nwater,0.5,\"1,234\"":       {"column C (yield)", "1.234 or 1234"},
		"title\n\nsolvent,T\nwater,hot\n":            {"row 4, column B", `"hot" is not a number`},
		"solvent,T\nwater,\n":                        {"row 2, column B", "a value is needed"},
		"solvent,T\nwater,Inf\nwater,1e999\n":        {"row 2", "row 3"},
		"solvent,T\nwater,10³\nwater,300 K\n":        {"row 2", `"300 K" is not a number in °C`},
		"solvent,T,yield\nwater,1,<0.1\n":            {`"<0.1" is not a number`},
		"solvent,T,yield\nwater,1,85%\n":             {"85 or 0.85"},
		"solvent,T (K)\nwater,300\n":                 {"row 1, column B", "in K but heat.celsius is in °C"},
		"solvent,T\n,K\nwater,300\n":                 {"row 2, column B", "in K but"},
		"solvent,T\nwater,1,5\n":                     {"row 2: 3 cells under a header of 2"},
		"solvent,T,yield\nwater,1,\nwater,1,5,":      {"row 3: 4 cells"},
		"solvent,temp\nwater,1\n":                    {"no column for heat.celsius (T)", "solvent, temp"},
		"solvent,T,T\nwater,1,2\n":                   {"heat.celsius could be column B (T) or column C (T)"},
		"solvent,T\n\xe9thanol,1\n":                  {"row 2, column A", "UTF-8"},
		"solvent,T,n\nwater,1,\"a\nwater,2,b\n":      {"row 2", "quotation mark"},
		"\xD0\xCF\x11\xE0":                           {".xls"},
		"PK\x03\x04 cut short":                       {"xlsx"},
		"solvent,T" + strings.Repeat("\nwater,", 25): {"row 11", "and 15 more"},
	} {
		_, err := Read("t", []byte(text), reaction)
		wantError(t, err, parts...)
	}
}

func TestAColumnsOwnNumbersShowItsThousands(t *testing.T) {
	got := valuesOf(t, []byte("x;y\n1.234;1\n2,5;1\n"), []Column{{Key: "x"}})
	wantEqual(t, got, []spec.Values{{"x": spec.Number(1234)}, {"x": spec.Number(2.5)}})
}

func TestBracketsInAHeadingMayBePartOfTheName(t *testing.T) {
	want := []Column{{Key: "speed", Unit: "rpm"}, {Key: "speed_org", Unit: "m/min"}, {Key: "conc_inorg", Unit: "M"}}
	wantEqual(t, valuesOf(t, []byte("Speed (Org),Conc. (Inorg) [M],Speed (rpm)\n1,2,3\n"), want),
		[]spec.Values{{"speed_org": spec.Number(1), "conc_inorg": spec.Number(2), "speed": spec.Number(3)}})
}

func TestLetterCaseMattersWhereItTellsThingsApart(t *testing.T) {
	want := []Column{{Key: "t"}, {Key: "T"}, {Key: "metal", Text: true, Names: []string{"Co", "CO"}}}
	wantEqual(t, valuesOf(t, []byte("T (K),t (s),Metal\n300,5,CO"), want),
		[]spec.Values{{"T": spec.Number(300), "t": spec.Number(5), "metal": spec.Text("CO")}})
	_, err := Read("t", []byte("T,t,metal\n1,1,co"), want)
	wantError(t, err, "could be CO or Co")
	_, err = Read("t", []byte("p (mPa)\n1"), []Column{{Key: "p", Unit: "MPa"}})
	wantError(t, err, "in mPa but")
	_, err = Read("t", []byte("ml\n1"), []Column{{Key: "a.ml", Optional: true}, {Key: "b.ml", Optional: true}})
	wantError(t, err, "could be a.ml or b.ml")
}

// shownAs is a number with a format's code, or a built-in format's number.
type shownAs struct {
	value  float64
	format any
}

func workbook(t testing.TB, sheets ...[][]any) []byte {
	t.Helper()
	book := excelize.NewFile()
	must := func(err error) {
		if err != nil {
			t.Fatal(err)
		}
	}
	for s, rows := range sheets {
		title := fmt.Sprint("Sheet", s+1)
		_, err := book.NewSheet(title)
		must(err)
		for r, row := range rows {
			for c, value := range row {
				cell, _ := excelize.CoordinatesToCellName(c+1, r+1)
				if shown, ok := value.(shownAs); ok {
					var look excelize.Style
					if code, custom := shown.format.(string); custom {
						look.CustomNumFmt = &code
					} else {
						look.NumFmt = shown.format.(int)
					}
					style, err := book.NewStyle(&look)
					must(err)
					must(book.SetCellStyle(title, cell, cell, style))
					value = shown.value
				}
				must(book.SetCellValue(title, cell, value))
			}
		}
	}
	data, err := book.WriteToBuffer()
	must(err)
	return data.Bytes()
}

func TestWorkbooks(t *testing.T) {
	const whole, grouped, percent, dayMonth, clock = `[Red]0 "degrees %"`, 3, 9, 16, "hh:mm"
	head := []any{"Solvent", "T", "Yield (%)"}
	rows := [][]any{{"Screen 3"}, {}, head, {"water", shownAs{-2.5, whole}, shownAs{0.01125, percent}}, {"éthanol", shownAs{1200.5, grouped}}}
	wantEqual(t, valuesOf(t, workbook(t, [][]any{{"notes"}}, rows), reaction), cleanRows)

	wantEqual(t, valuesOf(t, workbook(t, [][]any{{"x"}, {shownAs{0.123456789012345, whole}}}), []Column{{Key: "x"}}),
		[]spec.Values{{"x": spec.Number(0.123456789012345)}})

	_, err := Read("t", workbook(t, rows, rows), reaction)
	wantError(t, err, "Sheet1", "Sheet2")
	_, err = Read("t", workbook(t, [][]any{{}, head, {"water", shownAs{45047, dayMonth}, shownAs{0.0625, clock}}, {"water", 0.5, "1,234"}}), reaction)
	wantError(t, err, `sheet "Sheet1", row 3, column B (T): "2023-05-01" is a date`, `"1:30:00"`, "1.234 or 1234")
	_, err = Read("t", workbook(t, [][]any{head, {"water", "1.200", "12,5"}}), reaction)
	wantError(t, err, "1.200 or 1200", "as text")
}

// withPart returns a workbook with other content in one of its parts.
func withPart(t *testing.T, data []byte, name string, content []byte) []byte {
	whole, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	var changed bytes.Buffer
	archive := zip.NewWriter(&changed)
	for _, part := range whole.File {
		var err error
		if part.Name != name {
			err = archive.Copy(part)
		} else if w, _ := archive.Create(name); w != nil {
			_, err = w.Write(content)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	archive.Close()
	return changed.Bytes()
}

func TestWorkbookWithoutStyles(t *testing.T) {
	for _, styles := range []string{"", `<styleSheet xmlns="http://schemas.openxmlformats.org/spreadsheetml/2006/main"><cellXfs><xf/></cellXfs></styleSheet>`} {
		data := withPart(t, workbook(t, [][]any{{"x"}, {1.125}}), "xl/styles.xml", []byte(styles))
		wantEqual(t, valuesOf(t, data, []Column{{Key: "x"}}), []spec.Values{{"x": spec.Number(1.125)}})
	}
}

func FuzzWorkbook(f *testing.F) {
	data := workbook(f, [][]any{{"x"}, {shownAs{0.5, "0.0%"}}, {shownAs{1, 16}}})
	parts, _ := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	for _, name := range []string{"xl/styles.xml", "xl/workbook.xml", "xl/sharedStrings.xml", "xl/worksheets/sheet1.xml"} {
		content, _ := fs.ReadFile(parts, name)
		f.Add(name, content)
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		rows, err := Read("t", withPart(t, data, name, content), []Column{{Key: "x"}})
		if (rows == nil) == (err == nil) {
			t.Errorf("got %v and %v", rows, err)
		}
	})
}

func TestOversizedTablesAreRefused(t *testing.T) {
	_, err := Read("t", make([]byte, MaxBytes+1), reaction)
	wantError(t, err, "32 MB")
	_, err = Read("t", []byte("x\n"+strings.Repeat("1\n", maxRows)), []Column{{Key: "x"}})
	wantError(t, err, "200000 rows")

	_, err = Read("t", []byte("x\n"+strings.Repeat("1,", maxRowBytes)), []Column{{Key: "x"}})
	wantError(t, err, "row 2", "1 MB")
	_, err = Read("t", []byte("x"+strings.Repeat(",", maxColumns)), []Column{{Key: "x"}})
	wantError(t, err, "2000 columns")

	var bomb bytes.Buffer
	archive := zip.NewWriter(&bomb)
	if _, err := archive.CreateRaw(&zip.FileHeader{Name: "xl/worksheets/sheet1.xml", UncompressedSize64: 1 << 30}); err != nil {
		t.Fatal(err)
	}
	archive.Close()
	_, err = Read("t", bomb.Bytes(), reaction)
	wantError(t, err, "128 MB", "limit")

	book := excelize.NewFile()
	out, _ := book.NewStreamWriter("Sheet1")
	for line := 1; line < 3000; line++ {
		if err := out.SetRow(fmt.Sprint("BXX", line), []any{1}); err != nil {
			t.Fatal(err)
		}
	}
	out.Flush()
	sparse, _ := book.WriteToBuffer()
	_, err = Read("t", sparse.Bytes(), reaction)
	wantError(t, err, "5000000 cells")
}

func FuzzRead(f *testing.F) {
	for _, text := range savedForms() {
		f.Add([]byte(text))
	}
	f.Add([]byte("[Results]\nWell,Yield,Units\n,450 nm\nA1,<5,%\n\nYield\n,1,2,,1,2\nA,1,2,A,3,4,x\n,5,6,,7,8,y\nMean,2"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if said := readAs(t, data, well, yield, Terms{}); !strings.HasPrefix(said, "refused: t") && !strings.Contains(said, "well from") {
			t.Errorf("no reading and no fault: %s", said)
		}
		if rows, _, err := Descriptors("t", data, "solvent", reaction[0].Names, nil); err == nil && len(rows[0]) != len(rows[1]) {
			t.Errorf("ragged descriptors %v", rows)
		}
		rows, err := Read("t", data, reaction)
		if err != nil {
			return
		}
		for _, row := range rows {
			if x, ok := row.Values["heat.celsius"]; !ok || x.Float()-x.Float() != 0 {
				t.Errorf("row %d has no finite temperature: %v", row.Line, row.Values)
			}
		}
	})
}
