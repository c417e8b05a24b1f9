//go:build browser

package web

import (
	"context"
	"testing"

	"github.com/chromedp/chromedp"

	"labagent/internal/testing/labtest"
)

type chromium struct{ ctx context.Context }

func startChromium(t testing.TB) browser {
	// The library finds Chromium on PATH, turns off its background networking,
	// and drops its sandbox only for root.
	ctx, cancel := chromedp.NewContext(context.Background())
	messages, done := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(done)
		for m, err := range messages {
			if err == nil && (m.IsException() || m.Source == "security") {
				t.Errorf("in Chromium: %v", m)
			}
		}
	}()
	t.Cleanup(func() { cancel(); <-done })
	labtest.Must(t, chromedp.Do(ctx)) // the browser lives as long as the context of its first step
	return chromium{ctx}
}

func (c chromium) do(step chromedp.Action[chromedp.Void]) error {
	ctx, cancel := context.WithTimeout(c.ctx, labtest.Patience)
	defer cancel()
	return chromedp.Do(ctx, step)
}

func (c chromium) navigate(url string) error  { return c.do(chromedp.Navigate(url)) }
func (c chromium) click(element string) error { return c.do(chromedp.Click(chromedp.JSPath(element))) }
func (c chromium) keys(text string) error     { return c.do(chromedp.KeyEvent(text)) }

func (c chromium) resize(width, height int64) error {
	return c.do(chromedp.EmulateViewport(width, height))
}

func (c chromium) choose(element, file string) error {
	return c.do(chromedp.SetUploadFiles(chromedp.JSPath(element), []string{file}))
}

func (c chromium) evaluate(expression string) (string, error) {
	return chromedp.Run(c.ctx, chromedp.Evaluate[string](expression))
}
