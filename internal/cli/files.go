package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"labagent/internal/table"
	"labagent/journal"
)

// readInput reads a file that the command line names, up to the size of the largest table.
func readInput(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, badInput{err}
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, table.MaxBytes+1))
	if err == nil && len(data) > table.MaxBytes {
		err = fmt.Errorf("%s is larger than %d MB", path, table.MaxBytes>>20)
	}
	if err != nil {
		return nil, badInput{err}
	}
	return data, nil
}

// writeOutput writes to standard output or, given a path, to a file that is
// replaced only once the new one is whole.
func (p *program) writeOutput(path string, write func(io.Writer) error) error {
	if path == "" || path == "-" {
		return write(p.stdout)
	}
	if r, err := journal.Read(path); err == nil {
		return errors.Join(usage("%s is a journal, and was left as it is", path), r.Close())
	}
	f, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	buffered := bufio.NewWriter(f)
	if err := errors.Join(write(buffered), buffered.Flush(), f.Chmod(0o644), f.Close()); err != nil {
		return err
	}
	if err := os.Rename(f.Name(), path); err != nil {
		return err
	}
	fmt.Fprintln(p.stderr, "Wrote", path)
	return nil
}

// reading calls f on the journal, which an agent may be writing meanwhile.
func (p *program) reading(f func(*journal.Reader) error) error {
	r, err := journal.Read(p.journalPath())
	if err != nil {
		if _, rehearsed := os.Stat(simJournal); errors.Is(err, os.ErrNotExist) && rehearsed == nil && p.journal == "" {
			err = fmt.Errorf("%w; for the rehearsal in %s, add --sim", err, simJournal)
		}
		return err
	}
	defer r.Close()
	for name, err := range r.Unentered() {
		if err == nil { // a journal of format 1 may have no such list
			fmt.Fprintf(p.stderr, "warning: campaign %s has only part of a table so far; the agent enters the rest, at its next start if need be\n", name)
		}
	}
	return f(r)
}
