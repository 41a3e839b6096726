package benchmarks

import (
	"math"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
)

const (
	// batch is how many calls a worker makes between looks at the stop flag.
	batch = 256
	// longestTrial, in windows, is how long a trial may wait for a garbage collection.
	longestTrial = 8
)

// traffic is an endless series of requests.
type traffic[K contender.Key, V any] struct {
	// keys are requested in order, over and over. They are copies, as if read from the network: no
	// cache can tell that one equals a stored key by its address.
	keys   []K
	values *[batch]V
}

type tally struct{ reads, hits, writes int }

// serve sends requests from the given position until stop is set.
func (t traffic[K, V]) serve(cache contender.Cache[K, V], position int, writeShare float64, stop *atomic.Bool) (n tally) {
	writeBelow := uint64(writeShare * (math.MaxUint32 + 1))
	random := uint64(position)
	for !stop.Load() {
		for i := range batch {
			key := t.keys[position]
			if position++; position == len(t.keys) {
				position = 0
			}
			random = random*6364136223846793005 + 1442695040888963407 // Knuth's MMIX generator
			if random>>32 < writeBelow {
				cache.Set(key, t.values[i])
				n.writes++
				continue
			}
			n.reads++
			if _, ok := cache.Get(key); ok {
				n.hits++
			}
		}
	}
	return n
}

// serveDuring keeps one worker per processor busy until wait returns.
func (t traffic[K, V]) serveDuring(cache contender.Cache[K, V], writeShare float64, wait func()) (total tally) {
	var stop atomic.Bool
	var workers sync.WaitGroup
	tallies := make([]tally, runtime.GOMAXPROCS(0))
	for i := range tallies {
		workers.Go(func() { tallies[i] = t.serve(cache, len(t.keys)/len(tallies)*i, writeShare, &stop) })
	}
	wait()
	stop.Store(true)
	workers.Wait()
	for _, n := range tallies {
		total = tally{total.reads + n.reads, total.hits + n.hits, total.writes + n.writes}
	}
	return total
}

// drive measures throughput, with the work that the cache puts off and the garbage that it makes.
func (t traffic[K, V]) drive(cache contender.Cache[K, V], writeShare float64) figures {
	runtime.GC()
	collecting := func() float64 { return runtimeMetric(gcSeconds) - runtimeMetric(gcIdleSeconds) }
	allocated, collected, start := runtimeMetric(heapAllocated), collecting(), time.Now()
	n := t.serveDuring(cache, writeShare, waitWholeGCCycles)
	cache.Settle()
	seconds, ops := time.Since(start).Seconds(), float64(n.reads+n.writes)

	result := figures{
		"Mops/s":     ops / seconds / million,
		"alloc-B/op": (runtimeMetric(heapAllocated) - allocated) / ops,
		"gc-%":       percent(collecting()-collected, seconds*float64(runtime.GOMAXPROCS(0))),
	}
	if n.reads > 0 {
		result["hit-%"] = percent(n.hits, n.reads)
	}
	return result
}

// waitWholeGCCycles waits for one window, and then to the end of the next collection if one is near.
// A trial starts on a collected heap, so a fixed time would let a cache leave its garbage unpaid.
func waitWholeGCCycles() {
	start, allocated := time.Now(), runtimeMetric(heapAllocated)
	headroom := runtimeMetric(heapGoal) - runtimeMetric(heapLive)
	time.Sleep(*window)
	if (runtimeMetric(heapAllocated)-allocated)*longestTrial < headroom {
		return
	}
	cycles := runtimeMetric(gcCycles)
	for runtimeMetric(gcCycles) == cycles && time.Since(start) < longestTrial**window {
		time.Sleep(2 * time.Millisecond)
	}
}
