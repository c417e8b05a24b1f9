package journal

import (
	"crypto/sha256"
	"database/sql"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"
)

// Change is what one commit writes: all of it, or none.
type Change struct {
	Bench     *Bench
	Campaign  *Campaign
	Name      string // the campaign that Runs and Optimizer belong to
	Runs      []Run
	Optimizer *OptimizerState
	Supplies  []Supply
	Parts     []Part
	// Events join the history in this order. Tripped and LatchReset also set the latch.
	Events []Event
}

const (
	putBench     = `INSERT OR IGNORE INTO benches VALUES (?, ?, ?)`
	putBenchFile = `INSERT OR IGNORE INTO bench_files VALUES (?, ?, ?)`
	putCampaign  = `INSERT INTO campaigns VALUES (?1, ?2, ?3, ?4, ?5) ON CONFLICT DO UPDATE SET status = ?3, reason = ?4, detail = ?5`
	putRun       = `INSERT INTO runs VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
		ON CONFLICT DO UPDATE SET status = ?3, outputs = ?6, task_values = ?7, state = ?8, detail = ?9`
	putOptimizer = `INSERT INTO optimizer_states VALUES (?1, ?2, ?3) ON CONFLICT DO UPDATE SET type = ?2, state = ?3`
	putSupply    = `INSERT OR REPLACE INTO supplies VALUES (?, ?, ?)`
	putPart      = `INSERT OR IGNORE INTO parts VALUES (?, ?, ?)`
	putFormat2   = `PRAGMA user_version = 2`
	removePart   = `DELETE FROM parts WHERE whole = ? AND remaining = ?`
	putEvent     = `INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?)`
	putLatch     = `UPDATE journal SET latch = ?`

	timeLayout = "2006-01-02T15:04:05.000Z"
)

var writes = []string{putBench, putBenchFile, putCampaign, putRun, putOptimizer, putSupply, putPart, putFormat2, removePart, putEvent, putLatch}

// Commit writes a change, and returns once it is on disk.
func (j *Journal) Commit(c Change) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	tx, err := j.writer.Begin()
	if err != nil {
		return j.explain(err)
	}
	w := writer{tx: tx, statements: j.statements}
	w.change(c, j.seq)
	if w.err != nil {
		_ = tx.Rollback() // after a full disk SQLite has rolled back already
		return j.explain(w.err)
	}
	if err := tx.Commit(); err != nil {
		return j.explain(err)
	}
	j.seq += int64(len(c.Events))
	j.checkpoint()
	return nil
}

// checkpoint copies a long write-ahead log into the file. A slow reader can make
// the log grow to any size, and SQLite's own checkpoint would then hold up a commit
// for as long as that takes to copy. So a large backlog is copied in the background.
// After an error the log is still whole, and the next commit tries again.
func (j *Journal) checkpoint() {
	const longLog, largeBacklog = 1000, 1500 // pages
	const copyLog = `PRAGMA wal_checkpoint(PASSIVE)`
	var busy, pages, copied int
	switch err := j.writer.QueryRow(`PRAGMA wal_checkpoint(NOOP)`).Scan(&busy, &pages, &copied); {
	case err != nil || pages < longLog:
	case pages-copied < largeBacklog:
		_, _ = j.writer.Exec(copyLog)
	case j.checkpointing.TryLock():
		go func() {
			defer j.checkpointing.Unlock()
			db := connect(j.path, writerOptions, 1)
			_, _ = db.Exec(copyLog)
			_ = db.Close()
		}()
	}
}

// Seq returns the number of the last event.
func (j *Journal) Seq() int64 {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.seq
}

// writer keeps the first error of a transaction.
type writer struct {
	tx         *sql.Tx
	statements map[string]*sql.Stmt
	err        error
}

func (w *writer) change(c Change, seq int64) {
	if b := c.Bench; b != nil {
		digest := b.Digest()
		w.exec(putBench, digest, b.Path, string(b.Text))
		for path, content := range b.Files {
			w.exec(putBenchFile, digest, path, append([]byte{}, content...))
		}
	}
	if k := c.Campaign; k != nil {
		w.exec(putCampaign, k.Name, k.Protocol, k.Status, k.Reason, w.json(k))
	}
	for _, r := range c.Runs {
		w.exec(putRun, c.Name, r.ID, r.Status, r.Source, w.json(r.Inputs), w.json(r.Outputs), w.json(r.Values),
			w.json(otherState{State: r.State}), w.json(r.Detail))
		if r.Control != "" { // an older program would take it for a result
			w.exec(putFormat2)
		}
	}
	if o := c.Optimizer; o != nil {
		w.exec(putOptimizer, c.Name, o.Type, string(o.State))
	}
	for _, s := range c.Supplies {
		w.exec(putSupply, s.Name, s.Used, s.FilledTo)
	}
	for _, p := range c.Parts {
		if p.Data == nil {
			w.exec(removePart, p.Of, p.Remaining)
		} else {
			w.exec(putPart, p.Of, p.Remaining, p.Data)
			w.exec(putFormat2)
		}
	}
	for _, e := range c.Events {
		seq++
		w.exec(putEvent, seq, e.At.UTC().Format(timeLayout), e.Kind, e.Campaign, e.Run, e.Task, w.json(e.Data))
		switch e.Kind {
		case Tripped:
			w.exec(putLatch, w.json(Latch{Reason: e.Text, At: e.At.UTC().Truncate(time.Millisecond)}))
		case ChangeAccepted: // an older program would derive every run with the latest file
			w.exec(putFormat2)
		case LatchReset:
			w.exec(putLatch, nil)
		}
	}
}

// otherState is a State without the fields that have columns of their own.
type otherState struct {
	State
	Status  struct{} `json:"status,omitzero"`
	Outputs struct{} `json:"outputs,omitzero"`
}

func (w *writer) exec(query string, args ...any) {
	if w.err == nil {
		_, w.err = w.tx.Stmt(w.statements[query]).Exec(args...)
	}
}

func (w *writer) json(v any) string {
	text, err := json.Marshal(v)
	w.err = errors.Join(w.err, err)
	if string(text) == "null" {
		return "{}"
	}
	return string(text)
}

// Digest names a bench by its content.
func (b Bench) Digest() string {
	hash := sha256.New()
	fmt.Fprintf(hash, "%q %q", b.Path, b.Text)
	for _, path := range slices.Sorted(maps.Keys(b.Files)) {
		fmt.Fprintf(hash, "%q %x", path, sha256.Sum256(b.Files[path]))
	}
	return hex.EncodeToString(hash.Sum(nil)[:10])
}
