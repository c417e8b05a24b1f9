package hal

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

// errEvicted is the cause with which a holder's context ends when it must give way.
var errEvicted = errors.New("cut short by a stop command")

// Lock is a mutex that waits on a [Clock]. It passes straight to the waiter of
// the highest [Priority], the earliest among equals, so that a simulation
// repeats exactly. The zero Lock is free.
type Lock struct {
	mu     sync.Mutex
	holder *ticket
	queue  []*ticket
	onFree func()
}

type ticket struct {
	priority Priority
	cancel   context.CancelCauseFunc
	granted  chan struct{} // nil if there was no wait
}

// Hold runs f with the lock held. The context of f also ends on an eviction.
func (l *Lock) Hold(ctx context.Context, clock Clock, f func(context.Context) error) error {
	return l.acquire(ctx, clock, PriorityOf(ctx), Forever, f)
}

// evictAll ends the context of the holder and of all who wait.
func (l *Lock) evictAll() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, t := range l.queue {
		t.cancel(errEvicted)
	}
	if l.holder != nil {
		l.holder.cancel(errEvicted)
	}
}

// hasWaiters reports whether anyone is waiting.
func (l *Lock) hasWaiters() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.queue) > 0
}

// whenFree runs f as soon as nobody holds the lock. It never waits, so any goroutine may call it.
func (l *Lock) whenFree(f func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holder == nil {
		f()
	} else {
		l.onFree = f
	}
}

// acquire is Hold, but evicts a holder of lower priority that outstays grace.
func (l *Lock) acquire(ctx context.Context, clock Clock, p Priority, grace time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	t := &ticket{priority: p, cancel: cancel}
	defer l.leave(t)
	for held := l.enter(t); !held; {
		var err error
		if held, err = clock.Wait(ctx, t.granted, grace); err != nil {
			return err
		}
		if !held {
			l.evictBelow(p)
			grace = Forever
		}
	}
	if err := context.Cause(ctx); err != nil {
		return err
	}
	return f(ctx)
}

func (l *Lock) enter(t *ticket) (held bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holder == nil {
		l.holder = t
		return true
	}
	t.granted = make(chan struct{})
	at := len(l.queue)
	for at > 0 && l.queue[at-1].priority < t.priority {
		at--
	}
	l.queue = slices.Insert(l.queue, at, t)
	return false
}

func (l *Lock) evictBelow(p Priority) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.holder.priority < p {
		l.holder.cancel(errEvicted)
	}
}

func (l *Lock) leave(t *ticket) {
	t.cancel(nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.holder != t:
		l.queue = slices.DeleteFunc(l.queue, func(other *ticket) bool { return other == t })
	case len(l.queue) == 0:
		l.holder = nil
		if l.onFree != nil {
			l.onFree()
			l.onFree = nil
		}
	default:
		l.holder = l.queue[0]
		l.queue = slices.Delete(l.queue, 0, 1)
		close(l.holder.granted)
	}
}
