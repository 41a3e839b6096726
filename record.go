package ttlstore

import (
	"errors"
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
			return yield(record[K, V]{e.key, d.value, sn.cut.at.until(d.ttlEnd), sn.cut.at.until(d.idleEnd)})
		})
	}
}

// restore stores a record whose lives count from the given instant, unless it
// is dead or costs too much for this store.
func (s *Store[K, V]) restore(r record[K, V], from instant) error {
	var c cell[K, V]
	c.lock(s, r.key)
	defer c.unlock()
	d := draft[V]{value: r.value, ttlEnd: from.plus(r.ttl), idleEnd: min(from.plus(r.idle), c.idleEnd())}
	if d.deadline().passed(c.now) {
		return nil
	}
	if s.opts.IdleTimeout == 0 {
		// Nothing can renew the idle deadline here, and no entry may gain life.
		d.ttlEnd, d.idleEnd = d.deadline(), never
	}
	if err := c.put(&d, rewrite); !errors.Is(err, ErrTooLarge) {
		return err
	}
	return nil
}
