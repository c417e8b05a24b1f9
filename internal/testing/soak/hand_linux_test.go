package soak

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"labagent/internal/agent"
	"labagent/internal/testing/soak/lab"
	"labagent/journal"
	"labagent/spec"
)

// longestKeep is the longest that the person keeps a device.
const longestKeep = 40 * time.Second

// errand is something that a person has asked for by hand.
type errand struct {
	agent.Request
	over chan struct{}
	job  journal.Job
	err  error
}

// patience is a context that tells when Do has queued its request and asks for
// the deadline. It gives a past one that never strikes, so Do starts no real timer.
type patience struct {
	context.Context
	queued func()
}

func (p patience) Deadline() (time.Time, bool) {
	p.queued()
	return time.Time{}, true
}

// ask puts a request such as "rig.dose ml=1". Do blocks outside the virtual
// clock, so it gets a goroutine of its own, and time stands until it has queued.
func (w *weekend) ask(a *lab.Life, words string, keep, wait time.Duration) {
	fields := strings.Fields(words)
	e := &errand{With: spec.Values{}, Keep: keep, Wait: wait, over: make(chan struct{})}
	for _, field := range fields[1:] {
		key, value, _ := strings.Cut(field, "=")
		x, _ := strconv.ParseFloat(value, 64)
		e.With[key] = spec.Number(x)
	}
	if device, action, isAction := strings.Cut(fields[0], "."); isAction {
		e.Routine, e.err = a.Bench.Action(device, action)
	} else {
		e.Routine, e.err = a.Bench.Routine(fields[0])
	}
	if w.require(e.err == nil, "%v", e.err); e.err != nil {
		return
	}
	w.note("a person asks for %s, to keep for %v", words, keep)
	w.errands = append(w.errands, e)
	queued := make(chan struct{})
	go func() {
		defer close(e.over)
		e.job, e.err = a.Do(patience{context.Background(), sync.OnceFunc(func() { close(queued) })}, e.Request)
	}()
	select {
	case <-queued:
	case <-e.over:
	}
}

// work does something by hand, now and then with a double click.
func (w *weekend) work(a *lab.Life) {
	switch roll := w.dice.IntN(24); {
	case len(w.requestsByHand) == 0:
	case roll < 5:
		words, keep, wait := pick(w.dice, w.requestsByHand), pick(w.dice, []time.Duration{0, 0, time.Second, longestKeep}), pick(w.dice, []time.Duration{0, time.Hour})
		for range 1 + roll/4 {
			w.ask(a, words, keep, wait)
		}
	case roll == 5:
		w.note("a person releases: %s", a.Release())
	}
}

// hearAnswers checks, once an agent has ended, that each job by hand answered one request, and truthfully.
func (w *weekend) hearAnswers() {
	for _, e := range w.errands {
		<-e.over
		j := w.jobs[e.job.ID]
		if j == nil {
			w.require(e.err != nil, "%s was reported done, and is not on disk", e.Routine.Name)
			continue
		}
		w.require(!j.claimed && j.Name == e.Routine.Name && !errors.Is(e.err, agent.ErrConflict), "job %d is not what %s was told: %v", j.ID, e.Routine.Name, e.err)
		w.require(e.err != nil || j.Status == journal.Completed && same(j.Job, e.job), "job %d was reported done, and is %s on disk", j.ID, j.Status)
		for key, value := range e.With {
			w.require(j.With[key] == value, "job %d has another %s than was asked for", j.ID, key)
		}
		j.claimed = true
	}
	for _, j := range w.jobs {
		// One whose beginning was in doubt is known only from the next start on.
		w.require(j.claimed || j.Occasion != journal.ByHand || len(j.sent) == 0 && j.Status != journal.Completed, "nobody asked for job %d", j.ID)
	}
	w.errands = nil
}

// recalibrate changes a number in the file, and accepts that for every campaign.
// If one cannot take it yet, the person undoes the edit as the refusal says.
func (w *weekend) recalibrate() {
	was, factor := w.lab.Text, 1+float64(w.dice.IntN(5)-2)/100
	w.lab.Text = regexp.MustCompile(w.calibrated.pattern).ReplaceAllString(was, fmt.Sprint("${1}", factor))
	if w.lab.Text == was {
		return
	}
	w.note("a person recalibrates to %v", factor)
	err := w.acceptAll()
	if errors.Is(err, agent.ErrConflict) {
		w.lab.Text = was
		err = w.acceptAll()
	} else {
		w.calibration = factor
		w.sum.add("recalibrations", 1)
	}
	w.require(err == nil, "the recalibration gave: %v", err)
}

func (w *weekend) acceptAll() error {
	bench, err := w.lab.Restore(journal.Bench{Path: "bench.yaml", Text: []byte(w.lab.Text)})
	if err != nil {
		return err
	}
	j, err := journal.Open(w.lab.Path, journal.Simulated)
	if err != nil {
		return err
	}
	defer j.Close()
	w.lab.OnOpen(j)
	for _, name := range w.names() {
		_, err := agent.Accept(agent.Options{Bench: bench, Journal: j, Clock: w.lab.Clock, Restore: w.lab.Restore}, name, []string{w.calibrated.place}, "weighed again")
		if errors.Is(err, agent.ErrInvalid) && strings.Contains(err.Error(), "neither has anything else") {
			continue
		} else if err != nil {
			return err
		}
		c, err := j.Campaign(name)
		w.require(err == nil && len(c.Accepted) == len(w.campaigns[name].Accepted)+1, "an acceptance is not on disk (%v)", err)
		w.campaigns[name], w.seq = c, j.Seq()
	}
	return nil
}
