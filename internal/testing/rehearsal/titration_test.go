package rehearsal

import (
	"fmt"
	"math"
	"strings"
	"testing"
)

// titreAt is the mL of 0.1 M NaOH that bring some mmol of acetic acid in 30 mL
// to a pH. Solved for the volume, the charge balance needs no approximation.
func titreAt(ph, mmol float64) float64 {
	const ka = 1.75e-5
	h := math.Pow(10, -ph)
	free := h - 1e-14/h
	return (mmol*ka/(ka+h) - 30*free) / (0.1 + free)
}

// inWater is the mmol of acid in the 20 mL that dilute each aliquot.
const inWater = 20 * 0.00037

func millimolarAt(port float64) float64 {
	return []float64{0, 25, 18, 21, 24, 27, 30, 33, 36, 39}[int(port)-1]
}

func TestTitresFollowTheChargeBalance(t *testing.T) {
	runs, printed := rehearseFile(t, example("titration.yaml"), 0)
	var order []string
	used := 1.0 // by priming
	for _, r := range runs {
		order = append(order, (r.Control + "-")[:1])
		used += r.Outputs["titre"]
		truth := millimolarAt(r.Inputs["port"])
		// The loop ends with the first step of 0.01 mL that passes the end point.
		if over := r.Outputs["titre"] - titreAt(8.2, truth/100+inWater); over < -0.001 || over > 0.011 {
			t.Errorf("%+v is %v mL past its end point", r, over)
		}
		if r.Control != "blank" && math.Abs(r.Outputs["acid"]-truth) > 0.11 {
			t.Errorf("%+v, but the sample has %v mM", r, truth)
		}
	}
	if got := strings.Join(order, ""); got != "bs----bs----bs" {
		t.Errorf("blanks, standards and samples ran as %s", got)
	}
	if want := fmt.Sprintf("naoh: %.4g mL used", used); !strings.Contains(printed, want) {
		t.Errorf("%q is not in:\n%s", want, printed)
	}
}

func TestTheSimulatedTitrationCurveIsRight(t *testing.T) {
	file := strings.NewReplacer("at_most: 80", "", " + noise(0.003)", "", "< 0.02", "< 0.0005", "limits: {titre: {max: 0.2}}", "",
		"limits: {acid: {min: 24.5, max: 25.5}}", "", "    outputs:\n", "    outputs:\n      - {key: probe.ph}\n").Replace(shortened(example("titration.yaml")))
	// By their ports, they stop before the end point or after it.
	runs, _ := rehearseFile(t, strings.Replace(file, "until: probe.ph > 8.2", "times: =2 * port^2 - 1", 1), 0)
	for _, r := range runs {
		mmol, ph := millimolarAt(r.Inputs["port"])/100+inWater, r.Outputs["probe.ph"]
		// At the end point itself, a millionth of the volume moves the pH more.
		if ml := r.Outputs["titre"]; ml < titreAt(ph-0.005, mmol)-0.0005 || ml > titreAt(ph+0.005, mmol)+0.0005 {
			t.Errorf("%+v, but that pH takes %v mL", r, titreAt(ph, mmol))
		}
	}
}

func TestAWeakTitrantFailsTheStandard(t *testing.T) {
	runs, printed := rehearseFile(t, strings.Replace(example("titration.yaml"), "sodium: =0.1 *", "sodium: =0.095 *", 1), 1)
	if len(runs) != 2 || !strings.Contains(printed, "the control standard is outside its limits") {
		t.Errorf("runs %v after:\n%s", runs, printed)
	}
}
