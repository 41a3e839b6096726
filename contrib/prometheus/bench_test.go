package ttlprom_test

import (
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore"
	ttlprom "github.com/ttlstore/ttlstore/contrib/prometheus"
)

// BenchmarkScrape scrapes a store of ten million keys beside a writer. After
// each scrape, as a control, the writer runs as long beside a loop that only
// burns CPU: the stalls seen there come from the machine and the runtime.
func BenchmarkScrape(b *testing.B) {
	const keys = 10_000_000
	for _, state := range []struct {
		name string
		ttl  time.Duration
		dead int
	}{{"live", time.Hour, 0}, {"dead", time.Nanosecond, keys}} {
		b.Run(state.name, func(b *testing.B) {
			store := newStore[int, int](b, nil)
			for key := range keys {
				if err := store.Set(key, key, state.ttl); err != nil {
					b.Fatal(err)
				}
			}
			registry := newRegistry(map[string]ttlprom.Source{"s": store})
			require.EqualValues(b, state.dead, scrape(b, registry)["ttlstore_expired_resident_entries"]["s"])
			runtime.GC()

			var scrapes, sets, controls []time.Duration
			for b.Loop() {
				var took time.Duration
				sets = append(sets, longestSet(b, store, func() {
					start := time.Now()
					serve(registry)
					took = time.Since(start)
				}))
				scrapes = append(scrapes, took)
				controls = append(controls, longestSet(b, store, func() {
					for start := time.Now(); time.Since(start) < took; {
						continue
					}
				}))
			}
			b.ReportMetric(0, "ns/op") // it would include the control
			report(b, "scrape", scrapes)
			report(b, "longest-set", sets)
			report(b, "control-set", controls)
		})
	}
}

// longestSet writes without a pause, to keys all over the store, while work runs.
func longestSet(b *testing.B, store *ttlstore.Store[int, int], work func()) (longest time.Duration) {
	const ownKeys = 1024 // negative, so that the dead stay dead
	var done atomic.Bool
	go func() {
		work()
		done.Store(true)
	}()
	for i := 0; !done.Load(); i++ {
		start := time.Now()
		if err := store.Set(-1-i%ownKeys, i, time.Hour); err != nil {
			b.Fatal(err)
		}
		longest = max(longest, time.Since(start))
	}
	return longest
}

func report(b *testing.B, name string, times []time.Duration) {
	slices.Sort(times)
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, name+"-median-ms")
	b.ReportMetric(slices.Max(times).Seconds()*1e3, name+"-max-ms")
}
