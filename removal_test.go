package ttlstore

import (
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// removers each take the keys 0 to 9 out of a store that MaxCost(10) bounds.
var removers = map[string]func(*Store[int, int], *fakeClock){
	"Clear":      func(s *Store[int, int], _ *fakeClock) { s.Clear() },
	"DeleteFunc": func(s *Store[int, int], _ *fakeClock) { s.DeleteFunc(func(k, _ int) bool { return k < 10 }) },
	"Reap":       func(s *Store[int, int], clk *fakeClock) { clk.Add(time.Minute); s.Reap() },
	"eviction":   func(s *Store[int, int], _ *fakeClock) { _ = s.Set(10, 10, NoExpiry) },
}

func tenKeys(t *testing.T, opts Options[int, int]) (*Store[int, int], *fakeClock) {
	opts.Shards, opts.MaxCost = 1, 10
	opts.Cost = func(k, _ int) int64 { return int64(max(k/10*10, 1)) }
	s, clk := manualStore(t, opts)
	fill(t, s, 0, 10, time.Minute)
	return s, clk
}

func TestOnRemoveMayCallTheStore(t *testing.T) {
	for name, remove := range removers {
		var s *Store[int, int]
		var clk *fakeClock
		calls := 0
		s, clk = tenKeys(t, Options[int, int]{OnRemove: func(key, _ int, _ Cause) {
			calls++
			assert.NotContains(t, maps.Collect(s.All()), key)
			assert.False(t, s.Delete(key))
			assert.LessOrEqual(t, s.Stats().Cost, int64(10))
			s.Reap()
			assert.NoError(t, s.Close())
		}})
		remove(s, clk)
		require.Equal(t, 10, calls, name)
	}
}

func TestPanicInOnRemoveCostsNoOtherValueItsReport(t *testing.T) {
	for name, remove := range removers {
		calls, errs := 0, 0
		s, clk := tenKeys(t, Options[int, int]{
			OnRemove: func(int, int, Cause) { calls++; panic("callback") },
			OnError:  func(error) { errs++ },
		})
		require.PanicsWithValue(t, "callback", func() { remove(s, clk) }, name)
		require.Equal(t, [2]int{10, 9}, [2]int{calls, errs}, name)
		require.Zero(t, s.Reap().Removed, name)
	}
}

func TestPanicUnderALockReleasesIt(t *testing.T) {
	var removals removalLog[int, int]
	s, _ := manualStore(t, Options[int, int]{Shards: 1, OnRemove: removals.add, Cost: func(_, v int) int64 { return int64(100 / v) }})
	fill(t, s, 1, 4, time.Minute)
	require.Panics(t, func() { _ = s.Set(1, 0, time.Minute) })
	require.Panics(t, func() {
		_, _ = s.Update(1, func(Entry[int, int], bool) (int, time.Duration, Op) { panic("fn") })
	})
	requireValue(t, s, 1, 1)

	offered := 0
	require.Panics(t, func() {
		s.DeleteFunc(func(int, int) bool {
			if offered++; offered == 2 {
				panic("predicate")
			}
			return true
		})
	})
	require.Len(t, removals.drain(), 1)
	require.Equal(t, 2, s.Len())

	uncomparable, _ := manualStore(t, Options[fmt.Stringer, int]{Shards: 1, Hash: func(fmt.Stringer) uint64 { return 0 }})
	require.Panics(t, func() { _ = uncomparable.Set(sliceKey{}, 0, time.Minute) })
	require.NoError(t, uncomparable.Set(Expired, 0, time.Minute))
}

type sliceKey []int

func (sliceKey) String() string { return "" }

func TestPanicKeepsItsErrorAndStack(t *testing.T) {
	var got error
	s, _ := manualStore(t, Options[int, int]{OnError: func(err error) { got = err }})
	cause := errors.New("cause")
	s.guard(func() { panic(cause) })
	require.ErrorIs(t, got, cause)
	require.ErrorContains(t, got, t.Name())
}

func TestCausesHaveNames(t *testing.T) {
	require.Equal(t, "Cause(0) expired deleted replaced evicted discarded Cause(6)",
		fmt.Sprint(Cause(0), Expired, Deleted, Replaced, Evicted, Discarded, Cause(6)))
}
