package ttlstore

import (
	"encoding/json"
	"maps"
	"math"
	"runtime"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSenselessOptionsAreRefusedByName(t *testing.T) {
	type opts = Options[int, int]
	for name, cases := range map[string][]opts{
		"Shards":             {{Shards: -1}, {Shards: maxShards + 1}},
		"Jitter":             {{Jitter: -0.1}, {Jitter: 1}, {Jitter: math.NaN()}},
		"IdleTimeout":        {{IdleTimeout: -1}},
		"MaxEntries":         {{MaxEntries: -1}},
		"MaxCost":            {{MaxCost: -1, Cost: func(int, int) int64 { return 1 }}, {MaxCost: 1}},
		"Reaper.Interval":    {{Reaper: ReaperOptions{Interval: -1}}},
		"Reaper.SampleSize":  {{Reaper: ReaperOptions{SampleSize: -1}}},
		"Reaper.Threshold":   {{Reaper: ReaperOptions{Threshold: 25}}, {Reaper: ReaperOptions{Threshold: -1}}, {Reaper: ReaperOptions{Threshold: math.NaN()}}},
		"Reaper.Budget":      {{Reaper: ReaperOptions{Budget: -1}}},
		"Reaper.MaxExamined": {{Reaper: ReaperOptions{MaxExamined: -1}}},
		"Load.RefreshBefore": {{Load: LoadOptions{RefreshBefore: -1}}},
		"Load.EarlyRefresh":  {{Load: LoadOptions{EarlyRefresh: -1}}, {Load: LoadOptions{EarlyRefresh: math.Inf(1)}}, {Load: LoadOptions{EarlyRefresh: math.NaN()}}},
		"Load.Timeout":       {{Load: LoadOptions{Timeout: -1}}},
		"Persist.Every":      {{Persist: PersistOptions[int, int]{Every: -1}}},
	} {
		for _, o := range cases {
			_, err := New(o)
			require.ErrorContains(t, err, "option "+name+" is")
		}
	}
}

// ttlWrites are the calls that take a ttl, each made to use it.
func ttlWrites[K comparable](s *Store[K, int], live, absent K, ttl time.Duration) map[string]error {
	errs := map[string]error{"Set": s.Set(live, -1, ttl)}
	_, errs["SetIfAbsent"] = s.SetIfAbsent(absent, -1, ttl)
	_, errs["SetTTL"] = s.SetTTL(live, ttl)
	_, errs["Incr"] = Incr(s, absent, 1, ttl)
	for name, c := range map[string]struct {
		key K
		op  Op
	}{"OpWrite": {live, OpWrite}, "OpWriteKeepTTL": {absent, OpWriteKeepTTL}, "OpTouch": {live, OpTouch}} {
		_, errs[name] = s.Update(c.key, func(Entry[K, int], bool) (int, time.Duration, Op) { return -1, ttl, c.op })
	}
	return errs
}

func TestTTLThatIsNotPositiveChangesNothing(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	fill(t, s, 1, 2, time.Minute)
	for _, ttl := range []time.Duration{0, -1, math.MinInt64} {
		for call, err := range ttlWrites(s, 1, 2, ttl) {
			require.ErrorIs(t, err, ErrInvalidTTL, call)
		}
	}
	e, _ := s.Peek(1)
	require.Equal(t, Entry[int, int]{1, 1, epoch.Add(time.Minute)}, e)
	require.Equal(t, 1, s.Len())
}

func TestNaNKeysAreRefused(t *testing.T) {
	s, _ := manualStore(t, Options[float64, int]{})
	nan := math.NaN()
	errs := ttlWrites(s, nan, nan, time.Minute)
	errs["SetUntil"] = s.SetUntil(nan, 1, time.Time{})
	_, errs["GetOrLoad"] = s.GetOrLoad(t.Context(), nan, nil)
	for call, err := range errs {
		require.ErrorIs(t, err, ErrInvalidKey, call)
	}
	requireAbsent(t, s, nan)
	require.False(t, s.Delete(nan))
	require.Zero(t, s.Stats().Resident)

	nested, _ := manualStore(t, Options[any, error]{})
	require.ErrorIs(t, nested.Set([2]float32{1, float32(nan)}, nil, time.Minute), ErrInvalidKey)
}

func TestClosedStoreRefusesOnlyWhatAddsOrExtends(t *testing.T) {
	var removals removalLog[int, int]
	s, clk := manualStore(t, Options[int, int]{OnRemove: removals.add})
	fill(t, s, 0, 5, time.Minute)
	require.NoError(t, s.Close())
	require.Empty(t, removals.drain())

	errs := ttlWrites(s, 0, 9, time.Hour)
	errs["SetUntil"] = s.SetUntil(0, -1, time.Time{})
	_, errs["GetOrLoad"] = s.GetOrLoad(t.Context(), 9, nil)
	for call, err := range errs {
		require.ErrorIs(t, err, ErrClosed, call)
	}

	require.True(t, s.Delete(1))
	require.NoError(t, s.SetUntil(2, -1, epoch))
	_, err := s.Update(3, func(Entry[int, int], bool) (int, time.Duration, Op) { return 0, 0, OpRemove })
	require.NoError(t, err)
	require.Equal(t, map[int]int{0: 0, 4: 4}, maps.Collect(s.All()))
	clk.Add(time.Minute)
	require.Equal(t, 2, s.Reap().Removed)
}

func TestCloseDuringTrafficKeepsEveryAcceptedWrite(t *testing.T) {
	s := mustNew(t, Options[int, int]{})
	var accepted atomic.Int64
	together(4, func(worker int) {
		for i := 0; s.Set(4*i+worker, i, time.Hour) == nil; i++ {
			if accepted.Add(1) > 2000 {
				assert.NoError(t, s.Close())
			}
		}
	})
	require.Equal(t, int(accepted.Load()), s.Len())
}

func TestTakeHasOneWinner(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	fill(t, s, 0, 2000, time.Minute)
	var wins [2000]atomic.Int32
	together(4, func(int) {
		for k := range wins {
			if v, ok := s.Take(k); ok {
				wins[v].Add(1)
			}
		}
	})
	for k := range wins {
		require.EqualValues(t, 1, wins[k].Load())
	}
}

func TestReadsDoNotWaitForAWriter(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 1, 2, time.Minute)
	s.cut(func() {
		v, _ := s.Get(1)
		require.Equal(t, 1, v)
		requireValue(t, s, 1, 1)
		requireAbsent(t, s, 2)
	})
}

