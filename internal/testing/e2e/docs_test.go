package e2e

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"labagent/internal/testing/labtest"
)

const repository = "../../.."

// fencedBlock captures the line of text before a code block, its language and its content.
var fencedBlock = regexp.MustCompile("(?m)^(.*)\n+```(\\w+)\n((?s).*?)^```$")

func readText(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	must(t, err)
	return string(text)
}

// docs/contributing/testing.md lists the marks that the page may put before a block.
func TestTheTutorialWorksAsWritten(t *testing.T) {
	t.Parallel()
	shell := &labtest.Folder{T: t, Dir: t.TempDir(), Binary: "sh", Env: []string{"LABAGENT_LISTEN=127.0.0.1:0"}}
	fileMark := regexp.MustCompile("^(Save this as|Add this to the end of) `(.+)`:$")
	printed := ""
	for _, block := range fencedBlock.FindAllStringSubmatch(readText(t, repository+"/docs/tutorial.md"), -1) {
		mark, language, content := block[1], block[2], block[3]
		switch file := fileMark.FindStringSubmatch(mark); {
		case file != nil && file[1] == "Save this as":
			shell.Put(file[2], content)
		case file != nil:
			shell.Put(file[2], readText(t, filepath.Join(shell.Dir, file[2]))+content)
		case language == "sh" && mark == "<!-- until Ctrl-C -->":
			p := shell.Start("-c", "exec "+content)
			p.Address = p.Says(`are at http://(\S+)\n`)
			p.Send(http.StatusOK, "GET /", "")
			must(t, p.Cmd.Process.Signal(os.Interrupt))
			must(t, p.Wait())
		case language == "sh":
			status := 0
			if number, ok := strings.CutPrefix(mark, "<!-- exit status "); ok {
				status, _ = strconv.Atoi(strings.TrimSuffix(number, " -->"))
			}
			printed = runLines(shell, content, status)
		case language == "text":
			if !outputPattern(content, mark == "<!-- numbers vary -->").MatchString(printed) {
				t.Errorf("the page shows:\n%s\nbut the command printed:\n%s", content, printed)
			}
		default:
			t.Fatalf("the page does not say what to do with:\n%s", content)
		}
	}
	contains(t, readText(t, filepath.Join(shell.Dir, "report.html")), "Best measured", "Best predicted", "Effect of each input")
}

// runLines runs each line as if typed in one terminal, and returns all that they printed.
func runLines(shell *labtest.Folder, lines string, status int) (printed string) {
	for line := range strings.Lines(lines) {
		if folder, ok := strings.CutPrefix(line, "cd "); ok {
			shell.Dir = filepath.Join(shell.Dir, strings.TrimSpace(folder))
			continue
		}
		cmd := shell.Command("-c", line)
		out, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status {
			shell.T.Fatalf("%sgot %v, want exit status %d:\n%s", line, err, status, out)
		}
		printed += string(out)
	}
	return printed
}

// outputPattern matches the output that a page shows, in which a line "..." stands for any lines.
func outputPattern(shown string, numbersVary bool) *regexp.Regexp {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(shown), `\.\.\.`+"\n", `(.*\n)*`)
	if numbersVary {
		pattern = regexp.MustCompile(`\d+(\\\.\d+)?`).ReplaceAllLiteralString(pattern, `[\d.]+`)
		pattern = regexp.MustCompile(` +`).ReplaceAllLiteralString(pattern, ` +`) // columns are as wide as their numbers
	}
	return regexp.MustCompile("^" + pattern + "$")
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	link := regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]+))?\)`) // a web address has a colon
	for _, folder := range []string{".", "docs", "docs/contributing"} {
		pages, err := filepath.Glob(filepath.Join(repository, folder, "*.md"))
		if err != nil || len(pages) == 0 {
			t.Fatalf("%s has no pages: %v", folder, err)
		}
		for _, page := range pages {
			for _, match := range link.FindAllStringSubmatch(readText(t, page), -1) {
				target, anchor := filepath.Join(filepath.Dir(page), cmp.Or(match[1], filepath.Base(page))), match[2]
				if _, err := os.Stat(target); err != nil {
					t.Errorf("%s: %v", page, err)
				} else if anchor != "" && !anchors(readText(t, target))[anchor] {
					t.Errorf("%s: %s has no heading #%s", page, target, anchor)
				}
			}
		}
	}
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(page string) map[string]bool {
	punctuation := regexp.MustCompile(`[^\w -]`)
	found := map[string]bool{}
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)$`).FindAllStringSubmatch(page, -1) {
		found[strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-")] = true
	}
	return found
}
