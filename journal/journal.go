// Package journal is labagent's record: one SQLite file with the present state
// of every campaign and run, and the history that led to it. Whatever
// [Journal.Commit] has acknowledged survives a crash or a power cut.
package journal

import (
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"sync"

	"github.com/mattn/go-sqlite3"
	"golang.org/x/sys/unix"
)

const (
	// FormatVersion is the newest format that this package reads. A file begins
	// as format 1, and becomes format 2 with its first [Part] or [Acceptance], which a program
	// that knows only format 1 would pass over.
	FormatVersion = 2
	applicationID = 0x4c414241 // "LABA"

	// The driver's default, NORMAL, lets a power cut undo a commit.
	writerOptions = "_journal_mode=WAL&_synchronous=FULL&_txlock=immediate&_foreign_keys=on&_stmt_cache_size=16"
	readerOptions = "mode=ro&_stmt_cache_size=16"
	maxReaders    = 4
)

//go:embed schema.sql
var schema string

//go:embed additions.sql
var additions string

// Kind says where a journal's results come from. Kinds never share a file.
type Kind string

// The kinds of journal.
const (
	Real      Kind = "real"
	Emulated  Kind = "emulated"  // in real time, but some device is an emulator
	Simulated Kind = "simulated" // in virtual time
)

// Reader reads a journal, also while an agent writes to it. It is safe for concurrent use.
type Reader struct {
	path string
	kind Kind
	db   *sql.DB
	view querier // db, or one transaction of it
}

type querier interface {
	Query(query string, args ...any) (*sql.Rows, error)
	QueryRow(query string, args ...any) *sql.Row
}

func newReader(path string, kind Kind) *Reader {
	db := connect(path, readerOptions+immutableOption(path), maxReaders)
	return &Reader{path: path, kind: kind, db: db, view: db}
}

// immutableOption lets a closed journal be read in a folder that cannot be written, such
// as a service's or a failing card's. SQLite would want to create the log.
func immutableOption(path string) string {
	path = resolve(path)
	if _, err := os.Stat(path + "-wal"); err != nil && unix.Access(filepath.Dir(path), unix.W_OK) != nil {
		return "&immutable=1"
	}
	return ""
}

// resolve returns the file that SQLite keeps its log beside.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// Own returns a reader on the connection that commits, which other readers
// cannot keep waiting. A listing must end before the next call, and the
// reader is neither closed nor asked for a snapshot.
func (j *Journal) Own() *Reader {
	return &Reader{path: j.path, kind: j.kind, db: j.writer, view: j.writer}
}

// Snapshot returns a reader that sees the journal as it is at its first read,
// whatever is committed before the release.
func (r *Reader) Snapshot() (snapshot *Reader, release func(), err error) {
	tx, err := r.db.Begin()
	if err != nil {
		return nil, nil, r.explain(err)
	}
	return &Reader{path: r.path, kind: r.kind, db: r.db, view: tx}, func() { _ = tx.Rollback() }, nil // it has written nothing
}

// Journal is a journal that this process alone writes to.
type Journal struct {
	*Reader
	// Spare reads on connections of its own, for a writer whom slow readers must not keep waiting.
	Spare *Reader
	lock  *os.File

	mu         sync.Mutex
	writer     *sql.DB
	statements map[string]*sql.Stmt
	seq        int64

	checkpointing sync.Mutex // held by a checkpoint in the background
}

// Read opens an existing journal for reading.
func Read(path string) (*Reader, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, fmt.Errorf("no journal to read: %w", err)
	}
	if !info.Mode().IsRegular() || info.Size() == 1 { // SQLite takes a single byte for an empty database
		return nil, noJournal(path)
	}
	r := newReader(path, "")
	if err := r.identify(); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

// Open opens a journal for writing, and creates it if need be. A file that is
// no journal, is damaged, newer or of another kind is refused untouched.
func Open(path string, kind Kind) (*Journal, error) {
	if err := checkExisting(path, kind); err != nil {
		return nil, err
	}
	lock, err := lockBeside(path)
	if err != nil {
		return nil, err
	}
	j := &Journal{
		Reader: newReader(path, kind),
		Spare:  newReader(path, kind),
		lock:   lock,
		writer: connect(path, writerOptions, 1),
	}
	if err := j.prepare(); err != nil {
		return nil, errors.Join(fmt.Errorf("journal %s: %w", path, err), j.Close())
	}
	return j, nil
}

// connect does no I/O: the pool dials on first use.
func connect(path, options string, connections int) *sql.DB {
	db := sql.OpenDB(connector("file:" + (&url.URL{Path: path}).EscapedPath() + "?" + options))
	db.SetMaxOpenConns(connections)
	return db
}

func noJournal(path string) error {
	return fmt.Errorf("%s is not a labagent journal, and was left as it is", path)
}

var errBlank = errors.New("it holds no journal yet")

// checkExisting looks at an existing file through a connection that cannot change it.
func checkExisting(path string, kind Kind) error {
	r, err := Read(path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, errBlank) {
		return nil
	}
	if err != nil {
		return err
	}
	defer r.Close()
	if r.kind != kind {
		return fmt.Errorf("journal %s holds %s results, and these would be %s: give another file with --journal", path, r.kind, kind)
	}
	return r.Verify()
}

