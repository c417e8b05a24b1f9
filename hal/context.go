package hal

import (
	"context"
	"time"
)

type contextKey int

const (
	priorityKey contextKey = iota
	routineKey
	traceKey
	folderKey
)

// Priority decides who gets a busy port next.
type Priority int

// Priorities, lowest first.
const (
	// OnlookerPriority is for a reading that nothing depends on. It must leave a driver's
	// account of the instrument as it is, so that a run still learns of any fault.
	OnlookerPriority Priority = iota - 1
	TaskPriority
	InterlockPriority
	SafetyPriority
)

// WithPriority gives the exchanges made under ctx a priority.
func WithPriority(ctx context.Context, p Priority) context.Context {
	return context.WithValue(ctx, priorityKey, p)
}

// PriorityOf returns the priority of ctx, by default that of a task.
func PriorityOf(ctx context.Context) Priority {
	p, _ := ctx.Value(priorityKey).(Priority)
	return p
}

// Routine marks waits that are no reason to hurry a simulated clock: the pause
// between two looks at an interlock, or the time that a person takes.
func Routine(ctx context.Context) context.Context {
	return context.WithValue(ctx, routineKey, true)
}

// IsRoutine reports whether ctx came from [Routine].
func IsRoutine(ctx context.Context) bool { return ctx.Value(routineKey) != nil }

// Exchange is the raw bytes of one request and its reply.
type Exchange struct {
	At       time.Time
	Port     string
	Sent     []byte
	Received []byte
	Err      error
}

// WithTrace has record called with every exchange made under ctx.
func WithTrace(ctx context.Context, record func(Exchange)) context.Context {
	return context.WithValue(ctx, traceKey, record)
}

// Trace hands an exchange to the recorder of ctx, if there is one.
func Trace(ctx context.Context, e Exchange) {
	if record, ok := ctx.Value(traceKey).(func(Exchange)); ok {
		record(e)
	}
}

// WithFolder names the folder for the current run's files. Whoever first
// needs the folder creates it.
func WithFolder(ctx context.Context, path string) context.Context {
	return context.WithValue(ctx, folderKey, path)
}

// FolderOf returns the current run's folder, or "" outside a run.
func FolderOf(ctx context.Context) string {
	path, _ := ctx.Value(folderKey).(string)
	return path
}
