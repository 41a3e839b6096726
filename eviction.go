package ttlstore

import "math"

// A debt is how far one write took the store beyond its bounds. Each writer
// evicts until it has paid its own debt, or the store is within its bounds. So
// they hold whenever no write is in flight, without a lock that all writers share.
type debt struct{ entries, cost int64 }

// evict pays a debt that a write to the given shard left, and adds the removals to batch.
func (s *Store[K, V]) evict(owed debt, own int, now instant, batch []removal[K, V]) []removal[K, V] {
	for s.bounds.stillOwes(owed) {
		if i := s.reaper.dueShard(own, now); i >= 0 {
			var swept ReapResult
			swept, batch = s.sweep(&s.shards[i], now, s.opts.Reaper.SampleSize, batch)
			owed.entries -= int64(swept.Removed)
		} else {
			batch = s.evictOldest(&owed, own, now).appendTo(batch)
		}
	}
	return batch
}

// evictOldest may find nothing to do, if other writers came between.
func (s *Store[K, V]) evictOldest(owed *debt, own int, now instant) removal[K, V] {
	b := s.bounds
	i, oldestUse := b.pickVictim(own)
	sh := &s.shards[i]
	sh.lock()
	defer sh.mu.Unlock()
	victim := sh.recency.oldest
	if victim == nil || victim.get(b.lastUse, 0) != oldestUse || !b.stillOwes(*owed) {
		return removal[K, V]{}
	}
	c := cell[K, V]{store: s, shard: sh, key: victim.key(s.hasher), now: now}
	c.held, c.place = sh.table.find(s.hasher.of(c.key), c.key)
	c.remove(evict)
	owed.entries--
	owed.cost = max(owed.cost-victim.get(b.cost, 0), 0)
	return c.removed
}

// pickVictim returns the shard with the oldest entry, and that entry's last use.
// The writer's own shard wins if it comes close, because its lock is at hand and
// writers then do not all queue for one shard.
func (b *bounds[K, V]) pickVictim(own int) (shard int, lastUse int64) {
	lastUse = math.MaxInt64
	for i := range b.oldest {
		if use := b.oldest[i].Load(); use < lastUse {
			shard, lastUse = i, use
		}
	}
	if use := b.oldest[own].Load(); use-lastUse < b.entries.Load()/closeShare {
		return own, use
	}
	return shard, lastUse
}
