package ttlstore

import (
	"context"
	"math"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

var softTTL = Options[int, int]{Load: LoadOptions{RefreshBefore: 10 * time.Second}}

func TestSoftTTLServesTheOldValueWhileOneRefreshRuns(t *testing.T) {
	inLoadTest(t, softTTL, func(l *loadTest) {
		l.get()
		time.Sleep(50*time.Second - 1)
		l.get()
		require.EqualValues(l, 1, l.store.Stats().Loads)

		time.Sleep(time.Nanosecond)
		start := time.Now()
		for range 100 {
			require.Equal(l, loadResult{value: 101}, l.get())
		}
		require.Zero(l, time.Since(start))
		sleepAndSettle(time.Second)
		require.Equal(l, loadResult{value: 102}, l.get())
		require.Equal(l, []removal[int, int]{{0, 101, Replaced}}, l.removals.drain())
		require.EqualValues(l, 2, l.store.Stats().Loads)
	})
}

func TestFailingUpstreamGetsOneRefreshASecondAndExtendsNothing(t *testing.T) {
	inLoadTest(t, softTTL, func(l *loadTest) {
		fail := func(context.Context, int) (int, time.Duration, error) { return 0, 0, errUpstream }
		fill(l, l.store, 0, 1, 10*time.Second)
		for range 1000 {
			require.Equal(l, loadResult{}, l.getWith(l.Context(), fail))
			sleepAndSettle(10 * time.Millisecond)
		}
		require.EqualValues(l, 10, l.store.Stats().LoadErrors)
		require.Len(l, l.errors, 10)
		require.ErrorIs(l, <-l.errors, errUpstream)
		require.ErrorIs(l, l.getWith(l.Context(), fail).err, errUpstream)
	})
}

func TestRefreshPausesDoNotPileUp(t *testing.T) {
	inLoadTest(t, softTTL, func(l *loadTest) {
		for k := range 100 {
			fill(l, l.store, k, k+1, time.Second)
			_, _ = l.store.GetOrLoad(l.Context(), k, l.upstream.load)
			time.Sleep(100 * time.Millisecond)
		}
		require.LessOrEqual(l, l.store.loader.paused.Stats().Resident, 10)
	})
}

func TestNewTTLVoidsARefresh(t *testing.T) {
	inLoadTest(t, softTTL, func(l *loadTest) {
		fill(l, l.store, 0, 1, 5*time.Second)
		l.get()
		_, _ = l.store.SetTTL(0, time.Hour)
		sleepAndSettle(time.Second)
		requireValue(l, l.store, 0, 0)
	})
}

func TestMissJoinsARefreshThatOutlastsItsEntry(t *testing.T) {
	inLoadTest(t, softTTL, func(l *loadTest) {
		fill(l, l.store, 0, 1, time.Second/4)
		l.get()
		time.Sleep(time.Second / 2)
		require.Equal(l, loadResult{value: 101}, l.get())
		requireValue(l, l.store, 0, 101)
	})
}

func TestValueThatMayNotBeStoredIsReturnedAndDropsTheOldOne(t *testing.T) {
	oversized := softTTL
	oversized.MaxCost, oversized.Cost = 100, costIsValue
	for ttl, opts := range map[time.Duration]Options[int, int]{0: softTTL, -1: softTTL, time.Hour: oversized} {
		inLoadTest(t, opts, func(l *loadTest) {
			l.upstream.ttl = ttl
			require.Equal(l, loadResult{value: 101}, l.get())
			requireAbsent(l, l.store, 0)

			fill(l, l.store, 0, 1, 5*time.Second)
			l.get()
			sleepAndSettle(time.Second)
			require.Equal(l, []removal[int, int]{{0, 101, Discarded}, {0, 0, Deleted}, {0, 102, Discarded}}, l.removals.drain())
		})
	}
}

func TestRefreshGoesByTheTTLAndIsNoUse(t *testing.T) {
	opts := softTTL
	opts.IdleTimeout, opts.MaxEntries, opts.Shards = 5*time.Second, 2, 1
	opts.Cost = costIsValue
	inLoadTest(t, opts, func(l *loadTest) {
		fill(l, l.store, 0, 1, time.Minute)
		l.get()
		require.Zero(l, l.store.Stats().Loads, "only the idle deadline is near")

		fill(l, l.store, 0, 1, 8*time.Second)
		l.get()
		fill(l, l.store, 1, 2, time.Minute)
		sleepAndSettle(time.Second)
		e, _ := l.store.Peek(0)
		require.Equal(l, Entry[int, int]{0, 101, time.Now().Add(4 * time.Second)}, e)
		fill(l, l.store, 2, 3, time.Minute)
		requireAbsent(l, l.store, 0)
	})
}

func TestRefreshDoesNotReviveAnEntryThatIdledOut(t *testing.T) {
	opts := softTTL
	opts.IdleTimeout = time.Second / 2
	inLoadTest(t, opts, func(l *loadTest) {
		fill(l, l.store, 0, 1, 5*time.Second)
		l.get()
		sleepAndSettle(time.Second)
		require.Equal(l, []removal[int, int]{{0, 0, Expired}, {0, 101, Discarded}}, l.removals.drain())
	})
}

func TestEarlyRefreshGrowsLikelierAsTheTTLRunsOut(t *testing.T) {
	const keys, beta = 2000, 2
	for _, left := range []time.Duration{50 * time.Second, 4 * time.Second, time.Second} {
		inLoadTest(t, Options[int, int]{Rand: rand.NewPCG(1, 2), Load: LoadOptions{EarlyRefresh: beta}}, func(l *loadTest) {
			together(keys, func(k int) { _, _ = l.store.GetOrLoad(l.Context(), k, l.upstream.load) })
			time.Sleep(time.Minute - left)
			for k := range keys {
				_, _ = l.store.GetOrLoad(l.Context(), k, l.upstream.load)
			}
			require.InDelta(l, math.Exp(-left.Seconds()/beta), float64(l.store.Stats().Loads-keys)/keys, 0.03)
		})
	}
}

func TestRefreshEndsAlikeWhetherOrNotTheReaperRan(t *testing.T) {
	for _, manual := range []bool{true, false} {
		opts := softTTL
		opts.IdleTimeout, opts.Reaper.Manual = 800*time.Millisecond, manual
		inLoadTest(t, opts, func(l *loadTest) {
			fill(l, l.store, 0, 1, 700*time.Millisecond)
			l.get()
			time.Sleep(600 * time.Millisecond)
			l.store.Get(0)
			sleepAndSettle(400 * time.Millisecond)
			requireAbsent(l, l.store, 0)
		})
	}
}
