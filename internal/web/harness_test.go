//go:build browser

package web

import (
	_ "embed"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"labagent/internal/testing/labtest"
)

//go:embed testdata/bench.yaml
var bench string

var binary string

const secret = "a-long-secret-for-this-test"

var inFirefox = flag.Bool("firefox", false, "run every test in Firefox, not in Chromium")

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "labagent-browser")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	binary = filepath.Join(dir, "labagent")
	if out, err := exec.Command("go", "build", "-o", binary, "labagent/cmd/labagent").CombinedOutput(); err != nil {
		panic(fmt.Sprintf("%v\n%s", err, out))
	}
	m.Run()
}

// An agent is the real program, serving the test bench in simulation.
type agent struct {
	testing.TB
	process *labtest.Process
}

func serveBench(t testing.TB, token string) *agent {
	folder := labtest.NewFolder(t, bench)
	folder.Binary, folder.Token = binary, token
	return &agent{t, folder.Serve("--sim")}
}

func (a *agent) kill()  { a.process.Kill() }
func (a *agent) start() { a.process = a.process.Serve("--sim", "--listen", a.process.Address) }

func (a *agent) get(path string) string { return a.process.Send(http.StatusOK, "GET /api/"+path, "") }
func (a *agent) post(path, body string) { a.process.Send(http.StatusOK, "POST /api/"+path, body) }

// submit starts a campaign of the protocol, under the protocol's name.
func (a *agent) submit(protocol string, budget, atOnce int) {
	a.process.Send(http.StatusCreated, "POST /api/campaigns",
		fmt.Sprintf(`{"name": %q, "protocol": %[1]q, "max_protocol_runs": %d, "max_concurrent_protocol_runs": %d, "seed": 1}`, protocol, budget, atOnce))
}

// says waits until the API's reply holds the text.
func (a *agent) says(path, text string) {
	a.Helper()
	labtest.Await(a, path+" held "+text, func() bool { return strings.Contains(a.get(path), text) })
}

// A browser is one tab, worked by mouse and keyboard. Any script error, and anything that
// the page's policy had to block, fails the test. An element is a JavaScript expression.
type browser interface {
	navigate(url string) error
	resize(width, height int64) error
	evaluate(expression string) (string, error)
	click(element string) error
	keys(text string) error
	choose(element, file string) error
}

// A page is the dashboard in a browser.
type page struct {
	testing.TB
	browser
	url string
}

func (a *agent) browse() *page {
	if *inFirefox {
		return a.browseWith(startFirefox)
	}
	return a.browseWith(startChromium)
}

func (a *agent) browseWith(start func(testing.TB) browser) *page {
	p := &page{a.TB, start(a.TB), "http://" + a.process.Address + "/"}
	p.must(p.resize(1200, 900))
	return p
}

func (p *page) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("%v; the page shows:\n%s", err, p.text())
	}
}

func (p *page) open(route string) {
	p.Helper()
	p.must(p.navigate("about:blank"))
	p.must(p.navigate(p.url + route))
}

func (p *page) text() string {
	text, _ := p.evaluate("document.body.innerText")
	return text
}

// holds waits until a JavaScript condition is true.
func (p *page) holds(condition string) {
	p.Helper()
	if !labtest.Eventually(func() bool { is, _ := p.evaluate("String(!!(" + condition + "))"); return is == "true" }) {
		p.Fatalf("never true: %s; the page shows:\n%s", condition, p.text())
	}
}

func (p *page) click(element string) {
	p.Helper()
	p.holds(element)
	p.must(p.browser.click(element))
}

func (p *page) shows(text string) {
	p.Helper()
	p.holds(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

func (p *page) lacks(text string) {
	p.Helper()
	p.holds(fmt.Sprintf("!document.body.innerText.includes(%q)", text))
}

// press clicks the first button or link with the label.
func (p *page) press(label string) {
	p.Helper()
	p.click(fmt.Sprintf(`[...document.querySelectorAll("button, a, summary")].find((e) => e.textContent === %q)`, label))
}

func element(selector string) string { return fmt.Sprintf("document.querySelector(%q)", selector) }

func fieldNamed(name string) string { return fmt.Sprintf("document.getElementsByName(%q)[0]", name) }

// fill types over whatever the first field of that name holds.
func (p *page) fill(name, text string) {
	p.Helper()
	p.holds(fmt.Sprintf("%s.focus() ?? %[1]s.select() ?? true", fieldNamed(name)))
	p.must(p.keys(text))
}
