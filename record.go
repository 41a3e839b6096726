package ttlstore

import (
	"iter"
	"time"
)

// A record is an entry as it travels between stores, whose instants mean
// nothing to each other: with the life that it has left, or NoExpiry.
type record[K comparable, V any] struct {
	key       K
	value     V
	ttl, idle time.Duration
}

// records counts lives from the cut.
func (sn *Snapshot[K, V]) records() iter.Seq[record[K, V]] {
	return func(yield func(record[K, V]) bool) {
		sn.scan()(func(e *entry[K, V]) bool {
			d := sn.store.layout.draftOf(e)
			return yield(record[K, V]{e.key(sn.store.hasher), d.value, sn.cut.at.until(d.ttlEnd), sn.cut.at.until(d.idleEnd)})
		})
	}
}
