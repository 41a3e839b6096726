package contender

import (
	"bytes"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const entries = 1000

var lasting = Config[int64]{Entries: entries, TTL: time.Hour}

func each(t *testing.T, contenders []Contender[string, int64], test func(*testing.T, Contender[string, int64])) {
	require.NotEmpty(t, contenders)
	for _, c := range contenders {
		t.Run(c.Name, func(t *testing.T) { test(t, c) })
	}
}

func everyone() []Contender[string, int64] {
	scanners := Scanners()
	return slices.Concat(All[int64](), CachedClocks[string, int64](), scanners[len(scanners)-1:])
}

// filled maps "1" to 1, and so on up to n.
func filled(t *testing.T, c Contender[string, int64], cfg Config[int64], n int) Cache[string, int64] {
	cache, err := c.New(cfg)
	require.NoError(t, err)
	t.Cleanup(cache.Close)
	for i := 1; i <= n; i++ {
		cache.Set(strconv.Itoa(i), int64(i))
	}
	cache.Settle()
	return cache
}

func assertHolds(t *testing.T, cache Cache[string, int64]) {
	assert.Equal(t, entries, cache.Resident())
	for i := 1; i <= entries; i++ {
		value, ok := cache.Get(strconv.Itoa(i))
		require.True(t, ok)
		require.EqualValues(t, i, value)
	}
	assert.False(t, has(cache, "absent"))
}

func has(cache Cache[string, int64], key string) bool {
	_, ok := cache.Get(key)
	return ok
}

func TestHoldsWhatWasSet(t *testing.T) {
	each(t, everyone(), func(t *testing.T, c Contender[string, int64]) {
		assertHolds(t, filled(t, c, lasting, entries))
	})
}

func TestKeepsItsBound(t *testing.T) {
	each(t, Bounded[int64](), func(t *testing.T, c Contender[string, int64]) {
		const bound = 1024 // phuslu/lru rounds up to a multiple of its shards
		cache := filled(t, c, Config[int64]{Entries: bound, Bounded: true, TTL: time.Hour}, 20*bound)
		assert.InEpsilon(t, bound, cache.Resident(), 0.01)
	})
}

// onFakeTime leaves out the two peers with a goroutine that cannot be stopped.
func onFakeTime(t *testing.T, contenders []Contender[string, int64], test func(*testing.T, Contender[string, int64])) {
	stoppable := slices.DeleteFunc(contenders, func(c Contender[string, int64]) bool {
		return c.Name == "phuslu" || c.Name == "go-cache"
	})
	each(t, stoppable, func(t *testing.T, c Contender[string, int64]) {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() { time.Sleep(2 * time.Second) }) // buntdb notices Close at its next tick
			test(t, c)
		})
	})
}

func TestEntriesExpireAlthoughRead(t *testing.T) {
	perValue := Config[int64]{Entries: entries, TTLOf: func(v int64) time.Duration { return time.Duration(v) * 10 * time.Second }}
	for _, cfg := range []Config[int64]{{Entries: entries, TTL: 10 * time.Second}, perValue} {
		onFakeTime(t, everyone(), func(t *testing.T, c Contender[string, int64]) {
			cache := filled(t, c, cfg, 2)
			time.Sleep(9 * time.Second)
			assert.True(t, has(cache, "1"))
			time.Sleep(2 * time.Second)
			assert.False(t, has(cache, "1"))
			assert.Equal(t, cfg.TTLOf != nil, has(cache, "2"))
		})
	}
}

func TestSlidingEntriesLiveWhileRead(t *testing.T) {
	onFakeTime(t, Sliding[int64](), func(t *testing.T, c Contender[string, int64]) {
		cache := filled(t, c, Config[int64]{Entries: entries, TTL: 10 * time.Second, Sliding: true}, 2)
		for range 2 {
			time.Sleep(9 * time.Second)
			assert.True(t, has(cache, "1"))
		}
		assert.False(t, has(cache, "2"))
	})
}

func TestUnreadEntriesAreReaped(t *testing.T) {
	onFakeTime(t, Reaping[int64](), func(t *testing.T, c Contender[string, int64]) {
		cache := filled(t, c, Config[int64]{Entries: entries, TTL: time.Second}, entries)
		require.Equal(t, entries, cache.Resident())
		time.Sleep(4 * time.Second)
		assert.Zero(t, cache.Resident())
	})
}

func TestScanVisitsEveryEntry(t *testing.T) {
	each(t, Scanners(), func(t *testing.T, c Contender[string, int64]) {
		seen := map[string]int64{}
		cache := filled(t, c, lasting, 3).(Scanner[string, int64])
		require.NoError(t, cache.Scan(func(key string, value int64) { seen[key] += value }))
		assert.Equal(t, map[string]int64{"1": 1, "2": 2, "3": 3}, seen)
	})
}

func TestRestoreReadsWhatWasSaved(t *testing.T) {
	each(t, Savers[int64](), func(t *testing.T, c Contender[string, int64]) {
		var file bytes.Buffer
		require.NoError(t, filled(t, c, lasting, entries).(Saver[string, int64]).Save(&file))
		restored, err := filled(t, c, lasting, 0).(Saver[string, int64]).Restore(&file)
		require.NoError(t, err)
		defer restored.Close()
		assertHolds(t, restored)
	})
}
