package benchmarks

import (
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

// BenchmarkScan visits a million entries beside a busy writer. The writer numbers its writes and goes
// round the keys, so at any instant the values are a million consecutive numbers. A scan that sees
// anything else is torn.
func BenchmarkScan(b *testing.B) {
	measureEach(b, contender.Scanners(), func(b *testing.B, c contender.Contender[string, int64]) figures {
		keys := workload.Keys(million)
		cache := open(b, c, lasting(million)).(contender.Scanner[string, int64])
		defer cache.Close()
		fill(b, cache, million, numbered(keys))
		runtime.GC()

		var elapsed float64
		seen, least, most := 0, int64(math.MaxInt64), int64(0)
		sets := beside(func(i int) { cache.Set(keys.At(i%million), int64(million+i)) }, func() {
			elapsed = nanoseconds(func() {
				require.NoError(b, cache.Scan(func(_ string, value int64) {
					seen, least, most = seen+1, min(least, value), max(most, value)
				}))
			})
		})
		result := figures{"scan-ns": elapsed, "longest-ns": sets.longest(), "torn-%": 0}
		if seen != million || most-least != million-1 {
			result["torn-%"] = 100
		}
		if c.Name == "ttlstore" {
			require.Zero(b, result["torn-%"], "saw %d values from %d to %d", seen, least, most)
		}
		return result
	})
}

// BenchmarkSnapshotWrites overwrites a million keys several times, on all processors: with no
// snapshot, with one held throughout, and with a new one for each pass. The last is the worst case, as
// every write then has an old entry to save.
func BenchmarkSnapshotWrites(b *testing.B) {
	const passes = 5
	for _, mode := range inTurn([]struct {
		name      string
		snapshots int
	}{{"none", 0}, {"held", 1}, {"renewed", passes}}) {
		measure(b, mode.name, func(b *testing.B) figures {
			store, err := ttlstore.New(ttlstore.Options[string, int64]{})
			require.NoError(b, err)
			defer store.Close()
			overwrite(b, store, workload.Keys(million))
			keys := workload.NewText(workload.Uniform(million), workload.KeyWidth)
			runtime.GC()

			elapsed := nanoseconds(func() {
				release := func() {}
				for pass := range passes {
					if pass < mode.snapshots {
						release()
						release = store.Snapshot().Close
					}
					overwrite(b, store, keys)
				}
				release()
			})
			require.Equal(b, million, store.Len())
			return figures{"Mops/s": passes * million / elapsed * 1000}
		})
	}
}

func overwrite(b *testing.B, store *ttlstore.Store[string, int64], keys workload.Text) {
	var workers sync.WaitGroup
	procs := runtime.GOMAXPROCS(0)
	for worker := range procs {
		workers.Go(func() {
			for i, end := keys.Len()*worker/procs, keys.Len()*(worker+1)/procs; i < end; i++ {
				if err := store.Set(keys.At(i), int64(i), longTTL); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	workers.Wait()
}
