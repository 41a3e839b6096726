package benchmarks

import (
	"fmt"
	"os"
	"strconv"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ttlstore/ttlstore/benchmarks/internal/contender"
	"github.com/ttlstore/ttlstore/benchmarks/internal/workload"
)

// BenchmarkHitRatio replays the keys of the CSV file named by TTLSTORE_TRACE against bounded caches: a
// Get, and a Set after a miss. Each Set is settled, so that no cache drops it or runs over its bound.
// The sub-benchmarks are bound/contender.
func BenchmarkHitRatio(b *testing.B) {
	path := os.Getenv("TTLSTORE_TRACE")
	if path == "" {
		fmt.Println("Skipping BenchmarkHitRatio. Set TTLSTORE_TRACE to a CSV file with a key column.") // Skip is silent without -v
		b.SkipNow()
	}
	keys, err := workload.Trace(path)
	require.NoError(b, err)
	contenders := contender.Named[int64]("ttlstore", "otter", "theine", "ristretto", "ttlcache")
	for _, bound := range []int{100, 1000, 10_000} {
		b.Run(strconv.Itoa(bound), func(b *testing.B) {
			measureEach(b, contenders, func(b *testing.B, c contender.Contender[string, int64]) figures {
				cache := open(b, c, contender.Config[int64]{Entries: bound, Bounded: true, TTL: longTTL})
				defer cache.Close()
				hits := 0
				for _, key := range keys {
					if _, ok := cache.Get(key); ok {
						hits++
						continue
					}
					cache.Set(key, 0)
					cache.Settle()
				}
				require.LessOrEqual(b, cache.Resident(), bound, "entries held")
				return figures{"hit-%": percent(hits, len(keys))}
			})
		})
	}
}
