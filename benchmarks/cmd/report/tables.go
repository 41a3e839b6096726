package main

import (
	"cmp"
	"fmt"
)

// rate is the only unit in which more is better, percentages aside.
const rate = "Mops/s"

// rows orders the contenders, and the modes of BenchmarkSnapshotWrites.
var rows = []string{
	"ttlstore", "cached-ttlstore", "otter", "coarse-otter", "theine", "ristretto", "ttlcache", "go-cache",
	"buntdb", "phuslu", "xsync", "none", "held", "renewed", "nothing",
}

var labels = map[string]string{
	"cached-ttlstore": "ttlstore, CachedClock",
	"coarse-otter":    "otter, CoarseClock",
	"phuslu":          "phuslu/lru, 1 s clock",
	"xsync":           "xsync.Map + clock",
	"none":            "no snapshot",
	"held":            "one held snapshot",
	"renewed":         "a new snapshot per pass",
	"nothing":         "a cache that does nothing",
}

func label(row string) string { return cmp.Or(labels[row], row) }

// column is one figure of every contender.
type column struct {
	heading string
	pattern string // a benchmark's name, with * for the contender
	unit    string
	procs   int // 0: all cores
}

// versus compares the subject with the best of its rivals.
type versus struct {
	heading string
	subject string
	rivals  []string
}

var (
	bestPeer = versus{"lead over the best exact-clock peer", "ttlstore",
		[]string{"otter", "theine", "ristretto", "ttlcache", "go-cache", "buntdb"}}
	overOtter    = versus{"lead over otter", "ttlstore", []string{"otter"}}
	overGoCache  = versus{"lead over go-cache", "ttlstore", []string{"go-cache"}}
	cachedPhuslu = versus{"CachedClock's lead over phuslu/lru", "cached-ttlstore", []string{"phuslu"}}
	cachedOtter  = versus{"CachedClock's lead over otter's CoarseClock", "cached-ttlstore", []string{"coarse-otter"}}
)

// table has a row for each contender that was measured, and then one for each comparison.
type table struct {
	name    string
	title   string // of its chart
	columns []column
	versus  []versus
}

func mixes(workload string, procs int) []column {
	prefix := "Throughput/" + workload + "/*/"
	return []column{
		{"reads", prefix + "reads", rate, procs},
		{"10% writes", prefix + "mixed", rate, procs},
		{"writes", prefix + "writes", rate, procs},
	}
}

// figures makes columns of one benchmark from pairs of a heading and a unit.
func figures(pattern string, headingsAndUnits ...string) (columns []column) {
	for i := 0; i < len(headingsAndUnits); i += 2 {
		columns = append(columns, column{headingsAndUnits[i], pattern, headingsAndUnits[i+1], 0})
	}
	return columns
}

func saving(workload string) []column {
	return figures("Save/"+workload+"/*", "save", "save-ns", "longest Set", "longest-ns", "restore", "restore-ns", "file", "file-B")
}

