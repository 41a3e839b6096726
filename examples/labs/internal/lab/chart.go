package lab

import (
	"bytes"
	"image/color"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	chartWidth = 660 // points; about the width of a page on GitHub
	margin     = 10
)

// A Chart is a row of panels.
type Chart struct {
	Panels []*plot.Plot
	Height vg.Length
}

// Color returns the i'th of three colours from Okabe and Ito's palette, which
// colour-blind readers can tell apart.
func Color(i int) color.Color {
	return [...]color.RGBA{{0xd5, 0x5e, 0x00, 0xff}, {0x00, 0x72, 0xb2, 0xff}, {0x00, 0x9e, 0x73, 0xff}}[i]
}

// Font returns the charts' typeface in the given size.
func Font(size vg.Length) font.Font {
	return font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}
}

// NewPanel returns empty axes.
func NewPanel(title, xLabel, yLabel string) *plot.Plot {
	p := plot.New()
	p.Title.Text, p.X.Label.Text, p.Y.Label.Text = title, xLabel, yLabel
	p.Title.TextStyle.Font, p.Title.Padding = Font(13), 8
	p.Legend.TextStyle.Font, p.Legend.Top, p.Legend.Padding = Font(12), true, 4
	for _, axis := range []*plot.Axis{&p.X, &p.Y} {
		axis.Label.TextStyle.Font, axis.Label.Padding = Font(11), 4
		axis.Tick.Label.Font = Font(10)
		axis.Tick.Marker = plot.TickerFunc(wholeTicks)
	}
	return p
}

// wholeTicks marks an axis from zero in at most five steps of 1, 2 or 5 times a power of ten.
func wholeTicks(_, end float64) (ticks []plot.Tick) {
	step := 1.0
	for i := 0; end > 5*step; i++ {
		step *= [...]float64{2, 2.5, 2}[i%3]
	}
	for at := 0.0; at <= end; at += step {
		ticks = append(ticks, plot.Tick{Value: at, Label: Whole(at)})
	}
	return ticks
}

// Grid returns faint lines at the ticks.
func Grid() plot.Plotter {
	grid := plotter.NewGrid()
	grid.Vertical.Color, grid.Horizontal.Color = color.Gray{Y: 0xc8}, color.Gray{Y: 0xc8}
	return grid
}

// SVG draws the chart on white, so that it can be read on a dark page too.
func (c Chart) SVG() ([]byte, error) {
	svg := vgsvg.New(chartWidth, c.Height)
	page := draw.New(svg)
	page.SetColor(color.White)
	page.Fill(page.Path())

	tiles := draw.Tiles{Rows: 1, Cols: len(c.Panels), PadX: 2 * margin, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: 2 * margin}
	for i, tile := range plot.Align([][]*plot.Plot{c.Panels}, tiles, page)[0] {
		c.Panels[i].Draw(tile)
	}

	var out bytes.Buffer
	_, err := svg.WriteTo(&out)
	// The font is not embedded, and few readers have it. Arial has the same metrics.
	return bytes.ReplaceAll(out.Bytes(), []byte("Liberation Sans"), []byte("Liberation Sans,Arial,sans-serif")), err
}
