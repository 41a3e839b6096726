package ttlstore

import (
	"math/rand/v2"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestThresholdFollowsRedisRule(t *testing.T) {
	for name, c := range map[string]struct {
		deadPerSample []int
		want          ReapResult
	}{
		"stops at a quarter":    {[]int{5, 20, 20}, ReapResult{Examined: 20, Removed: 5}},
		"goes on just above":    {[]int{6, 20, 5, 20}, ReapResult{Examined: 60, Removed: 31}},
		"ends when none is due": {[]int{20, 20}, ReapResult{Examined: 40, Removed: 40}},
	} {
		s, clk := manualStore(t, Options[int, int]{Shards: 1, Reaper: ReaperOptions{Threshold: 0.25}})
		fill(t, s, 0, 20*len(c.deadPerSample), time.Second)
		// Renewing leaves the bounds due, so samples are drawn in the order of a scan.
		i := 0
		for k := range s.All() {
			if i%20 >= c.deadPerSample[i/20] {
				fill(t, s, k, k+1, time.Hour)
			}
			i++
		}
		clk.Add(time.Second)
		require.Equal(t, c.want, s.Reap(), name)
	}
}

func TestReaperStopsAtItsBudgetAndGoesOnNextCycle(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{Reaper: ReaperOptions{Threshold: 0.25, MaxExamined: 50}})
	fill(t, s, 0, 120, time.Second)
	clk.Add(time.Second)
	require.Equal(t, ReapResult{50, 50, true}, s.Reap())
	require.Equal(t, ReapResult{50, 50, true}, s.Reap())
	require.Equal(t, ReapResult{20, 20, false}, s.Reap())

	s, clk = manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 0, 600, time.Second)
	clk.Add(time.Second)
	clk.perReading.Store(int64(5 * time.Millisecond))
	require.Equal(t, ReapResult{100, 100, true}, s.Reap(), "25 ms, at 5 ms a sample")
	st := s.Stats()
	require.EqualValues(t, 1, st.ReapsOutOfBudget)
	require.Equal(t, [2]time.Duration{30 * time.Millisecond, 30 * time.Millisecond}, [2]time.Duration{st.ReapTime, st.LongestReap})
}

func TestReaperThatRemovedTheLastDeadKeyIsNotOutOfBudget(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{Reaper: ReaperOptions{MaxExamined: 100}})
	fill(t, s, 0, 100, time.Second)
	clk.Add(time.Second)
	require.Equal(t, ReapResult{100, 100, false}, s.Reap())
}

func TestTinyBudgetReachesEveryDeadKey(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{Reaper: ReaperOptions{MaxExamined: 1}})
	fill(t, s, 0, 1000, time.Second)
	fill(t, s, 100, 1000, time.Hour)
	clk.Add(time.Second)
	for range 1000 {
		require.LessOrEqual(t, s.Reap().Examined, 1)
	}
	require.Equal(t, 900, s.Stats().Resident)
}

func TestSameClockRandHashAndShardsRepeatARun(t *testing.T) {
	run := func(seed uint64) (results []ReapResult, order []removal[int, int]) {
		var removals removalLog[int, int]
		s, clk := manualStore(t, Options[int, int]{
			Rand: rand.NewPCG(seed, 0), Hash: identityHash, Shards: 8, Jitter: 0.9,
			Reaper: ReaperOptions{Threshold: 0.25}, OnRemove: removals.add,
		})
		fill(t, s, 0, 5000, time.Minute)
		for range 60 {
			clk.Add(time.Second)
			results = append(results, s.Reap())
		}
		return results, removals.drain()
	}
	results, order := run(1)
	sameResults, sameOrder := run(1)
	_, otherOrder := run(2)
	require.Equal(t, results, sameResults)
	require.Equal(t, order, sameOrder)
	require.NotEqual(t, order, otherOrder)
}

func TestOneReapFindsFewDeadAmongAMillion(t *testing.T) {
	if checkInvariants || testing.Short() {
		t.Skip("a million keys take too long")
	}
	const n, dead = 1_000_000, 50_000
	s, clk := manualStore(t, Options[int, int]{})
	fill(t, s, 0, dead, time.Minute)
	fill(t, s, dead, n, 2*time.Minute)
	clk.Add(time.Minute)
	require.Equal(t, dead, s.Stats().ExpiredResident)
	result := s.Reap()
	require.Equal(t, dead, result.Removed)
	require.Less(t, result.Examined, n/3)

	// Extending leaves every bound too low.
	fill(t, s, 2*dead, n, time.Hour)
	clk.Add(time.Minute)
	require.Equal(t, dead, s.Reap().Removed)
	require.Equal(t, n-2*dead, s.Stats().Resident)
	require.Equal(t, ReapResult{}, s.Reap(), "the bounds are true again")
}

func TestGetAndReaperSpareRewrittenKey(t *testing.T) {
	var lost atomic.Int64
	s, clk := manualStore(t, Options[int, [2]int64]{Shards: 1, OnRemove: func(_ int, v [2]int64, cause Cause) {
		if v[0] == 1 && cause == Expired {
			lost.Add(1)
		}
	}})
	defer meanwhile(func(int) { s.Get(0) })()
	defer meanwhile(func(int) { s.Reap() })()
	for range 20_000 {
		_ = s.Set(0, [2]int64{0}, 1)
		clk.Add(1)
		_ = s.Set(0, [2]int64{1}, time.Hour)
		if _, ok := s.Peek(0); !ok {
			lost.Add(1)
		}
	}
	require.Zero(t, lost.Load())
}

// A hookClock runs a function inside each reading.
type hookClock struct {
	fakeClock
	hook func()
}

func (c *hookClock) Since(t time.Time) time.Duration {
	if c.hook != nil {
		c.hook()
	}
	return c.fakeClock.Since(t)
}

func TestGetSparesKeyRewrittenBetweenItsLookAndItsLock(t *testing.T) {
	for lockFreeReadings := 1; lockFreeReadings <= 2; lockFreeReadings++ {
		clk, readings := new(hookClock), 0
		s := mustNew(t, Options[int, string]{Clock: clk, Reaper: ReaperOptions{Manual: true}})
		require.NoError(t, s.Set(0, "old", time.Second))
		clk.Add(time.Second)
		clk.hook = func() {
			if readings++; readings == lockFreeReadings {
				_ = s.Set(0, "new", time.Second)
			}
		}
		v, _ := s.Get(0)
		require.Equal(t, "new", v)
		requireValue(t, s, 0, "new")
	}
}

func TestReaperSparesKeyRewrittenDuringItsCycle(t *testing.T) {
	var s *Store[int, int]
	var clk *fakeClock
	rewritten := false
	s, clk = manualStore(t, Options[int, int]{OnRemove: func(int, int, Cause) {
		if !rewritten {
			rewritten = true
			fill(t, s, 0, 1000, time.Hour)
		}
	}})
	fill(t, s, 0, 1000, time.Second)
	clk.Add(time.Second)
	s.Reap()
	require.Equal(t, 1000, s.Len())
}

// Len drops the lock between segments, and the reaper may merge them meanwhile.
func TestCensusCountsNoKeyTwiceAfterAMerge(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 0, 100, NoExpiry)
	fill(t, s, 100, 1000, time.Second)
	clk.Add(time.Second)
	table, now := &s.shards[0].table, s.time.now()

	first := table.spanFrom(0)
	resident, dead := table.census(first, now)
	s.Reap()
	require.Len(t, table.byEarliest, 1)
	rest, _ := table.census(table.spanFrom(first.end), now)
	require.Equal(t, 100, resident-dead+rest)
}
