// Report turns the output of the benchmarks into Markdown tables and SVG charts.
//
//	report [-page FILE] RESULTS
//
// It prints each table that has results, between marks that name it. With -page it instead rewrites
// what stands between such marks in FILE, and draws each img/bench-NAME.svg that FILE links to.
package main

import (
	"flag"
	"fmt"
	"io"
	"os"
)

func main() {
	page := flag.String("page", "", "Markdown `file` whose marked regions to rewrite")
	flag.Parse()
	if flag.NArg() != 1 {
		fmt.Fprintln(os.Stderr, "usage: report [-page FILE] RESULTS")
		os.Exit(2)
	}
	if err := run(flag.Arg(0), *page, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "report:", err)
		os.Exit(1)
	}
}

func run(resultsPath, pagePath string, out io.Writer) error {
	text, err := os.ReadFile(resultsPath)
	if err != nil {
		return err
	}
	res, err := parseResults(text, resultsPath)
	if err != nil {
		return err
	}
	if pagePath != "" {
		return updatePage(pagePath, res, out)
	}
	for _, r := range regions(res) {
		if r.body != "" {
			fmt.Fprintf(out, "%s\n\n", r.marked())
		}
	}
	return nil
}
