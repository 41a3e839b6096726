package benchmarks

import (
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

// numbered gives entry i the value i.
func numbered(keys workload.Text) func(i int) (string, int64) {
	return func(i int) (string, int64) { return keys.At(i), int64(i) }
}

func lasting(entries int) contender.Config[int64] {
	return contender.Config[int64]{Entries: entries, TTL: longTTL}
}

// BenchmarkAtRest measures a million entries that nobody uses: heap per entry beyond the key's text,
// the processor time of one garbage collection, and the share of a core that background work takes.
func BenchmarkAtRest(b *testing.B) {
	// The first phuslu/lru starts a clock goroutine for good, whose ticks would count against the rest.
	// So it goes last here, and no benchmark that runs earlier makes one.
	others := slices.DeleteFunc(contender.All[int64](), func(c contender.Contender[string, int64]) bool { return c.Name == "phuslu" })
	measureEach(b, others, atRest)
	measureEach(b, contender.Named[int64]("phuslu"), atRest)
}

func atRest(b *testing.B, c contender.Contender[string, int64]) figures {
	keys := workload.Keys(million)
	defer runtime.KeepAlive(keys)
	empty := liveHeap()
	cache := open(b, c, lasting(million))
	defer cache.Close()
	fill(b, cache, million, numbered(keys))
	full := liveHeap()

	beforeGC := cpuTime(b)
	runtime.GC()
	collection := cpuTime(b) - beforeGC

	debug.FreeOSMemory() // or the runtime would do it while the cache is idle
	beforeIdle, start := cpuTime(b), time.Now()
	time.Sleep(time.Second)
	return figures{
		"entry-B": (full - empty) / million,
		"gc-ns":   float64(collection),
		"core-%":  percent(cpuTime(b)-beforeIdle, time.Since(start)),
	}
}

// BenchmarkSmall measures a cache meant for a hundred entries: the time to make it, and its heap when
// empty and when full. Goroutine stacks are not counted.
func BenchmarkSmall(b *testing.B) {
	const entries, count = 100, 200
	keys := workload.Keys(entries)
	measureEach(b, contender.All[int64](), func(b *testing.B, c contender.Contender[string, int64]) figures {
		caches := make([]contender.Cache[string, int64], count)
		before := liveHeap()
		elapsed := nanoseconds(func() {
			for i := range caches {
				caches[i] = open(b, c, lasting(entries))
			}
		})
		empty := liveHeap()
		for _, cache := range caches {
			fill(b, cache, entries, numbered(keys))
		}
		full := liveHeap()
		for _, cache := range caches {
			cache.Close()
		}
		return figures{"new-ns": elapsed / count, "empty-B": (empty - before) / count, "full-B": (full - before) / count}
	})
}

// BenchmarkGrowth times every Set while one goroutine grows a cache from nothing to ten million
// entries. The figures up to the first million show whether the pauses grow with size.
func BenchmarkGrowth(b *testing.B) {
	contenders := contender.Named[int64]("ttlstore", "otter", "go-cache")
	measureEach(b, contenders, func(b *testing.B, c contender.Contender[string, int64]) figures {
		keys := workload.Keys(10 * million)
		runtime.GC()
		cache := open(b, c, lasting(keys.Len()))
		defer cache.Close()
		sets := newLatencies()
		growTo := func(n int) {
			for sets.calls < n {
				sets.time(func(i int) { cache.Set(keys.At(i), int64(i)) })
			}
		}
		growTo(million)
		result := figures{"p999-1M-ns": sets.p999(), "longest-1M-ns": sets.longest()}
		growTo(keys.Len())
		result["p999-10M-ns"], result["longest-10M-ns"] = sets.p999(), sets.longest()
		requireHolds(b, cache, keys.Len(), numbered(keys))
		return result
	})
}
