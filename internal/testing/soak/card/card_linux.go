package card

import (
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
)

const sectorSize = 512

// Card is a folder on a pretended card.
type Card struct {
	Dir string
	// OnWrite is called before each write and each sync.
	OnWrite func()

	mu    sync.Mutex
	fault Fault
	files map[string]*file
}

// Fault is what is wrong with a card.
type Fault syscall.Errno

// The faults of a card.
const (
	None     Fault = 0
	Full           = Fault(syscall.ENOSPC) // no file can grow
	ReadOnly       = Fault(syscall.EROFS)  // as Linux makes it after an error
	Gone           = Fault(syscall.EIO)    // the process or the power is
)

type file struct {
	synced  []byte
	pending []write
}

type write struct {
	at   int
	data []byte
}

// cards are found by their folder, since the calls from C carry nothing but a path.
var cards sync.Map

func holding(path string) *Card {
	c, _ := cards.Load(filepath.Dir(path))
	card, _ := c.(*Card)
	return card
}

// New returns an empty card that lasts as long as the test.
func New(t testing.TB) *Card {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	c := &Card{Dir: dir, OnWrite: func() {}, files: map[string]*file{}}
	cards.Store(dir, c)
	t.Cleanup(func() { cards.Delete(dir) })
	return c
}

// Suffer gives the card a fault from now on.
func (c *Card) Suffer(f Fault) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.fault = f
}

// LosePower leaves each file as it was last synced, but for the later sectors
// that survive. No file may be open.
func (c *Card) LosePower(survives func() bool) (err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, path := range slices.Sorted(maps.Keys(c.files)) {
		if f := c.files[path]; len(f.pending) > 0 {
			f.writeBack(survives)
			err = errors.Join(err, os.WriteFile(path, f.synced, 0o600))
		}
	}
	return err
}

// Flush keeps all that has been written, as Linux does after some seconds.
func (c *Card) Flush() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, f := range c.files {
		f.writeBack(always)
	}
}

func always() bool { return true }

func (f *file) writeBack(survives func() bool) {
	for _, w := range f.pending {
		for len(w.data) > 0 {
			n := min(len(w.data), sectorSize-w.at%sectorSize)
			if survives() {
				f.resize(max(len(f.synced), w.at+n))
				copy(f.synced[w.at:], w.data[:n])
			}
			w.at, w.data = w.at+n, w.data[n:]
		}
	}
	f.pending = nil
}

func (f *file) resize(size int) {
	f.synced = append(f.synced, make([]byte, max(0, size-len(f.synced)))...)[:size]
}

// change calls do, unless the card refuses a file that reaches to end.
func (c *Card) change(path string, end int64, do func(f *file, size int)) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return err
	case c.fault != None && (c.fault != Full || end > info.Size()):
		return syscall.Errno(c.fault)
	case c.files[path] == nil:
		c.files[path] = &file{}
	}
	do(c.files[path], int(info.Size()))
	return nil
}

func (c *Card) write(path string, p []byte, at int64) error {
	c.OnWrite()
	return c.change(path, at+int64(len(p)), func(f *file, _ int) { f.pending = append(f.pending, write{int(at), bytes.Clone(p)}) })
}

func (c *Card) sync(path string) error {
	c.OnWrite()
	return c.change(path, 0, func(f *file, size int) {
		f.writeBack(always)
		f.resize(size)
	})
}

func (c *Card) unlink(path string) error {
	return c.change(path, 0, func(*file, int) { delete(c.files, path) })
}
