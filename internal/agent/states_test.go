package agent

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
)

var stateNames = map[state]string{
	queued: "queued", starting: "starting", onBench: "onBench", askingOnBench: "askingOnBench", interrupted: "interrupted",
	cleaning: "cleaning", cleanupHeld: "cleanupHeld", cleanupFailed: "cleanupFailed", offBench: "offBench", askingOffBench: "askingOffBench",
	completed: "completed", failed: "failed", discarded: "discarded", cancelled: "cancelled", afterCleanup: "after the cleanup",
}

func TestTheDocsHaveTheTableOfStates(t *testing.T) {
	page, err := os.ReadFile("../../docs/architecture.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, row := range transitions {
		var from []string
		for _, s := range row.from {
			from = append(from, stateNames[s])
		}
		if slices.Equal(row.from, holdingDevices) {
			from = []string{"any that holds devices"}
		}
		if want := fmt.Sprintf("| %s | %s | %s |", strings.Join(from, ", "), row.on, stateNames[row.to]); !strings.Contains(string(page), want) {
			t.Errorf("the page lacks %s", want)
		}
	}
}

func TestDevicesAreGivenUpOnlyAfterTheCleanup(t *testing.T) {
	for _, row := range transitions {
		for _, from := range row.from {
			if from.next(row.on) != row.to {
				t.Errorf("%s has two rows for %s", stateNames[from], row.on)
			}
			givesUp := slices.Contains(holdingDevices, from) && row.to != afterCleanup && !slices.Contains(holdingDevices, row.to)
			if givesUp && from != cleaning && from != cleanupFailed {
				t.Errorf("%s gives up its devices on %s", stateNames[from], row.on)
			}
		}
	}
}
