//go:build browser

package web

import "testing"

// withFindings adds to each reply that has a model's findings, so that the test
// does not depend on what the model makes of the results.
const withFindings = `{
  const real = fetch;
  window.fetch = async (url, options) => {
    const response = await real(url, options);
    if (!/\/(model|charts)$/.test(url)) return response;
    return Response.json({ ...(await response.json()), suspect_advice: "Repeat it.",
      suspects: [{ run: 2, text: "Run 2 is suspect: <b>odd</b>." }], sources: [{ name: "last-year", trust: 0.62, text: "trusted much" }] });
  };
  "done";
}`

func TestASuspectRunIsMarkedUntilItIsExcluded(t *testing.T) {
	a := serveBench(t, "")
	a.submit("vials", 1, 1)
	a.says("campaigns/vials/runs", "HPLC of vial 1")
	a.post("campaigns/vials/results", "ml,yield\n2,99\n3,5\n")
	p := a.browse()
	p.open("#/bench")
	_, err := p.evaluate(withFindings)
	p.must(err)
	p.press("Campaigns")
	p.click(element("a.card"))
	p.holds(element(".cards .caution") + `?.textContent === "Run 2 is suspect: <b>odd</b>. Repeat it."`)
	p.shows("trusted much (62%)")
	p.press("Runs")
	p.holds(`[...document.querySelectorAll("tr:has(.suspect) th")].map((e) => e.textContent).join() === "2"`)
	p.press("2")
	p.shows("Run 2 is suspect")
	p.fill("exclude", "no catalyst")
	p.press("Exclude")
	p.lacks("suspect")
}
