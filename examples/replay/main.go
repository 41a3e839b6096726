// Replay runs a log of requests against a store on a simulated clock, so that you can choose a TTL and
// a bound from your own traffic. Each request is a Get, and a Set if that misses.
//
//	go run ./examples/replay -ttl 1m examples/replay/testdata/sample.csv
//
// The log is a CSV file, compressed if its name ends in ".gz", and sorted by time. Commas, semicolons or
// tabs separate its fields. Its header names the columns "time" and "key"; others are ignored. A time is
// a number of seconds from any origin, or a date such as 2026-01-02T15:04:05Z (UTC if it has no zone).
//
// The peaks are those of a store with the default reaper, which runs every 100 ms. In a log with whole
// seconds, all the entries of one second die together, so the peak of expired ones is overstated.
package main

import (
	"compress/gzip"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"
)

func main() {
	if err := run(os.Args[1:], os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, "replay:", err)
		os.Exit(1)
	}
}

func run(args []string, out io.Writer) error {
	flags := flag.NewFlagSet("replay", flag.ExitOnError)
	ttl := flags.Duration("ttl", 0, "life of an entry, such as 90s or 10m (default: no expiry)")
	maxEntries := flags.Int("max-entries", 0, "evict the least recently used entry beyond this many (default: no bound)")
	flags.Usage = func() {
		fmt.Fprintln(flags.Output(), "usage: replay [flags] FILE\nFILE is a CSV file, plain or .gz, with the columns time (in seconds) and key.")
		flags.PrintDefaults()
	}
	// Parse stops at the file's name, and flags may follow it.
	var paths []string
	for _ = flags.Parse(args); flags.NArg() > 0; _ = flags.Parse(flags.Args()[1:]) {
		paths = append(paths, flags.Arg(0))
	}
	switch {
	case len(paths) != 1:
		return errors.New("want one CSV file: replay [-ttl 1m] [-max-entries 1000] FILE")
	case *ttl < 0:
		return fmt.Errorf("-ttl %v is negative", *ttl)
	case *maxEntries < 0:
		return fmt.Errorf("-max-entries %d is negative", *maxEntries)
	}

	r, err := replayFile(paths[0], *ttl, *maxEntries)
	if err != nil {
		return err
	}
	requests := r.hits + r.misses
	_, err = fmt.Fprintf(out, `requests                   %d over %v
hits                       %d (%.1f%%)
misses                     %d
peak resident              %d
peak expired but resident  %d
`, requests, r.span, r.hits, 100*float64(r.hits)/float64(requests), r.misses, r.peakResident, r.peakExpired)
	return err
}

func replayFile(path string, ttl time.Duration, maxEntries int) (report, error) {
	file, err := os.Open(path)
	if err != nil {
		return report{}, err
	}
	defer file.Close()
	var text io.Reader = file
	if strings.EqualFold(filepath.Ext(path), ".gz") {
		if text, err = gzip.NewReader(file); err != nil {
			return report{}, fmt.Errorf("%s is no gzip file: %w", path, err)
		}
	}
	sim, err := newSimulation(ttl, maxEntries)
	if err != nil {
		return report{}, err
	}
	defer sim.store.Close()
	if err := readLog(text, sim.request); err != nil {
		return report{}, fmt.Errorf("%s: %w", path, err)
	}
	return sim.report, nil
}
