package main

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"

	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

type report []trial

func (r report) Table() lab.Table {
	rows := [][]string{{"workload", "reaper", "dead, mean", "dead, at end", "examined per second", "per removal"}}
	for _, t := range r {
		for i, o := range t.outcomes {
			perRemoval := "-"
			if o.removed > 0 {
				perRemoval = fmt.Sprintf("%.1f", float64(o.examined)/float64(o.removed))
			}
			rows = append(rows, []string{
				t.name,
				policies[i].name,
				fmt.Sprintf("%.2f%%", 100*o.meanDead),
				fmt.Sprintf("%.2f%%", 100*o.lastDead),
				lab.Whole(t.examinedPerSecond(o)),
				perRemoval,
			})
		}
	}
	return lab.Table{Labels: 2, Rows: rows}
}

func (r report) Chart() (lab.Chart, error) {
	chart := lab.Chart{Height: 340}
	for _, t := range r {
		panel, err := t.panel()
		if err != nil {
			return lab.Chart{}, err
		}
		chart.Panels = append(chart.Panels, panel)
	}
	chart.Panels[0].Y.Label.Text = "expired but resident (%)"
	return chart, nil
}

func (t trial) panel() (*plot.Plot, error) {
	var points plotter.XYs
	for _, o := range t.outcomes {
		points = append(points, plotter.XY{X: t.examinedPerSecond(o), Y: 100 * o.meanDead})
	}
	marks, err := plotter.NewScatter(points)
	if err != nil {
		return nil, err
	}
	marks.GlyphStyle = draw.GlyphStyle{Color: lab.Color(1), Radius: 3.5, Shape: draw.CircleGlyph{}}
	names, err := plotter.NewLabels(policyLabels(points))
	if err != nil {
		return nil, err
	}
	names.Offset = vg.Point{X: 7, Y: 2}
	for i := range names.TextStyle {
		names.TextStyle[i].Font, names.TextStyle[i].YAlign = lab.Font(10), draw.YCenter
	}

	panel := lab.NewPanel(t.name, "keys examined per second", "")
	panel.Add(lab.Grid(), marks, names)
	panel.X.Max *= 1.65 // room for the names
	panel.Y.Min, panel.Y.Max = -0.08*panel.Y.Max, 1.1*panel.Y.Max
	return panel, nil
}

// policyLabels names each policy's point. Points too close for a label each
// share one, with a line for each from the highest point down.
func policyLabels(points plotter.XYs) (labels plotter.XYLabels) {
	_, width, _, height := plotter.XYRange(points)
	for i, p := range points {
		near := slices.IndexFunc(labels.XYs, func(q plotter.XY) bool {
			return math.Abs(p.X-q.X) < width/5 && math.Abs(p.Y-q.Y) < height/15
		})
		if near < 0 {
			labels.XYs, labels.Labels = append(labels.XYs, p), append(labels.Labels, policies[i].name)
			continue
		}
		at, text := &labels.XYs[near], &labels.Labels[near]
		if p.Y > at.Y {
			*text = policies[i].name + "\n" + *text
		} else {
			*text += "\n" + policies[i].name
		}
		at.X, at.Y = max(at.X, p.X), (at.Y+p.Y)/2
	}
	return labels
}

func (w workload) examinedPerSecond(o outcome) float64 {
	return float64(o.examined) / w.watched.Seconds()
}
