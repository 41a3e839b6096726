package ttlstore

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

const (
	refreshPause   = time.Second // between two background refreshes of a key
	maxErrorsKnown = 10_000
)

// A loader holds what GetOrLoad remembers about keys between loads. That
// expires and needs a bound, so it lives in small stores of its own. They share a
// type, since each type of store is compiled anew in the user's build.
type loader[K comparable] struct {
	errors *Store[K, error] // nil without ErrorTTL
	paused *Store[K, error] // keys refreshed within refreshPause, without values; nil if nothing refreshes

	_             [cacheLine]byte
	loads, failed atomic.Uint64

	mu     sync.Mutex // guards random
	random rand.PCG
}

func newLoader[K comparable, V any](opts *Options[K, V]) *loader[K] {
	l := &loader[K]{random: *rand.NewPCG(opts.Rand.Uint64(), opts.Rand.Uint64())}
	if opts.Load.ErrorTTL != nil {
		l.errors = innerStore(opts, maxErrorsKnown)
	}
	if opts.Load.RefreshBefore > 0 || opts.Load.EarlyRefresh > 0 {
		l.paused = innerStore(opts, 0)
	}
	return l
}

func innerStore[K comparable, V any](outer *Options[K, V], maxEntries int) *Store[K, error] {
	// The outer options have been checked, so these are valid.
	s, _ := newStore(Options[K, error]{Clock: outer.Clock, Rand: outer.Rand, Hash: outer.Hash, Shards: outer.Shards, MaxEntries: maxEntries})
	return s
}

// GetOrLoad returns the value of a live key, or else calls load, stores the
// value for the ttl that load returns, and returns it. However many callers miss
// a key, one load runs, and they all get its result. A ttl that is not positive,
// or a value above MaxCost, means "return it, but do not store it".
//
// load runs on a goroutine of its own, under no lock, and may call the store.
// Its context has the values of ctx, and ends when load returns, at
// [LoadOptions.Timeout] or at [Store.Close]. The end of ctx ends this caller's
// wait and nothing else. A panic in load reaches the waiters as an error.
//
// A write, Delete or Take of the key, or a Clear or DeleteFunc, voids a load in
// flight: its waiters still get its result, but that is not stored, and later
// callers do not join it. So a slow load never undoes a later change.
//
// With [LoadOptions.RefreshBefore] or [LoadOptions.EarlyRefresh] a hit may start
// load in the background, at most once a second for a key. If that fails, the
// old value stays until its deadline and OnError gets the error.
func (s *Store[K, V]) GetOrLoad(ctx context.Context, key K, load func(context.Context, K) (V, time.Duration, error)) (V, error) {
	value, ok := s.Get(key)
	if ok {
		if s.loader.paused != nil {
			s.refreshIfDue(ctx, key, load)
		}
		return value, nil
	}
	f, value, err := s.joinFlight(ctx, key, load)
	if f == nil {
		return value, err
	}
	return f.await(ctx)
}

// joinFlight returns the load to wait for, or else the answer.
func (s *Store[K, V]) joinFlight(ctx context.Context, key K, load loadFunc[K, V]) (f *flight[K, V], value V, err error) {
	if err := ctx.Err(); err != nil {
		return nil, value, err
	}
	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	if value, ok := c.hit(); ok { // a load has landed since the miss
		return nil, value, nil
	}
	if err := c.checkWritable(); err != nil {
		return nil, value, err
	}
	if err := s.loader.knownError(key); err != nil {
		return nil, value, err
	}
	if f = c.shard.flights[key]; f == nil {
		f = c.startFlight(ctx, load)
	} else if ctx.Value(f) != nil {
		return nil, value, errors.New("ttlstore: a loader asked for the key that it is loading")
	}
	f.waiters.Add(1)
	f.wanted = true
	return f, value, nil
}

// refreshIfDue takes the shard's lock only to start a refresh, not for the other hits of a hot key.
func (s *Store[K, V]) refreshIfDue(ctx context.Context, key K, load loadFunc[K, V]) {
	e := s.find(key)
	if e == nil {
		return
	}
	ttlEnd, paused := instant(e.get(s.layout.ttlEnd, int64(e.deadline()))), s.loader.paused
	if !s.isRefreshDue(ttlEnd, e.get(s.layout.loadTime, 0)) {
		return
	}
	if _, ok := paused.Get(key); ok {
		return
	}
	paused.Reap()

	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	if !c.live() || s.layout.draftOf(c.held).ttlEnd != ttlEnd {
		return // it has changed since the look
	}
	if c.shard.flights[key] != nil || c.checkWritable() != nil || s.loader.knownError(key) != nil {
		return
	}
	if first, _ := paused.SetIfAbsent(key, nil, refreshPause); first {
		c.startFlight(ctx, load)
	}
}

func (s *Store[K, V]) isRefreshDue(ttlEnd instant, loadTime int64) bool {
	now := s.time.now()
	if ttlEnd == never || ttlEnd.passed(now) {
		return false
	}
	left := now.until(ttlEnd)
	return left <= s.opts.Load.RefreshBefore || s.loader.drawEarly(float64(left), s.opts.Load.EarlyRefresh*float64(loadTime))
}

// drawEarly is XFetch (Vattani, Chierichetti and Lowenstein, VLDB 2015): it is
// true with probability exp(-left/scale).
func (l *loader[K]) drawEarly(left, scale float64) bool {
	// No draw of 53 bits is as small as exp(-37), so most hits need none.
	if left > 37*scale {
		return false
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return uniform(l.random.Uint64()) < math.Exp(-left/scale)
}

func (l *loader[K]) knownError(key K) (err error) {
	if l.errors != nil {
		err, _ = l.errors.Get(key)
	}
	return err
}

// voidLoad precedes every change that a caller makes to a key.
func (c *cell[K, V]) voidLoad() {
	if c.shard.flights != nil {
		c.shard.forgetFlight(c.key)
	}
	if known := c.store.loader.errors; known != nil {
		known.Delete(c.key)
	}
}

// voidAllLoads runs under the cut.
func (s *Store[K, V]) voidAllLoads() {
	for i := range s.shards {
		s.shards[i].flights = nil
	}
	if s.loader.errors != nil {
		s.loader.errors.Clear()
	}
}

func (sh *shard[K, V]) forgetFlight(key K) {
	delete(sh.flights, key)
	if len(sh.flights) == 0 {
		sh.flights = nil // a Go map never shrinks
	}
}
