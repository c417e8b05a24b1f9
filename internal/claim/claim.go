// Package claim ties a stop, and a sample left on the bench, to the instruments
// rather than to the folder that labagent was started in.
//
// Before it acts, an agent leaves a note in a folder that all users share:
// which journal has which instruments. The note is locked while the agent
// lives, and stays until that journal leaves the bench clear. It only points
// to the journal, which alone says whether the bench is clear.
package claim

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"golang.org/x/sys/unix"

	"labagent/journal"
)

// Folder holds the notes. Every user can write to it, and it outlasts a reboot.
const Folder = "/var/tmp/labagent"

const maxNoteBytes = 1 << 20

// Instruments gives, by device, the names under which another bench file could reach it.
type Instruments map[string][]string

// shared returns the devices that are also among the others.
func (all Instruments) shared(others Instruments) (devices []string) {
	names := slices.Concat(slices.Collect(maps.Values(others))...)
	for _, device := range slices.Sorted(maps.Keys(all)) {
		if slices.ContainsFunc(all[device], func(name string) bool { return slices.Contains(names, name) }) {
			devices = append(devices, device)
		}
	}
	return devices
}

type note struct {
	Journal     string      `json:"journal"`
	Process     int         `json:"process"`
	Instruments Instruments `json:"instruments"`

	path string
	live bool
}

// notes reads the folder. What is no note, or is still being written, is passed over.
func notes(folder string) (all []note) {
	paths, _ := filepath.Glob(filepath.Join(folder, "*.json")) // the pattern is sound
	for _, path := range paths {
		file, err := os.OpenFile(path, os.O_RDONLY|unix.O_NOFOLLOW|unix.O_NONBLOCK, 0)
		if err != nil {
			continue
		}
		if n := (note{path: path}); json.NewDecoder(io.LimitReader(file, maxNoteBytes)).Decode(&n) == nil {
			n.live = unix.Flock(int(file.Fd()), unix.LOCK_SH|unix.LOCK_NB) != nil
			all = append(all, n)
		}
		file.Close()
	}
	return all
}

func (n note) inUse(device string) error {
	return fmt.Errorf("device %s is in use by another labagent (process %d, journal %s)", device, n.Process, n.Journal)
}

// InUse returns, by device, that a living agent has it. It calls wanted only if
// one lives, since naming an instrument may wait for a name server.
func InUse(folder string, wanted func() Instruments) map[string]error {
	busy := map[string]error{}
	wanted = sync.OnceValue(wanted)
	for _, n := range slices.DeleteFunc(notes(folder), func(n note) bool { return !n.live }) {
		for _, device := range wanted().shared(n.Instruments) {
			busy[device] = n.inUse(device)
		}
	}
	return busy
}

// Claim is an agent's note.
type Claim struct {
	note
	file *os.File
}

// ErrUnrecorded means that the instruments are free, but no note could be left.
var ErrUnrecorded = errors.New("a stop will hold only for this journal")

// Take claims instruments for a journal, whose path is absolute. It fails if
// another agent has one of them, or another journal has not left them clear.
func Take(folder, journalPath string, wanted Instruments) (*Claim, error) {
	c := &Claim{Journal: journalPath, Process: os.Getpid(), Instruments: wanted}
	// Writing comes first, so that of two agents that start together at least one sees the other.
	unwritten := c.write(folder)
	for _, n := range notes(folder) {
		if err := c.mind(n); err != nil {
			c.Drop()
			return nil, err
		}
	}
	if unwritten != nil {
		c.Drop()
		return nil, fmt.Errorf("%w: %w", ErrUnrecorded, unwritten)
	}
	return c, nil
}

func (c *Claim) write(folder string) (err error) {
	if os.Mkdir(folder, 0o777) == nil {
		if err := os.Chmod(folder, 0o777|fs.ModeSticky); err != nil {
			return err
		}
	}
	if c.file, err = os.CreateTemp(folder, "*.json"); err != nil {
		return err
	}
	c.path = c.file.Name()
	dir, err := os.Open(folder)
	if err != nil {
		return err
	}
	defer dir.Close()
	return errors.Join(unix.Flock(int(c.file.Fd()), unix.LOCK_EX), c.file.Chmod(0o644), json.NewEncoder(c.file).Encode(c.note), c.file.Sync(), dir.Sync())
}

// mind says why another's note stands in the way, if it does.
func (c *Claim) mind(n note) error {
	mine := c.Instruments.shared(n.Instruments)
	_, err := os.Stat(n.Journal)
	switch {
	case n.path == c.path:
		return nil
	case n.live && len(mine) > 0:
		return n.inUse(mine[0])
	case !n.live && errors.Is(err, fs.ErrNotExist):
		_ = os.Remove(n.path) // another user's stays, and does no harm
		return nil
	case len(mine) == 0 || sameFile(n.Journal, c.Journal):
		return nil
	}
	theirs := n.Instruments.shared(c.Instruments)
	why := unclear(n.Journal, func(device string) bool { return slices.Contains(theirs, device) })
	if why == "" {
		return nil
	}
	return fmt.Errorf("device %s was last used with the journal %s, and %s\n"+
		"See to that first: start `labagent serve FILE --journal %[2]s`, as the user who owns it. If that work is given up and the bench is clear, move that journal away",
		mine[0], n.Journal, why)
}

// unclear says what a journal has left open on some devices, if anything.
func unclear(path string, concerns func(device string) bool) string {
	r, err := journal.Read(path)
	if err != nil {
		return "it cannot say whether it left the bench clear: " + err.Error()
	}
	defer r.Close()
	latch, err := r.Latch()
	if latch != nil {
		return fmt.Sprintf("there the bench is stopped until `labagent reset` (%s)", latch.Reason)
	}
	samples, samplesErr := r.OnBench()
	if err := errors.Join(err, samplesErr); err != nil {
		return "it cannot say whether it left the bench clear: " + err.Error()
	}
	for _, s := range samples {
		if slices.ContainsFunc(s.Devices, concerns) {
			return fmt.Sprintf("run %d of its campaign %s is still on the bench, and may need `labagent resolve`", s.Run, s.Campaign)
		}
	}
	return ""
}

func sameFile(a, b string) bool {
	x, xErr := os.Stat(a)
	y, yErr := os.Stat(b)
	return a == b || xErr == nil && yErr == nil && os.SameFile(x, y)
}

// Release ends the claim. The journal's notes go too, if it has left the bench clear.
func (c *Claim) Release() {
	if c == nil {
		return
	}
	c.file.Close()
	_, err := os.Stat(c.Journal)
	needed := err == nil && unclear(c.Journal, func(string) bool { return true }) != ""
	for _, n := range notes(filepath.Dir(c.path)) {
		duplicate := n.path != c.path && maps.EqualFunc(n.Instruments, c.Instruments, slices.Equal)
		if !n.live && sameFile(n.Journal, c.Journal) && (!needed || duplicate) {
			_ = os.Remove(n.path) // another user's stays, and claims nothing that its journal does not
		}
	}
}

// Drop ends a claim under which nothing was done.
func (c *Claim) Drop() {
	if c != nil && c.file != nil {
		_ = os.Remove(c.path) // a note that stays claims nothing that its journal does not
		c.file.Close()
	}
}
