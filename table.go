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
// Only find may be called without the shard's lock.
type table[K comparable, V any] struct {
	directory atomic.Pointer[directory[K, V]] // nil until the first insert
	_         [cacheLine - 8]byte

	hasher     *hasher[K]
	count      int
	narrowest  int           // segments that fill only one slot of the directory
	byEarliest dueHeap[K, V] // every segment
	due        *atomic.Int64 // if not nil, kept equal to the least segment.earliest
}

type directory[K comparable, V any] struct {
	shift    uint8 // each slot covers 1<<shift positions
	segments []atomic.Pointer[segment[K, V]]
}

const (
	cacheLine = 64

	// A segment splits rather than grow past 8 KiB, or about 700 entries.
	maxGroups = 127

	// The directory doubles only while it has fewer slots than one per this many
	// entries. A fair hash needs one per 350; a constant one would go on for ever.
	entriesPerSlot = 64
)

func (d *directory[K, V]) at(position uint32) *segment[K, V] {
	return d.segments[position>>(d.shift&31)].Load()
}

func (t *table[K, V]) find(h hash, key K) (*entry[K, V], place[K, V]) {
	d := t.directory.Load()
	if d == nil {
		return nil, place[K, V]{}
	}
	return d.at(h.position()).find(h, key)
}

// insert adds an entry whose key is absent.
func (t *table[K, V]) insert(h hash, e *entry[K, V]) {
	if t.directory.Load() == nil {
		t.byEarliest.push(newSegment[K, V](everywhere, 0))
		t.setShift(positionBits)
	}
	s := t.directory.Load().at(h.position())
	if s.room == 0 {
		t.grow(s)
		s = t.directory.Load().at(h.position())
	}
	t.lowerDue(s.insert(h, e), e.deadline())
	t.count++
}

// remove leaves all other places valid. Call shrink when they are not needed any more.
func (t *table[K, V]) remove(p place[K, V]) {
	p.clear()
	t.count--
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
		s := t.directory.Load().at(sp.start)
		for p, e := range s.all() {
			if (s.span == sp || sp.holds(t.hasher.of(e.key))) && !yield(p, e) {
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

// grow replaces s, which has no room left, by one or two segments that have.
func (t *table[K, V]) grow(s *segment[K, V]) {
	d := t.directory.Load()
	narrow := s.span.width() == 1<<d.shift
	mayDouble := d.shift > 0 && len(d.segments) < t.count/entriesPerSlot
	if groupsFor(s.count) <= maxGroups || narrow && !mayDouble {
		t.rebuild(s.span, s)
		return
	}
	middle := s.span.start + s.span.width()/2
	entries := t.rehash(s)
	if narrow {
		t.setShift(d.shift - 1)
	}
	t.swap([]*segment[K, V]{s}, build(span{s.span.start, middle}, entries), build(span{middle, s.span.end}, entries))
}

// shrink gives back the memory of s if removals have left it under a quarter full.
func (t *table[K, V]) shrink(s *segment[K, V]) {
	if s.count > capacity(len(s.groups))/4 {
		return
	}
	for s.span != everywhere {
		width := s.span.width()
		buddy := t.directory.Load().at(s.span.start ^ width)
		if buddy.span.width() != width || s.count+buddy.count > capacity(maxGroups)/3 {
			break
		}
		start := s.span.start &^ width
		s = t.rebuild(span{start, start + 2*width}, s, buddy)
	}
	if groupsFor(s.count) < len(s.groups) {
		t.rebuild(s.span, s)
	}
	for t.narrowest == 0 {
		t.setShift(t.directory.Load().shift + 1)
	}
}

func (t *table[K, V]) rebuild(sp span, old ...*segment[K, V]) *segment[K, V] {
	s := build(sp, t.rehash(old...))
	t.swap(old, s)
	return s
}

type hashed[K comparable, V any] struct {
	hash  hash
	entry *entry[K, V]
}

// rehash runs before a resize changes anything, in case the user's Hash panics.
func (t *table[K, V]) rehash(segments ...*segment[K, V]) []hashed[K, V] {
	count := 0
	for _, s := range segments {
		count += s.count
	}
	entries := make([]hashed[K, V], 0, count)
	for _, s := range segments {
		for _, e := range s.all() {
			entries = append(entries, hashed[K, V]{t.hasher.of(e.key), e})
		}
	}
	return entries
}

// build makes a segment of those entries that belong in sp.
func build[K comparable, V any](sp span, entries []hashed[K, V]) *segment[K, V] {
	count := 0
	for _, he := range entries {
		if sp.holds(he.hash) {
			count++
		}
	}
	s := newSegment[K, V](sp, count)
	for _, he := range entries {
		if sp.holds(he.hash) {
			g, deadline := s.insert(he.hash, he.entry).group, he.entry.deadline()
			s.due[g], s.earliest = min(s.due[g], deadline), min(s.earliest, deadline)
		}
	}
	return s
}

// swap publishes segments in place of old ones that cover the same positions.
func (t *table[K, V]) swap(old []*segment[K, V], fresh ...*segment[K, V]) {
	d := t.directory.Load()
	for _, s := range old {
		t.byEarliest.remove(s)
		if s.span.width() == 1<<d.shift {
			t.narrowest--
		}
	}
	for _, s := range fresh {
		t.byEarliest.push(s)
		t.point(d, s)
	}
	t.publishDue()
}

// setShift replaces the directory by one of another size.
func (t *table[K, V]) setShift(shift uint8) {
	d := &directory[K, V]{shift: shift, segments: make([]atomic.Pointer[segment[K, V]], positions>>shift)}
	t.narrowest = 0
	for _, s := range t.byEarliest {
		t.point(d, s)
	}
	t.directory.Store(d)
}

func (t *table[K, V]) point(d *directory[K, V], s *segment[K, V]) {
	for i := s.span.start >> d.shift; i < s.span.end>>d.shift; i++ {
		d.segments[i].Store(s)
	}
	if s.span.width() == 1<<d.shift {
		t.narrowest++
	}
}
