package ttlstore

import (
	"math/rand/v2"
	"sync"
	"sync/atomic"
)

// A shard holds the keys whose hash picks it.
//
// Locks are taken in this order: reaper.turn, shard.mu, and last those of the
// stores inside a loader. Only the cut holds two shards' locks.
type shard[K comparable, V any] struct {
	// lastBefore is an open snapshot's before table, or nil, for a writer to warm
	// ahead of the lock. It shares the directory's cache line, which is seldom written.
	lastBefore atomic.Pointer[table[K, V]]
	table      table[K, V]

	// mu guards the fields below, and all writes to table and its entries.
	mu      sync.RWMutex
	views   []*view[K, V]       // one per open snapshot
	flights map[K]*flight[K, V] // the loads that may still be stored
	recency recencyList[K, V]   // empty without a bound
	random  rand.PCG            // for jitter
	removed removalCounts

	_ [cacheLine - 8]byte
}

// lock is mu.Lock for a hold that is expected to be short. A mutex that has to
// wait pauses for longer than such a hold lasts; trying first makes contended
// writes 5% faster.
func (sh *shard[K, V]) lock() {
	for range 500 {
		if sh.mu.TryLock() {
			return
		}
	}
	sh.mu.Lock()
}

// cut runs f while it holds every shard's lock, so that each write of the
// whole store is either finished or not begun.
func (s *Store[K, V]) cut(f func()) {
	for i := range s.shards {
		s.shards[i].mu.Lock()
	}
	defer func() {
		for i := range s.shards {
			s.shards[i].mu.Unlock()
		}
	}()
	f()
}

// locked runs f under l, which a panic in f releases too.
func locked(l sync.Locker, f func()) {
	l.Lock()
	defer l.Unlock()
	f()
}

// census counts the shard's entries and the dead among them. It holds the lock
// for a segment at a time.
func (sh *shard[K, V]) census(now instant) (resident, dead int) {
	for sp := (span{}); sp.end < positions; {
		locked(sh.mu.RLocker(), func() {
			if sp.end == 0 && !sh.table.earliest().passed(now) {
				sp, resident = everywhere, sh.table.count
				return
			}
			sp = sh.table.spanFrom(sp.end)
			r, d := sh.table.census(sp, now)
			resident, dead = resident+r, dead+d
		})
	}
	return resident, dead
}
