package ttlstore

import (
	"maps"
	"math"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"
)

func TestEntryIsDeadAtItsDeadlineForEveryCall(t *testing.T) {
	type store = *Store[int, int]
	for name, sees := range map[string]func(store) bool{
		"Get":         func(s store) bool { _, ok := s.Get(0); return ok },
		"Peek":        func(s store) bool { _, ok := s.Peek(0); return ok },
		"Take":        func(s store) bool { _, ok := s.Take(0); return ok },
		"SetTTL":      func(s store) bool { ok, _ := s.SetTTL(0, time.Hour); return ok },
		"SetIfAbsent": func(s store) bool { ok, _ := s.SetIfAbsent(0, 0, time.Hour); return !ok },
		"Len":         func(s store) bool { return s.Len() == 1 },
		"All":         func(s store) bool { return len(maps.Collect(s.All())) == 1 },
		"DeleteFunc":  func(s store) bool { return s.DeleteFunc(func(int, int) bool { return true }) == 1 },
		"Reap":        func(s store) bool { return s.Reap().Removed == 0 },
	} {
		for elapsed, want := range map[time.Duration]bool{time.Second - 1: true, time.Second: false} {
			s, clk := manualStore(t, Options[int, int]{})
			fill(t, s, 0, 1, time.Second)
			clk.Add(elapsed)
			require.Equal(t, want, sees(s), "%s after %v", name, elapsed)
		}
	}
}

func TestHugeTTLMeansNever(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{Jitter: 0.5})
	clk.Add(time.Hour)
	require.NoError(t, s.Set(0, 0, NoExpiry))
	require.NoError(t, s.Set(1, 1, NoExpiry-1))
	require.NoError(t, s.SetUntil(2, 2, time.Time{}))
	require.NoError(t, s.SetUntil(3, 3, epoch.AddDate(5000, 0, 0)))
	clk.elapsed.Store(math.MaxInt64)
	for k := range 4 {
		e, ok := s.Peek(k)
		require.True(t, ok && e.Deadline.IsZero(), "key %d", k)
	}
	require.Equal(t, ReapResult{}, s.Reap())
}

func TestSetUntilLongAgoDeletes(t *testing.T) {
	var removals removalLog[int, int]
	s, clk := manualStore(t, Options[int, int]{OnRemove: removals.add})
	clk.Add(-time.Hour)
	fill(t, s, 1, 2, NoExpiry)
	require.NoError(t, s.SetUntil(1, 9, epoch.AddDate(-1000, 0, 0)))
	require.Equal(t, []removal[int, int]{{1, 1, Deleted}}, removals.drain())
	require.Zero(t, s.Stats().Resident)
}

func TestWallClockStepMovesNoDeadline(t *testing.T) {
	for _, step := range []time.Duration{time.Hour, -time.Hour} {
		s, clk := manualStore(t, Options[int, int]{})
		fill(t, s, 0, 1, time.Minute)
		clk.step.Store(int64(step))
		deadline := clk.Now().Add(time.Minute)
		require.NoError(t, s.SetUntil(1, 1, deadline))

		clk.Add(time.Minute - 1)
		for k := range 2 {
			e, _ := s.Peek(k)
			require.Equal(t, deadline, e.Deadline, "a deadline is told in today's wall time")
		}
		clk.Add(1)
		require.Zero(t, s.Len())
	}
}

func TestDeadlineSurvivesARoundTripOnTheRealClock(t *testing.T) {
	s := mustNew(t, Options[int, int]{})
	for _, deadline := range []time.Time{time.Now().Add(time.Hour), time.Unix(time.Now().Unix()+3600, 0)} {
		require.NoError(t, s.SetUntil(0, 0, deadline))
		e, _ := s.Peek(0)
		require.True(t, e.Deadline.Equal(deadline), "%v became %v", deadline, e.Deadline)
	}
}

func TestJitterSpreadsEvenlyAndOnlyShortens(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Jitter: 0.1})
	fill(t, s, 0, 10_000, 100*time.Second)
	var perSecond [10]int
	for k := range 10_000 {
		e, _ := s.Peek(k)
		require.WithinRange(t, e.Deadline, epoch.Add(90*time.Second), epoch.Add(100*time.Second))
		perSecond[min(e.Deadline.Sub(epoch)/time.Second-90, 9)]++
	}
	for _, n := range perSecond {
		require.InDelta(t, 1000, n, 150)
	}

	tiny, _ := manualStore(t, Options[int, int]{Jitter: 0.999})
	fill(t, tiny, 0, 100, 1)
	require.Equal(t, 100, tiny.Len())
}

func TestIdleTimeoutSlidesOnlyWithUse(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{IdleTimeout: 10 * time.Second})
	fill(t, s, 0, 2, 25*time.Second)
	clk.Add(9 * time.Second)
	s.Get(0)

	s.Peek(1)
	require.Len(t, maps.Collect(s.All()), 2)
	_, _ = s.SetIfAbsent(1, 0, time.Hour)
	_, _ = s.Update(1, func(Entry[int, int], bool) (int, time.Duration, Op) { return 0, 0, OpKeep })
	clk.Add(9 * time.Second)
	requireAbsent(t, s, 1)

	s.Get(0)
	e, _ := s.Peek(0)
	require.Equal(t, epoch.Add(25*time.Second), e.Deadline, "use does not extend the ttl")
}

func TestCachedClockStaysExact(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := mustNew(t, Options[int, int]{CachedClock: true, Reaper: ReaperOptions{Interval: time.Hour}})
		for _, ttl := range []time.Duration{time.Millisecond, horizonMargin, time.Minute + 1} {
			fill(t, s, 0, 1, ttl)
			time.Sleep(ttl - 1)
			_, ok := s.Get(0)
			require.True(t, ok)
			time.Sleep(time.Nanosecond)
			_, ok = s.Get(0)
			require.False(t, ok)
		}
		require.Less(t, instant(s.reaper.horizon.Load()), s.time.now().plus(time.Minute), "the clock is cached")
	})
}

func TestCachedClockIsNotTrustedWhileTheReaperCannotTick(t *testing.T) {
	for name, stop := range map[string]func(*Store[int, int]){
		"in a callback": func(s *Store[int, int]) { _ = s.Set(1, 1, 1) },
		"after Close":   func(s *Store[int, int]) { _ = s.Close() },
	} {
		synctest.Test(t, func(t *testing.T) {
			release := make(chan struct{})
			defer close(release)
			s := mustNew(t, Options[int, int]{CachedClock: true, OnRemove: func(key, _ int, _ Cause) {
				if key == 1 {
					<-release
				}
			}})
			fill(t, s, 0, 1, time.Minute)
			synctest.Wait()
			stop(s)
			time.Sleep(time.Minute)
			_, ok := s.Get(0)
			require.False(t, ok, name)
		})
	}
}

func TestCachedClockHasNoEffectWithAnInjectedClock(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clk := new(fakeClock)
		s := mustNew(t, Options[int, int]{CachedClock: true, Clock: clk})
		fill(t, s, 0, 1, time.Hour)
		synctest.Wait()
		clk.Add(time.Hour)
		_, ok := s.Get(0)
		require.False(t, ok)
	})
}