func (r *Reader) identify() error {
	var id, version, tables int
	err := r.view.QueryRow(`SELECT application_id, user_version, (SELECT count(*) FROM sqlite_schema)
		FROM pragma_application_id, pragma_user_version`).Scan(&id, &version, &tables)
	switch {
	case hasCode(err, sqlite3.ErrNotADB):
		return noJournal(r.path)
	case err == nil && id == 0 && tables == 0 || r.cutInCreation(err):
		return fmt.Errorf("%s: %w", r.path, errBlank)
	case err != nil:
		return r.explain(err)
	case id != applicationID:
		return noJournal(r.path)
	case version > FormatVersion:
		return fmt.Errorf("journal %s has format %d, newer than this labagent's %d: upgrade labagent", r.path, version, FormatVersion)
	}
	return r.explain(r.view.QueryRow(`SELECT kind FROM journal`).Scan(&r.kind))
}

// cutInCreation recognises a crash in the switch to WAL mode, which only a writer
// can roll back. A file of one page has no table, so nothing of anyone's is at risk.
func (r *Reader) cutInCreation(err error) bool {
	const (
		readonlyRollback = 776 // SQLITE_READONLY_ROLLBACK
		pageSize         = 4096
	)
	if cause, ok := errors.AsType[sqlite3.Error](err); !ok || cause.ExtendedCode != readonlyRollback {
		return false
	}
	info, err := os.Stat(r.path)
	return err == nil && info.Size() <= pageSize
}

// Verify reads every page of the file, and reports any damage.
func (r *Reader) Verify() error {
	var verdict string
	if err := r.view.QueryRow(`PRAGMA quick_check(1)`).Scan(&verdict); err != nil {
		return r.explain(err)
	}
	if verdict != "ok" {
		return r.damaged(errors.New(verdict))
	}
	return nil
}

func (r *Reader) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case hasCode(err, sqlite3.ErrCorrupt):
		return r.damaged(err)
	}
	return fmt.Errorf("journal %s: %w", r.path, err)
}

func (r *Reader) damaged(cause error) error {
	return fmt.Errorf("journal %s is damaged, and was left as it is; go on from a backup: %w", r.path, cause)
}

func hasCode(err error, code sqlite3.ErrNo) bool {
	cause, ok := errors.AsType[sqlite3.Error](err)
	return ok && cause.Code == code
}

// lockBeside locks a file of its own, because closing any descriptor of the
// database would drop SQLite's locks on it.
func lockBeside(path string) (*os.File, error) {
	lock, err := os.OpenFile(resolve(path)+".lock", os.O_CREATE|os.O_RDONLY, 0o644)
	if err != nil {
		return nil, fmt.Errorf("journal %s cannot be written: %w", path, err)
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(fmt.Errorf("journal %s is in use by another labagent (locked: %w)", path, err), lock.Close())
	}
	return lock, nil
}

// prepare confirms that commits are durable, and creates the tables of a new file.
func (j *Journal) prepare() error {
	var mode string
	var synchronous, version int
	if err := j.writer.QueryRow(`SELECT journal_mode, synchronous, user_version
		FROM pragma_journal_mode, pragma_synchronous, pragma_user_version`).Scan(&mode, &synchronous, &version); err != nil {
		return err
	}
	if mode != "wal" || synchronous != 2 {
		return fmt.Errorf("commits would not be durable here (journal_mode %s, synchronous %d): use a local disk", mode, synchronous)
	}
	if version == 0 {
		create := fmt.Sprintf("BEGIN; %s INSERT INTO journal (kind) VALUES (?); PRAGMA application_id = %d; PRAGMA user_version = 1; COMMIT;",
			schema, applicationID)
		if _, err := j.writer.Exec(create, j.kind); err != nil {
			return err
		}
	}
	return j.prepareWrites()
}

func (j *Journal) prepareWrites() error {
	if _, err := j.writer.Exec("PRAGMA wal_autocheckpoint = 0; BEGIN;" + additions + "COMMIT;"); err != nil {
		return err
	}
	j.statements = map[string]*sql.Stmt{}
	for _, query := range writes {
		statement, err := j.writer.Prepare(query)
		if err != nil {
			return err
		}
		j.statements[query] = statement
	}
	return j.writer.QueryRow(`SELECT coalesce(max(seq), 0) FROM events`).Scan(&j.seq)
}

// Path returns the journal's file.
func (r *Reader) Path() string { return r.path }

// Kind says where the journal's results come from.
func (r *Reader) Kind() Kind { return r.kind }

// FreeSpace returns the bytes left on the journal's disk.
func (r *Reader) FreeSpace() (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(r.path, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}

// Close closes the reader.
func (r *Reader) Close() error { return r.db.Close() }

// Close folds the write-ahead log into the file, and frees it for another agent.
func (j *Journal) Close() error {
	j.checkpointing.Lock()
	defer j.checkpointing.Unlock()
	return errors.Join(j.Reader.Close(), j.Spare.Close(), j.writer.Close(), j.lock.Close())
}
