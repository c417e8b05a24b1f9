//go:build browser

package web

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"
	"golang.org/x/net/websocket"

	"labagent/internal/testing/labtest"
)

// firefoxPrefs keep a fresh profile off the network, and its downloads in the folder %q.
const firefoxPrefs = `
user_pref("app.update.disabledForTesting", true);
user_pref("app.normandy.enabled", false);
user_pref("browser.download.dir", %q);
user_pref("browser.download.folderList", 2);
user_pref("browser.download.alwaysOpenPanel", false);
user_pref("browser.newtabpage.enabled", false);
user_pref("browser.region.network.url", "");
user_pref("browser.safebrowsing.malware.enabled", false);
user_pref("browser.safebrowsing.phishing.enabled", false);
user_pref("browser.safebrowsing.downloads.enabled", false);
user_pref("datareporting.healthreport.uploadEnabled", false);
user_pref("datareporting.policy.dataSubmissionEnabled", false);
user_pref("extensions.update.enabled", false);
user_pref("extensions.systemAddon.update.enabled", false);
user_pref("media.gmp-manager.updateEnabled", false);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.dns.disabled", true);
user_pref("toolkit.telemetry.enabled", false);
`

// firefox is driven by WebDriver BiDi, which it speaks without a driver program.
type firefox struct {
	t      testing.TB
	conn   *websocket.Conn
	tab    string
	lastID int
}

type object = map[string]any

func startFirefox(t testing.TB) browser {
	const origin = "http://127.0.0.1"
	profile := t.TempDir()
	labtest.Must(t, os.WriteFile(filepath.Join(profile, "user.js"), fmt.Appendf(nil, firefoxPrefs, profile), 0o600))
	program, err := exec.LookPath("firefox-esr")
	if err != nil {
		program = "firefox"
	}
	cmd := exec.Command(program, "--headless", "--no-remote", "--profile", profile, "--remote-debugging-port", "0", "--remote-allow-origins", origin)
	cmd.Env = append(os.Environ(), "HOME="+profile)
	labtest.Must(t, cmd.Start())
	f := &firefox{t: t}
	t.Cleanup(func() {
		if f.conn == nil || f.call("browser.close", object{}, nil) != nil {
			_ = cmd.Process.Kill()
		}
		_ = cmd.Wait()
	})

	var server struct {
		Port int `json:"ws_port"`
	}
	labtest.Await(t, "Firefox listened", func() bool {
		text, _ := os.ReadFile(filepath.Join(profile, "WebDriverBiDiServer.json"))
		return json.Unmarshal(text, &server) == nil
	})
	f.conn, err = websocket.Dial(fmt.Sprintf("ws://127.0.0.1:%d/session", server.Port), "", origin)
	labtest.Must(t, err)
	labtest.Must(t, f.call("session.new", object{"capabilities": object{}}, nil))
	labtest.Must(t, f.call("session.subscribe", object{"events": []string{"log.entryAdded"}}, nil))
	var tab struct{ Context string }
	labtest.Must(t, f.call("browsingContext.create", object{"type": "tab"}, &tab))
	f.tab = tab.Context
	return f
}

// call sends a command and waits for its result. Errors that the page logs meanwhile fail the test.
func (f *firefox) call(method string, params object, result any) error {
	f.lastID++
	err := f.conn.SetDeadline(time.Now().Add(labtest.Patience))
	if err == nil {
		err = websocket.JSON.Send(f.conn, object{"id": f.lastID, "method": method, "params": params})
	}
	for err == nil {
		reply := struct {
			ID      int
			Message string
			Params  struct{ Level, Text string }
			Result  any
		}{Result: result}
		switch err = websocket.JSON.Receive(f.conn, &reply); {
		case reply.Params.Level == "error":
			f.t.Errorf("in Firefox: %s", reply.Params.Text)
		case reply.ID == f.lastID && reply.Message != "":
			return fmt.Errorf("%s: %s", method, reply.Message)
		case reply.ID == f.lastID:
			return err
		}
	}
	return err
}

// remoteValue is a string of the page's, or one of its elements.
type remoteValue struct {
	Value    any    `json:"value,omitempty"`
	SharedID string `json:"sharedId"`
}

func (f *firefox) run(expression string) (remoteValue, error) {
	var reply struct {
		Result           remoteValue
		ExceptionDetails *struct{ Text string }
	}
	err := f.call("script.evaluate", object{"expression": expression, "target": object{"context": f.tab}, "awaitPromise": true}, &reply)
	if reply.ExceptionDetails != nil {
		err = fmt.Errorf("%s: %s", expression, reply.ExceptionDetails.Text)
	}
	return reply.Result, err
}

func (f *firefox) evaluate(expression string) (string, error) {
	result, err := f.run(expression)
	return fmt.Sprint(result.Value), err
}

func (f *firefox) navigate(url string) error {
	return f.call("browsingContext.navigate", object{"context": f.tab, "url": url, "wait": "complete"}, nil)
}

func (f *firefox) resize(width, height int64) error {
	return f.call("browsingContext.setViewport", object{"context": f.tab, "viewport": object{"width": width, "height": height}}, nil)
}

func (f *firefox) perform(device string, actions ...object) error {
	return f.call("input.performActions", object{"context": f.tab, "actions": []object{{"type": device, "id": device, "actions": actions}}}, nil)
}

func (f *firefox) click(element string) error {
	// Firefox scrolls to what was typed only at its next frame.
	found, err := f.run(fmt.Sprintf(`new Promise(requestAnimationFrame).then(() => %s).then((e) => (e.scrollIntoView({block: "nearest"}), e))`, element))
	if err != nil {
		return err
	}
	return f.perform("pointer",
		object{"type": "pointerMove", "x": 0, "y": 0, "origin": object{"type": "element", "element": object{"sharedId": found.SharedID}}},
		object{"type": "pointerDown", "button": 0}, object{"type": "pointerUp", "button": 0})
}

func (f *firefox) keys(text string) error {
	var actions []object
	for _, key := range strings.NewReplacer(kb.Backspace, "\ue003", kb.Tab, "\ue004", kb.Enter, "\ue006").Replace(text) {
		actions = append(actions, object{"type": "keyDown", "value": string(key)}, object{"type": "keyUp", "value": string(key)})
	}
	return f.perform("key", actions...)
}

func (f *firefox) choose(element, file string) error {
	found, err := f.run(element)
	if err != nil {
		return err
	}
	return f.call("input.setFiles", object{"context": f.tab, "element": object{"sharedId": found.SharedID}, "files": []string{file}}, nil)
}
