package ttlstore

import (
	"context"
	"errors"
	"flag"
	"maps"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var soakFor = flag.Duration("soak", 0, "run TestSoak for this long, on the real clock")

// A soak runs every feature at once. Each value is a serial number that is
// entered in a ledger when it is made, and struck out when it leaves the store.
type soak struct {
	*testing.T
	store  *Store[int, int64]
	opts   Options[int, int64]
	path   string
	serial atomic.Int64
	causes [Discarded + 1]atomic.Int64

	mu     sync.Mutex
	ledger map[int64]int // the key of each value that is owed a report
}

const soakKeys = 50_000

func TestSoak(t *testing.T) {
	if *soakFor == 0 {
		t.Skip("it runs with -soak, as in make soak")
	}
	goroutines, seed := runtime.NumGoroutine(), testSeed(t)
	// Sliding expiry sends every hit to the lock, so one store does without. The
	// other is small, or on a slow machine it would never fill.
	runs := []*soak{newSoak(t, 5000, 0), newSoak(t, 500, 700*time.Millisecond)}

	var stops []func()
	for i, k := range runs {
		for worker := range 3 {
			random := rand.New(rand.NewPCG(seed, uint64(3*i+worker)))
			stops = append(stops, meanwhile(func(int) { k.call(random) }))
		}
		stops = append(stops, meanwhile(k.audit))
	}
	for _, k := range runs {
		assert.Eventually(t, func() bool { return !slices.Contains(k.causeCounts(), 0) }, time.Minute, time.Millisecond,
			"the store fills, and values leave it in every way")
	}
	const samples = 30
	var heap, running []int64
	for range samples {
		time.Sleep(*soakFor / samples)
		heap, running = append(heap, liveHeap()>>10), append(running, int64(runtime.NumGoroutine()))
	}
	for _, stop := range stops {
		stop()
	}

	t.Logf("heap in KiB: %v\ngoroutines: %v", heap, running)
	// Both rise and fall with the load, but a leak lifts even the lowest of the last samples.
	assert.Less(t, slices.Min(heap[2*samples/3:]), slices.Max(heap[:samples/2])*5/4, "the heap grew")
	assert.Less(t, slices.Min(running[2*samples/3:]), slices.Max(running[:samples/2])+20, "goroutines piled up")
	for _, k := range runs {
		k.finish()
	}
	// One more runs the condition.
	eventually(t, "all goroutines exit", func() bool { return runtime.NumGoroutine() <= goroutines+1 })
}

func newSoak(t *testing.T, bound int, idle time.Duration) *soak {
	k := &soak{T: t, path: filepath.Join(t.TempDir(), "soak.ttl"), ledger: map[int64]int{}}
	k.opts = Options[int, int64]{
		Jitter: 0.2, IdleTimeout: idle, CachedClock: true,
		MaxEntries: bound, MaxCost: 5 * int64(bound), Cost: func(_ int, v int64) int64 { return v % 11 },
		OnRemove: k.strikeOut,
		OnError: func(err error) {
			assert.True(t, errors.Is(err, errUpstream) || errors.Is(err, context.DeadlineExceeded), "OnError: %v", err)
		},
		Load: LoadOptions{
			RefreshBefore: 100 * time.Millisecond, EarlyRefresh: 1, Timeout: 20 * time.Millisecond,
			ErrorTTL: func(error) time.Duration { return 50 * time.Millisecond },
		},
		Persist: PersistOptions[int, int64]{Every: 300 * time.Millisecond},
	}
	var err error
	k.store, err = Open(k.path, k.opts)
	require.NoError(t, err)
	return k
}

// issue makes a value, which names its key.
func (k *soak) issue(key int) int64 {
	value := k.serial.Add(1)*soakKeys + int64(key)
	locked(&k.mu, func() { k.ledger[value] = key })
	return value
}

// strikeOut gets the zero Cause for a value that the store did not take.
func (k *soak) strikeOut(key int, value int64, cause Cause) {
	k.causes[cause].Add(1)
	locked(&k.mu, func() {
		if owner, ok := k.ledger[value]; !ok || owner != key {
			k.Errorf("the value %d of key %d was reported %v, but is not owed", value, key, cause)
		}
		delete(k.ledger, value)
	})
}

func (k *soak) check(key int, value int64, ok bool) {
	if ok && value%soakKeys != int64(key) {
		k.Errorf("key %d holds %d, a value of another key", key, value)
	}
}

func (k *soak) call(random *rand.Rand) {
	s := k.store
	key := random.IntN(1 + random.IntN(1+random.IntN(soakKeys)))
	ttl := []time.Duration{time.Microsecond, 50 * time.Millisecond, time.Second, 10 * time.Second, time.Minute}[random.IntN(5)]
	switch n := random.IntN(1000); {
	case n < 300:
		assert.NoError(k, s.Set(key, k.issue(key), ttl))
	case n < 350:
		value := k.issue(key)
		if wrote, _ := s.SetIfAbsent(key, value, ttl); !wrote {
			k.strikeOut(key, value, 0)
		}
	case n < 400:
		_, err := s.Update(key, func(Entry[int, int64], bool) (int64, time.Duration, Op) {
			if n%2 == 0 {
				return 0, ttl, OpTouch
			}
			return k.issue(key), ttl, OpWriteKeepTTL
		})
		assert.NoError(k, err)
	case n < 450:
		value, ok := s.Take(key)
		k.check(key, value, ok)
	case n < 500:
		before := time.Now()
		if e, ok := s.Peek(key); ok && !e.Deadline.After(before) {
			k.Errorf("Peek showed %v at %v", e, before)
		}
	case n < 550:
		ctx, cancel := context.WithTimeout(k.Context(), 50*time.Microsecond)
		defer cancel()
		value, err := s.GetOrLoad(ctx, key, k.load)
		k.check(key, value, err == nil)
	default:
		value, ok := s.Get(key)
		k.check(key, value, ok)
	}
}

func (k *soak) load(ctx context.Context, key int) (int64, time.Duration, error) {
	switch rand.IntN(100) {
	case 0:
		panic(errUpstream)
	case 1, 2:
		return 0, 0, errUpstream
	case 3:
		<-ctx.Done()
	}
	return k.issue(key), time.Duration(rand.IntN(400)-20) * time.Millisecond, nil
}

// audit holds a snapshot through a round of whole-store calls, and checks that it stayed as it was.
func (k *soak) audit(round int) {
	s := k.store
	sn := s.Snapshot()
	defer sn.Close()
	entries := func() map[int]Entry[int, int64] {
		all := map[int]Entry[int, int64]{}
		for e := range sn.Entries() {
			_, twice := all[e.Key]
			assert.True(k, !twice && e.Deadline.After(sn.At()), "the snapshot at %v yielded %v", sn.At(), e)
			all[e.Key] = e
		}
		return all
	}
	first := entries()
	time.Sleep(200 * time.Millisecond)
	switch round % 20 {
	case 4, 9:
		assert.NoError(k, s.Save())
	case 14:
		s.DeleteFunc(func(key int, _ int64) bool { return key%3 == 0 })
	case 19:
		s.Clear()
	}
	assert.NoError(k, recount(s))
	assert.True(k, maps.Equal(first, entries()), "the snapshot changed")
}

func (k *soak) finish() {
	s := k.store
	require.NoError(k, s.Close())
	st := s.Stats()
	k.Logf("%d values; by cause %v\n%+v", k.serial.Load(), k.causeCounts(), st)
	assert.Zero(k, st.SaveErrors)

	k.opts.OnRemove = nil
	reopened, err := Open(k.path, k.opts)
	require.NoError(k, err)
	for key, value := range reopened.All() {
		k.check(key, value, true)
	}
	require.NoError(k, reopened.Close())

	s.Clear()
	eventually(k, "every value is accounted for", func() (settled bool) {
		locked(&k.mu, func() { settled = len(k.ledger) == 0 })
		return settled
	})
	assert.NoError(k, recount(s))
}

func (k *soak) causeCounts() (counts []int64) {
	for i := range k.causes {
		counts = append(counts, k.causes[i].Load())
	}
	return counts
}
