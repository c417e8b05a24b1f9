package cli

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"labagent/internal/claim"
	"labagent/internal/config"
	"labagent/journal"
)

func instruments(devices []*config.Device) claim.Instruments {
	all := claim.Instruments{}
	for _, d := range devices {
		all[d.Name] = d.Instrument()
	}
	return all
}

// openJournal claims the rig's real instruments for the journal, and opens it. done undoes both.
func (p *program) openJournal(r *rig, log *slog.Logger) (j *journal.Journal, done func(), err error) {
	path, err := filepath.Abs(p.journalPath())
	if err != nil {
		return nil, nil, err
	}
	var claimed *claim.Claim
	if exclusive := slices.DeleteFunc(slices.Clone(r.Devices), func(d *config.Device) bool { return p.sim || d.Emulated() || !d.Exclusive() }); len(exclusive) > 0 {
		if claimed, err = claim.Take(claim.Folder, path, instruments(exclusive)); errors.Is(err, claim.ErrUnrecorded) {
			log.Warn(err.Error())
		} else if err != nil {
			return nil, nil, err
		}
	}
	if j, err = journal.Open(path, r.kind); err != nil {
		claimed.Drop()
		return nil, nil, err
	}
	return j, func() {
		j.Close()
		claimed.Release()
	}, nil
}
