package bench

import (
	"fmt"
	"html"
	"math"
	"slices"
	"strings"
)

// The layout of a plot, in pixels.
const (
	columns                 = 4
	cellWidth, cellHeight   = 250, 180
	frameWidth, frameHeight = 185, 125
	legendHeight            = 30
)

// Plot draws the mean regret curves as SVG, a panel for each problem.
func Plot(problems []Problem, curves Curves, subject string) string {
	names := append([]string{subject}, curves.others(problems, subject)...)
	palette := []string{"#d55e00", "#0072b2", "#009e73", "#cc79a7", "#777777", "#e69f00", "#56b4e9"} // safe for the colour-blind
	var svg strings.Builder
	width, height := columns*cellWidth, legendHeight+(len(problems)+columns-1)/columns*cellHeight
	fmt.Fprintf(&svg, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d" font-family="sans-serif" font-size="11">`+"\n", width, height)
	fmt.Fprint(&svg, `<title>Mean regret by number of experiments</title><rect width="100%" height="100%" fill="white"/>`+"\n")
	colours := map[string]string{}
	for i, name := range names {
		colours[name] = palette[i%len(palette)]
		fmt.Fprintf(&svg, `<text x="%d" y="20" font-size="13" fill="%s">━ %s</text>`+"\n", 55+130*i, colours[name], html.EscapeString(name))
	}
	slices.Reverse(names) // the subject is drawn last, on top
	for i, p := range problems {
		fmt.Fprintf(&svg, `<g transform="translate(%d %d)">`+"\n", 55+i%columns*cellWidth, legendHeight+22+i/columns*cellHeight)
		panel(&svg, p, curves[p.Name], names, colours)
		svg.WriteString("</g>\n")
	}
	return svg.String() + "</svg>\n"
}

// panel begins at the fifth experiment: earlier regrets would flatten the rest.
func panel(svg *strings.Builder, p Problem, curves map[string]Curve, names []string, colours map[string]string) {
	names = slices.DeleteFunc(slices.Clone(names), func(name string) bool { return len(curves[name].Mean) != p.Budget })
	low, high := math.Inf(1), math.Inf(-1)
	for _, name := range names {
		shown := curves[name].Mean[warmUp-1:]
		low, high = min(low, slices.Min(shown)), max(high, slices.Max(shown))
	}
	fmt.Fprintf(svg, `<text y="-6" font-weight="bold">%s</text><rect width="%d" height="%d" fill="none" stroke="#bbb"/>`, html.EscapeString(p.title()), frameWidth, frameHeight)
	fmt.Fprintf(svg, `<text y="%d">%d</text><g text-anchor="end"><text x="%d" y="%[1]d">%[4]d experiments</text>`, frameHeight+14, warmUp, frameWidth, p.Budget)
	fmt.Fprintf(svg, `<text x="-4" y="9">%.3g</text><text x="-4" y="%d">%.3g</text></g>`+"\n", high, frameHeight, low)
	for _, name := range names {
		fmt.Fprintf(svg, `<polyline fill="none" stroke-width="1.6" stroke="%s" points="`, colours[name])
		for k, regret := range curves[name].Mean[warmUp-1:] {
			fmt.Fprintf(svg, "%d,%.1f ", k*frameWidth/max(p.Budget-warmUp, 1), (high-regret)/max(high-low, 1e-12)*frameHeight)
		}
		svg.WriteString("\"/>\n")
	}
}
