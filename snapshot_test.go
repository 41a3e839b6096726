package ttlstore

import (
	"maps"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSnapshotNeverShowsNewYWithOldX(t *testing.T) {
	const keys = 64 // written in order, over many shards
	s, _ := manualStore(t, Options[int, int]{})
	defer meanwhile(func(i int) { _ = s.Set(i%keys, i/keys+1, NoExpiry) })()
	for range 2000 {
		rounds := make([]int, keys)
		for k, round := range s.All() {
			rounds[keys-1-k] = round
		}
		if !slices.IsSorted(rounds) || rounds[keys-1]-rounds[0] > 1 {
			t.Fatalf("no instant had the rounds %v", rounds)
		}
	}
}

func TestSnapshotSeesAllOfAClearOrNone(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	defer meanwhile(func(i int) {
		if i%101 == 100 {
			s.Clear()
		} else {
			_ = s.Set(i%101, 0, NoExpiry)
		}
	})()
	for range 2000 {
		if keys := slices.Sorted(maps.Keys(maps.Collect(s.All()))); len(keys) > 0 {
			require.Equal(t, len(keys)-1, keys[len(keys)-1], "keys are set from 0 up")
		}
	}
}

func TestScanYieldsEachKeyOnceWhileTheTableSplitsAndMerges(t *testing.T) {
	const n = 5000
	s, _ := manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 0, n, NoExpiry)
	seen, step := map[int]int{}, 0
	var sizes []int
	for k, v := range s.All() {
		require.Equal(t, k, v)
		seen[k]++
		if len(seen)%400 != 0 {
			continue
		}
		if step++; step%2 == 0 {
			s.DeleteFunc(func(k, _ int) bool { return k >= n || k%13 <= step })
		} else {
			fill(t, s, n, 4*n, NoExpiry)
			_ = s.Set(step, -1, NoExpiry)
		}
		sizes = append(sizes, len(s.shards[0].table.byEarliest))
	}
	require.Len(t, seen, n)
	require.Equal(t, 1, slices.Max(slices.Collect(maps.Values(seen))))
	require.Greater(t, slices.Max(sizes), 8*slices.Min(sizes), "the table did resize")
}

func TestSnapshotKeepsWhatLeavesAfterTheCut(t *testing.T) {
	type store = *Store[int, int]
	for name, change := range map[string]func(store, *fakeClock){
		"expires":          func(_ store, clk *fakeClock) { clk.Add(time.Hour) },
		"is reaped":        func(s store, clk *fakeClock) { clk.Add(time.Hour); s.Reap() },
		"expires in Get":   func(s store, clk *fakeClock) { clk.Add(time.Hour); s.Get(1) },
		"is touched":       func(s store, clk *fakeClock) { clk.Add(time.Second); s.Get(1) },
		"is overwritten":   func(s store, _ *fakeClock) { _, _ = Incr(s, 1, 1, 1); _, _ = Incr(s, 1, 1, 1) },
		"is evicted":       func(s store, _ *fakeClock) { fill(t, s, 2, 9, time.Hour) },
		"is cleared":       func(s store, _ *fakeClock) { s.Clear(); _ = s.Set(1, 9, time.Hour); s.Clear() },
		"goes and returns": func(s store, _ *fakeClock) { s.Delete(1); _ = s.Set(1, 9, time.Hour); s.Delete(1) },
	} {
		s, clk := manualStore(t, Options[int, int]{IdleTimeout: time.Minute, MaxEntries: 2})
		fill(t, s, 0, 1, time.Second)
		clk.Add(time.Second)
		fill(t, s, 1, 2, time.Hour)
		sn := s.Snapshot()
		change(s, clk)
		require.Equal(t, []Entry[int, int]{{1, 1, epoch.Add(61 * time.Second)}}, slices.Collect(sn.Entries()), "a key that "+name)
		sn.Close()
	}
}

func TestHeldSnapshotStaysSmallThroughShortLivedKeys(t *testing.T) {
	s, clk := manualStore(t, Options[int, int]{})
	sn := s.Snapshot()
	defer sn.Close()
	for round := range 200 {
		fill(t, s, 100*round, 100*round+100, time.Second)
		require.Equal(t, 100, s.Stats().SnapshotSaved)
		s.Delete(100 * round)
		clk.Add(time.Second)
		s.Reap()
	}
	require.Zero(t, s.Stats().SnapshotSaved)
	require.Zero(t, sn.Len())
}

func TestSnapshotSavesOneEntryPerChangedKey(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{MaxEntries: 1000, Shards: 1})
	fill(t, s, 0, 100, time.Hour)
	sn := s.Snapshot()
	for range 5 {
		fill(t, s, 0, 10, time.Hour)
		s.Get(50)
	}
	require.Equal(t, 10, s.Stats().SnapshotSaved)
	sn.Close()
	require.Zero(t, s.Stats().SnapshotSaved)
}

func TestClosedSnapshotPanics(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	fill(t, s, 0, 100, time.Hour)
	sn := s.Snapshot()
	all := sn.All()
	for i, use := range []func(){
		func() {
			for range all {
				sn.Close()
			}
		},
		func() { _ = maps.Collect(all) },
		func() { sn.At() }, func() { sn.Get(0) }, func() { sn.Len() }, func() { sn.All() }, func() { sn.Entries() },
	} {
		require.PanicsWithValue(t, "ttlstore: use of a closed Snapshot", use, i)
	}
	sn.Close()
	require.Zero(t, s.Stats().OpenSnapshots)
}

func TestAllTakesItsSnapshotWhenRangingStartsAndAlwaysReleasesIt(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	all := s.All()
	fill(t, s, 0, 3, time.Hour)
	require.Len(t, maps.Collect(all), 3)
	for range all {
		break
	}
	require.Panics(t, func() {
		for range all {
			panic("loop body")
		}
	})
	require.Zero(t, s.Stats().OpenSnapshots)
}

func TestDroppedSnapshotIsReleased(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	sn := s.Snapshot()
	require.Equal(t, 1, s.Stats().OpenSnapshots)
	runtime.KeepAlive(sn)
	eventually(t, "the cleanup runs", func() bool {
		runtime.GC()
		return s.Stats().OpenSnapshots == 0
	})
}

func TestScanSkipsWhatItHasPassedWhenSegmentsMergeAndNothingIsSaved(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 0, 100, NoExpiry)
	sn := s.Snapshot()
	defer sn.Close()
	fill(t, s, 100, 5000, NoExpiry)
	var keys []int
	for k := range sn.All() {
		if keys = append(keys, k); len(keys) == 50 {
			s.DeleteFunc(func(k, _ int) bool { return k >= 100 })
		}
	}
	require.Len(t, keys, 100)
}
