package benchmarks

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

const (
	zipfKeys  = 100_000
	zipfAlpha = 1.01
)

type mix struct {
	name       string
	writeShare float64
}

var mixes = []mix{{"reads", 0}, {"mixed", 0.1}, {"writes", 1}}

// BenchmarkThroughput has the sub-benchmarks workload/contender/mix.
func BenchmarkThroughput(b *testing.B) {
	zipf := func() []int { return workload.Zipf(zipfKeys, zipfAlpha) }
	strings := stringKeys(workload.KeyWidth)
	base := scenario[string, int64]{keys: zipfKeys, order: zipf, spell: strings, values: numbers(), mixes: mixes}
	base.cfg = contender.Config[int64]{Entries: zipfKeys, TTL: longTTL}
	base.run(b, "zipf", contender.All[int64]())

	uniform := base
	uniform.keys, uniform.cfg.Entries = million, million
	uniform.order = func() []int { return workload.Uniform(million) }
	uniform.run(b, "uniform", slices.Concat(contender.All[int64](), contender.CachedClocks[string, int64]()))

	long := uniform // ttlstore keeps a key of up to 16 bytes inside its entry, and these outside
	long.spell = stringKeys(2 * workload.KeyWidth)
	long.run(b, "long", contender.Named[int64]("ttlstore", "otter", "ristretto", "go-cache"))

	bounded := base
	bounded.cfg.Entries, bounded.cfg.Bounded = zipfKeys/10, true
	bounded.run(b, "bounded", contender.Bounded[int64]())

	sliding := base
	sliding.cfg.Sliding = true
	sliding.run(b, "sliding", contender.Sliding[int64]())

	ints := scenario[int64, int64]{keys: zipfKeys, order: zipf, spell: workload.Ints, values: numbers(), mixes: mixes, cfg: base.cfg}
	ints.run(b, "ints", contender.Generic[int64, int64]())
}

// BenchmarkHarness drives a cache that does nothing. Every throughput figure includes this cost.
func BenchmarkHarness(b *testing.B) {
	measure(b, "nothing", func(*testing.B) figures {
		keys := stringKeys(workload.KeyWidth)(workload.Uniform(million))
		rate := traffic[string, int64]{keys, numbers()}.drive(&nothing{}, 0.1)["Mops/s"]
		return figures{"call-ns": 1000 * float64(runtime.GOMAXPROCS(0)) / rate}
	})
}

type nothing struct{}

func (*nothing) Get(string) (int64, bool) { return 0, true }
func (*nothing) Set(string, int64)        {}
func (*nothing) Settle()                  {}
func (*nothing) Resident() int            { return 0 }
func (*nothing) Close()                   {}

// scenario is a throughput workload.
type scenario[K contender.Key, V any] struct {
	keys   int
	order  func() []int // the ids of the keys that are requested
	spell  func(ids []int) []K
	values *[batch]V
	mixes  []mix
	cfg    contender.Config[V]
}

func stringKeys(width int) func([]int) []string {
	return func(ids []int) []string { return workload.NewText(ids, width).Strings() }
}

// numbers are above 255, since Go boxes smaller ones for free.
func numbers() *[batch]int64 {
	var values [batch]int64
	for i := range values {
		values[i] = int64(1000 + i)
	}
	return &values
}

// run measures each mix on each contender. One cache is alive at a time, filled once for all its
// mixes, and nothing is built for a sub-benchmark that is not selected.
func (s scenario[K, V]) run(b *testing.B, name string, contenders []contender.Contender[K, V]) {
	b.Run(name, func(b *testing.B) {
		requests := sync.OnceValue(func() traffic[K, V] { return traffic[K, V]{s.spell(s.order()), s.values} })
		for _, c := range inTurn(contenders) {
			b.Run(c.Name, func(b *testing.B) { s.runMixes(b, c, requests) })
		}
	})
}

func (s scenario[K, V]) runMixes(b *testing.B, c contender.Contender[K, V], requests func() traffic[K, V]) {
	var cache contender.Cache[K, V]
	builtFor := 0 // caches size themselves by GOMAXPROCS, which -cpu changes
	release := func() {
		if cache != nil {
			cache.Close()
			cache = nil
		}
	}
	defer release()
	for _, m := range s.mixes {
		measure(b, m.name, func(b *testing.B) figures {
			if procs := runtime.GOMAXPROCS(0); procs != builtFor {
				release()
				cache, builtFor = s.prepare(b, c, requests()), procs
			}
			result := requests().drive(cache, m.writeShare)
			s.check(b, cache, result)
			return result
		})
	}
}

// prepare fills a cache and warms it up. A bounded one picks its entries from the traffic.
func (s scenario[K, V]) prepare(b *testing.B, c contender.Contender[K, V], requests traffic[K, V]) contender.Cache[K, V] {
	cache := open(b, c, s.cfg)
	if s.cfg.Bounded {
		for i, key := range requests.keys[:3*s.keys] {
			if _, ok := cache.Get(key); !ok {
				cache.Set(key, s.values[i%batch])
			}
			if i%1000 == 0 {
				cache.Settle()
			}
		}
	} else {
		keys := s.spell(workload.InOrder(s.keys))
		fill(b, cache, s.keys, func(i int) (K, V) { return keys[i], s.values[i%batch] })
	}
	requests.serveDuring(cache, 0, func() { time.Sleep(*window / 10) })
	cache.Settle()
	return cache
}

// check fails a cache that was fast because it lost entries or ignored its bound.
func (s scenario[K, V]) check(b *testing.B, cache contender.Cache[K, V], result figures) {
	leastHits, tolerance := 100.0, 0.0
	if s.cfg.Bounded {
		leastHits, tolerance = 60, 0.05 // the hottest tenth of the keys gets 82% of the requests
	}
	require.InEpsilon(b, s.cfg.Entries, cache.Resident(), tolerance, "entries held")
	if hits, ok := result["hit-%"]; ok {
		require.GreaterOrEqual(b, hits, leastHits, "percentage of hits")
	}
}
