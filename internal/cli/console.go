package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"

	"golang.org/x/term"

	"labagent/hal"
	"labagent/spec"
)

// printable replaces control characters, so that no text from an instrument or a user can command the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) && r != '\n' && r != '\t' {
			return unicode.ReplacementChar
		}
		return r
	}, text)
}

func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd()))
}

// console writes log lines, and on a terminal one line of progress below them.
// It drops lines rather than wait: a stalled terminal must not stall the bench.
type console struct {
	out      io.Writer
	terminal bool
	lines    chan string
	status   chan string
	dropped  atomic.Int64
	closing  chan struct{}
	close    func()
}

const (
	consoleBacklog = 4096
	eraseLine      = "\r\x1b[K"
)

func newConsole(out io.Writer) *console {
	c := &console{out: out, terminal: isTerminal(out), lines: make(chan string, consoleBacklog), status: make(chan string), closing: make(chan struct{})}
	done := make(chan struct{})
	c.close = sync.OnceFunc(func() {
		close(c.closing)
		select {
		case <-done:
		case <-time.After(2 * time.Second):
		}
	})
	go func() {
		defer close(done)
		c.writeLines()
	}()
	return c
}

func (c *console) writeLines() {
	status, erase := "", ""
	if c.terminal {
		erase = eraseLine
	}
	for open := true; open; {
		var text strings.Builder
		select {
		case line := <-c.lines:
			text.WriteString(line)
		case status = <-c.status:
		case <-c.closing:
			status, open = "", false
		}
		for len(c.lines) > 0 {
			text.WriteString(<-c.lines)
		}
		if n := c.dropped.Swap(0); n > 0 {
			fmt.Fprintf(&text, "(%d lines were left out here; the journal has everything)\n", n)
		}
		fmt.Fprint(c.out, erase, text.String(), status)
	}
}

func (c *console) println(line string) {
	select {
	case c.lines <- printable(line) + "\n":
	default:
		c.dropped.Add(1)
	}
}

// show replaces the line of progress, cut to the terminal's width.
func (c *console) show(status string) {
	if f, ok := c.out.(*os.File); ok {
		if width, _, err := term.GetSize(int(f.Fd())); err == nil && width > 1 {
			status = fmt.Sprintf("%.*s", width-1, status)
		}
	}
	select {
	case c.status <- printable(status):
	default:
	}
}

// logHandler writes a log line for a chemist: the bench's time, the campaign, the message.
type logHandler struct {
	console *console
	clock   hal.Clock
	attrs   []slog.Attr
}

func (*logHandler) Enabled(_ context.Context, level slog.Level) bool { return level >= slog.LevelInfo }

func (h *logHandler) Handle(_ context.Context, r slog.Record) error {
	line := h.clock.Now().Format("Mon 15:04:05 ")
	if r.Level >= slog.LevelWarn {
		line += strings.ToLower(r.Level.String()) + ": "
	}
	r.AddAttrs(h.attrs...)
	r.Attrs(func(a slog.Attr) bool {
		line += "[" + a.Value.String() + "] "
		return true
	})
	h.console.println(line + spec.Readable(r.Message))
	return nil
}

func (h *logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	return &logHandler{h.console, h.clock, slices.Concat(h.attrs, attrs)}
}

func (h *logHandler) WithGroup(string) slog.Handler { return h }
