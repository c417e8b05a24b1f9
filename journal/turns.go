package journal

import "iter"

// TurnResults is [Reader.TaskResults] for a task inside a loop, whose steps are called add[1], add[2] and so on.
func (r *Reader) TurnResults(campaign, task string) iter.Seq2[Event, error] {
	return query(r, r.scanEvent, `SELECT * FROM events WHERE campaign = ? AND kind = ? AND instr(task, ?) = 1 ORDER BY seq`, campaign, TaskDone, task+"[")
}
