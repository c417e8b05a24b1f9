package cli

import (
	"log/slog"
	"os"
	"os/signal"
	"syscall"
)

// endingSignals end the program in good order. Under nohup a closed terminal is not one.
func endingSignals() []os.Signal {
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGQUIT}
	if !signal.Ignored(syscall.SIGHUP) {
		signals = append(signals, syscall.SIGHUP)
	}
	return signals
}

// ignoreTerminalSignals keeps the terminal from freezing or killing the program with a pump on.
func (p *program) ignoreTerminalSignals(log *slog.Logger) {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE) // a closed pipe then fails the write
	if p.sim {
		return
	}
	signal.Ignore(syscall.SIGTTOU) // sent to a background job that writes
	pressed := make(chan os.Signal, 1)
	signal.Notify(pressed, syscall.SIGTSTP)
	go func() {
		for range pressed {
			log.Warn("Ctrl-Z does nothing here, because it would leave the bench running unwatched. Ctrl-C makes it safe and ends")
		}
	}()
}
