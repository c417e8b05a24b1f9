package cli

import (
	"errors"
	"log/slog"
	"path/filepath"
	"slices"

	"labagent/internal/claim"
	"labagent/internal/config"
)

func instruments(devices []*config.Device) claim.Instruments {
	all := claim.Instruments{}
	for _, d := range devices {
		if names := d.Instrument(); names != nil {
			all[d.Name] = names
		}
	}
	return all
}

// claim takes the rig's real instruments for the journal. The claim is nil where there is nothing to release.
func (p *program) claim(r *rig, log *slog.Logger) (*claim.Claim, error) {
	if p.sim {
		return nil, nil
	}
	wanted := instruments(slices.DeleteFunc(slices.Clone(r.Devices), func(d *config.Device) bool { return !d.Exclusive() }))
	path, err := filepath.Abs(p.journalPath())
	if err != nil || len(wanted) == 0 {
		return nil, err
	}
	c, err := claim.Take(claim.Folder, path, wanted)
	if errors.Is(err, claim.ErrUnrecorded) {
		log.Warn(err.Error())
		return nil, nil
	}
	return c, err
}
