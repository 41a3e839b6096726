package ttlstore

import (
	"math/bits"
	"slices"
	"sync/atomic"
)

const (
	// A segment splits rather than grow past 8 KiB, or about 700 entries.
	maxGroups = 127

	// The directory may have minSlots, or one slot for each entriesPerSlot. A fair
	// hash needs one per 350 entries; a constant one would double it for ever. The
	// minimum serves a table that is filled in hash order, by writes during a scan.
	minSlots       = 4096
	entriesPerSlot = 64
)

// grow replaces s, which has no room left, by segments that have.
func (t *table[K, V]) grow(s *segment[K, V]) {
	fresh := t.split(s.span, hashAll(t.hasher, s.appendEntries(nil)))
	for _, f := range fresh {
		if f.span.width() < 1<<t.directory.Load().shift {
			t.setShift(uint8(bits.TrailingZeros32(f.span.width())))
		}
	}
	t.swap([]*segment[K, V]{s}, fresh...)
}

// split builds as few segments as will hold the entries of a span.
func (t *table[K, V]) split(sp span, entries []hashed[K, V]) []*segment[K, V] {
	half := sp.width() / 2
	if groupsFor(len(entries)) <= maxGroups || half == 0 || int(positions/half) > max(minSlots, t.count/entriesPerSlot) {
		return []*segment[K, V]{build(sp, entries)}
	}
	middle := sp.start + half
	low := partition(entries, middle)
	return append(t.split(span{sp.start, middle}, entries[:low]), t.split(span{middle, sp.end}, entries[low:])...)
}

// shrink gives back the memory of s if removals have left it under a quarter full.
func (t *table[K, V]) shrink(s *segment[K, V]) {
	if s.count > capacity(len(s.groups))/4 {
		return
	}
	for s.span != everywhere {
		width := s.span.width()
		buddy := t.segmentAt(s.span.start ^ width)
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
	var entries []hashed[K, V]
	for _, s := range old {
		entries = s.appendEntries(entries)
	}
	s := build(sp, hashAll(t.hasher, entries))
	t.swap(old, s)
	return s
}

type hashed[K comparable, V any] struct {
	hash  hash
	entry *entry[K, V]
}

func (s *segment[K, V]) appendEntries(entries []hashed[K, V]) []hashed[K, V] {
	entries = slices.Grow(entries, s.count)
	for _, e := range s.all() {
		entries = append(entries, hashed[K, V]{entry: e})
	}
	return entries
}

// hashAll fills in the hashes. It takes two short loops, because the cache misses
// of each then overlap: first the entries', then those of the keys' text. A
// resize calls it before it changes anything, in case the user's Hash panics.
func hashAll[K comparable, V any](hs *hasher[K], entries []hashed[K, V]) []hashed[K, V] {
	for _, he := range entries {
		he.entry.deadline()
	}
	for i := range entries {
		entries[i].hash = hs.of(entries[i].entry.key(hs))
	}
	return entries
}

// partition moves the entries below a position to the front, and returns their number.
func partition[K comparable, V any](entries []hashed[K, V], position uint32) (below int) {
	for i, he := range entries {
		entries[i], entries[below] = entries[below], he
		if he.hash.position() < position {
			below++
		}
	}
	return below
}

func build[K comparable, V any](sp span, entries []hashed[K, V]) *segment[K, V] {
	s := newSegment[K, V](sp, len(entries))
	for _, he := range entries {
		g := s.insert(he.hash, he.entry).group
		s.due[g] = min(s.due[g], he.entry.deadline())
	}
	s.earliest = slices.Min(s.due)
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
