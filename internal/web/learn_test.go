//go:build browser

package web

import "testing"

func TestNewCampaignOffersTheCampaignsThatMatch(t *testing.T) {
	a := serveBench(t, "")
	a.submit("count", 1, 1)
	a.submit("quick", 1, 1)
	p := a.browse()
	p.open("#/new/modelled")
	p.shows("the new one waits for it to end")
	p.holds(`[...document.getElementsByName("learn_from")].map((box) => [box.value, box.checked]).join() === "count,false"`)
	p.fill("campaign", "second")
	p.click(fieldNamed("learn_from"))
	p.press("Start campaign")
	p.shows("it waits for campaign count to end")
	a.says("campaigns/second", `"learn_from":["count"]`)
}
