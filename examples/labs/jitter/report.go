package main

import (
	"fmt"
	"slices"
	"time"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"

	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

// secondsPerPoint keeps the chart's file small.
const secondsPerPoint = 10

type report []wave

func (r report) Table() lab.Table {
	rows := [][]string{{"TTL", "first expiry", "last expiry", "spread", "mean per second", "peak per second"}}
	for _, w := range r {
		rows = append(rows, []string{
			w.name,
			hoursAndMinutes(w.start),
			hoursAndMinutes(w.start + w.length()),
			fmt.Sprintf("%.0f min", w.length().Minutes()),
			lab.Whole(mean(w.perSecond)),
			lab.Whole(float64(slices.Max(w.perSecond))),
		})
	}
	return lab.Table{Labels: 1, Rows: rows}
}

func (r report) Chart() (lab.Chart, error) {
	panel := lab.NewPanel("When the sessions of a five-minute rush expire", "time since the first write", "expiries per second")
	panel.Add(lab.Grid())
	for i, w := range r {
		line, err := plotter.NewLine(w.outline())
		if err != nil {
			return lab.Chart{}, err
		}
		line.Color, line.Width = lab.Color(i), 2
		panel.Add(line)
		panel.Legend.Add(w.name, line)
	}

	var ticks plot.ConstantTicks
	for at := 11*time.Hour + 30*time.Minute; at < 13*time.Hour; at += 10 * time.Minute {
		ticks = append(ticks, plot.Tick{Value: at.Seconds(), Label: hoursAndMinutes(at)})
	}
	panel.X.Tick.Marker = ticks
	panel.Y.Max *= 1.05
	return lab.Chart{Panels: []*plot.Plot{panel}, Height: 280}, nil
}

// outline returns expiries per second against seconds, from zero and back to it.
func (w wave) outline() plotter.XYs {
	at := w.start.Seconds()
	points := plotter.XYs{{X: at}}
	for counts := range slices.Chunk(w.perSecond, secondsPerPoint) {
		points = append(points, plotter.XY{X: at + float64(len(counts))/2, Y: mean(counts)})
		at += float64(len(counts))
	}
	return append(points, plotter.XY{X: at})
}

func hoursAndMinutes(d time.Duration) string {
	minutes := int(d.Round(time.Minute).Minutes())
	return fmt.Sprintf("%d h %02d min", minutes/60, minutes%60)
}
