package ttlstore

import (
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A timerlessMock fails the test if anything is armed on it, since each firing
// makes a jump of the mock a real millisecond slower.
type timerlessMock struct {
	clock.Clock // nil
	mock        *clock.Mock
}

func (m timerlessMock) Now() time.Time                  { return m.mock.Now() }
func (m timerlessMock) Since(t time.Time) time.Duration { return m.mock.Since(t) }

func TestBackgroundReaperFollowsAMockJumpWithoutTimers(t *testing.T) {
	mock := clock.NewMock()
	s := mustNew(t, Options[int, int]{Clock: timerlessMock{mock: mock}})
	fill(t, s, 0, 1000, 11*time.Hour)
	mock.Add(12 * time.Hour)
	eventually(t, "the cycle ends", func() bool { return s.Stats().ReapCycles > 0 })
	require.Equal(t, Stats{ExpiredActive: 1000, ReapCycles: 1}, s.Stats())
}

func TestNothingRunsWhileTheClockStandsStill(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		mock := clock.NewMock()
		s := mustNew(t, Options[int, int]{Clock: mock})
		fill(t, s, 0, 10, time.Millisecond)
		mock.Add(99 * time.Millisecond)
		time.Sleep(time.Second)
		require.Equal(t, Stats{Resident: 10, ExpiredResident: 10}, s.Stats())
		mock.Add(time.Millisecond)
		time.Sleep(time.Second)
		require.Equal(t, Stats{ExpiredActive: 10, ReapCycles: 1}, s.Stats())
	})
}

// synctest.Test also fails if a goroutine outlives the store's Close.
func TestBackgroundReaperRunsAtTheFirstTickAfterADeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := mustNew(t, Options[int, int]{})
		fill(t, s, 0, 1000, 950*time.Millisecond)
		time.Sleep(time.Second - 1)
		require.Equal(t, Stats{Resident: 1000, ExpiredResident: 1000}, s.Stats())
		time.Sleep(time.Nanosecond)
		synctest.Wait()
		require.Equal(t, Stats{ExpiredActive: 1000, ReapCycles: 1}, s.Stats())

		// A write wakes the reaper from a longer sleep, in time for the next tick.
		fill(t, s, 0, 1, time.Hour)
		time.Sleep(250 * time.Millisecond)
		fill(t, s, 1, 2, time.Nanosecond)
		sleepAndSettle(50*time.Millisecond - 1)
		require.Equal(t, 2, s.Stats().Resident)
		sleepAndSettle(time.Nanosecond)
		require.Equal(t, 1, s.Stats().Resident)
	})
}

func TestReapWaitsForTheBackgroundCyclesCallbacks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var reported atomic.Int32
		s := mustNew(t, Options[int, int]{OnRemove: func(int, int, Cause) {
			time.Sleep(time.Second)
			reported.Add(1)
		}})
		fill(t, s, 0, 1, 1)
		time.Sleep(200 * time.Millisecond)
		s.Reap()
		require.EqualValues(t, 1, reported.Load())
	})
}

func TestCloseDoesNotWaitForACallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		release := make(chan struct{})
		defer close(release)
		s := mustNew(t, Options[int, int]{OnRemove: func(int, int, Cause) { <-release }})
		fill(t, s, 0, 1, 1)
		time.Sleep(time.Second)
		require.EqualValues(t, 1, s.Stats().ExpiredActive)
		require.NoError(t, s.Close())
	})
}

func TestCloseFromTheReapersCallback(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var s atomic.Pointer[Store[int, int]]
		s.Store(mustNew(t, Options[int, int]{OnRemove: func(int, int, Cause) { assert.NoError(t, s.Load().Close()) }}))
		fill(t, s.Load(), 0, 1000, 1)
		time.Sleep(time.Second)
		<-s.Load().workers[0].exited
		require.LessOrEqual(t, s.Load().Stats().ExpiredActive, uint64(20))
	})
}

func TestBackgroundPanicGoesToOnErrorAndTheCycleGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var errs atomic.Int32
		s := mustNew(t, Options[int, int]{
			OnRemove: func(int, int, Cause) { panic("callback") },
			OnError: func(err error) {
				assert.ErrorContains(t, err, "callback")
				errs.Add(1)
			},
		})
		fill(t, s, 0, 100, 1)
		time.Sleep(150 * time.Millisecond)
		require.EqualValues(t, 100, errs.Load())
	})
}

func TestReaperOutlivesACallbackThatExitsItsGoroutine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := mustNew(t, Options[int, int]{OnRemove: func(key, _ int, _ Cause) {
			if key == 0 {
				runtime.Goexit()
			}
		}})
		fill(t, s, 0, 1, 1)
		fill(t, s, 1, 2, time.Second)
		time.Sleep(2 * time.Second)
		require.Zero(t, s.Stats().Resident)
	})
}

func TestDroppedStoreIsCollectedAndItsGoroutineExits(t *testing.T) {
	for name, clk := range map[string]clock.Clock{"real": nil, "mock": clock.NewMock()} {
		exited := func() chan struct{} {
			var s *Store[int, int]
			s, err := New(Options[int, int]{Clock: clk, OnRemove: func(int, int, Cause) { s.Len() }})
			require.NoError(t, err)
			fill(t, s, 0, 100, time.Hour)
			return s.workers[0].exited
		}()
		eventually(t, name, func() bool {
			runtime.GC()
			select {
			case <-exited:
				return true
			default:
				return false
			}
		})
	}
}
