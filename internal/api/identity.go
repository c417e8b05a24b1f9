package api

import (
	"crypto/sha256"
	"fmt"
	"os"

	"labagent/internal/config"
	"labagent/journal"
)

// Identity tells one bench's agent from any other that answers at the same address.
type Identity struct {
	Computer    string              `json:"computer" doc:"Differs between computers, even of one name."`
	Kind        journal.Kind        `json:"kind" enum:"real,emulated,simulated"`
	Journal     string              `json:"journal" doc:"Its path."`
	File        string              `json:"file" doc:"A digest of the bench file as it was read, and of the files that it names."`
	Instruments map[string][]string `json:"instruments" doc:"By device, the names under which another bench file could reach it."`
}

// IdentityOf returns the identity that an agent of this bench has on this computer.
func IdentityOf(b *config.Bench, journalPath string, kind journal.Kind) Identity {
	host, _ := os.Hostname()                                  // either will do alone
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id") // only Linux has it
	id := Identity{
		Computer: fmt.Sprintf("%x", sha256.Sum256(append(boot, host...))), Kind: kind, Journal: journalPath,
		File: journal.Bench{Text: b.Source.Text, Files: b.Source.Files}.Digest(), Instruments: map[string][]string{},
	}
	for _, d := range b.Devices {
		id.Instruments[d.Name] = d.Instrument()
	}
	return id
}
