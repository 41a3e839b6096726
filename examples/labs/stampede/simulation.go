package main

import (
	"context"
	"runtime"
	"sync"
	"time"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

const hotKey = 1

// A value is the time at which the upstream delivered it.
type value = time.Duration

// A simulation plays the callers and the upstream around a real store.
//
// Loaders and waiting callers run on goroutines of their own. A run repeats
// exactly all the same, because after each step the simulation waits until each
// of them has blocked or finished, and only then moves the clock.
type simulation struct {
	store *ttlstore.Store[uint64, value]
	clock *lab.Clock
	ttl   time.Duration
	tally tally

	running []query         // at the upstream, in the order of their ends
	loads   uint64          // those of Stats.Loads that have reached the upstream
	loaders chan chan value // a loader hands in the channel for its result
	waiters []waiter        // blocked in GetOrLoad
}

type query struct {
	end     time.Duration
	deliver func(value) error
}

type waiter struct {
	since  time.Duration
	result chan result
}

type result struct {
	value value
	err   error
}

func newSimulation(st strategy) (*simulation, error) {
	// Stats, read after each request, visits every shard.
	store, clock, err := lab.NewStore(ttlstore.Options[uint64, value]{Load: st.load, Shards: 1})
	return &simulation{store: store, clock: clock, ttl: st.ttl, loaders: make(chan chan value)}, err
}

// getThenSet is a request without protection: whoever misses asks the upstream.
func (s *simulation) getThenSet() error {
	since := s.clock.Elapsed()
	if v, ok := s.store.Get(hotKey); ok {
		s.answer(v, since)
		return nil
	}
	s.startQuery(func(v value) error {
		s.answer(v, since)
		return s.store.Set(hotKey, v, s.ttl)
	})
	return nil
}

// getOrLoad is a request that leaves it to the store when to ask the upstream.
func (s *simulation) getOrLoad() error {
	since := s.clock.Elapsed()
	if _, live := s.store.Peek(hotKey); live {
		v, err := s.store.GetOrLoad(context.Background(), hotKey, s.load) // a hit never blocks
		if err != nil {
			return err
		}
		s.answer(v, since)
	} else {
		s.startWaiter(since)
	}
	for started := s.store.Stats().Loads; s.loads < started; s.loads++ {
		loader := <-s.loaders
		s.startQuery(func(v value) error { return s.land(loader, v) })
	}
	return nil
}

// startWaiter returns once the caller has joined a load, or started one.
func (s *simulation) startWaiter(since time.Duration) {
	w := waiter{since, make(chan result, 1)}
	s.waiters = append(s.waiters, w)
	blocked := make(chan struct{})
	ctx := watchedContext{context.Background(), sync.OnceFunc(func() { close(blocked) })}
	go func() {
		defer ctx.onDone() // in case it fails without blocking
		v, err := s.store.GetOrLoad(ctx, hotKey, s.load)
		w.result <- result{v, err}
	}()
	<-blocked
}

// A watchedContext tells when a call is about to block, which is when it asks for Done.
type watchedContext struct {
	context.Context
	onDone func()
}

func (c watchedContext) Done() <-chan struct{} {
	c.onDone()
	return c.Context.Done()
}

func (s *simulation) load(context.Context, uint64) (value, time.Duration, error) {
	delivered := make(chan value)
	s.loaders <- delivered
	return <-delivered, s.ttl, nil
}

// land lets a loader return v, and sees it reach the waiters and the store.
func (s *simulation) land(loader chan<- value, v value) error {
	loader <- v
	for _, w := range s.waiters {
		r := <-w.result
		if r.err != nil {
			return r.err
		}
		s.answer(r.value, w.since)
	}
	s.waiters = nil
	for { // a background refresh has no waiter to tell when it is stored
		if e, _ := s.store.Peek(hotKey); e.Value == v {
			return nil
		}
		runtime.Gosched()
	}
}

func (s *simulation) startQuery(deliver func(value) error) {
	if len(s.running) == 0 {
		s.tally.expiries++
	}
	s.tally.queries++
	s.running = append(s.running, query{s.clock.Elapsed() + rebuildTime, deliver})
}

// advance moves the clock on by d, and stops at the end of each query on the way.
func (s *simulation) advance(d time.Duration) error {
	target := s.clock.Elapsed() + d
	for len(s.running) > 0 && s.running[0].end <= target {
		q := s.running[0]
		s.running = s.running[1:]
		s.clock.Set(q.end)
		if err := q.deliver(q.end); err != nil {
			return err
		}
	}
	s.clock.Set(target)
	return nil
}

// answer counts v as given, now, to a caller who asked at since.
func (s *simulation) answer(v value, since time.Duration) {
	now, t := s.clock.Elapsed(), &s.tally
	if now > since {
		t.waited++
		t.waitTime += now - since
	}
	age := now - v
	if age >= freshFor {
		t.stale++
	}
	t.oldest = max(t.oldest, age)
}