func TestGetFindsEveryKeyWhileTheTableResizes(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 0, 100, NoExpiry)
	defer meanwhile(func(i int) {
		if v, ok := s.Get(i % 100); !ok || v != i%100 {
			t.Errorf("Get(%d) = %d, %v", i%100, v, ok)
		}
	})()
	for range 5 {
		fill(t, s, 100, 10_000, NoExpiry)
		s.DeleteFunc(func(k, _ int) bool { return k >= 100 })
	}
}

func TestHotPathsAllocateLittle(t *testing.T) {
	if checkInvariants {
		t.Skip("recounting allocates")
	}
	for name, opts := range map[string]Options[string, string]{
		"default": {}, "idle timeout": {IdleTimeout: time.Hour}, "bounded": {MaxEntries: 10, Shards: 1},
		"OnRemove": {OnRemove: func(string, string, Cause) {}},
	} {
		s := mustNew(t, opts)
		require.LessOrEqual(t, testing.AllocsPerRun(100, func() { _ = s.Set("key", "value", time.Hour) }), 1.0, name)
		require.Zero(t, testing.AllocsPerRun(100, func() { s.Get("key"); s.Get("absent"); s.Peek("key") }), name)
	}
	counters := mustNew(t, Options[string, int64]{})
	require.Zero(t, testing.AllocsPerRun(100, func() { _, _ = Incr(counters, "key", 1, time.Hour) }))
}

func TestStatsCountWhatHappened(t *testing.T) {
	s, clk := manualStore(t, Options[string, int]{})
	for i := range 10 {
		require.NoError(t, s.Set(strconv.Itoa(i), i, time.Duration(i+1)*time.Second))
	}
	clk.Add(4 * time.Second)
	s.Get("0")
	s.Get("9")
	s.Get("absent")
	s.Peek("1")
	s.Peek("8")
	require.Equal(t, Stats{Hits: 1, Misses: 2, ExpiredLazy: 1, Resident: 9, ExpiredResident: 3}, s.Stats())

	s.Reap()
	want := Stats{Hits: 1, Misses: 2, ExpiredLazy: 1, ExpiredActive: 3, Resident: 6, ReapCycles: 1}
	text, err := json.Marshal(s.Stats())
	require.NoError(t, err)
	var got Stats
	require.NoError(t, json.Unmarshal(text, &got))
	require.Equal(t, want, got)
}

func TestNoHitGoesUncounted(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	fill(t, s, 0, 1, NoExpiry)
	together(8, func(int) {
		for i := range 10_000 {
			if s.Get(i % 2); i == 5000 {
				runtime.GC()
			}
		}
	})
	st := s.Stats()
	require.Equal(t, [2]uint64{40_000, 40_000}, [2]uint64{st.Hits, st.Misses})
}
