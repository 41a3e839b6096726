package ttlstore

import (
	"cmp"
	"math"
	"sync"
	"sync/atomic"
)

// Bounds hold for the whole store, and so does the order of eviction, though
// each shard has its own recency list. Every use takes a number from one
// counter, each shard publishes the number of its oldest entry, and the victim
// is the oldest of those. Splitting the bound among the shards would be simpler,
// but a bound of 100 over 256 shards would then hold next to nothing.

// bounds keeps the totals that MaxEntries and MaxCost limit.
type bounds[K comparable, V any] struct {
	maxEntries    int64
	maxCost       uint64
	lastUse, cost field
	exact         bool           // every use moves its entry
	oldest        []atomic.Int64 // per shard, the lastUse of its oldest entry, or noEntry
	_             [cacheLine]byte

	uses      atomic.Int64
	entries   atomic.Int64  // dead ones too
	totalCost atomic.Uint64 // unsigned, to have room above any MaxCost
	_         [cacheLine]byte

	evicting sync.Mutex // without it, two writers could evict for the same excess
}

const noEntry = math.MaxInt64

// An entry within the most recent 1/recentShare of the store is not moved when
// it is used, so hot keys are read without a lock or a write.
const recentShare = 8

func newBounds[K comparable, V any](s *Store[K, V]) *bounds[K, V] {
	b := &bounds[K, V]{
		maxEntries: cmp.Or(int64(s.opts.MaxEntries), math.MaxInt64),
		maxCost:    cmp.Or(uint64(s.opts.MaxCost), math.MaxUint64),
		lastUse:    s.layout.lastUse,
		cost:       s.layout.cost,
		exact:      len(s.shards) == 1,
		oldest:     make([]atomic.Int64, len(s.shards)),
	}
	b.reset(s)
	return b
}

// reset is for a store that is new, or emptied under the cut.
func (b *bounds[K, V]) reset(s *Store[K, V]) {
	b.entries.Store(0)
	b.totalCost.Store(0)
	for i := range s.shards {
		b.oldest[i].Store(noEntry)
		s.shards[i].recency = recencyList[K, V]{oldestUse: &b.oldest[i]}
	}
}

func (b *bounds[K, V]) exceeded() bool {
	return b.entries.Load() > b.maxEntries || b.totalCost.Load() > b.maxCost
}

// isRecent reports whether a use of e can go unrecorded. It needs no lock.
func (b *bounds[K, V]) isRecent(e *entry[K, V]) bool {
	return !b.exact && b.uses.Load()-e.get(b.lastUse, 0) < b.entries.Load()/recentShare
}

// account follows a change of a key from old to held, either of which may be
// nil, and both the same entry. It reports whether a total grew.
func (b *bounds[K, V]) account(list *recencyList[K, V], old, held *entry[K, V], oldCost int64, used bool) (grew bool) {
	extraCost := -oldCost
	if held != nil {
		extraCost += held.get(b.cost, 0)
	}
	if extraCost != 0 {
		b.totalCost.Add(uint64(extraCost))
	}
	grew = old == nil || extraCost > 0

	switch {
	case old == nil:
		b.entries.Add(1)
		b.promote(list, nil, held)
	case held == nil:
		b.entries.Add(-1)
		list.remove(old)
		list.publish(b.lastUse)
	case used && (grew || !b.isRecent(old)): // a write that evicts must not be its own victim
		b.promote(list, old, held)
	case held != old:
		held.set(b.lastUse, old.get(b.lastUse, 0))
		list.replace(old, held)
	}
	return grew
}

// promote makes held the most recently used entry, in place of old if there is one.
func (b *bounds[K, V]) promote(list *recencyList[K, V], old, held *entry[K, V]) {
	if old != nil {
		list.remove(old)
	}
	held.set(b.lastUse, b.uses.Add(1))
	list.pushNewest(held)
	list.publish(b.lastUse)
}

// evict removes entries until the store is within its bounds, and adds them to batch.
func (s *Store[K, V]) evict(batch []removal[K, V]) []removal[K, V] {
	b := s.bounds
	if !b.exceeded() {
		return batch
	}
	b.evicting.Lock()
	defer b.evicting.Unlock()
	for now := s.time.now(); b.exceeded(); {
		if i := s.reaper.dueShard(0, now); i >= 0 {
			_, batch = s.sweep(&s.shards[i], now, s.opts.Reaper.SampleSize, batch)
		} else {
			batch = s.evictOldest(now).appendTo(batch)
		}
	}
	return batch
}

// evictOldest may find nothing to do, if other writers came between.
func (s *Store[K, V]) evictOldest(now instant) removal[K, V] {
	b := s.bounds
	sh, oldestUse := &s.shards[0], int64(noEntry)
	for i := range b.oldest {
		if use := b.oldest[i].Load(); use < oldestUse {
			sh, oldestUse = &s.shards[i], use
		}
	}
	sh.mu.Lock()
	defer sh.mu.Unlock()
	victim := sh.recency.oldest
	if victim == nil || victim.get(b.lastUse, 0) != oldestUse || !b.exceeded() {
		return removal[K, V]{}
	}
	c := cell[K, V]{store: s, shard: sh, key: victim.key, now: now}
	c.held, c.place = sh.table.find(s.hasher.of(victim.key), victim.key)
	c.remove(evict)
	return c.removed
}
