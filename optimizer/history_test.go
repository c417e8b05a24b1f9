package optimizer_test

import (
	"testing"

	"labagent/optimizer"
	"labagent/optimizer/domain"
)

func TestAPointIsTakenWhateverItsDust(t *testing.T) {
	d, err := domain.New([]domain.Input{{Key: "x", Type: domain.Continuous, Hi: 1}}, nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	h := optimizer.NewHistory(optimizer.Setup{Domain: d})
	h.Report(optimizer.Result{ID: 1, Status: optimizer.Pending, Point: domain.Point{0.01}})
	_, err = h.Batch(t.Context(), 2, func(slot optimizer.Slot) (optimizer.Suggestion, error) {
		if !slot.Taken(domain.Point{0.010000000000000009}) || slot.Taken(domain.Point{0.3}) != (len(slot.Earlier) == 1) {
			t.Errorf("after %d suggestions, rounding error decides what is taken", len(slot.Earlier))
		}
		return optimizer.Suggestion{Point: domain.Point{0.30000000000000004}}, nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
