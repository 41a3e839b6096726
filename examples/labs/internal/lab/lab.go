// Package lab holds what the labs share: a store that repeats exactly, its
// clock, and the table and chart in which a lab reports.
package lab

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"sync"
)

// A Report is what a lab found.
type Report interface {
	Table() Table
	Chart() (Chart, error)
}

// Main is the main function of a lab. It prints the table, and writes the chart
// to the path given by -svg, if any.
func Main[R Report](run func() (R, error)) {
	log.SetFlags(0)
	svgPath := flag.String("svg", "", "write the chart to this `file`")
	flag.Parse()
	if flag.NArg() > 0 {
		log.Fatalf("unexpected argument %q: name the chart's file with -svg", flag.Arg(0))
	}
	report, err := run()
	if err != nil {
		log.Fatal(err)
	}
	fmt.Print(report.Table())
	if *svgPath == "" {
		return
	}
	if err := saveChart(report, *svgPath); err != nil {
		log.Fatalf("writing the chart: %v", err)
	}
}

func saveChart(report Report, path string) error {
	chart, err := report.Chart()
	if err != nil {
		return err
	}
	svg, err := chart.SVG()
	if err != nil {
		return err
	}
	return os.WriteFile(path, svg, 0o644)
}

// Each runs an experiment for each setting, side by side, and returns the results in order.
func Each[S, R any](settings []S, experiment func(S) (R, error)) ([]R, error) {
	results, errs := make([]R, len(settings)), make([]error, len(settings))
	var running sync.WaitGroup
	for i, setting := range settings {
		running.Go(func() { results[i], errs[i] = experiment(setting) })
	}
	running.Wait()
	return results, errors.Join(errs...)
}
