package main

import (
	"bytes"
	"compress/gzip"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// sample is synthetic: 400 requests in bursts, for Zipf-distributed keys.
const sample = "testdata/sample.csv"

func write(t *testing.T, name, text string) string {
	path := filepath.Join(t.TempDir(), name)
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func replay(t *testing.T, log string, ttl time.Duration) report {
	r, err := replayFile(write(t, "log.csv", log), ttl, 0)
	require.NoError(t, err)
	return r
}

// The counts come from a separate model with a plain ordered map and decimal times.
func TestSampleHits(t *testing.T) {
	for args, hits := range map[string]string{
		sample:                                   "314 (78.5%)",
		"-ttl 10s " + sample:                     "128 (32.0%)",
		sample + " -ttl 1m":                      "238 (59.5%)",
		"-max-entries 10 " + sample:              "164 (41.0%)",
		"-ttl 1m " + sample + " -max-entries 10": "161 (40.2%)",
	} {
		var out strings.Builder
		require.NoError(t, run(strings.Fields(args), &out))
		assert.Contains(t, out.String(), hits, args)
	}
}

func TestEntryIsDeadAtItsDeadline(t *testing.T) {
	for _, second := range []string{"0", "1700000000"} {
		log := strings.ReplaceAll("time,key\nS.1,a\nS.299,a\nS.3,a\n", "S", second)
		assert.Equal(t, 1, replay(t, log, 200*time.Millisecond).hits)
	}
}

func TestDeadEntriesStayUntilTheReapersNextTick(t *testing.T) {
	for log, want := range map[string][2]int{
		"0,a\n0,b\n1,c":           {3, 2},
		"0,a\n0,b\n1,a\n1,b":      {2, 2},
		"0,a\n0,b\n1.099,c":       {3, 2},
		"0,a\n0,b\n1.1,c":         {2, 2},
		"0,a\n0.05,b\n0.1,c\n9,d": {3, 2},
		"0,a\n0.2,b\n0.4,c\n9,d":  {3, 1},
		"0,a\n0.9,b":              {2, 0},
	} {
		r := replay(t, "time,key\n"+log, time.Second)
		assert.Equal(t, want, [2]int{r.peakResident, r.peakExpired}, log)
	}
}

func TestQuietCenturyTakesOneReap(t *testing.T) {
	sim, err := newSimulation(24*time.Hour, 0)
	require.NoError(t, err)
	defer sim.store.Close()
	require.NoError(t, sim.request(0, "a"))
	require.NoError(t, sim.request(longestSpan/2, "b"))
	assert.Equal(t, 1, sim.peakResident)
	assert.EqualValues(t, 1, sim.store.Stats().ReapCycles)
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	const clean = "time,key\n0,a\n1,a\n2,a\n"
	want := report{span: 2 * time.Second, hits: 1, misses: 2, peakResident: 1, peakExpired: 1}
	for _, log := range []string{
		clean,
		"time;key\n0;a\n1;a\n2;a\n",
		"time\tnote\tkey\n0\t\ta\n1\tx,y\ta\n2\t\ta\n",
		"\uFEFF\"Time\",KEY\r\n0,a\r\n\r\n,\r\n1,a\r\n2,a",
		"size, key , time\n9, \"a\", -1\n9, a , 0.0\n9,a,1e0\n",
		"time,key\n2026-01-02T00:00:00Z,a\n2026-01-02 00:00:01,a\n2026-01-02T01:00:02.000+01:00,a\n",
	} {
		assert.Equal(t, want, replay(t, log, 2*time.Second), log)
	}

	var packed bytes.Buffer
	packer := gzip.NewWriter(&packed)
	_, err := packer.Write([]byte(clean))
	require.NoError(t, err)
	require.NoError(t, packer.Close())
	got, err := replayFile(write(t, "log.csv.GZ", packed.String()), 2*time.Second, 0)
	require.NoError(t, err)
	assert.Equal(t, want, got)
	_, err = replayFile(write(t, "cut.gz", packed.String()[:packed.Len()-4]), 0, 0)
	assert.ErrorContains(t, err, "unexpected EOF")
}

func TestBadLogNamesItsLine(t *testing.T) {
	for log, want := range map[string]string{
		"":                                     "no requests",
		"time,key\n":                           "no requests",
		"time,key,size\r0,a,1":                 "line 1: lines end in CR",
		"time|key\n0|a":                        `line 1: no column "time"`,
		"time,key,Key\n0,a,b":                  `line 1: two columns are named "key"`,
		"time,key\n0,a\n\n1,5,a":               "line 4: the header has 2 fields, but this row has 3",
		"time,key\n0,":                         "line 2: the key is empty",
		"time,key\n0,a\"b":                     "line 2",
		"time,key\n5m,a":                       `line 2: time "5m" is neither`,
		"time,key\nNaN,a":                      `line 2: time "NaN" is neither`,
		"time,key\n1700000000000,a":            "too large for seconds",
		"time,key\n2,a\n1,a":                   `line 3: time "1" is earlier`,
		"time,key\n-9e9,a\n9e9,a":              "more than 200 years",
		"time,key\n0,a\n2026-01-02 00:00:00,a": "mixes dates with seconds",
	} {
		_, err := replayFile(write(t, "log.csv", log), time.Second, 0)
		assert.ErrorContains(t, err, want, log)
	}
}

func TestBadArgumentsAreNamed(t *testing.T) {
	for args, want := range map[string]string{
		"-ttl 1s":                   "want one CSV file",
		sample + " " + sample:       "want one CSV file",
		"-ttl -1s " + sample:        "-ttl -1s is negative",
		"-max-entries -1 " + sample: "-max-entries -1 is negative",
		"missing.csv":               "missing.csv",
	} {
		assert.ErrorContains(t, run(strings.Fields(args), &strings.Builder{}), want)
	}
}
