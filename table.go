package ttlstore

import (
	"iter"
	"sync/atomic"
)

// A table is an extendible hash table: a directory, indexed by the top bits of
// a hash's position, of segments that split as they fill and merge as they
// empty. It does four things that Go's map cannot. It is read without a lock;
// no resize moves more than a segment; it shrinks; and a scan can drop the lock
// and go on later from a position.
//
// A replaced segment or directory is never written again. A reader that still
// holds one sees the table as it was at the replacement, which happened during
// its call.
//
// Only find, guess and warmWith may be called without the shard's lock.
type table[K comparable, V any] struct {
	directory atomic.Pointer[directory[K, V]] // nil until the first insert
	_         [cacheLine - 16]byte

	hasher     *hasher[K]
	count      int
	narrowest  int             // segments that fill only one slot of the directory
	byEarliest dueHeap[K, V]   // every segment
	due        *atomic.Int64   // the least segment.earliest; nil in a table that is never reaped and so keeps no bounds
	nudge      chan<- struct{} // told when due moves back
}

type directory[K comparable, V any] struct {
	shift    uint8 // each slot covers 1<<shift positions
	segments []atomic.Pointer[segment[K, V]]
}

const cacheLine = 64

func (d *directory[K, V]) at(position uint32) *segment[K, V] {
	return d.segments[position>>(d.shift&31)].Load()
}

func (t *table[K, V]) find(h hash, key K) (*entry[K, V], place[K, V]) {
	d := t.directory.Load()
	if d == nil {
		return nil, place[K, V]{}
	}
	return d.at(h.position()).find(t.hasher, h, key)
}

// guess returns the first entry that find would compare, or nil.
func (t *table[K, V]) guess(h hash) *entry[K, V] {
	d := t.directory.Load()
	if d == nil {
		return nil
	}
	groups := d.at(h.position()).groups
	home := &groups[h.home(len(groups))]
	if match := matching(home.control.Load(), h.tag()); match != 0 {
		return home.slots[firstSlot(match)].Load()
	}
	return nil
}

// warmWith starts the cache misses of a search in both tables, so that they
// overlap. That makes writes beside a snapshot a quarter faster.
func (t *table[K, V]) warmWith(other *table[K, V], h hash) {
	t.guess(h)
	if e := other.guess(h); e != nil {
		e.deadline()
	}
}

// stillHolds reports whether what find returned before the lock was taken is true under it.
func (t *table[K, V]) stillHolds(p place[K, V], e *entry[K, V]) bool {
	d := t.directory.Load()
	return d != nil && d.at(p.segment.span.start) == p.segment && p.pointer().Load() == e
}

// insert adds an entry whose key is absent.
func (t *table[K, V]) insert(h hash, e *entry[K, V]) {
	if t.directory.Load() == nil {
		t.byEarliest.push(newSegment[K, V](everywhere, 0))
		t.setShift(positionBits)
	}
	s := t.segmentAt(h.position())
	if s.room == 0 {
		t.grow(s)
		s = t.segmentAt(h.position())
	}
	if p := s.insert(h, e); t.due != nil {
		t.lowerDue(p, e.deadline())
	}
	t.count++
}

// remove leaves all other places valid. Call shrink when they are not needed any more.
func (t *table[K, V]) remove(p place[K, V]) {
	p.clear()
	t.count--
}

// segmentAt is for a table that has had an insert.
func (t *table[K, V]) segmentAt(position uint32) *segment[K, V] {
	return t.directory.Load().at(position)
}

// spanFrom returns the positions from start to the end of the segment there.
func (t *table[K, V]) spanFrom(start uint32) span {
	if d := t.directory.Load(); d != nil {
		return span{start, d.at(start).span.end}
	}
	return span{start, positions}
}

// within yields the entries of a span that lies inside one segment.
func (t *table[K, V]) within(sp span) iter.Seq2[place[K, V], *entry[K, V]] {
	return func(yield func(place[K, V], *entry[K, V]) bool) {
		if t.count == 0 {
			return
		}
		s := t.segmentAt(sp.start)
		for p, e := range s.all() {
			if (s.span == sp || sp.holds(t.hasher.of(e.key(t.hasher)))) && !yield(p, e) {
				return
			}
		}
	}
}

// detach empties t and returns its former content as a table of its own.
func (t *table[K, V]) detach() *table[K, V] {
	old := &table[K, V]{hasher: t.hasher, count: t.count, narrowest: t.narrowest, byEarliest: t.byEarliest}
	old.directory.Store(t.directory.Swap(nil))
	t.count, t.narrowest, t.byEarliest = 0, 0, nil
	t.publishDue()
	return old
}
