package ttlstore

import (
	"context"
	"errors"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var errUpstream = errors.New("upstream is down")

// An upstream takes a second of a synctest bubble's time, ignores its context,
// and answers 101, 102...
type upstream struct {
	calls atomic.Int32
	down  atomic.Bool
	ttl   time.Duration
}

func (u *upstream) load(context.Context, int) (int, time.Duration, error) {
	n := u.calls.Add(1)
	time.Sleep(time.Second)
	if u.down.Load() {
		return -1, u.ttl, errUpstream
	}
	return 100 + int(n), u.ttl, nil
}

type loadResult struct {
	value int
	err   error
}

// A loadTest is a store in a bubble, with all that it reports.
type loadTest struct {
	*testing.T
	store    *Store[int, int]
	upstream upstream
	removals removalLog[int, int]
	errors   chan error
}

func inLoadTest(t *testing.T, opts Options[int, int], test func(*loadTest)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		l := &loadTest{T: t, upstream: upstream{ttl: time.Minute}, errors: make(chan error, 100)}
		opts.OnRemove, opts.OnError = l.removals.add, func(err error) { l.errors <- err }
		l.store = mustNew(t, opts)
		test(l)
		time.Sleep(2 * time.Second) // for loaders that nobody waits for
	})
}

func (l *loadTest) get() loadResult { return l.getWith(l.Context(), l.upstream.load) }

func (l *loadTest) getWith(ctx context.Context, load loadFunc[int, int]) loadResult {
	v, err := l.store.GetOrLoad(ctx, 0, load)
	return loadResult{v, err}
}

// begin returns once its call is waiting.
func (l *loadTest) begin(ctx context.Context) <-chan loadResult {
	result := make(chan loadResult, 1)
	go func() { result <- l.getWith(ctx, l.upstream.load) }()
	synctest.Wait()
	return result
}

