package procedure

import (
	"strconv"
	"sync"
	"time"

	"labagent/hal"
	"labagent/journal"
)

// A run keeps its raw exchanges within these limits. Of a task that polls,
// the first and the last exchanges are kept.
const (
	maxRunTrace      = 64 << 10 // bytes
	maxExchangeBytes = 1 << 10
	keptAtEachEnd    = 12
	exchangeOverhead = 80 // its time, port and JSON
)

// traces gathers the exchanges of a run's tasks until each is journaled.
type traces struct {
	mu     sync.Mutex
	spent  int
	byTask map[string]*journal.Data
}

func (t *traces) add(task string, e hal.Exchange) {
	kept := journal.Exchange{At: e.At.UTC().Truncate(time.Millisecond), Port: e.Port, Sent: Escape(e.Sent), Received: Escape(e.Received)}
	if e.Err != nil {
		kept.Error = e.Err.Error()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.byTask == nil {
		t.byTask = map[string]*journal.Data{}
	}
	data := t.byTask[task]
	if data == nil {
		data = &journal.Data{}
		t.byTask[task] = data
	}
	if len(data.Exchanges) == 2*keptAtEachEnd {
		data.Exchanges = append(data.Exchanges[:keptAtEachEnd], data.Exchanges[keptAtEachEnd+1:]...)
		data.Omitted++
	}
	data.Exchanges = append(data.Exchanges, kept)
}

// take hands over a task's exchanges, as far as the run's allowance goes.
func (t *traces) take(task string) journal.Data {
	t.mu.Lock()
	defer t.mu.Unlock()
	data := t.byTask[task]
	if data == nil {
		return journal.Data{}
	}
	delete(t.byTask, task)
	for i, e := range data.Exchanges {
		if t.spent += len(e.Sent) + len(e.Received) + len(e.Error) + exchangeOverhead; t.spent > maxRunTrace {
			data.Exchanges, data.Omitted = data.Exchanges[:i], data.Omitted+len(data.Exchanges)-i
			break
		}
	}
	return *data
}

// Escape makes the start of some raw bytes readable, as in a Go string.
func Escape(raw []byte) string {
	quoted := strconv.QuoteToASCII(string(raw[:min(len(raw), maxExchangeBytes)]))
	if text := quoted[1 : len(quoted)-1]; len(raw) <= maxExchangeBytes {
		return text
	}
	return quoted[1:len(quoted)-1] + "…"
}
