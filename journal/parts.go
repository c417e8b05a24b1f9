package journal

import (
	"bytes"
	"crypto/sha256"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
)

// Part is a piece of something that takes several commits to store, since one
// large commit would keep every other waiting. Parts are stored in order, and
// [Open] removes those whose last never came.
type Part struct {
	Of        string // names the whole
	Remaining int    // how many parts follow
	Data      []byte // nil removes the part
}

// PartSize is about the most that one commit should store.
const PartSize = 128 << 10

// NewParts numbers the pieces of a whole.
func NewParts(of string, pieces [][]byte) []Part {
	parts := make([]Part, len(pieces))
	for i, data := range pieces {
		parts[i] = Part{of, len(pieces) - 1 - i, data}
	}
	return parts
}

// Parts returns the stored parts of a whole, in order.
func (r *Reader) Parts(of string) ([]Part, error) {
	return Collect(query(r, func(rows *sql.Rows) (p Part, err error) {
		err = rows.Scan(&p.Of, &p.Remaining, &p.Data)
		return p, err
	}, `SELECT * FROM parts WHERE whole = ? ORDER BY remaining DESC`, of))
}

// Unentered lists the campaigns that have a table stored whole, and not yet entered whole.
func (r *Reader) Unentered() iter.Seq2[string, error] {
	return query(r, scanText, `SELECT name FROM campaigns JOIN parts ON whole = name AND remaining = 0`)
}

// Detach splits a long submission into parts. Once they are stored, the
// reference may be committed in its place, and is read back as the submission.
// A short one is returned as it is.
func Detach(submission json.RawMessage) (reference json.RawMessage, parts []Part) {
	if len(submission) <= PartSize {
		return submission, nil
	}
	name, parts := split(submission)
	return json.RawMessage(name), parts
}

// split cuts data into parts, which are named by its digest in quotes. No campaign has such a name.
func split(data []byte) (name string, parts []Part) {
	name = fmt.Sprintf(`"%x"`, sha256.Sum256(data))
	return name, NewParts(name, slices.Collect(slices.Chunk(data, PartSize)))
}

// join undoes split.
func (r *Reader) join(name string) (data []byte, err error) {
	parts, err := r.Parts(name)
	for _, p := range parts {
		data = append(data, p.Data...)
	}
	return data, err
}

// attach undoes Detach.
func (r *Reader) attach(submission *json.RawMessage) (err error) {
	if !bytes.HasPrefix(*submission, []byte(`"`)) {
		return nil
	}
	other := newReader(r.path, r.kind) // r is within a listing, and may have no connection left
	defer other.Close()
	*submission, err = other.join(string(*submission))
	return err
}
