package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const header = "go: go1.26.0\ncores: 2\ngoos: linux\ngoarch: amd64\ncpu: Some CPU  \n"

const output = header + `
BenchmarkThroughput/zipf/ttlstore/reads-2  1  66 Mops/s
BenchmarkThroughput/zipf/ttlstore/reads-2  1  54 Mops/s
BenchmarkThroughput/zipf/ttlstore/reads-2  1  60 Mops/s
BenchmarkThroughput/zipf/otter/reads-2     1  30 Mops/s
BenchmarkThroughput/zipf/go-cache/reads-2  1  40 Mops/s
BenchmarkThroughput/zipf/phuslu/reads-2    1  90 Mops/s
BenchmarkThroughput/zipf/ttlstore/reads    1  10 Mops/s
BenchmarkThroughput/zipf/go-cache/reads    1  20 Mops/s
BenchmarkScan/ttlstore-2  1  2000000 longest-ns  0 torn-%
BenchmarkScan/buntdb-2    1  300000000 longest-ns  0 torn-%
PASS
`

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func read(t *testing.T, path string) string {
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

func TestTablesGiveMediansAndLeads(t *testing.T) {
	var out strings.Builder
	require.NoError(t, run(write(t, "results", output), "", &out))
	for _, want := range []string{
		"Some CPU, 2 cores, linux/amd64, go1.26.0.",
		"| ttlstore | 60.0 ±10% | – | – |",
		"| 100,000 keys, Zipf 1.01 | 1.50× (go-cache) | – | – |", // phuslu/lru's clock is not exact
		"| zipf, `-cpu 1` | 10.0 Mops/s, 0.50× (go-cache) | – | – |",
		"| ttlstore | – | 2.00 ms | 0% |",
		"| *lead over buntdb* | – | 150× | – |", // less is better
	} {
		assert.Contains(t, out.String(), want)
	}
	assert.NotContains(t, out.String(), "uniform")
}

func TestSpread(t *testing.T) {
	assert.Equal(t, "1.00 ms", withSpread(sample{999_900}, "save-ns"))
	assert.Equal(t, "2.50 kB ±20%", withSpread(sample{2000, 3000}, "full-B"))
	assert.Equal(t, "2.00 µs (1.00 µs to 9.00 ms)", withSpread(sample{1e3, 2e3, 9e6}, "longest-ns"))
	assert.Equal(t, "0% (0% to 100%)", withSpread(sample{0, 0, 100}, "torn-%"))
}

func TestPageChangesOnlyInsideMeasuredRegions(t *testing.T) {
	const unmeasured = "\nBetween.\n<!-- report: growth -->\nkept\n<!-- /report -->\n![](img/bench-zipf.svg)\n"
	page := write(t, "page.md", "Before.\n<!-- report: hardware -->\nstale\n<!-- /report -->"+unmeasured)
	for range 2 {
		var notes strings.Builder
		require.NoError(t, run(write(t, "results", output), page, &notes))
		assert.Equal(t, "Before.\n<!-- report: hardware -->\n\nSome CPU, 2 cores, linux/amd64, go1.26.0.\n\n<!-- /report -->"+unmeasured, read(t, page))
		assert.Contains(t, notes.String(), `No results for "growth"`)
	}
	chart := read(t, filepath.Join(filepath.Dir(page), "img", "bench-zipf.svg"))
	assert.Contains(t, chart, ">go-cache<")
	assert.Contains(t, chart, ">60.0<")
}

func TestBadInputLeavesThePageAlone(t *testing.T) {
	const good = "<!-- report: zipf -->\n<!-- /report -->"
	for want, in := range map[string]struct{ results, page string }{
		"no benchmark results":    {header, good},
		"failed run":              {output + "--- FAIL: BenchmarkScan/otter\n", good},
		"two machines":            {output + strings.Replace(output, "Some", "Other", 1), good},
		`no "cores:" line`:        {"BenchmarkScan/otter 1 5 scan-ns\n", good},
		"no region is marked":     {output, "Text."},
		`no table is named "zip"`: {output, "<!-- report: zip -->\n<!-- /report -->"},
		`region "scan" lacks`:     {output, "<!-- report: scan -->\nText.\n" + good},
	} {
		page := write(t, "page.md", in.page)
		assert.ErrorContains(t, run(write(t, "results", in.results), page, &strings.Builder{}), want)
		assert.Equal(t, in.page, read(t, page))
	}
}