var tables = []table{
	{"zipf", "100,000 keys, Zipf 1.01", mixes("zipf", 0), []versus{bestPeer}},
	{"uniform", "A million keys, uniform", mixes("uniform", 0), []versus{bestPeer, cachedPhuslu, cachedOtter}},
	{"bounded", "Bounded to a tenth of 100,000 keys, Zipf 1.01",
		append(mixes("bounded", 0), figures("Throughput/bounded/*/reads", "hits in reads", "hit-%")...),
		[]versus{overOtter, bestPeer}},
	{"sliding", "Sliding expiry, 100,000 keys, Zipf 1.01", mixes("sliding", 0), []versus{bestPeer}},
	{"long", "A million keys of 32 bytes, uniform", mixes("long", 0), []versus{bestPeer}},
	{"ints", "100,000 int64 keys, Zipf 1.01", mixes("ints", 0), []versus{bestPeer}},
	{"twitter", "Workloads shaped like Twitter's", []column{
		{"cluster 4", "Twitter/cluster4/*/mixed", rate, 0},
		{"cluster 12", "Twitter/cluster12/*/mixed", rate, 0},
		{"cluster 52", "Twitter/cluster52/*/mixed", rate, 0},
	}, []versus{bestPeer}},
	{"harness", "The harness alone", figures("Harness/*", "time per call", "call-ns"), nil},
	{"at-rest", "A million entries at rest",
		figures("AtRest/*", "heap per entry", "entry-B", "CPU time of one GC", "gc-ns", "share of a core", "core-%"),
		[]versus{bestPeer}},
	{"garbage", "Garbage from writes to a million keys",
		figures("Throughput/uniform/*/writes", "allocated per write", "alloc-B/op", "GC's share of the CPU", "gc-%"), nil},
	{"small", "A small cache",
		figures("Small/*", "time to make", "new-ns", "heap when empty", "empty-B", "heap with 100 entries", "full-B"),
		[]versus{bestPeer}},
	{"growth", "Set while a cache grows", figures("Growth/*",
		"p99.9 to 1 million", "p999-1M-ns", "p99.9 to 10 million", "p999-10M-ns",
		"longest to 1 million", "longest-1M-ns", "longest to 10 million", "longest-10M-ns"), []versus{bestPeer}},
	{"mass-expiry", "A million entries expire at once",
		figures("MassExpiry/*", "deadline to empty", "drain-ns", "longest Get", "longest-ns", "heap left", "left-%"),
		[]versus{overOtter, bestPeer}},
	{"steady-expiry", "Steady expiry of a million keys", figures("SteadyExpiry/*",
		"expired but resident", "dead-%", "share of a core, between writes", "background-%", "with the writes", "core-%"), nil},
	{"scan", "A scan of a million entries beside a writer",
		figures("Scan/*", "scan", "scan-ns", "longest Set", "longest-ns", "torn scans", "torn-%"),
		[]versus{{"lead over buntdb", "ttlstore", []string{"buntdb"}}}},
	{"snapshot-writes", "Writes beside a snapshot", figures("SnapshotWrites/*", "writes", rate),
		[]versus{{"held, against none", "held", []string{"none"}}, {"new, against none", "renewed", []string{"none"}}}},
	{"save-numbers", "Saving a million numbers", saving("numbers"), []versus{overGoCache}},
	{"save-structs", "Saving a million structs", saving("structs"), []versus{overGoCache}},
	{"save-tenfold", "Saving ten million numbers", saving("tenfold"), nil},
	{"hit-ratio", "Hit ratio on a real trace", []column{
		{"100 entries", "HitRatio/100/*", "hit-%", 0},
		{"1,000 entries", "HitRatio/1000/*", "hit-%", 0},
		{"10,000 entries", "HitRatio/10000/*", "hit-%", 0},
	}, nil},
}

// comparison is a row of ratios, one for each mix of a throughput workload.
type comparison struct {
	heading string
	columns []column
	versus  versus
}

var headline = []comparison{
	{"100,000 keys, Zipf 1.01", mixes("zipf", 0), bestPeer},
	{"a million keys, uniform", mixes("uniform", 0), bestPeer},
	{"a million keys, uniform, `CachedClock`, against phuslu/lru", mixes("uniform", 0), cachedPhuslu},
	{"bounded to a tenth of the keys, Zipf, against otter", mixes("bounded", 0), overOtter},
}

func scaling() (comparisons []comparison) {
	for _, w := range []struct {
		name   string
		versus versus
	}{{"zipf", bestPeer}, {"uniform", bestPeer}, {"bounded", overOtter}} {
		for _, procs := range []int{1, 2, 8} {
			comparisons = append(comparisons, comparison{fmt.Sprintf("%s, `-cpu %d`", w.name, procs), mixes(w.name, procs), w.versus})
		}
	}
	return comparisons
}
