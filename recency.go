package ttlstore

import "sync/atomic"

// A recencyList chains a shard's entries by their last use, through links that
// lie in the entries themselves. The shard's lock guards it.
type recencyList[K comparable, V any] struct {
	newest, oldest *entry[K, V]
	oldestUse      *atomic.Int64 // the shard's place in bounds.oldest
	stale          bool          // oldestUse is out of date
	clearedAt      int64         // entries last used up to here were dropped by Clear, with their links
}

// holds reports whether an entry that was once in the list still is.
func (l *recencyList[K, V]) holds(e *entry[K, V], lastUse field) bool {
	return e.get(lastUse, 0) > l.clearedAt && (e == l.newest || e.links().newer != nil)
}

func (l *recencyList[K, V]) pushNewest(e *entry[K, V]) {
	l.join(l.newest, e)
	l.join(e, nil)
}

// remove also clears e's links: a snapshot that keeps e must not keep its neighbours.
func (l *recencyList[K, V]) remove(e *entry[K, V]) {
	l.join(e.links().older, e.links().newer)
	*e.links() = links[K, V]{}
}

func (l *recencyList[K, V]) replace(old, e *entry[K, V]) {
	l.join(old.links().older, e)
	l.join(e, old.links().newer)
	*old.links() = links[K, V]{}
}

// join makes two entries neighbours. Nil stands for an end of the list.
func (l *recencyList[K, V]) join(older, newer *entry[K, V]) {
	if older == nil {
		l.oldest, l.stale = newer, true
	} else {
		older.links().newer = newer
	}
	if newer == nil {
		l.newest = older
	} else {
		newer.links().older = older
	}
}

// publish tells evicting writers the last use of the oldest entry.
func (l *recencyList[K, V]) publish(lastUse field) {
	if !l.stale {
		return
	}
	l.stale = false
	if l.oldest == nil {
		l.oldestUse.Store(noEntry)
	} else {
		l.oldestUse.Store(l.oldest.get(lastUse, 0))
	}
}
