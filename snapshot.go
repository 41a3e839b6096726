package ttlstore

import (
	"iter"
	"runtime"
	"slices"
	"sync/atomic"
	"time"
)

// Why a snapshot is one instant.
//
// Snapshot holds every shard's lock at once (the cut), adds an empty before
// table to each shard, and reads the clock. Every change of an entry holds its
// shard's lock, so it either ended before the cut or sees that table, and then
// saves the key's old entry there, or a mark that there was none, unless the key
// is saved already. So for every key, at all times after the cut:
//
//	the entry at the cut is before[key] if there is one, and live[key] otherwise.
//
// A reader looks at both under one hold of the shard's lock. A scan has to drop
// that lock between batches, while keys move into before and both tables resize.
// But a key's hash never changes, so a batch is a span of hashes, taken from both
// tables, and the spans follow each other: each key is in exactly one.

// A Snapshot is the store as it was at one instant, without the entries that
// were dead by then. It stays the same whatever is later written, touched,
// expired, evicted or cleared. It is safe for concurrent use.
//
// While it is open the store keeps the old entry of each key that changes, so a
// long snapshot of a write-heavy store can double its memory. Close it when
// done; one that is dropped is released after a garbage collection. Any use of
// a closed snapshot, but Close, panics.
type Snapshot[K comparable, V any] struct {
	store   *Store[K, V]
	cut     moment
	views   []view[K, V] // one per shard
	closed  atomic.Bool
	cleanup runtime.Cleanup

	countPlusOne atomic.Int64 // zero until Len has counted
}

// Snapshot returns the store as it is now. It takes the same few microseconds
// at any size, and writers go on while it is read. Any number may be open.
func (s *Store[K, V]) Snapshot() *Snapshot[K, V] {
	sn := &Snapshot[K, V]{store: s, views: make([]view[K, V], len(s.shards))}
	s.cut(func() {
		sn.cut = s.time.read()
		for i := range s.shards {
			sh := &s.shards[i]
			sn.views[i] = view[K, V]{shard: sh, at: sn.cut.at, live: &sh.table}
			sh.views = append(sh.views, &sn.views[i])
		}
	})
	sn.cleanup = runtime.AddCleanup(sn, release[K, V], sn.views)
	return sn
}

// At returns the snapshot's instant, on the store's clock.
func (sn *Snapshot[K, V]) At() time.Time {
	sn.mustBeOpen()
	return sn.cut.time
}

// Get returns the value that key had at the snapshot's instant.
func (sn *Snapshot[K, V]) Get(key K) (value V, ok bool) {
	h := sn.store.hasher.of(key)
	sn.read(&sn.views[h.shard(len(sn.views))], func(v *view[K, V]) {
		e, _ := v.saved(h, key)
		if e == nil {
			e, _ = v.live.find(h, key)
		}
		if e != nil && !e.dead(v.at) {
			value, ok = e.value, true
		}
	})
	return value, ok
}

// Len returns the number of entries. The first call counts them by a scan.
func (sn *Snapshot[K, V]) Len() int {
	sn.mustBeOpen()
	if known := sn.countPlusOne.Load(); known > 0 {
		return int(known - 1)
	}
	n := 0
	for range sn.scan() {
		n++
	}
	sn.countPlusOne.Store(int64(n) + 1)
	return n
}

// All yields each key once, with its value, in no particular order. The loop
// runs under no lock and may call the store.
func (sn *Snapshot[K, V]) All() iter.Seq2[K, V] {
	sn.mustBeOpen()
	return func(yield func(K, V) bool) {
		sn.scan()(func(e *entry[K, V]) bool { return yield(sn.store.userKey(e), e.value) })
	}
}

// Entries is [Snapshot.All] with deadlines.
func (sn *Snapshot[K, V]) Entries() iter.Seq[Entry[K, V]] {
	sn.mustBeOpen()
	return func(yield func(Entry[K, V]) bool) {
		sn.scan()(func(e *entry[K, V]) bool {
			return yield(Entry[K, V]{Key: sn.store.userKey(e), Value: e.value, Deadline: sn.cut.timeOf(e.deadline())})
		})
	}
}

// Close releases the saved entries. Closing twice is fine.
func (sn *Snapshot[K, V]) Close() {
	if sn.closed.CompareAndSwap(false, true) {
		sn.cleanup.Stop()
		release(sn.views)
	}
}

func release[K comparable, V any](views []view[K, V]) {
	for i := range views {
		v := &views[i]
		locked(&v.shard.mu, func() {
			v.shard.views = slices.DeleteFunc(v.shard.views, func(other *view[K, V]) bool { return other == v })
			v.shard.lastBefore.CompareAndSwap(v.before, nil)
			v.live, v.before = nil, nil
		})
	}
}

func (sn *Snapshot[K, V]) mustBeOpen() {
	if sn.closed.Load() {
		panic("ttlstore: use of a closed Snapshot")
	}
}

// read runs f on an open view, under its shard's read lock.
func (sn *Snapshot[K, V]) read(v *view[K, V], f func(*view[K, V])) {
	v.shard.mu.RLock()
	defer v.shard.mu.RUnlock()
	sn.mustBeOpen()
	f(v)
}
