package benchmarks

import (
	"flag"
	"fmt"
	"runtime"
	"runtime/metrics"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
)

const (
	million = 1_000_000
	longTTL = time.Hour // outlasts any run
)

var (
	window = flag.Duration("window", 200*time.Millisecond, "least time for one throughput trial")
	round  = flag.Int("round", 0, "rotates the order of the contenders")
)

func TestMain(m *testing.M) {
	flag.Parse()
	if flag.Lookup("test.bench").Value.String() != "" {
		fmt.Printf("go: %s\ncores: %d\n", runtime.Version(), runtime.GOMAXPROCS(0))
	}
	m.Run()
}

// figures are the results of one trial, by unit.
type figures map[string]float64

// measure runs trial as a sub-benchmark and reports the means of its figures. One iteration is one
// whole trial, so -benchtime=1x runs it once.
func measure(b *testing.B, name string, trial func(b *testing.B) figures) {
	// Package testing applies the first value of -cpu only after the first iteration.
	first, _, _ := strings.Cut(flag.Lookup("test.cpu").Value.String(), ",")
	if procs, err := strconv.Atoi(first); err == nil {
		runtime.GOMAXPROCS(procs)
	}
	b.Run(name, func(b *testing.B) {
		sums := figures{"ns/op": 0} // a zero hides the time per trial
		for b.Loop() {
			for unit, value := range trial(b) {
				sums[unit] += value
			}
		}
		for unit, sum := range sums {
			b.ReportMetric(sum/float64(b.N), unit)
		}
	})
}

// inTurn lets a different contender go first in each round.
func inTurn[T any](contenders []T) []T {
	first := *round % len(contenders)
	return slices.Concat(contenders[first:], contenders[:first])
}

// measureEach runs trial as a sub-benchmark for each contender.
func measureEach[V any](b *testing.B, contenders []contender.Contender[string, V], trial func(*testing.B, contender.Contender[string, V]) figures) {
	for _, c := range inTurn(contenders) {
		measure(b, c.Name, func(b *testing.B) figures { return trial(b, c) })
	}
}

func open[K contender.Key, V any](tb testing.TB, c contender.Contender[K, V], cfg contender.Config[V]) contender.Cache[K, V] {
	cache, err := c.New(cfg)
	require.NoError(tb, err)
	return cache
}

// settleEvery keeps a fill within ristretto's write buffer, beyond which it drops new keys.
const settleEvery = 10_000

// fill writes entries 0 to n-1, and checks that the cache holds that many.
func fill[K contender.Key, V any](tb testing.TB, cache contender.Cache[K, V], n int, entry func(i int) (K, V)) {
	for i := range n {
		cache.Set(entry(i))
		if i%settleEvery == 0 {
			cache.Settle()
		}
	}
	cache.Settle()
	requireHolds(tb, cache, n, entry)
}

// requireHolds checks the count, and the values of a thousand entries.
func requireHolds[K contender.Key, V any](tb testing.TB, cache contender.Cache[K, V], n int, entry func(i int) (K, V)) {
	require.Equal(tb, n, cache.Resident(), "entries held")
	for i := 0; i < n; i += max(1, n/1000) {
		key, want := entry(i)
		got, ok := cache.Get(key)
		require.True(tb, ok, "entry %d is missing", i)
		require.Equal(tb, want, got)
	}
}

// Names in runtime/metrics.
const (
	heapAllocated = "/gc/heap/allocs:bytes"
	heapGoal      = "/gc/heap/goal:bytes"
	heapLive      = "/gc/heap/live:bytes"
	gcCycles      = "/gc/cycles/total:gc-cycles"
	gcSeconds     = "/cpu/classes/gc/total:cpu-seconds"
	gcIdleSeconds = "/cpu/classes/gc/mark/idle:cpu-seconds"
)

func runtimeMetric(name string) float64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	if sample[0].Value.Kind() == metrics.KindUint64 {
		return float64(sample[0].Value.Uint64())
	}
	return sample[0].Value.Float64()
}

// liveHeap collects twice, since pools and finalizers outlive one cycle.
func liveHeap() float64 {
	runtime.GC()
	runtime.GC()
	return runtimeMetric(heapLive)
}

func percent[T int | int64 | float64 | time.Duration](part, whole T) float64 {
	return 100 * float64(part) / float64(whole)
}
