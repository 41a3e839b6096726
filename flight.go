package ttlstore

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"
)

type loadFunc[K comparable, V any] = func(context.Context, K) (V, time.Duration, error)

// A flight is one call of a loader. Its result is stored only if the flight is
// still in its shard's flights when it lands; to void it is to take it out.
type flight[K comparable, V any] struct {
	store   *Store[K, V]
	key     K
	started instant
	idleEnd instant // of the hit that started it
	waiters atomic.Int32

	// ctx ends when there is an answer: by errLanded, after value and err are
	// set, or else by the error that all waiters get.
	ctx    context.Context
	cancel context.CancelCauseFunc
	value  V
	err    error

	// The shard's lock guards these.
	wanted  bool // a caller has missed the key, so the result counts as use
	settled bool // it has landed or timed out, and the other must not follow
}

var (
	errLanded     = errors.New("ttlstore: the load has ended")
	errLoaderExit = errors.New("ttlstore: the loader exited its goroutine")
)

func (c *cell[K, V]) startFlight(ctx context.Context, load loadFunc[K, V]) *flight[K, V] {
	s := c.store
	f := &flight[K, V]{store: s, key: c.key, started: c.now, idleEnd: c.idleEnd()}
	f.ctx, f.cancel = context.WithCancelCause(s.life)
	if c.shard.flights == nil {
		c.shard.flights = make(map[K]*flight[K, V])
	}
	c.shard.flights[c.key] = f
	s.loader.loads.Add(1)

	stopTimer := func() bool { return false }
	if s.opts.Load.Timeout > 0 {
		// Not Clock.WithTimeout: a mock's deadline, in 1970, would fail any dial.
		stopTimer = s.opts.Clock.AfterFunc(s.opts.Load.Timeout, f.timeOut).Stop
	}
	go func() {
		defer stopTimer()
		f.fly(loadContext[K, V]{f.ctx, context.WithoutCancel(ctx), f}, load)
	}()
	return f
}

func (f *flight[K, V]) await(ctx context.Context) (value V, err error) {
	defer f.waiters.Add(-1)
	select {
	case <-ctx.Done():
		return value, ctx.Err()
	case <-f.ctx.Done():
	}
	if err := context.Cause(f.ctx); !errors.Is(err, errLanded) {
		return value, err
	}
	if f.err != nil {
		return value, f.err
	}
	return f.value, nil
}

// fly runs all user code of a load, and answers the waiters however that ends.
func (f *flight[K, V]) fly(ctx context.Context, load loadFunc[K, V]) {
	s := f.store
	var ttl, errorTTL time.Duration
	f.err = errLoaderExit
	defer func() {
		if p := recover(); p != nil {
			if f.err = panicError(p); f.ctx.Err() != nil {
				s.report(f.err) // the waiters have had another answer
			}
		}
		defer f.cancel(errLanded)
		s.guard(func() {
			if f.err == nil {
				f.land(ttl)
			} else {
				f.fail(f.err, errorTTL, errLanded)
			}
		})
	}()
	f.value, ttl, f.err = load(ctx, f.key)
	if f.err != nil && s.opts.Load.ErrorTTL != nil {
		errorTTL = s.opts.Load.ErrorTTL(f.err)
	}
}

// settle ends the flight, and reports whether it was the key's load until now.
func (f *flight[K, V]) settle(c *cell[K, V]) bool {
	f.settled = true
	if c.shard.flights[f.key] != f {
		return false
	}
	c.shard.forgetFlight(f.key)
	return !f.store.closed.Load()
}

// land stores the loaded value if it may, and otherwise reports it as discarded.
func (f *flight[K, V]) land(ttl time.Duration) {
	s, stored := f.store, false
	var c cell[K, V]
	defer func() {
		if !stored && s.opts.OnRemove != nil {
			s.opts.OnRemove(f.key, f.value, Discarded)
		}
	}()
	c.lock(s, f.key)
	defer c.unlock()
	if !f.settle(&c) {
		return
	}
	d := draft[V]{value: f.value, idleEnd: f.idleEnd, loadTime: time.Duration(c.now - f.started)}
	how := rewrite
	if f.wanted {
		d.idleEnd = c.idleEnd()
	} else if c.live() {
		d.idleEnd, how = s.layout.draftOf(c.held).idleEnd, refresh
	}
	if ttl > 0 && !d.idleEnd.passed(c.now) {
		d.ttlEnd = c.ttlEnd(ttl)
		err := c.put(&d, how)
		stored = err == nil
		if errors.Is(err, ErrClosed) {
			return
		}
	}
	if !stored {
		c.remove(erase) // the entry being refreshed is now known to be out of date
	}
}

func (f *flight[K, V]) timeOut() {
	f.store.guard(func() { f.fail(context.DeadlineExceeded, 0, context.DeadlineExceeded) })
}

// fail ends the flight for the given cause, unless it has ended. It remembers
// err for errorTTL, and hands it to OnError if no caller will get it.
func (f *flight[K, V]) fail(err error, errorTTL time.Duration, cause error) {
	s, unheard := f.store, false
	defer func() {
		if unheard && !s.closed.Load() {
			s.report(fmt.Errorf("ttlstore: background load: %w", err))
		}
	}()
	var c cell[K, V]
	c.lock(s, f.key)
	defer c.unlock()
	if f.settled {
		return
	}
	if f.settle(&c) && errorTTL > 0 {
		_ = s.loader.errors.Set(f.key, err, errorTTL) // the key and the ttl are valid
	}
	s.loader.failed.Add(1)
	unheard = f.waiters.Load() == 0
	f.cancel(cause)
}

// A loadContext ends with its flight, and has the values of the caller that started it.
type loadContext[K comparable, V any] struct {
	context.Context
	values context.Context
	flight *flight[K, V]
}

// Value also answers to the flight itself, by which a loader is caught waiting for its own load.
func (c loadContext[K, V]) Value(key any) any {
	if key == c.flight {
		return true
	}
	if v := c.Context.Value(key); v != nil { // the context package finds its cancel state this way
		return v
	}
	return c.values.Value(key)
}
