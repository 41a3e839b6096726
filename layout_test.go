package ttlstore

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// requireUntorn rewrites one key so that each value names its deadline.
func requireUntorn[V any](t *testing.T, wrap func(int64) V, unwrap func(V) int64) {
	s, _ := manualStore(t, Options[int, V]{})
	write := func(i int) {
		ttl := int64(1 + i%1000) // it mostly grows, which is done in place
		_ = s.Set(0, wrap(ttl), time.Duration(ttl))
	}
	write(0)
	defer meanwhile(write)()
	for range fewerIfShort(100_000) {
		if e, ok := s.Peek(0); !ok || e.Deadline.Sub(epoch) != time.Duration(unwrap(e.Value)) {
			t.Fatalf("Peek = %v, %v", e, ok)
		}
	}
}

func TestValueAndDeadlineAreReadTogether(t *testing.T) {
	requireUntorn(t, func(n int64) int64 { return n }, func(n int64) int64 { return n })
	requireUntorn(t, func(n int64) *int64 { return &n }, func(n *int64) int64 { return *n })
	requireUntorn(t, func(n int64) [2]int64 { return [2]int64{n, n} }, func(n [2]int64) int64 { return (n[0] + n[1]) / 2 })
}

func TestOptionsThatAreOffTakeNoBytes(t *testing.T) {
	if checkInvariants || testing.Short() {
		t.Skip("too slow for this build")
	}
	const n = 50_000
	bytesPerEntry := func(opts Options[int, int]) float64 {
		opts.Hash = identityHash
		s, _ := manualStore(t, opts)
		before := liveHeap()
		fill(t, s, 0, n, time.Hour)
		return float64(liveHeap()-before) / n
	}
	plain := bytesPerEntry(Options[int, int]{})
	require.InDelta(t, plain, bytesPerEntry(Options[int, int]{Jitter: 0.1, Load: LoadOptions{RefreshBefore: 1}}), 2)
	require.Greater(t, bytesPerEntry(Options[int, int]{IdleTimeout: time.Hour}), plain+14)
	require.Greater(t, bytesPerEntry(Options[int, int]{MaxEntries: n}), plain+14)
}

func TestEmptyKeysAndValuesWork(t *testing.T) {
	s, clk := manualStore(t, Options[struct{}, struct{}]{IdleTimeout: time.Second, MaxEntries: 1})
	require.NoError(t, s.Set(struct{}{}, struct{}{}, time.Minute))
	requireValue(t, s, struct{}{}, struct{}{})
	clk.Add(time.Second)
	requireAbsent(t, s, struct{}{})
}
