//go:build office

package table

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"labagent/spec"
)

func runIn(t *testing.T, dir, program string, args ...string) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir = dir
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", program, err, out)
	}
}

// resave has LibreOffice open files and save them in the folder "saved".
func resave(t *testing.T, dir, format string, args ...string) {
	t.Helper()
	runIn(t, dir, "soffice", slices.Concat([]string{"--headless", "-env:UserInstallation=file://" + dir + "/profile", "--convert-to", format, "--outdir", "saved"}, args)...)
}

func contentOf(t *testing.T, path ...string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestWorkbooksOfScriptsAndLibreOffice(t *testing.T) {
	dir := t.TempDir()
	runIn(t, dir, "/usr/bin/python3", "-c", string(contentOf(t, "testdata/workbooks.py"))) // Debian's Python has the two libraries
	made, _ := filepath.Glob(dir + "/*.xlsx")
	resave(t, dir, "xlsx", made...)

	const numbers, never = "1=0 2.5=41.23456789 4=<5\nt, sheet \"Results\"", "column B (Yield (%)): its formula seems never to have been calculated"
	for name, want := range map[string][2]string{
		"numbers.xlsx":     {numbers, numbers},
		"percentages.xlsx": {numbers, numbers},
		"formulas.xlsx":    {never, never}, // LibreOffice believes XlsxWriter's zeros
		"openpyxl.xlsx":    {never, "1=0 2.5=25 4=no value\n"},
		"bounds.xlsx":      {"2.5=<0.5 ", "sheets not used: Notes"},
		"marked.xlsx":      {"row 2 passed over: struck through", "2=60\n"},
		"footnote.xlsx":    {`"8^1" is not a number`, `"8^1" is not a number`},
		"dates.xlsx":       {`"2026-05-01" is a date`, `"2026-05-01" is a date`},
		"durations.xlsx":   {`"0:20:00" is a date or a time`, `"0:20:00" is a date or a time`},
	} {
		for i, folder := range []string{"", "saved"} {
			if got := readAs(t, contentOf(t, dir, folder, name), dose, yield, Terms{}); !strings.Contains(got, want[i]) {
				t.Errorf("%s gave %s\nwant %s", filepath.Join(folder, name), got, want[i])
			}
		}
	}
	if got := readAs(t, contentOf(t, dir, "saved/numbers.xlsx"), dose, yield, Terms{}); !strings.Contains(got, "row 5: hidden in the workbook, but read") {
		t.Errorf("nothing is said of the hidden row: %s", got)
	}
}

func TestAnExportSurvivesLibreOffice(t *testing.T) {
	dir, runs := t.TempDir(), everyKindOfRun()
	runs[5].Bounds = spec.Values{"hplc.area": spec.Bound("<", 5)}
	runs[4].Inputs = runs[0].Inputs // in CSV, the apostrophe of its name would pass for a guard against formulas
	export := exported(t, "xlsx", runs)
	want, _, err := allResults(export, screen(t), Terms{})
	if err != nil || len(want) != 6 || want[5].Values["hplc.area"] != spec.Bound("<", 5) {
		t.Fatal(want, err)
	}
	if err := os.WriteFile(dir+"/export.xlsx", export, 0o600); err != nil {
		t.Fatal(err)
	}
	// The options are the separator, the quotation mark and UTF-8.
	for _, format := range []string{"xlsx", "csv:Text - txt - csv (StarCalc):44,34,76", "csv:Text - txt - csv (StarCalc):59,34,76"} {
		resave(t, dir, format, "export.xlsx")
		extension, _, _ := strings.Cut(format, ":")
		got, _, err := allResults(contentOf(t, dir, "saved", "export."+extension), screen(t), Terms{})
		if err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		wantEqual(t, got, want)
	}
}
