package ttlstore

import (
	"bytes"
	"io"
	"strconv"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fileLives returns how long each entry has left, by the store's clock.
func fileLives(s *Store[string, int]) map[string]time.Duration {
	sn := s.Snapshot()
	defer sn.Close()
	lives := map[string]time.Duration{}
	for e := range sn.Entries() {
		if lives[e.Key] = NoExpiry; !e.Deadline.IsZero() {
			lives[e.Key] = e.Deadline.Sub(sn.At())
		}
	}
	return lives
}

func fileOfLives(t *testing.T, opts Options[string, int], ttls map[string]time.Duration) []byte {
	t.Helper()
	s := fileStoreOf(t, opts, nil)
	for key, ttl := range ttls {
		require.NoError(t, s.Set(key, 0, ttl))
	}
	return fileWrite(t, s)
}

func fileOptionsAt(now time.Time, idleTimeout time.Duration) Options[string, int] {
	opts := fileOptions[string, int]()
	opts.Clock, opts.IdleTimeout = fileClock(now), idleTimeout
	return opts
}

func TestDowntimeCountsAgainstTTLs(t *testing.T) {
	type lives = map[string]time.Duration
	saved := lives{"minute": time.Minute, "hour": time.Hour, "never": NoExpiry}
	file := fileOfLives(t, fileOptionsAt(fileEpoch, 0), saved)

	for now, want := range map[time.Time]lives{
		fileEpoch:                      saved,
		fileEpoch.Add(time.Minute - 1): {"minute": 1, "hour": 59*time.Minute + 1, "never": NoExpiry},
		fileEpoch.Add(time.Minute):     {"hour": 59 * time.Minute, "never": NoExpiry},
		fileEpoch.AddDate(1000, 0, 0):  {"never": NoExpiry},
		fileEpoch.Add(-time.Hour):      saved,
		fileEpoch.AddDate(-1000, 0, 0): saved,
	} {
		opts := fileOptionsAt(now, 0)
		opts.Jitter = 0.5 // applied once, when the entry was set
		s := fileRestore(t, file, opts)
		assert.Equal(t, want, fileLives(s), "at %v", now)
		assert.Equal(t, len(want), s.Stats().Resident, "dead entries are skipped")
	}
}

func TestRestoreKeepsIdleLimitAndTTLApart(t *testing.T) {
	file := fileOfLives(t, fileOptionsAt(fileEpoch, 10*time.Minute), map[string]time.Duration{
		"short": 12 * time.Minute, "long": time.Hour,
	})
	s := fileRestore(t, file, fileOptionsAt(fileEpoch.Add(4*time.Minute), 10*time.Minute))
	assert.Equal(t, map[string]time.Duration{"short": 6 * time.Minute, "long": 6 * time.Minute}, fileLives(s))

	s.Get("short")
	s.Get("long")
	assert.Equal(t, map[string]time.Duration{"short": 8 * time.Minute, "long": 10 * time.Minute}, fileLives(s))

	for _, idleTimeout := range []time.Duration{0, 10 * time.Minute, time.Hour} {
		assert.Empty(t, fileLives(fileRestore(t, file, fileOptionsAt(fileEpoch.Add(10*time.Minute), idleTimeout))))
		for key, life := range fileLives(fileRestore(t, file, fileOptionsAt(fileEpoch, idleTimeout))) {
			assert.Equal(t, 10*time.Minute, life, "%s with IdleTimeout %v", key, idleTimeout)
		}
	}
}

func TestWallClockStepBeforeSaveAddsNoLife(t *testing.T) {
	for _, step := range []time.Duration{-24 * time.Hour, 24 * time.Hour} {
		c := new(fakeClock)
		opts := fileOptions[string, int]()
		opts.Clock = c
		s := fileStoreOf(t, opts, nil)
		require.NoError(t, s.Set("k", 0, time.Hour))
		c.Add(20 * time.Minute)
		c.step.Store(int64(step))
		file := fileWrite(t, s)

		assert.Equal(t, 30*time.Minute, fileLives(fileRestore(t, file, fileOptionsAt(c.Now().Add(10*time.Minute), 0)))["k"])
		corrected := fileOptionsAt(c.Now().Add(-step), 0)
		assert.LessOrEqual(t, fileLives(fileRestore(t, file, corrected))["k"], 40*time.Minute)
	}
}

func TestTimeSpentRestoringCountsAgainstTTLs(t *testing.T) {
	c := fileClock(fileEpoch)
	opts := fileOptions[string, int]()
	opts.Clock = c
	opts.Persist.Keys = fileCodec[string]{
		append: func(dst []byte, key string) ([]byte, error) { return append(dst, key...), nil },
		decode: func(src []byte) (string, error) { c.Add(time.Minute); return string(src), nil },
	}
	file := fileOfLives(t, opts, map[string]time.Duration{"a": time.Hour, "b": time.Hour})
	want := map[string]time.Duration{"a": 58 * time.Minute, "b": 58 * time.Minute}
	assert.Equal(t, want, fileLives(fileRestore(t, file, opts)))
}

func TestRestoreIgnoresShardsAndHashAndReadSizes(t *testing.T) {
	want := fileNumbers(20_000)
	opts := fileOptions[int, int]()
	opts.Shards, opts.Hash = 16, func(key int) uint64 { return uint64(key) }
	s, err := Restore(iotest.DataErrReader(iotest.HalfReader(bytes.NewReader(fileOf(t, want)))), opts)
	require.NoError(t, err)
	assert.Equal(t, want, fileEntries(s))

	assert.Empty(t, fileContents[int, int](t, fileOf(t, fileNumbers(0))))
}

func TestRestoreEvictsToASmallerBound(t *testing.T) {
	opts := fileOptions[int, int]()
	opts.MaxEntries = 10
	assert.Equal(t, 10, fileRestore(t, fileOf(t, fileNumbers(100)), opts).Len())

	opts = fileOptions[int, int]()
	opts.MaxCost, opts.Cost = 10, func(_, value int) int64 { return int64(value) }
	var removals removalLog[int, int]
	opts.OnRemove = removals.add
	assert.Equal(t, map[int]int{1: 10}, fileEntries(fileRestore(t, fileOf(t, map[int]int{1: 10, 2: 11}), opts)))
	assert.Equal(t, []removal[int, int]{{2, 11, Evicted}}, removals.drain())
}

func TestRestoreReportsTheReadersOwnError(t *testing.T) {
	file := fileOf(t, fileNumbers(3))
	for n := range len(file) + 1 {
		_, err := Restore(io.MultiReader(bytes.NewReader(file[:n]), iotest.ErrReader(errFileTest)), Options[int, int]{})
		require.ErrorIs(t, err, errFileTest)
		require.NotErrorIs(t, err, ErrCorrupt)
	}
}

func TestRestoreStartsTheReaperOnlyOnSuccess(t *testing.T) {
	synctest.Test(t, func(t *testing.T) { // fails if a goroutine is left at its end
		file := fileOfLives(t, Options[string, int]{Reaper: ReaperOptions{Manual: true}},
			map[string]time.Duration{"k": time.Second})
		_, err := Restore(bytes.NewReader(file[:len(file)-1]), Options[string, int]{})
		require.ErrorIs(t, err, ErrCorrupt)

		s := fileRestore(t, file, Options[string, int]{})
		defer s.Close()
		time.Sleep(2 * time.Second)
		assert.EqualValues(t, 1, s.Stats().ExpiredActive)
	})
}

func TestRestoreAllocatesOnlyKeyAndEntry(t *testing.T) {
	const n = 20_000
	entries := map[string]int64{}
	for i := range n {
		entries[strconv.Itoa(i)] = int64(i)
	}
	file, opts := fileOf(t, entries), fileOptions[string, int64]()
	assert.Less(t, testing.AllocsPerRun(1, func() { fileRestore(t, file, opts) }), 2.1*n)
}
