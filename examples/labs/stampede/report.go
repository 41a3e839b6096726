package main

import (
	"fmt"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

// A report has a tally for each of strategies.
type report []tally

func (t tally) perExpiry(count int) float64 { return float64(count) / float64(t.expiries) }

func (r report) Table() lab.Table {
	rows := [][]string{{"strategy", "expiries", "queries", "callers waiting", "mean wait", "stale answers", "oldest answer"}}
	for i, t := range r {
		meanWait := "-"
		if t.waited > 0 {
			meanWait = (t.waitTime / time.Duration(t.waited)).Round(time.Millisecond).String()
		}
		rows = append(rows, []string{
			strategies[i].name,
			fmt.Sprint(t.expiries),
			fmt.Sprintf("%.1f", t.perExpiry(t.queries)),
			fmt.Sprintf("%.1f", t.perExpiry(t.waited)),
			meanWait,
			fmt.Sprintf("%.1f", t.perExpiry(t.stale)),
			fmt.Sprintf("%.1f s", t.oldest.Seconds()),
		})
	}
	return lab.Table{Labels: 1, Rows: rows}
}

func (r report) Chart() (lab.Chart, error) {
	chart := lab.Chart{Height: 200}
	for i, cost := range []struct {
		title string
		count func(tally) int
	}{
		{"upstream queries", func(t tally) int { return t.queries }},
		{"callers made to wait", func(t tally) int { return t.waited }},
		{"stale answers", func(t tally) int { return t.stale }},
	} {
		panel := lab.NewPanel(cost.title, "per expiry", "")
		var names plot.ConstantTicks
		for row, t := range r {
			y := float64(-row)
			if err := addBar(panel, y, t.perExpiry(cost.count(t)), i); err != nil {
				return lab.Chart{}, err
			}
			if i == 0 {
				names = append(names, plot.Tick{Value: y, Label: strategies[row].name})
			}
		}
		panel.X.Max = 1.3 * requestRate * rebuildTime.Seconds()
		panel.Y.Tick.Marker, panel.Y.Tick.Label.Font = names, lab.Font(12)
		panel.Y.Tick.Length, panel.Y.Width = 0, 0
		chart.Panels = append(chart.Panels, panel)
	}
	return chart, nil
}

// addBar draws a horizontal bar, with its length written after it.
func addBar(panel *plot.Plot, y, length float64, color int) error {
	bar, err := plotter.NewBarChart(plotter.Values{length}, 18)
	if err != nil {
		return err
	}
	bar.Horizontal, bar.XMin, bar.Color = true, y, lab.Color(color)
	bar.LineStyle.Width = 0
	label, err := plotter.NewLabels(plotter.XYLabels{XYs: plotter.XYs{{X: length, Y: y}}, Labels: []string{fmt.Sprintf("%.1f", length)}})
	if err != nil {
		return err
	}
	label.Offset = vg.Point{X: 4}
	label.TextStyle[0].Font, label.TextStyle[0].YAlign = lab.Font(11), draw.YCenter
	panel.Add(bar, label)
	return nil
}
