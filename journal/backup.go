package journal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// Backup writes a consistent copy to a new file, also while an agent writes.
// The copy gets its name only once it is whole and on disk. It is latched,
// since the bench will have moved on by the time that anyone goes back to it.
func (r *Reader) Backup(path string) error {
	if _, err := os.Lstat(path); err == nil {
		return fmt.Errorf("%s exists already: a backup replaces nothing", path)
	}
	partial, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".partial-*")
	if err != nil {
		return err
	}
	defer os.Remove(partial.Name())
	defer partial.Close()
	if _, err := r.db.Exec(`VACUUM INTO ?`, partial.Name()); err != nil {
		return r.explain(err)
	}
	if err := latchCopy(partial.Name()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	if err := errors.Join(partial.Chmod(0o644), partial.Sync()); err != nil {
		return err
	}
	if err := os.Rename(partial.Name(), path); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(path))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

func latchCopy(path string) error {
	db := connect(path, "_journal_mode=OFF", 1) // a copy that fails is thrown away
	j := &Journal{Reader: &Reader{path: path, db: db, view: db}, writer: db}
	earlier, err := j.Latch()
	now := time.Now()
	reason := "this journal is a backup of " + now.Format("2006-01-02 15:04") + ", and knows nothing of later doses or used vials. Clear the bench and put the supplies right"
	if earlier != nil {
		reason += ". The bench was stopped then: " + earlier.Reason
	}
	if err == nil {
		err = j.prepareWrites()
	}
	if err == nil {
		err = j.Commit(Change{Events: []Event{{At: now, Kind: Tripped, Text: reason}}})
	}
	return errors.Join(err, db.Close())
}
