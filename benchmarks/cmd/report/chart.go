package main

import (
	"bytes"
	"image/color"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

const (
	chartWidth   vg.Length = 640
	namesWidth   vg.Length = 135
	headerHeight vg.Length = 52
	rowHeight    vg.Length = 19
	margin       vg.Length = 10
)

var (
	ourColor  = color.RGBA{0x1f, 0x77, 0xd0, 0xff}
	peerColor = color.RGBA{0xb4, 0xba, 0xc2, 0xff}
)

// lettering aligns left, which also looks right where a viewer has only a wider font.
func lettering(size vg.Length) text.Style {
	return text.Style{
		Color:   color.Black,
		Font:    font.Font{Typeface: "Liberation", Variant: "Sans", Size: size},
		YAlign:  text.YCenter,
		Handler: plot.DefaultTextHandler,
	}
}

// saveChart draws a panel of bars for each column, side by side, with the contenders named once.
func (t table) saveChart(res *results, path string) error {
	rows := t.measured(res)
	slices.Reverse(rows) // y grows upward
	barsHeight := rowHeight * vg.Length(len(rows))
	height := margin + barsHeight + headerHeight
	svg := vgsvg.New(chartWidth, height)
	canvas := draw.New(svg)
	canvas.SetColor(color.White) // or black text would vanish on a dark page
	canvas.Fill(canvas.Path())

	canvas.FillText(lettering(13), vg.Point{X: margin, Y: height - 16}, t.title)
	for i, row := range rows {
		canvas.FillText(lettering(10), vg.Point{X: margin, Y: margin + rowHeight*(vg.Length(i)+0.5)}, label(row))
	}
	panelWidth := (chartWidth - namesWidth) / vg.Length(len(t.columns))
	for i, c := range t.columns {
		left := namesWidth + panelWidth*vg.Length(i)
		canvas.FillText(lettering(10), vg.Point{X: left, Y: margin + barsHeight + 10}, c.title())
		area := canvas
		area.Min, area.Max = vg.Point{X: left, Y: margin}, vg.Point{X: left + panelWidth, Y: margin + barsHeight}
		drawBars(area, res, rows, c)
	}

	var out bytes.Buffer
	if _, err := svg.WriteTo(&out); err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, out.Bytes(), 0o644)
}

// drawBars draws each median as a bar from zero, with a line over its range and its value behind.
func drawBars(area draw.Canvas, res *results, rows []string, c column) {
	const valueWidth, halfBar = 48, rowHeight * 0.35
	largest := 1e-9 // not zero, which a whole column may be
	for _, row := range rows {
		if s, ok := res.of(row, c); ok {
			largest = max(largest, s.most())
		}
	}
	x := func(value float64) vg.Length {
		return area.Min.X + (area.Size().X-valueWidth)*vg.Length(value/largest)
	}
	for i, row := range rows {
		s, ok := res.of(row, c)
		if !ok {
			continue
		}
		y := area.Min.Y + rowHeight*(vg.Length(i)+0.5)
		area.SetColor(peerColor)
		if strings.HasSuffix(row, "ttlstore") {
			area.SetColor(ourColor)
		}
		area.Fill(vg.Rectangle{Min: vg.Point{X: x(0), Y: y - halfBar}, Max: vg.Point{X: x(s.median()), Y: y + halfBar}}.Path())
		area.StrokeLine2(plotter.DefaultLineStyle, x(s.least()), y, x(s.most()), y)
		area.FillText(lettering(9), vg.Point{X: x(s.most()) + 4, Y: y}, quantity(s.median(), c.unit))
	}
}
