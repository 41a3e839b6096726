package ttlstore

import (
	"bytes"
	"math/rand/v2"
	"runtime"
	"sync"
	"sync/atomic"
	"time"
)

// The reaper is Redis's active expiry: examine a sample of 20 keys that have a
// ttl, remove the dead ones, and repeat until a budget runs out. It departs
// from Redis in two ways.
//
// Samples are steered. Redis draws them from all keys, so a few dead among many
// live ones stay for a long time. Here they come only from groups whose deadline
// bound has passed (see due.go), from cursors that last between cycles. A store
// in which nothing is due costs one comparison a shard.
//
// By default there is no threshold. Redis stops at a sample that is mostly
// alive because it cannot know when it is done; here the cycle ends when
// nothing is due.

// A reaper points to nothing else in the store, so that the background
// goroutine can hold it without keeping a dropped store alive.
type reaper struct {
	// horizon is a time that the clock cannot have reached, so Get need not read
	// the clock for a deadline beyond it. It is noHorizon without CachedClock.
	horizon atomic.Int64
	due     []atomic.Int64 // due[i] <= every deadline in shard i
	nudge   chan struct{}  // tells a sleeping worker that one of them has moved back
	_       [cacheLine]byte

	turn      chan struct{}          // holds a token during a cycle, and guards nextShard
	runner    atomic.Pointer[string] // the goroutine in that cycle, once it may call OnRemove
	nextShard int

	mu          sync.Mutex // guards the counts below
	cycles      uint64
	outOfBudget uint64
	spent       time.Duration
	longest     time.Duration
}

const noHorizon = never - 1

// A ReapResult tells what one cycle of the reaper did.
type ReapResult struct {
	Examined    int  // keys looked at
	Removed     int  // those of them that were dead
	OutOfBudget bool // Budget or MaxExamined ended the cycle while keys were still due
}

func newReaper(shards int, random rand.Source) *reaper {
	r := &reaper{
		due:       make([]atomic.Int64, shards),
		nudge:     make(chan struct{}, 1),
		turn:      make(chan struct{}, 1),
		nextShard: rand.New(random).IntN(shards),
	}
	r.horizon.Store(int64(noHorizon))
	for i := range r.due {
		r.due[i].Store(int64(never))
	}
	return r
}

// Reap runs one cycle of the reaper now, with or without a background reaper.
//
// It first waits for a cycle that is under way. So under a fake clock, with
// Threshold and MaxExamined zero, every dead entry has been removed and
// reported to OnRemove when it returns. Called from the OnRemove of a cycle, it
// returns at once and leaves the work to that cycle; but another goroutine that
// such an OnRemove waits for, a loader for one, must not call it.
func (s *Store[K, V]) Reap() ReapResult {
	return s.reap(func(batch []removal[K, V]) bool {
		s.announce(batch)
		return true
	})
}

// reapInBackground outlasts a panic in OnRemove, and stops early at Close.
func (s *Store[K, V]) reapInBackground() {
	s.reap(func(batch []removal[K, V]) bool {
		s.guard(func() { s.announce(batch) })
		return !s.closed.Load()
	})
}

// reap is one cycle. It hands each sweep's removals to announce, which says whether to go on.
func (s *Store[K, V]) reap(announce func([]removal[K, V]) bool) (result ReapResult) {
	r := s.reaper
	if runner := r.runner.Load(); runner != nil && *runner == goroutineName() {
		return result
	}
	r.turn <- struct{}{}
	start := s.time.now()
	defer func() {
		r.note(result, time.Duration(s.time.now()-start))
		r.runner.Store(nil)
		<-r.turn
	}()

	opts := &s.opts.Reaper
	var batch []removal[K, V]
	var sample ReapResult
	for {
		i := r.dueShard(r.nextShard, start)
		if i < 0 {
			return result
		}
		if result.Examined > 0 && start.plus(opts.Budget).passed(s.time.now()) {
			result.OutOfBudget = true
			return result
		}
		var swept ReapResult
		limit := min(opts.SampleSize-sample.Examined, opts.MaxExamined-result.Examined)
		swept, batch = s.sweep(&s.shards[i], start, limit, batch[:0])
		if r.nextShard = i; !swept.OutOfBudget {
			r.nextShard++ // only between segments, while one's entries are in the cache
		}
		result.add(swept)
		sample.add(swept)
		if len(batch) > 0 && r.runner.Load() == nil {
			r.runner.Store(new(goroutineName()))
		}
		result.OutOfBudget = swept.OutOfBudget && result.Examined == opts.MaxExamined
		if !announce(batch) || result.OutOfBudget {
			return result
		}
		if sample.Examined == opts.SampleSize {
			if opts.Threshold > 0 && float64(sample.Removed) <= opts.Threshold*float64(sample.Examined) {
				return result
			}
			sample = ReapResult{}
		}
	}
}

// sweep examines up to limit due keys under one hold of the shard's lock. It
// reads each deadline under that lock, so it spares a key that was just rewritten.
func (s *Store[K, V]) sweep(sh *shard[K, V], now instant, limit int, batch []removal[K, V]) (ReapResult, []removal[K, V]) {
	sh.mu.Lock()
	defer sh.mu.Unlock()
	var swept ReapResult
	c := cell[K, V]{store: s, shard: sh, now: now}
	for {
		e, p := sh.table.nextDue(now)
		if e == nil || swept.Examined == limit {
			swept.OutOfBudget = e != nil
			return swept, batch
		}
		p.segment.cursor++
		swept.Examined++
		if e.dead(now) {
			c.key, c.held, c.place = e.key(s.hasher), e, p
			c.apply(nil, reap)
			batch = c.removed.appendTo(batch)
			swept.Removed++
		}
	}
}

func (r *ReapResult) add(other ReapResult) {
	r.Examined += other.Examined
	r.Removed += other.Removed
}

// dueShard returns the first shard, going round from the given one, that may
// hold a dead entry, or -1.
func (r *reaper) dueShard(from int, now instant) int {
	for i := range r.due {
		if i += from; i >= len(r.due) {
			i -= len(r.due)
		}
		if instant(r.due[i].Load()).passed(now) {
			return i
		}
	}
	return -1
}

func (r *reaper) earliest() instant {
	earliest := never
	for i := range r.due {
		earliest = min(earliest, instant(r.due[i].Load()))
	}
	return earliest
}

func (r *reaper) note(result ReapResult, took time.Duration) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cycles++
	r.spent += took
	r.longest = max(r.longest, took)
	if result.OutOfBudget {
		r.outOfBudget++
	}
}

// goroutineName returns "goroutine 7 " or the like. Go has no other way for
// Reap to tell a call from inside a cycle, which must not wait for it, from one
// beside it, which must.
func goroutineName() string {
	var trace [40]byte
	name, _, _ := bytes.Cut(trace[:runtime.Stack(trace[:], false)], []byte("["))
	return string(name)
}
