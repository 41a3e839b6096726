package ttlstore

import (
	"math"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestUpdateChecksTheTTLOnlyIfItUsesIt(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{})
	fill(t, s, 1, 2, time.Minute)
	update := func(key int, op Op) (Entry[int, int], error) {
		return s.Update(key, func(Entry[int, int], bool) (int, time.Duration, Op) { return 7, 0, op })
	}
	for _, c := range []struct {
		key  int
		op   Op
		want Entry[int, int]
	}{
		{1, OpKeep, Entry[int, int]{1, 1, epoch.Add(time.Minute)}},
		{1, OpWriteKeepTTL, Entry[int, int]{1, 7, epoch.Add(time.Minute)}},
		{2, OpTouch, Entry[int, int]{}},
		{1, OpRemove, Entry[int, int]{}},
	} {
		got, err := update(c.key, c.op)
		require.NoError(t, err)
		require.Equal(t, c.want, got)
	}
	_, err := update(1, 99)
	require.ErrorContains(t, err, "unknown Op 99")
}

func TestIncrKeepsItsWindow(t *testing.T) {
	s, clk := manualStore(t, Options[string, int]{})
	together(4, func(int) {
		for range 500 {
			_, err := Incr(s, "k", 1, time.Minute)
			assert.NoError(t, err)
		}
	})
	clk.Add(59 * time.Second)
	e, err := Incr(s, "k", -1, time.Minute)
	require.NoError(t, err)
	require.Equal(t, Entry[string, int]{"k", 1999, epoch.Add(time.Minute)}, e)

	clk.Add(time.Second)
	e, err = Incr(s, "k", 5, time.Minute)
	require.NoError(t, err)
	require.Equal(t, Entry[string, int]{"k", 5, epoch.Add(2 * time.Minute)}, e)
}

func requireOverflow[N int8 | uint8 | int64 | uint64](t *testing.T, start, fits, wraps N) {
	s, _ := manualStore(t, Options[int, N]{})
	require.NoError(t, s.Set(0, start, NoExpiry))
	_, err := Incr(s, 0, wraps, NoExpiry)
	require.ErrorIs(t, err, ErrOverflow)
	e, err := Incr(s, 0, fits, NoExpiry)
	require.NoError(t, err)
	require.Equal(t, start+fits, e.Value)
}

func TestIncrRefusesToWrap(t *testing.T) {
	requireOverflow[int8](t, 100, 27, 28)
	requireOverflow[int8](t, -100, -28, -29)
	requireOverflow[uint8](t, 1, 254, 255)
	requireOverflow[int64](t, -1, math.MinInt64+1, math.MinInt64)
	requireOverflow[uint64](t, math.MaxUint64, 0, 1)

	floats, _ := manualStore(t, Options[int, float64]{})
	require.NoError(t, floats.Set(0, math.MaxFloat64, NoExpiry))
	e, err := Incr(floats, 0, math.MaxFloat64, NoExpiry)
	require.NoError(t, err)
	require.Equal(t, math.Inf(1), e.Value)
}
