package ttlstore

import "slices"

// A table knows where its dead entries may be without a timer or a queue node
// per key. Each group has a lower bound on its deadlines, each segment the
// least of its groups' bounds, and a heap orders the segments by that. A write
// only ever lowers a bound, so extending or removing an entry costs nothing
// here; the reaper resets a bound to the truth when it has visited the group.

// lowerDue records that p now holds an entry with this deadline.
func (t *table[K, V]) lowerDue(p place[K, V], deadline instant) {
	s := p.segment
	if deadline >= s.due[p.group] {
		return
	}
	s.due[p.group] = deadline
	if deadline < s.earliest {
		t.setEarliest(s, deadline)
	}
}

func (t *table[K, V]) setEarliest(s *segment[K, V], earliest instant) {
	s.earliest = earliest
	t.byEarliest.fix(s)
	t.publishDue()
}

func (t *table[K, V]) earliest() instant {
	if len(t.byEarliest) == 0 {
		return never
	}
	return t.byEarliest[0].earliest
}

func (t *table[K, V]) publishDue() {
	if t.due == nil || instant(t.due.Load()) == t.earliest() {
		return
	}
	if was := instant(t.due.Swap(int64(t.earliest()))); t.earliest() < was {
		select {
		case t.nudge <- struct{}{}:
		default:
		}
	}
}

// nextDue moves the cursor of the most overdue segment to an entry that has a
// deadline and lies in a due group; the caller steps past it. It returns nil when
// nothing is due, and once at the end of each segment, which bounds the work of a
// call and of a loop over it.
func (t *table[K, V]) nextDue(now instant) (*entry[K, V], place[K, V]) {
	if !t.earliest().passed(now) {
		return nil, place[K, V]{}
	}
	s := t.byEarliest[0]
	const steps = groupSlots + 1 // a step for each slot, and one to reset the bound
	if s.cursor == 0 {
		s.cursor = steps * s.warmDue(now)
	}
	for ; s.cursor < len(s.groups)*steps; s.cursor++ {
		g, slot := s.cursor/steps, s.cursor%steps
		if slot == groupSlots {
			s.due[g] = s.groups[g].earliest()
			s.cursor = steps*s.firstDue(g+1, now) - 1
		} else if e := s.groups[g].slots[slot].Load(); e != nil && e.deadline() != never {
			return e, place[K, V]{s, g, slot}
		}
	}
	s.cursor = 0
	t.setEarliest(s, slices.Min(s.due))
	t.shrink(s)
	return nil, place[K, V]{}
}

// firstDue returns the first due group from g on, or len(s.groups).
func (s *segment[K, V]) firstDue(g int, now instant) int {
	for g < len(s.due) && !s.due[g].passed(now) {
		g++
	}
	return g
}

// warmDue warms the due groups, and returns the first.
func (s *segment[K, V]) warmDue(now instant) int {
	first := s.firstDue(0, now)
	for g := first; g < len(s.groups); g = s.firstDue(g+1, now) {
		s.groups[g].warm()
	}
	return first
}

func (g *group[K, V]) earliest() instant {
	earliest := never
	for slot := range g.slots {
		if e := g.slots[slot].Load(); e != nil {
			earliest = min(earliest, e.deadline())
		}
	}
	return earliest
}

// census counts the entries of a span that lies inside one segment, and the dead among them.
func (t *table[K, V]) census(sp span, now instant) (resident, dead int) {
	if t.count == 0 {
		return 0, 0
	}
	s := t.segmentAt(sp.start)
	if s.span != sp { // merged with a span that has been counted
		for _, e := range t.within(sp) {
			resident++
			if e.dead(now) {
				dead++
			}
		}
		return resident, dead
	}
	if !s.earliest.passed(now) {
		return s.count, 0
	}
	for g := s.warmDue(now); g < len(s.groups); g = s.firstDue(g+1, now) {
		for slot := range groupSlots {
			if e := s.groups[g].slots[slot].Load(); e != nil && e.dead(now) {
				dead++
			}
		}
	}
	return s.count, dead
}

// A dueHeap is a binary min-heap of segments by earliest.
type dueHeap[K comparable, V any] []*segment[K, V]

func (h *dueHeap[K, V]) push(s *segment[K, V]) {
	s.heapIndex = len(*h)
	*h = append(*h, s)
	h.fix(s)
}

func (h *dueHeap[K, V]) remove(s *segment[K, V]) {
	n := len(*h) - 1
	last := (*h)[n]
	h.exchange(s, last)
	(*h)[n] = nil
	*h = (*h)[:n]
	if last != s {
		h.fix(last)
	}
}

// fix moves s to where its earliest belongs.
func (h dueHeap[K, V]) fix(s *segment[K, V]) {
	for s.heapIndex > 0 && s.earliest < h[(s.heapIndex-1)/2].earliest {
		h.exchange(s, h[(s.heapIndex-1)/2])
	}
	for child := 2*s.heapIndex + 1; child < len(h); child = 2*s.heapIndex + 1 {
		if child+1 < len(h) && h[child+1].earliest < h[child].earliest {
			child++
		}
		if s.earliest <= h[child].earliest {
			return
		}
		h.exchange(s, h[child])
	}
}

func (h dueHeap[K, V]) exchange(a, b *segment[K, V]) {
	a.heapIndex, b.heapIndex = b.heapIndex, a.heapIndex
	h[a.heapIndex], h[b.heapIndex] = a, b
}