func sleepAndSettle(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func TestAThousandCallersCauseOneLoad(t *testing.T) {
	inLoadTest(t, Options[int, int]{}, func(l *loadTest) {
		together(1000, func(int) { assert.Equal(l, loadResult{value: 101}, l.get()) })
		require.Equal(l, loadResult{value: 101}, l.get())
		st := l.store.Stats()
		require.Equal(l, [3]uint64{1, 1000, 1}, [3]uint64{st.Loads, st.Misses, st.Hits})
		e, _ := l.store.Peek(0)
		require.Equal(l, time.Minute, time.Until(e.Deadline), "the ttl counts from the end of the load")
	})
}

func TestSlowLoadNeverUndoesALaterChange(t *testing.T) {
	type store = *Store[int, int]
	for name, c := range map[string]struct {
		change func(store)
		want   int // zero: absent
	}{
		"Set":           {func(s store) { _ = s.Set(0, 7, time.Hour) }, 7},
		"SetIfAbsent":   {func(s store) { _, _ = s.SetIfAbsent(0, 7, time.Hour) }, 7},
		"Incr":          {func(s store) { _, _ = Incr(s, 0, 7, time.Hour) }, 7},
		"expired Set":   {func(s store) { _ = s.Set(0, 7, 1) }, 0},
		"past SetUntil": {func(s store) { _ = s.SetUntil(0, 7, time.Now()) }, 0},
		"Delete":        {func(s store) { s.Delete(0) }, 0},
		"Take":          {func(s store) { s.Take(0) }, 0},
		"Clear":         {store.Clear, 0},
		"DeleteFunc":    {func(s store) { s.DeleteFunc(func(int, int) bool { return false }) }, 0},
		"OpRemove": {func(s store) {
			_, _ = s.Update(0, func(Entry[int, int], bool) (int, time.Duration, Op) { return 0, 0, OpRemove })
		}, 0},
	} {
		inLoadTest(t, Options[int, int]{}, func(l *loadTest) {
			waiter := l.begin(l.Context())
			c.change(l.store)
			require.Equal(l, loadResult{value: 101}, <-waiter, name)
			got, _ := l.store.Get(0)
			require.Equal(l, c.want, got, name)
			require.Contains(l, l.removals.drain(), removal[int, int]{0, 101, Discarded}, name)
		})
	}
}

func TestRefusedWriteVoidsNoLoad(t *testing.T) {
	inLoadTest(t, Options[int, int]{MaxCost: 200, Cost: costIsValue}, func(l *loadTest) {
		waiter := l.begin(l.Context())
		require.Error(l, l.store.Set(0, 201, time.Hour))
		require.Error(l, l.store.Set(0, 1, 0))
		_, _ = l.store.SetTTL(0, time.Hour)
		<-waiter
		requireValue(l, l.store, 0, 101)
	})
}

func TestLaterCallerDoesNotJoinAVoidedLoad(t *testing.T) {
	inLoadTest(t, Options[int, int]{}, func(l *loadTest) {
		first := l.begin(l.Context())
		time.Sleep(time.Second / 2)
		l.store.Delete(0)
		second := l.begin(l.Context())
		require.Equal(l, 101, (<-first).value)
		requireAbsent(l, l.store, 0)
		require.Equal(l, 102, l.get().value, "the first load's end leaves the second in place")
		require.Equal(l, 102, (<-second).value)
	})
}

func TestCancelledFirstCallerFailsNobodyElse(t *testing.T) {
	inLoadTest(t, Options[int, int]{}, func(l *loadTest) {
		type traceID struct{}
		ctx, cancel := context.WithTimeout(context.WithValue(l.Context(), traceID{}, 7), time.Second/2)
		defer cancel()
		first := l.getWith(ctx, func(ctx context.Context, k int) (int, time.Duration, error) {
			v, ttl, _ := l.upstream.load(ctx, k)
			assert.Equal(l, 7, ctx.Value(traceID{}))
			return v, ttl, ctx.Err()
		})
		require.Equal(l, loadResult{err: context.DeadlineExceeded}, first)
		require.Equal(l, loadResult{value: 101}, l.get())

		l.store.Delete(0)
		require.Error(l, l.getWith(ctx, l.upstream.load).err)
		require.EqualValues(l, 1, l.store.Stats().Loads, "a caller that has given up starts no load")
	})
}

func TestBrokenLoaderFailsItsWaitersAndIsTriedAgain(t *testing.T) {
	for want, breakDown := range map[string]func(){"panic: boom": func() { panic("boom") }, "exited its goroutine": runtime.Goexit} {
		inLoadTest(t, Options[int, int]{Load: LoadOptions{ErrorTTL: func(error) time.Duration { return time.Hour }}}, func(l *loadTest) {
			together(3, func(int) {
				assert.ErrorContains(l, l.getWith(l.Context(), func(context.Context, int) (int, time.Duration, error) {
					time.Sleep(time.Second)
					breakDown()
					return 0, 0, nil
				}).err, want)
			})
			require.Equal(l, loadResult{value: 101}, l.get())
			require.EqualValues(l, 1, l.store.Stats().LoadErrors)
			require.Empty(l, l.errors, "the waiters heard of it")
		})
	}
}

func TestLoaderMayLoadAnotherKeyButNotItsOwn(t *testing.T) {
	inLoadTest(t, Options[int, int]{Shards: 1}, func(l *loadTest) {
		var load loadFunc[int, int]
		load = func(ctx context.Context, k int) (int, time.Duration, error) {
			if k == 3 {
				_, err := l.store.GetOrLoad(ctx, 0, load)
				assert.ErrorContains(l, err, "the key that it is loading")
				return 0, time.Minute, nil
			}
			v, err := l.store.GetOrLoad(ctx, k+1, load)
			return v + 1, time.Hour, err
		}
		require.Equal(l, loadResult{value: 3}, l.getWith(l.Context(), load))
		require.Equal(l, 4, l.store.Len())
	})
}

func TestTimeoutAndCloseAnswerAtOnceAndVoidTheLoad(t *testing.T) {
	for _, want := range []error{context.DeadlineExceeded, ErrClosed} {
		inLoadTest(t, Options[int, int]{Load: LoadOptions{Timeout: time.Second / 2}}, func(l *loadTest) {
			if errors.Is(want, ErrClosed) {
				time.AfterFunc(time.Second/4, func() { _ = l.store.Close() })
			}
			start := time.Now()
			got := l.getWith(l.Context(), func(ctx context.Context, k int) (int, time.Duration, error) {
				defer func() { assert.ErrorIs(l, context.Cause(ctx), want) }()
				return l.upstream.load(ctx, k)
			})
			require.ErrorIs(l, got.err, want)
			require.LessOrEqual(l, time.Since(start), time.Second/2)
			sleepAndSettle(time.Second)
			requireAbsent(l, l.store, 0)
			require.Equal(l, []removal[int, int]{{0, 101, Discarded}}, l.removals.drain())
		})
	}
}

func TestCloseAlsoAnswersTheWaitersOfAVoidedLoad(t *testing.T) {
	inLoadTest(t, Options[int, int]{}, func(l *loadTest) {
		waiter := l.begin(l.Context())
		l.store.Delete(0)
		require.NoError(l, l.store.Close())
		require.ErrorIs(l, (<-waiter).err, ErrClosed)
	})
}

func TestLoaderMayCloseTheStoreOnAMocksTimeout(t *testing.T) {
	mock := clock.NewMock()
	s := mustNew(t, Options[int, int]{Clock: mock, Load: LoadOptions{Timeout: time.Hour}})
	closed := make(chan error)
	_, err := s.GetOrLoad(t.Context(), 0, func(ctx context.Context, _ int) (int, time.Duration, error) {
		_, hasDeadline := ctx.Deadline()
		assert.False(t, hasDeadline, "a deadline in 1970 would break a dial")
		mock.Add(time.Hour)
		<-ctx.Done()
		closed <- s.Close()
		return 0, 0, ctx.Err()
	})
	require.ErrorIs(t, err, context.DeadlineExceeded)
	require.NoError(t, <-closed)
}

func TestErrorIsRememberedUntilItsTTLOrAChange(t *testing.T) {
	opts := Options[int, int]{Load: LoadOptions{ErrorTTL: func(error) time.Duration { return time.Minute }}}
	inLoadTest(t, opts, func(l *loadTest) {
		l.upstream.down.Store(true)
		for i, forget := range []func(){
			func() {},
			func() { time.Sleep(time.Nanosecond) },
			func() { l.store.Delete(0) },
			func() { _ = l.store.Set(0, 0, 1); time.Sleep(time.Nanosecond) },
			l.store.Clear,
		} {
			forget()
			require.Equal(l, loadResult{err: errUpstream}, l.get())
			time.Sleep(time.Minute - 1)
			require.Equal(l, loadResult{err: errUpstream}, l.get())
			require.EqualValues(l, i+1, l.upstream.calls.Load())
		}
		require.Zero(l, l.store.Len())
	})
}

func TestRememberedErrorsAreBounded(t *testing.T) {
	s, _ := manualStore(t, Options[int, int]{Load: LoadOptions{ErrorTTL: func(error) time.Duration { return NoExpiry }}})
	for k := range maxErrorsKnown + 100 {
		_, _ = s.GetOrLoad(t.Context(), k, func(context.Context, int) (int, time.Duration, error) { return 0, 0, errUpstream })
	}
	require.Equal(t, maxErrorsKnown, s.loader.errors.Stats().Resident)
}

func TestLoadersPanicAfterItsTimeoutGoesToOnError(t *testing.T) {
	inLoadTest(t, Options[int, int]{Load: LoadOptions{Timeout: time.Second}}, func(l *loadTest) {
		got := l.getWith(l.Context(), func(ctx context.Context, _ int) (int, time.Duration, error) {
			<-ctx.Done()
			panic("late")
		})
		require.ErrorIs(l, got.err, context.DeadlineExceeded)
		require.ErrorContains(l, <-l.errors, "panic: late")
	})
}
