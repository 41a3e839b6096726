package ttlstore

// DeleteFunc removes the live entries for which del returns true, and returns
// how many. It also voids every load in flight. del runs under a lock: it must
// be short and must not call the store.
//
// It works through the store a few hundred keys at a time, so it is not atomic:
// a key that is written meanwhile may be missed, but none is offered twice.
func (s *Store[K, V]) DeleteFunc(del func(K, V) bool) int {
	// Loads go first, or one could land behind the scan.
	s.cut(s.voidAllLoads)
	deleted := 0
	for i := range s.shards {
		for sp := (span{}); sp.end < positions; {
			var n int
			sp, n = s.deleteFrom(&s.shards[i], sp.end, del)
			deleted += n
		}
	}
	return deleted
}

// deleteFrom is DeleteFunc for the rest of the segment at start.
func (s *Store[K, V]) deleteFrom(sh *shard[K, V], start uint32, del func(K, V) bool) (sp span, deleted int) {
	var batch []removal[K, V]
	defer func() { s.announce(batch) }()
	sh.mu.Lock()
	defer sh.mu.Unlock()

	now := s.time.now()
	sp = sh.table.spanFrom(start)
	var emptied *segment[K, V]
	for p, e := range sh.table.within(sp) {
		if e.dead(now) {
			continue
		}
		if key := s.userKey(e); del(key, e.value) {
			c := cell[K, V]{store: s, shard: sh, key: key, now: now, held: e, place: p}
			c.voidLoad()
			c.apply(nil, erase)
			batch = c.removed.appendTo(batch)
			emptied = p.segment
			deleted++
		}
	}
	if emptied != nil {
		sh.table.shrink(emptied)
	}
	return sp, deleted
}

// Clear removes every entry and voids every load in flight. A snapshot sees all
// of a Clear or none of it. It holds up writers no longer in a large store than
// in a small one.
func (s *Store[K, V]) Clear() {
	var now instant
	cleared := make([]*table[K, V], len(s.shards))
	s.cut(func() {
		s.voidAllLoads()
		for i := range s.shards {
			sh := &s.shards[i]
			cleared[i] = sh.table.detach()
			sh.leaveToSnapshots(cleared[i])
		}
		if s.bounds != nil {
			s.bounds.reset(s)
		}
		// Read last: a lock-free Get may see an old table up to here.
		now = s.time.now()
	})
	if s.opts.OnRemove == nil {
		return
	}
	var entries []*entry[K, V]
	for _, t := range cleared {
		for _, seg := range t.byEarliest {
			for _, e := range seg.all() {
				entries = append(entries, e)
			}
		}
	}
	s.despitePanics(len(entries), func(i int) {
		e, cause := entries[i], Deleted
		if e.dead(now) {
			cause = Expired
		}
		s.opts.OnRemove(s.userKey(e), e.value, cause)
	})
}
