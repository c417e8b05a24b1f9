package devices

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"labagent/hal"
)

const (
	// fresh is how long a read-back is valid, so that the next action need not ask again.
	fresh = time.Second
	// replaceWithin is how long an action goes on reading back what it is about to replace.
	replaceWithin = 150 * time.Millisecond
)

var errReplugged = lostSettings{errors.New("the connection was lost after something had been set, so the instrument may have lost its settings")}

// lostSettings makes an error a [hal.ErrRestarted] without changing its words.
type lostSettings struct{ error }

func (l lostSettings) Unwrap() []error { return []error{l.error, hal.ErrRestarted} }

// settings is the [hal.Verifier] of an instrument on a line.
type settings struct {
	link  *hal.Link
	clock hal.Clock

	mu           sync.Mutex
	changed      bool        // something has been set
	since        hal.History // the link's, when that began
	unverifiable bool        // some of it cannot be read back
	kept         []*setting
	lost         error // of a setting that has since been replaced
	alarm        error // an error that the instrument reported unasked
}

// setting is something that was set and can be read back.
type setting struct {
	name     string
	readBack func(context.Context) error
	readAt   time.Time
}

// note records that something was set, at a moment of the link's history.
func (s *settings) note(at hal.History, unverifiable bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.changed {
		s.changed, s.since = true, at
	}
	s.unverifiable = s.unverifiable || unverifiable
}

// keep records a setting that has just been read back.
func (s *settings) keep(name string, readBack func(context.Context) error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = append(s.kept, &setting{name, readBack, s.clock.Now()})
}

// replace forgets settings that are about to change. This is the last chance
// to learn whether they held, but the change may be a stop, so only Verify tells.
// The latest is asked first, and a slow instrument no further, so that the change is not late.
func (s *settings) replace(ctx context.Context, names ...string) (gone []*setting, lost error) {
	other := func(k *setting) bool { return !slices.Contains(names, k.name) }
	gone, began := slices.DeleteFunc(s.current(), other), s.clock.Now()
	for _, k := range slices.Backward(gone) {
		if s.stale(k) && s.clock.Now().Sub(began) < replaceWithin {
			if err := s.confirm(ctx, k); err != nil && ctx.Err() == nil {
				s.mu.Lock()
				s.lost = err
				s.mu.Unlock()
			}
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.kept = slices.DeleteFunc(s.kept, func(k *setting) bool { return !other(k) })
	return gone, s.lost
}

// raise notes an error that was no reply to anything.
func (s *settings) raise(line []byte) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.changed && s.alarm == nil {
		s.alarm = lostSettings{fmt.Errorf("the instrument reported %.120q (if that is harmless, list it under ignore)", line)}
	}
}

func (s *settings) current() []*setting {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.kept)
}

func (s *settings) stale(k *setting) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.clock.Now().Sub(k.readAt) > fresh
}

// confirm reads a setting back. One lost or garbled reply does not void a run.
func (s *settings) confirm(ctx context.Context, k *setting) (err error) {
	for range 3 {
		err = k.readBack(ctx)
		gone := errors.Is(err, hal.ErrNoAnswer) && !errors.Is(err, hal.ErrNoReply)
		if err == nil || gone || ctx.Err() != nil {
			break
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil || !slices.Contains(s.kept, k) { // replaced meanwhile
		k.readAt = s.clock.Now()
		return nil
	}
	return lostSettings{fmt.Errorf("what was set no longer reads back, as after a restart: %w", err)}
}

// checkHistory fails if the line has shown signs of a restart since something was set.
func (s *settings) checkHistory() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch now := s.link.History(); {
	case !s.changed:
		return nil
	case s.alarm != nil:
		return s.alarm
	case now.Restarts != s.since.Restarts:
		return hal.ErrRestarted
	case now.Replugs != s.since.Replugs:
		return errReplugged
	case now.Redials != s.since.Redials && s.unverifiable: // instruments also close sockets that are merely idle
		return fmt.Errorf("%w (if it closes idle sockets, give it a keepalive)", errReplugged)
	}
	return nil
}

// Verify tells of a loss once, so that the cleanup can go ahead.
func (s *settings) Verify(ctx context.Context) (err error) {
	defer func() {
		if err != nil && ctx.Err() == nil {
			s.Forget()
		}
	}()
	s.mu.Lock()
	changed, lost := s.changed, s.lost
	s.mu.Unlock()
	if !changed || lost != nil {
		return lost
	}
	// Taking a turn is what reads the line.
	if err := retry(ctx, func() error { return s.link.Use(ctx, hal.Reading, func(*hal.Turn) error { return nil }) }); err != nil {
		return err
	}
	for _, k := range s.current() {
		if err := s.confirm(ctx, k); err != nil {
			return err
		}
	}
	return s.checkHistory()
}

func (s *settings) Forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.changed, s.unverifiable, s.kept, s.lost, s.alarm = false, false, nil, nil, nil
}
