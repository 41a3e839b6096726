package ttlstore

import (
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"
)

// A fakeClock moves without the millisecond that clock.Mock sleeps, and its wall
// time can be stepped apart from its monotonic time. It has no timers.
type fakeClock struct {
	clock.Clock
	elapsed, step atomic.Int64
	perReading    atomic.Int64 // how far each reading moves it
}

var epoch = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

func (c *fakeClock) Add(d time.Duration) { c.elapsed.Add(int64(d)) }

func (c *fakeClock) Now() time.Time {
	return epoch.Add(time.Duration(c.elapsed.Load() + c.step.Load()))
}

func (c *fakeClock) Since(t time.Time) time.Duration {
	return epoch.Add(time.Duration(c.elapsed.Add(c.perReading.Load()))).Sub(t)
}

// testSeed is 1 unless TTLSTORE_SEED says otherwise.
func testSeed(t testing.TB) uint64 {
	seed := uint64(1)
	if text := os.Getenv("TTLSTORE_SEED"); text != "" {
		var err error
		seed, err = strconv.ParseUint(text, 10, 64)
		require.NoError(t, err)
	}
	t.Logf("TTLSTORE_SEED=%d", seed)
	return seed
}

// fewerIfShort cuts a count of repetitions for the slow builds, which run with -short.
func fewerIfShort(n int) int {
	if testing.Short() {
		return n / 4
	}
	return n
}

// mustNew makes a store that is recounted and closed when the test ends.
func mustNew[K comparable, V any](t testing.TB, opts Options[K, V]) *Store[K, V] {
	t.Helper()
	s, err := New(opts)
	require.NoError(t, err)
	t.Cleanup(func() {
		require.NoError(t, s.Close())
		require.NoError(t, recount(s))
	})
	return s
}

// manualStore is mustNew on a fake clock, with no background reaper.
func manualStore[K comparable, V any](t testing.TB, opts Options[K, V]) (*Store[K, V], *fakeClock) {
	t.Helper()
	clk := new(fakeClock)
	opts.Clock, opts.Reaper.Manual = clk, true
	if opts.Rand == nil {
		opts.Rand = rand.NewPCG(1, 2)
	}
	return mustNew(t, opts), clk
}

// recount checks every invariant at one instant, the store's totals too.
func recount[K comparable, V any](s *Store[K, V]) (err error) {
	s.cut(func() {
		var entries, cost int64
		for i := range s.shards {
			if err = s.recountShard(&s.shards[i]); err != nil {
				return
			}
			for _, seg := range s.shards[i].table.byEarliest {
				for _, e := range seg.all() {
					entries, cost = entries+1, cost+e.get(s.layout.cost, 0)
				}
			}
		}
		if b := s.bounds; b != nil && (b.entries.Load() != entries || b.totalCost.Load() != uint64(cost)) {
			err = fmt.Errorf("the totals are %d and %d, but %d entries cost %d", b.entries.Load(), b.totalCost.Load(), entries, cost)
		}
	})
	return err
}

// fill sets the keys from start up to end, each to itself.
func fill(t testing.TB, s *Store[int, int], start, end int, ttl time.Duration) {
	for k := start; k < end; k++ {
		if err := s.Set(k, k, ttl); err != nil {
			t.Fatal(err)
		}
	}
}

func requireValue[K comparable, V any](t testing.TB, s *Store[K, V], key K, want V) {
	t.Helper()
	e, ok := s.Peek(key)
	require.True(t, ok, "%v is absent", key)
	require.Equal(t, want, e.Value)
}

func requireAbsent[K comparable, V any](t testing.TB, s *Store[K, V], key K) {
	t.Helper()
	e, ok := s.Peek(key)
	require.False(t, ok, "%v holds %v", key, e.Value)
}

// A removalLog is an OnRemove that remembers its calls.
type removalLog[K comparable, V any] struct {
	mu    sync.Mutex
	calls []removal[K, V]
}

func (l *removalLog[K, V]) add(key K, value V, cause Cause) {
	locked(&l.mu, func() { l.calls = append(l.calls, removal[K, V]{key, value, cause}) })
}

// drain returns the calls since the last drain.
func (l *removalLog[K, V]) drain() (calls []removal[K, V]) {
	locked(&l.mu, func() { calls, l.calls = l.calls, nil })
	return calls
}

// together runs f on n goroutines and waits for them.
func together(n int, f func(worker int)) {
	var wg sync.WaitGroup
	for worker := range n {
		wg.Go(func() { f(worker) })
	}
	wg.Wait()
}

// meanwhile calls f with 0, 1, 2... on another goroutine until stop is called.
func meanwhile(f func(i int)) (stop func()) {
	var done atomic.Bool
	var wg sync.WaitGroup
	wg.Go(func() {
		for i := 0; !done.Load(); i++ {
			f(i)
		}
	})
	return func() {
		done.Store(true)
		wg.Wait()
	}
}

// eventually waits for something that the runtime or a real timer brings about.
func eventually(t testing.TB, what string, ok func() bool) {
	t.Helper()
	require.Eventually(t, ok, 30*time.Second, time.Millisecond, what)
}

func liveHeap() int64 {
	runtime.GC()
	runtime.GC() // the first may only have queued cleanups and aged pools
	var m runtime.MemStats
	runtime.ReadMemStats(&m)
	return int64(m.HeapAlloc)
}

func identityHash(k int) uint64 { return uint64(k) }
func constantHash(int) uint64   { return 42 }
