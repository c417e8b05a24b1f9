package agent

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"labagent/internal/config"
	"labagent/internal/procedure"
	"labagent/internal/table"
	"labagent/journal"
	"labagent/spec"
)

// labels finds the run that each row of a table is of. A label such as a vial's
// number comes round again after a refill, so it also knows what earlier
// samples were given: last week's table must not fill this week's runs.
type labels struct {
	key     string
	advice  string                   // how to match beyond doubt
	samples map[spec.Value][]*sample // oldest first
	rounds  []round
	uploads map[string][]journal.UploadedRow // by digest
}

// sample is one use of a label.
type sample struct {
	run       int
	waiting   bool
	abandoned bool          // its run started over with another
	given     []spec.Values // its run's entries, and then each row that was uploaded for it
}

// round holds the samples from one refill to the next: it ends where a label repeats.
type round map[spec.Value]*sample

func readLabels(j *journal.Reader, plan *config.Plan, key string) (*labels, error) {
	if strings.ContainsAny(key, `"\`) {
		return nil, refuse(ErrInvalid, "%q is no name of a value", key)
	}
	l := &labels{key: key, advice: "match by id", samples: map[spec.Value][]*sample{}, uploads: map[string][]journal.UploadedRow{}}
	if key == "id" {
		return l, nil // an id never comes round again, so addIDs needs no history
	}
	var taken map[int]takings // only a task's results tell of a run under way, or of its earlier starts and turns
	if slices.Contains(plan.Protocol.Labels(), key) {
		l.advice = "match by " + procedure.TaskOf(key) + ".name or id, which never repeat"
		var err error
		if taken, err = readTakings(j, plan, key); err != nil {
			return nil, err
		}
	}
	uploaded := map[int][]spec.Values{}
	for e, err := range j.Events(plan.Name, journal.Uploaded) {
		if err != nil {
			return nil, err
		}
		l.uploads[e.Upload.Digest] = append(l.uploads[e.Upload.Digest], e.Upload.Rows...)
		for _, row := range e.Upload.Rows {
			uploaded[row.Run] = append(uploaded[row.Run], row.Values)
		}
	}
	runs := j.Results
	if len(plan.Protocol.Tasks) > 0 {
		runs = j.Begun
	}
	for r, err := range runs(plan.Name, key) {
		if err != nil {
			return nil, err
		}
		used := taken[r.ID].labels
		if label, has := r.Values[key]; has && used == nil && r.Source != journal.SourceImported {
			used = []spec.Value{label}
		}
		for i, label := range used {
			abandoned := i < taken[r.ID].abandoned || r.Stage == journal.Queued
			l.add(label, &sample{r.ID, r.Stage != "" && !abandoned, abandoned, append([]spec.Values{r.Entered}, uploaded[r.ID]...)})
		}
	}
	if len(l.samples) == 0 {
		return nil, refuse(ErrInvalid, "no run of campaign %s has a value %q to match rows by", plan.Name, key)
	}
	return l, nil
}

// takings is the labels that one task has given a run. In a loop it gives one in each turn.
type takings struct {
	labels    []spec.Value
	abandoned int             // so many of them are from before the run last started over
	steps     map[string]bool // since then
}

func readTakings(j *journal.Reader, plan *config.Plan, key string) (map[int]takings, error) {
	task, results := procedure.TaskOf(key), j.TaskResults
	if inLoop(plan, key) {
		results = j.TurnResults
	}
	taken := map[int]takings{}
	for e, err := range results(plan.Name, task) {
		if err != nil {
			return nil, err
		}
		if label, has := e.Values[key[len(task)+1:]]; has {
			t := taken[e.Run]
			if t.steps == nil || t.steps[e.Task] {
				t.abandoned, t.steps = len(t.labels), map[string]bool{}
			}
			t.labels, t.steps[e.Task] = append(t.labels, label), true
			taken[e.Run] = t
		}
	}
	return taken, nil
}

// inLoop reports whether a value is of a task inside a loop.
func inLoop(plan *config.Plan, value string) bool {
	for t := range procedure.All(plan.Protocol.Tasks...) {
		if t.Name == procedure.TaskOf(value) {
			return t.InLoop
		}
	}
	return false
}

// addIDs adds the runs that rows name by id, of a campaign with so many.
func (l *labels) addIDs(rows []table.Match, runs int) {
	for _, row := range rows {
		if id := int(row.Key.Float()); row.Key == spec.Number(float64(id)) && 1 <= id && id <= runs {
			l.add(row.Key, &sample{run: id, given: []spec.Values{nil}})
		}
	}
}

func (l *labels) add(label spec.Value, s *sample) {
	if len(l.rounds) == 0 || l.rounds[len(l.rounds)-1][label] != nil {
		l.rounds = append(l.rounds, round{})
	}
	l.rounds[len(l.rounds)-1][label], l.samples[label] = s, append(l.samples[label], s)
}

// newest returns the last sample of a label that has any.
func (l *labels) newest(label spec.Value) *sample {
	samples := l.samples[label]
	return samples[len(samples)-1]
}

// names lists the labels that are text.
func (l *labels) names() (names []string) {
	for label := range l.samples {
		if label.IsText() {
			names = append(names, label.String())
		}
	}
	slices.Sort(names)
	return names
}

// ofRuns lists the labels that some runs, given in order, were the last to have.
func (l *labels) ofRuns(ids []int) (found []spec.Value) {
	if l.key == "id" {
		for _, id := range ids {
			found = append(found, spec.Number(float64(id)))
		}
		return found
	}
	for label := range l.samples {
		if _, among := slices.BinarySearch(ids, l.newest(label).run); among {
			found = append(found, label)
		}
	}
	return found
}

// match returns each row's sample: the newest with its label, unless the table
// repeats earlier results. Then it also says so.
func (l *labels) match(rows []table.Match, digest string) (samples []*sample, repeats string, err error) {
	earlier := l.asUploaded(rows, digest)
	if earlier == nil {
		if earlier, err = l.repeated(rows); err != nil {
			return nil, "", err
		}
	}
	if old := l.superseded(rows, earlier); len(old) > 0 {
		repeats = fmt.Sprintf("the results of %s, whose labels newer runs have. If these results are new, %s", table.Numbered("run", old), l.advice)
	} else {
		earlier = nil
	}
	if earlier == nil && l.uploads[digest] == nil {
		if err := l.checkStaleRows(rows); err != nil {
			return nil, "", err
		}
	}
	lines := map[int]int{} // by run
	for _, row := range rows {
		s, err := l.sampleOf(row, earlier)
		if err == nil && !s.abandoned {
			if first, doubled := lines[s.run]; doubled { // it took one in each turn of a loop
				err = fmt.Errorf("it is of run %d, as row %d is; keep one of the two", s.run, first)
			}
			lines[s.run] = row.Line
		}
		if err != nil {
			return nil, "", fmt.Errorf("row %d, %s %v: %w", row.Line, l.key, row.Key, err)
		}
		samples = append(samples, s)
	}
	return samples, repeats, nil
}

func (l *labels) sampleOf(row table.Match, earlier round) (*sample, error) {
	samples := l.samples[row.Key]
	if len(samples) == 0 {
		return nil, errors.New("no run has it")
	}
	older, newest := samples[:len(samples)-1], samples[len(samples)-1]
	rival := earlier[row.Key]
	switch {
	case rival.hadValuesOf(row):
		return rival, nil
	case len(older) == 0 || newest.hadValuesOf(row):
		return newest, nil
	case earlier == nil:
		i := slices.IndexFunc(older, func(s *sample) bool { return s.waitsFor(row) })
		if i < 0 {
			return newest, nil
		}
		rival = older[i]
	case rival == nil || rival == newest:
		rival = older[len(older)-1]
	}
	return nil, fmt.Errorf("it could be of run %d or run %d; %s", rival.run, newest.run, l.advice)
}

// asUploaded returns the samples that the very same file had, if it has come before.
func (l *labels) asUploaded(rows []table.Match, digest string) round {
	if l.uploads[digest] == nil {
		return nil
	}
	had, samples := map[int]bool{}, round{}
	for _, row := range l.uploads[digest] {
		had[row.Run] = true
	}
	for _, row := range rows {
		for _, s := range l.samples[row.Key] {
			if had[s.run] {
				samples[row.Key] = s
			}
		}
	}
	return samples
}

// repeated returns the round whose results most of a table repeats, if there is
// one, as it does when saved again, corrected or added to.
func (l *labels) repeated(rows []table.Match) (round, error) {
	distinctive := distinctiveRows(rows)
	var best round
	var most similarity
	for _, r := range l.rounds {
		if n := r.similarity(rows, distinctive); n.same > 0 && n.lead >= 0 && cmp.Or(n.lead-most.lead, n.same-most.same) >= 0 {
			best, most = r, n
		}
	}
	old := l.superseded(rows, best)
	switch {
	case most.lead > 0 || len(old) == 0:
		return best, nil
	case most.differ > 0 || most.same == len(rows) && most.same == best.measured():
		return nil, fmt.Errorf("it could be the results of %s again, or those of newer runs with the same %s; %s", table.Numbered("run", old), l.key, l.advice)
	}
	return nil, nil
}

// superseded lists the runs of a round that have a row's label, as a newer run does.
func (l *labels) superseded(rows []table.Match, r round) (ids []int) {
	for _, row := range rows {
		if s := r[row.Key]; s != nil && s != l.newest(row.Key) {
			ids = append(ids, s.run)
		}
	}
	return ids
}

// similarity counts a table's rows that repeat a round's results, and those that
// differ. lead is by how many the distinctive ones outnumber those that differ.
type similarity struct{ same, differ, lead int }

func (r round) similarity(rows []table.Match, distinctive []bool) (n similarity) {
	for i, row := range rows {
		switch s := r[row.Key]; {
		case s.hadValuesOf(row):
			if n.same++; distinctive[i] {
				n.lead++
			}
		case s != nil && s.measured():
			n.differ, n.lead = n.differ+1, n.lead-1
		}
	}
	return n
}

func (r round) measured() (n int) {
	for _, s := range r {
		if s.measured() {
			n++
		}
	}
	return n
}

// distinctiveRows marks the rows that are unlikely to recur by chance. A 0, a bound
// or a value that other rows have too, such as 100%, tells nothing.
func distinctiveRows(rows []table.Match) []bool {
	type cell struct {
		name  string
		value spec.Value
	}
	counts := map[cell]int{}
	for _, row := range rows {
		for name, value := range row.Values {
			counts[cell{name, value}]++
		}
	}
	distinctive := make([]bool, len(rows))
	for i, row := range rows {
		for name, value := range row.Values {
			distinctive[i] = distinctive[i] || !value.IsText() && value.Float() != 0 && counts[cell{name, value}] == 1
		}
	}
	return distinctive
}

// hadValuesOf reports whether the sample was given some of a row's values, and no others in their place.
func (s *sample) hadValuesOf(row table.Match) bool {
	return s != nil && slices.ContainsFunc(s.given, func(given spec.Values) (shares bool) {
		for name, value := range row.Values {
			if old, had := given[name]; had {
				if shares = alike(old, value); !shares {
					break
				}
			}
		}
		return shares
	})
}

func (s *sample) measured() bool { return len(s.given) > 1 || len(s.given[0]) > 0 }

func (s *sample) waitsFor(row table.Match) bool {
	for name := range row.Values {
		if _, has := s.given[0][name]; !has {
			return s.waiting
		}
	}
	return false
}
