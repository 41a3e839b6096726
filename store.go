package ttlstore

import (
	"context"
	"hash/maphash"
	"iter"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"
)

// A Store is a key-value map whose entries expire. It is safe for concurrent
// use, and every call on a single key is linearizable. Make one with [New],
// [Open] or [Restore].
//
// No call shows an entry at or after its deadline, whether or not the reaper
// has removed it yet. Values are kept as given: a pointer, slice or map stays
// shared with the caller and with snapshots.
type Store[K comparable, V any] struct {
	// Fixed once the store is made. What calls write lies behind pointers, so
	// that these cache lines are only ever read.
	shards  []shard[K, V]
	hasher  *hasher[K]
	time    timeline
	layout  layout[K, V]
	opts    Options[K, V] // with the defaults filled in
	lookups *lookupCounts
	reaper  *reaper
	bounds  *bounds[K, V] // nil without MaxEntries, MaxCost and Cost
	loader  *loader[K]
	saves   *saveLog
	file    *storeFile // nil unless made by Open
	workers []*worker[K, V]

	closed    atomic.Bool
	life      context.Context // ends at Close
	endLife   context.CancelCauseFunc
	closeOnce sync.Once
	closeErr  error
}

// New makes an empty store and starts its reaper. The zero Options are a good
// choice; a senseless option is an error that names it.
//
// Call [Store.Close] when done. A store that is just dropped is collected too,
// and its goroutines exit.
func New[K comparable, V any](opts Options[K, V]) (*Store[K, V], error) {
	s, err := newStore(opts)
	if err != nil {
		return nil, err
	}
	s.start()
	return s, nil
}

// newStore starts no goroutine.
func newStore[K comparable, V any](opts Options[K, V]) (*Store[K, V], error) {
	if err := opts.check(); err != nil {
		return nil, err
	}
	opts.fillDefaults()
	s := &Store[K, V]{
		shards:  make([]shard[K, V], opts.Shards),
		hasher:  &hasher[K]{seed: maphash.MakeSeed(), custom: opts.Hash, packs: canPack[K]()},
		time:    newTimeline(opts.Clock),
		layout:  newLayout(&opts),
		opts:    opts,
		lookups: newLookupCounts(),
		reaper:  newReaper(opts.Shards, opts.Rand),
		loader:  newLoader(&opts),
		saves:   new(saveLog),
	}
	s.life, s.endLife = context.WithCancelCause(context.Background())
	for i := range s.shards {
		sh := &s.shards[i]
		sh.table.hasher, sh.table.due, sh.table.nudge = s.hasher, &s.reaper.due[i], s.reaper.nudge
		sh.random = *rand.NewPCG(opts.Rand.Uint64(), opts.Rand.Uint64())
	}
	if opts.bounded() {
		s.bounds = newBounds(s)
	}
	return s, nil
}

func (s *Store[K, V]) shardOf(h hash) *shard[K, V] { return &s.shards[h.shard(len(s.shards))] }

// find takes no lock. The entry may be dead.
func (s *Store[K, V]) find(key K) *entry[K, V] {
	h := s.hasher.of(key)
	e, _ := s.shardOf(h).table.find(h, key)
	return e
}

// Get returns the value of a live key. It removes a dead entry that it meets.
//
// A hit takes no lock, unless it has to record the use for [Options.IdleTimeout]
// or for a bound, or meets a write of the same key halfway.
func (s *Store[K, V]) Get(key K) (value V, ok bool) {
	h := s.hasher.of(key)
	i := h.shard(len(s.shards))
	sh := &s.shards[i]
	e := sh.table.guess(h)
	if e != nil && s.opts.IdleTimeout == 0 {
		// Reading the clock waits for all earlier loads. So it comes before the
		// entry and its key are loaded, whose cache misses then overlap with what
		// the caller does next. Among a million keys that is a sixth faster.
		now := instant(s.reaper.horizon.Load())
		if now == noHorizon && instant(s.reaper.due[i].Load()) != never {
			now = s.time.now()
		}
		var deadline instant
		value, deadline = s.layout.read(e)
		ok = !deadline.passed(now) && e.key(s.hasher) == key
	}
	if !ok {
		value, ok = s.search(sh, h, key)
	} else if s.bounds != nil {
		s.bounds.use(sh, e)
	}
	s.lookups.count(ok)
	return value, ok
}

// search is Get without the guess.
func (s *Store[K, V]) search(sh *shard[K, V], h hash, key K) (value V, ok bool) {
	e, _ := sh.table.find(h, key)
	if e == nil {
		return value, false
	}
	value, deadline := s.layout.read(e)
	if s.opts.IdleTimeout > 0 || deadline.passed(instant(s.reaper.horizon.Load())) && deadline.passed(s.time.now()) {
		return s.getLocked(key)
	}
	if s.bounds != nil {
		s.bounds.use(sh, e)
	}
	return value, true
}

