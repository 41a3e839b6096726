package benchmarks

import (
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

// untilDeadline makes each value its entry's deadline, in nanoseconds after start. One in the past
// gets a microsecond, since some peers take a negative TTL for none.
func untilDeadline(entries int, start time.Time) contender.Config[int64] {
	return contender.Config[int64]{Entries: entries, TTLOf: func(deadline int64) time.Duration {
		return max(time.Duration(deadline)-time.Since(start), time.Microsecond)
	}}
}

// BenchmarkMassExpiry lets a million unread entries die at one instant, while a reader gets a few
// that live on. It measures the time until the dead are gone, the longest Get, and the heap left.
func BenchmarkMassExpiry(b *testing.B) {
	measureEach(b, contender.Reaping[int64](), func(b *testing.B, c contender.Contender[string, int64]) figures {
		for lead := 1500 * time.Millisecond; ; lead *= 2 {
			// The random part puts the deadline anywhere between two ticks of a one-second timer.
			if result, inTime := massExpiry(b, c, lead+rand.N(time.Second)); inTime {
				return result
			}
		}
	})
}

// massExpiry gives up if it cannot fill the cache before the deadline.
func massExpiry(b *testing.B, c contender.Contender[string, int64], deadline time.Duration) (result figures, inTime bool) {
	const survivors = 100
	keys := workload.Keys(survivors + million)
	defer runtime.KeepAlive(keys)
	empty, start := liveHeap(), time.Now()
	cache := open(b, c, untilDeadline(keys.Len(), start))
	defer cache.Close()
	fill(b, cache, survivors, func(i int) (string, int64) { return keys.At(i), int64(longTTL) })
	for i := survivors; i < keys.Len(); i++ {
		cache.Set(keys.At(i), int64(deadline))
	}
	cache.Settle()
	held := cache.Resident()
	runtime.GC()
	full := runtimeMetric(heapLive)
	const headStart = 20 * time.Millisecond // for the reader
	if time.Since(start) > deadline-headStart {
		return nil, false
	}
	require.Equal(b, keys.Len(), held, "entries held")
	time.Sleep(deadline - headStart - time.Since(start))

	var drained time.Duration
	misses := 0
	gets := beside(func(i int) {
		if _, ok := cache.Get(keys.At(i % survivors)); !ok {
			misses++
		}
	}, func() {
		time.Sleep(deadline - time.Since(start))
		// ttlstore's count looks at every dead entry. Done back to back, that would starve its reaper.
		for counting := time.Duration(0); held > survivors; {
			time.Sleep(max(25*time.Millisecond, 2*counting))
			counting = time.Duration(nanoseconds(func() { held = cache.Resident() }))
			drained = time.Since(start) - deadline
			require.Less(b, drained, time.Minute, "%d entries are left", held)
		}
	})
	require.Zero(b, misses, "misses of live entries")
	result = figures{"drain-ns": float64(drained), "longest-ns": gets.longest()}
	result["left-%"] = percent(max(0, liveHeap()-empty), full-empty)
	return result, true
}

// BenchmarkSteadyExpiry holds a million entries with a TTL of a minute, writing new keys as fast as old
// ones die. It measures the mean share of resident entries that are dead, and the processor time of
// the whole process, with the writes and between them. The first minute's entries are written at once,
// with the deadlines that they would have had.
func BenchmarkSteadyExpiry(b *testing.B) {
	const (
		gap      = time.Minute / million  // between deadlines
		step     = 130 * time.Millisecond // in time with no contender's tick; each wake-up costs CPU
		warmUp   = 2 * time.Second
		measured = 23 * step // three seconds
	)
	measureEach(b, contender.Reaping[int64](), func(b *testing.B, c contender.Contender[string, int64]) figures {
		keys := workload.Keys(2 * million)
		start := time.Now()
		cache := open(b, c, untilDeadline(million*11/10, start))
		defer cache.Close()
		due := func() int { return int(time.Since(start) / gap) }
		written := 0
		catchUp := func() {
			for end := million + due(); written < end; written++ {
				cache.Set(keys.At(written), int64(written+1)*int64(gap))
			}
		}
		catchUp()
		debug.FreeOSMemory()
		for settled := max(warmUp, time.Since(start)+warmUp/4); time.Since(start) < settled; time.Sleep(step) {
			catchUp()
		}

		var dead, resident int
		var writing, counting time.Duration // counting is no part of the cache's cost
		cpuBefore, begin := cpuTime(b), time.Now()
		for ; time.Since(begin) < measured; time.Sleep(step) {
			beforeWrites := cpuTime(b)
			catchUp()
			beforeCount := cpuTime(b)
			writing += beforeCount - beforeWrites
			held := cache.Resident()
			live := written - due()
			counting += cpuTime(b) - beforeCount
			require.GreaterOrEqual(b, held, live-live/1000, "entries held")
			dead, resident = dead+max(0, held-live), resident+held
		}
		used, elapsed := cpuTime(b)-cpuBefore-counting, time.Since(begin)
		return figures{
			"dead-%":       percent(dead, resident),
			"core-%":       percent(used, elapsed),
			"background-%": percent(used-writing, elapsed),
		}
	})
}
