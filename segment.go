package ttlstore

import (
	"iter"
	"math/bits"
	"sync/atomic"
)

// A segment is a small open-addressed hash table that one writer changes while
// any number of readers search it without a lock.
//
// Slots come in groups of seven, one cache line with their control word. The
// word has a tag byte per slot, so one comparison finds the candidates, and a
// byte of overflow marks, as in Boost's unordered_flat_map: an insert that
// passes a full group sets the mark that its hash picks, and a search stops at
// the first group without that mark. So removal needs neither a tombstone nor
// the key's hash. An entry never moves within a segment, which is why a reader
// cannot miss it; to resize, the table builds a new segment.
type segment[K comparable, V any] struct {
	groups []group[K, V]
	due    []instant // due[g] <= every deadline in groups[g]
	span   span
	_      [8]byte // readers use the cache line above, the writer the one below

	count     int
	room      int     // inserts left before a rebuild; count+room <= capacity(len(groups))
	earliest  instant // <= every due[g]
	cursor    int     // the slot, counted over all groups, where the reaper goes on
	heapIndex int     // in table.byEarliest
	_         [24]byte
}

type group[K comparable, V any] struct {
	control atomic.Uint64
	slots   [groupSlots]atomic.Pointer[entry[K, V]]
}

const (
	groupSlots = 7
	lowBits    = 0x0001010101010101 // of the seven tag bytes
	highBits   = 0x0080808080808080 // set in the tag of a full slot
)

// capacity allows 5.5 entries a group, a load of 79%.
func capacity(groups int) int { return groups * 11 / 2 }

// groupsFor sizes a segment so that an eighth of its capacity is free. Sizes
// are 2^k-1 groups, which with the allocator's header fill a size class.
func groupsFor(entries int) int {
	groups := 1
	for capacity(groups)*7/8 < entries {
		groups = 2*groups + 1
	}
	return groups
}

// A place is a slot of a segment. It is valid until the table is next resized.
type place[K comparable, V any] struct {
	segment     *segment[K, V]
	group, slot int
}

func (p place[K, V]) pointer() *atomic.Pointer[entry[K, V]] {
	return &p.segment.groups[p.group].slots[p.slot]
}

func newSegment[K comparable, V any](sp span, entries int) *segment[K, V] {
	n := groupsFor(entries)
	s := &segment[K, V]{groups: make([]group[K, V], n), due: make([]instant, n), span: sp, room: capacity(n), earliest: never}
	for g := range s.due {
		s.due[g] = never
	}
	return s
}

// matching sets the high bit of each slot's byte that holds tag, and now and then of another.
func matching(control, tag uint64) uint64 {
	diff := control ^ tag*lowBits
	return (diff - lowBits) &^ diff & highBits
}

func firstSlot(match uint64) int { return bits.TrailingZeros64(match) / 8 }

// overflowMark is the bit of the control word that a tag picks.
func overflowMark(tag uint64) uint64 { return 1 << (56 + tag&7) }

func (s *segment[K, V]) after(g int) int {
	if g+1 == len(s.groups) {
		return 0
	}
	return g + 1
}

// find needs no lock.
func (s *segment[K, V]) find(hs *hasher[K], h hash, key K) (*entry[K, V], place[K, V]) {
	tag, g := h.tag(), h.home(len(s.groups))
	for range s.groups {
		grp := &s.groups[g]
		control := grp.control.Load()
		for match := matching(control, tag); match != 0; match &= match - 1 {
			slot := firstSlot(match)
			if e := grp.slots[slot].Load(); e != nil && e.key(hs) == key {
				return e, place[K, V]{s, g, slot}
			}
		}
		if control&overflowMark(tag) == 0 {
			break
		}
		g = s.after(g)
	}
	return nil, place[K, V]{}
}

// insert adds an entry whose key is absent. The segment must have room.
func (s *segment[K, V]) insert(h hash, e *entry[K, V]) place[K, V] {
	tag := h.tag()
	for g := h.home(len(s.groups)); ; g = s.after(g) {
		grp := &s.groups[g]
		control := grp.control.Load()
		free := ^control & highBits
		if free == 0 {
			grp.control.Store(control | overflowMark(tag))
			continue
		}
		slot := firstSlot(free)
		// The tag goes first. Otherwise a reader with an old control word could
		// find the entry, and a later reader, with the present one, miss it.
		grp.control.Store(control | tag<<(8*slot))
		grp.slots[slot].Store(e)
		s.count++
		s.room--
		return place[K, V]{s, g, slot}
	}
}

func (p place[K, V]) clear() {
	grp := &p.segment.groups[p.group]
	control := grp.control.Load()
	grp.control.Store(control &^ (0xff << (8 * p.slot)))
	grp.slots[p.slot].Store(nil)
	p.segment.count--
	// Only a rebuild clears marks. Keeping back room where they have gathered
	// brings one about before searches grow long.
	if control&overflowMark(control>>(8*p.slot)) == 0 {
		p.segment.room++
	}
}

// warm loads each entry of the group and does nothing with it. In a loop this
// tight the cache misses overlap; in one that works on each entry they queue up.
func (g *group[K, V]) warm() {
	for slot := range g.slots {
		if e := g.slots[slot].Load(); e != nil {
			e.deadline()
		}
	}
}

// all yields every entry with its place. The loop may clear that place.
func (s *segment[K, V]) all() iter.Seq2[place[K, V], *entry[K, V]] {
	return func(yield func(place[K, V], *entry[K, V]) bool) {
		for g := range s.groups {
			for slot := range groupSlots {
				if e := s.groups[g].slots[slot].Load(); e != nil && !yield(place[K, V]{s, g, slot}, e) {
					return
				}
			}
		}
	}
}