// getLocked decides afresh, since the key may just have been renewed.
func (s *Store[K, V]) getLocked(key K) (V, bool) {
	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	return c.hit()
}

// Peek returns a live key's entry, with its deadline. Unlike [Store.Get] it
// changes nothing: not the idle time, the recency or the hit counts.
func (s *Store[K, V]) Peek(key K) (Entry[K, V], bool) {
	e := s.find(key)
	if e == nil {
		return Entry[K, V]{}, false
	}
	value, deadline := s.layout.read(e)
	if m := s.time.read(); !deadline.passed(m.at) {
		return Entry[K, V]{Key: key, Value: value, Deadline: m.timeOf(deadline)}, true
	}
	var c cell[K, V]
	m := c.lockWithWallTime(s, key)
	defer c.unlock()
	return c.entry(m), c.live()
}

// Set stores value under key for ttl, in place of any entry there.
//
// It returns [ErrInvalidTTL] unless ttl is positive (pass [NoExpiry] for an
// entry that stays), or else [ErrInvalidKey], [ErrTooLarge] or [ErrClosed]. A
// refused write leaves the old entry as it was.
func (s *Store[K, V]) Set(key K, value V, ttl time.Duration) error {
	if err := checkTTL(ttl); err != nil {
		return err
	}
	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	return c.write(value, c.ttlEnd(ttl))
}

// SetUntil is [Store.Set] with a deadline, to which no jitter is applied. A
// zero deadline means never. One that has passed deletes the key.
//
// The time left is worked out once: a later step of the wall clock does not move it.
func (s *Store[K, V]) SetUntil(key K, value V, deadline time.Time) error {
	var c cell[K, V]
	ttlEnd := c.lockWithWallTime(s, key).instantOf(deadline)
	defer c.unlock()
	if ttlEnd.passed(c.now) {
		c.delete()
		return c.checkKey()
	}
	return c.write(value, ttlEnd)
}

// SetIfAbsent is [Store.Set] unless the key is live, and reports whether it wrote.
func (s *Store[K, V]) SetIfAbsent(key K, value V, ttl time.Duration) (bool, error) {
	if err := checkTTL(ttl); err != nil {
		return false, err
	}
	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	if c.live() {
		return false, c.checkWritable()
	}
	err := c.write(value, c.ttlEnd(ttl))
	return err == nil, err
}

// SetTTL gives a live key a new ttl, longer or shorter, counted from now. It
// reports whether the key was live. Its errors are those of [Store.Set].
func (s *Store[K, V]) SetTTL(key K, ttl time.Duration) (bool, error) {
	if err := checkTTL(ttl); err != nil {
		return false, err
	}
	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	if err := c.checkWritable(); err != nil || !c.live() {
		return false, err
	}
	c.retime(ttl)
	return true, nil
}

// Delete removes key, and reports whether it was live.
func (s *Store[K, V]) Delete(key K) bool {
	_, ok := s.Take(key)
	return ok
}

// Take removes key and returns its value if it was live. Of any number of
// concurrent callers, one gets the value.
func (s *Store[K, V]) Take(key K) (value V, ok bool) {
	var c cell[K, V]
	c.lock(s, key)
	defer c.unlock()
	if c.live() {
		value, ok = c.held.value, true
	}
	c.delete()
	return value, ok
}

// Len returns the number of live entries. It looks only at those that may have
// died since the reaper last ran. Beside concurrent writes it is not one
// instant's count; [Snapshot.Len] is.
func (s *Store[K, V]) Len() int {
	now, n := s.time.now(), 0
	for i := range s.shards {
		resident, dead := s.shards[i].census(now)
		n += resident - dead
	}
	return n
}

// All iterates over a snapshot that is taken when ranging starts, in no
// particular order. The loop may call the store, and does not see its own writes.
func (s *Store[K, V]) All() iter.Seq2[K, V] {
	return func(yield func(K, V) bool) {
		sn := s.Snapshot()
		defer sn.Close()
		sn.All()(yield)
	}
}

// Close cancels loads and stops background work. A store made by [Open] is
// then saved, and Close returns that error. It does not wait for a loader or a
// callback to return, so these may call it. Later calls wait for the first and
// return its result.
//
// Afterwards calls that add an entry or set a ttl return [ErrClosed]. Reads,
// removals and snapshots go on working, but are not saved.
func (s *Store[K, V]) Close() error {
	s.closeOnce.Do(func() {
		s.closed.Store(true)
		s.endLife(ErrClosed)
		for _, w := range s.workers {
			w.awaitUnlessBusy()
		}
		s.closeErr = errSavePanicked // for later calls, unless the save returns
		s.closeErr = s.closeFile()
	})
	return s.closeErr
}
