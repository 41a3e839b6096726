package ttlstore

import (
	"maps"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func costIsValue(_, v int) int64 { return int64(v) }

func TestSmallBoundIsUsedInFull(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Shards: 256, MaxEntries: 100})
	together(4, func(worker int) {
		for k := range 2000 {
			_ = s.Set(4*k+worker, 0, NoExpiry)
		}
	})
	st := s.Stats()
	require.Equal(t, 100, st.Resident)
	require.EqualValues(t, 7900, st.Evicted)
}

func TestShardedHitRatioIsCloseToExactLRU(t *testing.T) {
	if testing.Short() {
		t.Skip("needs many requests")
	}
	const requests = 40_000
	seed := testSeed(t)
	hits := func(shards, bound int) float64 {
		s, _ := manualStore(t, Options[int, int]{Shards: shards, MaxEntries: bound})
		zipf := rand.NewZipf(rand.New(rand.NewPCG(seed, 0)), 1.01, 1, 100_000)
		for range requests {
			k := int(zipf.Uint64())
			if _, ok := s.Get(k); !ok {
				fill(t, s, k, k+1, NoExpiry)
			}
		}
		return float64(s.Stats().Hits) / requests
	}
	for _, bound := range []int{100, 2000} {
		require.InDelta(t, hits(1, bound), hits(256, bound), 0.005)
	}
}

func TestDeadEntriesGoBeforeAnyLiveOne(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{MaxEntries: 1000, Reaper: ReaperOptions{Threshold: 0.25, MaxExamined: 1}})
	fill(t, s, 0, 1000, time.Second)
	fill(t, s, 0, 990, time.Hour)
	for k := 990; k < 1000; k++ {
		s.Get(k)
	}
	clk.Add(time.Second)
	fill(t, s, 1000, 1010, time.Hour)
	require.Equal(t, 1000, s.Len())
	require.Zero(t, s.Stats().Evicted)
}

func TestOversizedEntryEvictsNothing(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{MaxCost: 10, Cost: costIsValue})
	fill(t, s, -5, 5, NoExpiry)
	require.ErrorIs(t, s.Set(4, 11, NoExpiry), ErrTooLarge)
	requireValue(t, s, 4, 4)
	require.Equal(t, Stats{Resident: 10, Cost: 10}, s.Stats(), "a negative cost counts as zero")
}

func TestGrowingWriteIsNotItsOwnVictim(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{MaxCost: 1000, Cost: costIsValue})
	for k := range 1000 {
		require.NoError(t, s.Set(k, 1, NoExpiry))
	}
	require.NoError(t, s.Set(990, 1000, NoExpiry))
	requireValue(t, s, 990, 1000)
	require.Equal(t, 1, s.Len())
}

func TestCostTotalStaysRightUnderConcurrentWriters(t *testing.T) {
	var in, out atomic.Int64
	s, clk := manualStore(t, Options[int, int]{MaxCost: 500, MaxEntries: 40, Cost: costIsValue,
		OnRemove: func(_, v int, _ Cause) { out.Add(int64(v)) }})
	seed := testSeed(t)
	together(4, func(worker int) {
		random := rand.New(rand.NewPCG(seed, uint64(worker)))
		for range 10_000 {
			k, v := random.IntN(100), []int{0, 1, 5, 30, 400, 501}[random.IntN(6)]
			switch n := random.IntN(200); {
			case n == 0:
				s.Clear()
			case n < 10:
				clk.Add(1)
			case n < 30:
				s.Delete(k)
			case n < 60:
				s.Get(k)
			case s.Set(k, v, 3) == nil:
				in.Add(int64(v))
			}
		}
	})
	st := s.Stats()
	require.Equal(t, in.Load()-out.Load(), st.Cost)
	require.True(t, st.Cost <= 500 && st.Resident <= 40, "%+v", st)
}

func TestPeekDoesNotSaveAnEntryFromEviction(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{MaxEntries: 3, Shards: 1})
	fill(t, s, 0, 3, NoExpiry)
	s.Get(0)
	s.Peek(1)
	fill(t, s, 3, 4, NoExpiry)
	require.Equal(t, []int{0, 2, 3}, slices.Sorted(maps.Keys(maps.Collect(s.All()))))
}

func TestWriterEvictsNothingOnceAnotherHasMadeRoom(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{MaxEntries: 1})
	fill(t, s, 0, 1, NoExpiry)
	s.evictOldest(&debt{entries: 1}, 0, 0)
	requireValue(t, s, 0, 0)
}

func TestHitOnAnEntryThatIsGoneLeavesTheListAlone(t *testing.T) {
	for _, remove := range []func(*Store[int, int]){(*Store[int, int]).Clear, func(s *Store[int, int]) { s.Delete(0) }} {
		s, _ := manualStore(t, Options[int, int]{MaxEntries: 10, Shards: 1})
		fill(t, s, 0, 3, NoExpiry)
		found := s.find(0)
		remove(s)
		fill(t, s, 3, 5, NoExpiry)
		s.bounds.use(&s.shards[0], found)
		require.NoError(t, recount(s))
	}
}
