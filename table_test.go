package ttlstore

import (
	"maps"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestTableShrinksToNothing(t *testing.T) {
	const n = 20_000
	for name, empty := range map[string]func(*Store[int, int], *fakeClock){
		"Reap":       func(s *Store[int, int], clk *fakeClock) { clk.Add(time.Hour); s.Reap() },
		"DeleteFunc": func(s *Store[int, int], _ *fakeClock) { s.DeleteFunc(func(int, int) bool { return true }) },
		"Delete": func(s *Store[int, int], _ *fakeClock) {
			for k := range n {
				s.Delete(k)
			}
		},
	} {
		s, clk := manualStore(t, Options[int, int]{Shards: 1})
		fill(t, s, 0, n, time.Hour)
		table := &s.shards[0].table
		for _, seg := range table.byEarliest {
			require.LessOrEqual(t, len(seg.groups), maxGroups)
		}
		empty(s, clk)
		require.Len(t, table.directory.Load().segments, 1, name)
		require.Len(t, table.byEarliest[0].groups, 1, name)
	}
}

func TestConstantHashIsSlowButRight(t *testing.T) {
	const n = 3000
	s, clk := manualStore(t, Options[int, int]{Hash: constantHash})
	fill(t, s, 0, n, time.Hour)
	require.Len(t, maps.Collect(s.All()), n)
	requireValue(t, s, n-1, n-1)
	require.Len(t, s.shardOf(s.hasher.of(0)).table.directory.Load().segments, minSlots)
	require.NoError(t, recount(s))
	clk.Add(time.Hour)
	require.Equal(t, n, s.Reap().Removed)
}

func TestChurnKeepsSearchesShort(t *testing.T) {
	const n = 600
	s, _ := manualStore(t, Options[int, int]{Shards: 1, Hash: identityHash})
	fill(t, s, 0, n, NoExpiry)
	for k := range 50_000 {
		s.Delete(k)
		fill(t, s, k+n, k+n+1, NoExpiry)
	}
	marked, groups := 0, s.shards[0].table.byEarliest[0].groups
	for g := range groups {
		if groups[g].control.Load()&overflowMark(0) != 0 {
			marked++
		}
	}
	require.Less(t, marked, len(groups)/3, "the share of groups that a miss passes through")
}

func TestHashThatPanicsInAResizeLosesNothing(t *testing.T) {
	poisoned := false
	s, _ := manualStore(t, Options[int, int]{Shards: 1, Hash: func(k int) uint64 {
		if poisoned && k == 0 {
			panic("hash")
		}
		return uint64(k)
	}})
	if checkInvariants {
		t.Skip("recounting hashes too")
	}
	fill(t, s, 0, capacity(maxGroups), NoExpiry)
	poisoned = true
	require.Panics(t, func() { _ = s.Set(-1, -1, NoExpiry) })
	poisoned = false
	require.NoError(t, recount(s))
	require.Len(t, maps.Collect(s.All()), capacity(maxGroups))
}

func TestWritingWhileRangingKeepsSegmentsSmall(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Shards: 1})
	fill(t, s, 0, 30_000, NoExpiry)
	sn := s.Snapshot()
	defer sn.Close()
	for k := range sn.All() {
		fill(t, s, k, k+1, NoExpiry)
		for _, seg := range sn.views[0].before.byEarliest {
			if len(seg.groups) > maxGroups {
				t.Fatalf("a segment has %d groups", len(seg.groups))
			}
		}
	}
}

// Each case changes the table between a writer's search and its lock.
func TestWriterNoticesThatItsPlaceIsGone(t *testing.T) {
	for name, change := range map[string]func(*Store[int, int]){
		"deleted": func(s *Store[int, int]) { s.Delete(0) },
		"cleared": (*Store[int, int]).Clear,
		"resized": func(s *Store[int, int]) { fill(t, s, 10, 100, NoExpiry) },
	} {
		s, _ := manualStore(t, Options[int, int]{Shards: 1})
		fill(t, s, 0, 4, NoExpiry)
		table := &s.shards[0].table
		e, p := table.find(s.hasher.of(0), 0)
		require.True(t, table.stillHolds(p, e))
		change(s)
		require.False(t, table.stillHolds(p, e), name)
	}
}
