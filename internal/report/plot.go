package report

import (
	"fmt"
	"html"
	"slices"
	"strings"
	"unicode/utf8"
)

// Sizes in SVG units. A unit is about a pixel on a large phone.
const (
	wide, tall     = 440, 260
	narrow, short  = 290, 190 // one of several panels
	letter         = 7.0      // the width of an average character
	lineHeight     = 18
	maxDots        = 1200
	maxLabelledDot = 300 // beyond this, dots are too close to point at
)

// A canvas collects SVG elements. All styling is by class, so that one drawing
// serves light and dark, under a policy that forbids inline styles.
type canvas struct {
	strings.Builder
	width, height float64
}

func (c *canvas) printf(format string, args ...any) { fmt.Fprintf(c, format, args...) }

// escape makes text safe in XML, which allows no control characters.
func escape(text string) string {
	return html.EscapeString(strings.Map(func(r rune) rune {
		if r < ' ' || r == 0xFFFE || r == 0xFFFF {
			return ' '
		}
		return r
	}, text))
}

func (c *canvas) text(x, y float64, class, text string) {
	c.printf(`<text x="%.1f" y="%.1f" class="%s">%s</text>`, x, y, class, escape(text))
}

func (c *canvas) line(x1, y1, x2, y2 float64, class string) {
	c.printf(`<path class="%s" d="M%.1f %.1fL%.1f %.1f"/>`, class, x1, y1, x2, y2)
}

func textWidth(text string) float64 { return letter * float64(utf8.RuneCountInString(text)) }

type legendEntry struct{ label, class string }

// legend adds lines of entries below the drawing.
func (c *canvas) legend(entries []legendEntry) {
	x := c.width
	for _, e := range entries {
		label := shorten(e.label, 24)
		if x+textWidth(label)+14 > c.width {
			x, c.height = 2, c.height+lineHeight
		}
		c.printf(`<circle cx="%.1f" cy="%.1f" r="4" class="%s"/>`, x+4, c.height-8, e.class)
		c.text(x+13, c.height-4, "name", label)
		x += textWidth(label) + 28
	}
}

// svg returns the drawing, with a description for those who cannot see it.
func (c *canvas) svg(description string) string {
	return fmt.Sprintf(`<svg xmlns="http://www.w3.org/2000/svg" class="chart" viewBox="0 0 %.0f %.0f" role="img" aria-label="%s">%s</svg>`,
		c.width, c.height, escape(description), c.String())
}

// A plot is a canvas with two axes.
type plot struct {
	canvas
	xs, ys                   scale
	left, right, top, bottom float64
}

type xy struct{ x, y float64 }

func (p *plot) x(v float64) float64 { return p.left + p.xs.share(v)*(p.right-p.left) }
func (p *plot) y(v float64) float64 { return p.bottom - p.ys.share(v)*(p.bottom-p.top) }

func newPlot(width, height float64, xs, ys scale) *plot {
	p := &plot{width: width, height: height, xs: xs, ys: ys, left: 20, right: width - 14, top: 24, bottom: height - 40}
	ticks := ys.ticks(int(height / 28))
	for _, v := range ticks {
		p.left = max(p.left, textWidth(number(v, 10))+10)
	}
	for _, v := range ticks {
		p.line(p.left, p.y(v), p.right, p.y(v), "grid")
		p.text(p.left-6, p.y(v)+4, "end", number(v, 10))
	}
	p.text(0, 12, "name", shorten(ys.title, int(width/letter)))
	p.drawXAxis()
	return p
}

func (p *plot) drawXAxis() {
	p.line(p.left, p.bottom, p.right, p.bottom, "axis")
	var ticks []float64
	for limit := 8; limit > 1; limit-- {
		ticks = p.xs.ticks(limit)
		crowded := func(v float64) bool { return (textWidth(number(v, 10))+16)*float64(len(ticks)) > p.right-p.left }
		if !slices.ContainsFunc(ticks, crowded) {
			break
		}
	}
	for _, v := range ticks {
		label := number(v, 10)
		p.line(p.x(v), p.bottom, p.x(v), p.bottom+4, "axis")
		p.text(min(p.x(v), p.width-textWidth(label)/2), p.bottom+17, "middle", label)
	}
	p.text((p.left+p.right)/2, p.bottom+34, "middle name", shorten(p.xs.title, int((p.right-p.left)/letter)))
}

// path joins points, leaving out those that would not show.
func (p *plot) path(class string, points []xy) {
	var d strings.Builder
	var last xy
	for i, v := range points {
		at := xy{p.x(v.x), p.y(v.y)}
		if dx, dy := at.x-last.x, at.y-last.y; i == 0 || i == len(points)-1 || dx*dx+dy*dy >= 1 {
			fmt.Fprintf(&d, " %.1f %.1f", at.x, at.y)
			last = at
		}
	}
	if d.Len() > 0 {
		p.printf(`<path class="%s" d="M%s"/>`, class, d.String()[1:])
	}
}

// A dot is one run in a plot.
type dot struct {
	xy
	run   int
	class string
}

// dots draws runs, later ones on top. A few are labelled and can be opened;
// of many, those that others would cover are left out.
func (p *plot) dots(dots []dot, label func(dot) string) {
	if len(dots) <= maxLabelledDot {
		for _, d := range dots {
			p.printf(`<circle cx="%.1f" cy="%.1f" r="3.8" class="dot %s" data-run="%d"><title>Run %[4]d: %s</title></circle>`,
				p.x(d.x), p.y(d.y), d.class, d.run, escape(label(d)))
		}
		return
	}
	for _, d := range p.thin(dots) {
		p.printf(`<circle cx="%.1f" cy="%.1f" r="2.2" class="%s"/>`, p.x(d.x), p.y(d.y), d.class)
	}
}

// strokes marks runs, in order, on the run axis.
func (p *plot) strokes(ids []int) {
	last := -1.0
	for _, id := range ids {
		if x := p.x(float64(id)); x >= last+2 {
			p.printf(`<path class="bad" d="M%.1f %.0fh2v7h-2z"/>`, x-1, p.bottom-7)
			last = x
		}
	}
}

// thin keeps the last dot in each cell of the finest grid that leaves few
// enough. Unlike a sample, this never loses an outlier.
func (p *plot) thin(dots []dot) []dot {
	for size := 2.0; len(dots) > maxDots; size *= 1.25 {
		taken := map[[2]int]bool{}
		var kept []dot
		for _, d := range slices.Backward(dots) {
			if cell := [2]int{int(p.x(d.x) / size), int(p.y(d.y) / size)}; !taken[cell] {
				taken[cell] = true
				kept = append(kept, d)
			}
		}
		slices.Reverse(kept)
		dots = kept
	}
	return dots
}

// series returns the class of the i-th colour. Past the last come greys.
func series(i int) string {
	if i >= colours {
		return "faint"
	}
	return fmt.Sprint("s", i)
}

const colours = 10
