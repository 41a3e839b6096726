package main

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/perf/benchfmt"
)

// series identifies one figure, which every round measures once.
type series struct {
	name  string // without "Benchmark" and the processor count
	procs int
	unit  string
}

// sample is the sorted values of a series. It is never empty.
type sample []float64

func (s sample) median() float64 { return (s[(len(s)-1)/2] + s[len(s)/2]) / 2 }
func (s sample) least() float64  { return s[0] }
func (s sample) most() float64   { return s[len(s)-1] }

type results struct {
	samples  map[series]sample
	hardware string
	cores    int
}

var failure = regexp.MustCompile(`(?m)--- FAIL.*|^panic: .*`)

func parseResults(text []byte, path string) (*results, error) {
	if line := failure.Find(text); line != nil {
		return nil, fmt.Errorf("%s holds a failed run: %s", path, line)
	}
	res := &results{samples: map[series]sample{}}
	reader := benchfmt.NewReader(bytes.NewReader(text), path)
	for reader.Scan() {
		var err error
		switch record := reader.Result().(type) {
		case *benchfmt.SyntaxError:
			err = record
		case *benchfmt.Result:
			err = res.add(record)
		}
		if err != nil {
			return nil, err
		}
	}
	if err := reader.Err(); err != nil {
		return nil, err
	}
	if len(res.samples) == 0 {
		return nil, fmt.Errorf("%s holds no benchmark results", path)
	}
	for _, s := range res.samples {
		slices.Sort(s)
	}
	return res, nil
}

func (res *results) add(r *benchfmt.Result) (err error) {
	path, line := r.Pos()
	if res.cores, err = strconv.Atoi(r.GetConfig("cores")); err != nil {
		return fmt.Errorf(`%s:%d: no "cores:" line comes before this result`, path, line)
	}
	hardware := fmt.Sprintf("%s, %d cores, %s/%s, %s",
		strings.TrimSpace(r.GetConfig("cpu")), res.cores, r.GetConfig("goos"), r.GetConfig("goarch"), r.GetConfig("go"))
	if res.hardware = cmp.Or(res.hardware, hardware); res.hardware != hardware {
		return fmt.Errorf("%s:%d: results from two machines: %s and %s", path, line, res.hardware, hardware)
	}

	name, procs := r.Name.String(), 1 // package testing leaves out "-1"
	if dash := strings.LastIndexByte(name, '-'); dash >= 0 {
		if n, err := strconv.Atoi(name[dash+1:]); err == nil {
			name, procs = name[:dash], n
		}
	}
	for _, v := range r.Values {
		if v.OrigUnit != "" { // benchfmt turns nanoseconds into seconds
			v.Value, v.Unit = v.OrigValue, v.OrigUnit
		}
		key := series{name, procs, v.Unit}
		res.samples[key] = append(res.samples[key], v.Value)
	}
	return nil
}

// of returns a contender's sample in a column, if it was measured.
func (res *results) of(contender string, c column) (sample, bool) {
	s, ok := res.samples[series{strings.Replace(c.pattern, "*", contender, 1), cmp.Or(c.procs, res.cores), c.unit}]
	return s, ok
}

// lead says how many times better than the best of the rivals the subject's median is in a column.
// Percentages have no useful ratio.
func (res *results) lead(v versus, c column) string {
	subject, ok := res.of(v.subject, c)
	if !ok || strings.HasSuffix(c.unit, "%") {
		return absent
	}
	var best string
	var least float64
	for _, name := range v.rivals {
		rival, ok := res.of(name, c)
		if !ok {
			continue
		}
		ratio := rival.median() / subject.median()
		if c.unit == rate {
			ratio = 1 / ratio
		}
		if best == "" || ratio < least {
			best, least = name, ratio
		}
	}
	if best == "" {
		return absent
	}
	if len(v.rivals) == 1 {
		return threeDigits(least) + "×"
	}
	return fmt.Sprintf("%s× (%s)", threeDigits(least), label(best))
}
