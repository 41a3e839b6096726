package ttlstore

import (
	"cmp"
	"math"
	"sync/atomic"
)

// Bounds hold for the whole store, and so does the order of eviction, though
// each shard has its own recency list. Every use takes a number from one
// counter, each shard publishes the number of its oldest entry, and the victim
// is the oldest of those. Splitting the bound among the shards would be simpler,
// but a bound of 100 over 256 shards would then hold next to nothing.

// bounds keeps the totals that MaxEntries and MaxCost limit, and the order of use.
type bounds[K comparable, V any] struct {
	maxEntries    int64
	maxCost       uint64
	lastUse, cost field
	oldest        []atomic.Int64 // per shard, the lastUse of its oldest entry, or noEntry

	// A use of an entry whose lastUse is above recent goes unrecorded. It moves
	// in steps, so that readers seldom lose this cache line.
	recent atomic.Int64
	_      [cacheLine]byte

	uses      atomic.Int64
	entries   atomic.Int64  // dead ones too
	totalCost atomic.Uint64 // unsigned, to have room above any MaxCost
	_         [cacheLine]byte
}

const noEntry = math.MaxInt64

// With several shards and exactBelow entries or more, the order gives way to speed.
const (
	exactBelow = 64

	// The newest 1/recentShare of the entries do not move when used, so hot keys
	// are read without a lock or a write. On a real trace a quarter costs under 0.1
	// points of hit ratio at any bound, and a half up to 0.7.
	recentShare = 4

	// Uses that lie within 1/closeShare of the entries count as equally old.
	closeShare = exactBelow
)

func newBounds[K comparable, V any](s *Store[K, V]) *bounds[K, V] {
	b := &bounds[K, V]{
		maxEntries: cmp.Or(int64(s.opts.MaxEntries), math.MaxInt64),
		maxCost:    cmp.Or(uint64(s.opts.MaxCost), math.MaxUint64),
		lastUse:    s.layout.lastUse,
		cost:       s.layout.cost,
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
		s.shards[i].recency = recencyList[K, V]{oldestUse: &b.oldest[i], clearedAt: b.uses.Load()}
	}
}

func (b *bounds[K, V]) stillOwes(d debt) bool {
	return d.entries > 0 && b.entries.Load() > b.maxEntries || d.cost > 0 && b.totalCost.Load() > b.maxCost
}

func (b *bounds[K, V]) isRecent(e *entry[K, V]) bool {
	return e.get(b.lastUse, 0) > b.recent.Load()
}

// use records a hit on e, which was found without a lock and may be gone by now.
func (b *bounds[K, V]) use(sh *shard[K, V], e *entry[K, V]) {
	if b.isRecent(e) {
		return
	}
	sh.lock()
	if sh.recency.holds(e, b.lastUse) {
		b.promote(&sh.recency, e, e)
	}
	sh.mu.Unlock()
}

// account follows a change of a key from old to held, either of which may be
// nil, and both the same entry.
func (b *bounds[K, V]) account(list *recencyList[K, V], old, held *entry[K, V], oldCost int64, used bool) (owed debt) {
	extraCost := -oldCost
	if held != nil {
		extraCost += held.get(b.cost, 0)
	}
	if extraCost != 0 {
		if total := b.totalCost.Add(uint64(extraCost)); extraCost > 0 && total > b.maxCost {
			owed.cost = int64(min(uint64(extraCost), total-b.maxCost))
		}
	}

	switch {
	case old == nil:
		if b.entries.Add(1) > b.maxEntries {
			owed.entries = 1
		}
		b.promote(list, nil, held)
	case held == nil:
		b.entries.Add(-1)
		list.remove(old)
		list.publish(b.lastUse)
	case used && (owed.cost > 0 || !b.isRecent(old)): // a write that evicts must not be its own victim
		b.promote(list, old, held)
	case held != old:
		held.set(b.lastUse, old.get(b.lastUse, 0))
		list.replace(old, held)
	}
	return owed
}

// promote makes held the most recently used entry, in place of old if there is one.
func (b *bounds[K, V]) promote(list *recencyList[K, V], old, held *entry[K, V]) {
	if old != nil {
		list.remove(old)
	}
	use, entries := b.uses.Add(1), b.entries.Load()
	held.set(b.lastUse, use)
	list.pushNewest(held)
	list.publish(b.lastUse)

	recent, step := use-1, int64(0) // only the very newest entry need not move
	if len(b.oldest) > 1 && entries >= exactBelow {
		recent, step = use-entries/recentShare, entries/closeShare
	}
	if recent > b.recent.Load()+step {
		b.recent.Store(recent)
	}
}
