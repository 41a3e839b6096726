package ttlstore

import (
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"math/rand/v2"
)

// verify follows each change under the invariants tag. Recounting a shard every
// time would make a test quadratic, so a large one is recounted now and then.
func (c *cell[K, V]) verify() {
	if n := c.shard.table.count; n > 64 && rand.IntN(n) >= 8 {
		return
	}
	if err := c.store.recountShard(c.shard); err != nil {
		panic(fmt.Errorf("ttlstore: broken invariant: %w", err))
	}
}

func ensure(ok bool, relation string) error {
	if ok {
		return nil
	}
	return errors.New("not true: " + relation)
}

// recountShard needs the shard's lock.
func (s *Store[K, V]) recountShard(sh *shard[K, V]) error {
	err := cmp.Or(
		sh.table.recount(),
		ensure(instant(sh.table.due.Load()) == sh.table.earliest(), "the published bound is the table's"),
	)
	hint := sh.lastBefore.Load()
	for _, v := range sh.views {
		if v.before != nil {
			err = cmp.Or(err, v.before.recount())
		}
		if v.before == hint {
			hint = nil
		}
	}
	err = cmp.Or(err, ensure(hint == nil, "the shard keeps no table of a closed snapshot"))
	if s.bounds != nil {
		err = cmp.Or(err, sh.recountRecency(s.layout.lastUse))
	}
	return err
}

func (t *table[K, V]) recount() (err error) {
	d := t.directory.Load()
	if d == nil {
		return ensure(t.count == 0 && len(t.byEarliest) == 0, "a table without a directory is empty")
	}
	count, narrowest, width := 0, 0, uint32(0)
	for i, s := range t.byEarliest {
		count, width = count+s.count, width+s.span.width()
		if s.span.width() == 1<<d.shift {
			narrowest++
		}
		for position := s.span.start; position < s.span.end; position += 1 << d.shift {
			err = cmp.Or(err, ensure(d.at(position) == s, "the directory points to the segment of each position"))
		}
		err = cmp.Or(err, s.recount(t.hasher, t.due != nil),
			ensure(s.heapIndex == i && t.byEarliest[max(i-1, 0)/2].earliest <= s.earliest, "the heap is ordered"))
	}
	return cmp.Or(err,
		ensure(count == t.count, "the segments' counts add up"),
		ensure(width == positions, "the segments cover all positions"),
		ensure(narrowest == t.narrowest && narrowest > 0, "the directory is as small as it can be"))
}

func (s *segment[K, V]) recount(hs *hasher[K], hasBounds bool) (err error) {
	entries, tags := 0, 0
	for g := range s.groups {
		tags += bits.OnesCount64(s.groups[g].control.Load() & highBits)
		err = cmp.Or(err, ensure(!hasBounds || s.earliest <= s.due[g] && s.due[g] <= s.groups[g].earliest(), "bounds lie below deadlines"))
	}
	for p, e := range s.all() {
		entries++
		h := hs.of(e.key(hs))
		_, found := s.find(hs, h, e.key(hs))
		err = cmp.Or(err, ensure(found == p && s.span.holds(h), "each key is found in its own place"))
	}
	return cmp.Or(err,
		ensure(entries == s.count && tags == s.count, "slots, tags and count agree"),
		ensure(s.room >= 0 && s.count+s.room <= capacity(len(s.groups)), "room lies within capacity"))
}

func (sh *shard[K, V]) recountRecency(lastUse field) (err error) {
	var older *entry[K, V]
	count, oldestUse := 0, int64(noEntry)
	for e := sh.recency.oldest; e != nil; older, e = e, e.links().newer {
		count, oldestUse = count+1, min(oldestUse, e.get(lastUse, 0))
		key := e.key(sh.table.hasher)
		held, _ := sh.table.find(sh.table.hasher.of(key), key)
		err = cmp.Or(err,
			ensure(held == e && e.links().older == older, "the list chains the table's entries both ways"),
			ensure(older == nil || older.get(lastUse, 0) < e.get(lastUse, 0), "the list is in order of use"))
	}
	return cmp.Or(err,
		ensure(count == sh.table.count && older == sh.recency.newest, "the list holds every entry"),
		ensure(oldestUse == sh.recency.oldestUse.Load(), "the published use is the oldest"))
}
