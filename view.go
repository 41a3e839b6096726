package ttlstore

// A view is one shard's part of a snapshot. The shard's lock guards it.
type view[K comparable, V any] struct {
	shard  *shard[K, V]
	at     instant
	live   *table[K, V] // the shard's table, or what a Clear left of it; nil once released
	before *table[K, V] // nil until needed. An entry that is dead at the cut marks an absent key
}

func (v *view[K, V]) saved(h hash, key K) (*entry[K, V], place[K, V]) {
	if v.before == nil {
		return nil, place[K, V]{}
	}
	return v.before.find(h, key)
}

// following reports whether changes to the shard still reach v.live.
func (v *view[K, V]) following() bool { return v.live == &v.shard.table }

// held returns the number of entries that the view keeps and the store no longer does.
func (v *view[K, V]) held() (n int) {
	if v.before != nil {
		n = v.before.count
	}
	if !v.following() {
		n += v.live.count
	}
	return n
}

// saveForSnapshots precedes each change of a key, whose entry is old or nil. It
// reports whether a snapshot now holds old, which must then stay as it is.
func (sh *shard[K, V]) saveForSnapshots(key K, old *entry[K, V]) (frozen bool) {
	h := sh.table.hasher.of(key)
	for _, v := range sh.views {
		if !v.following() {
			continue
		}
		if saved, _ := v.saved(h, key); saved != nil {
			frozen = frozen || saved == old
			continue
		}
		if v.before == nil {
			v.before = &table[K, V]{hasher: sh.table.hasher}
			sh.lastBefore.Store(v.before)
		}
		if old == nil {
			absent := &entry[K, V]{rawKey: key}
			absent.dies.Store(int64(longAgo))
			v.before.insert(h, absent)
		} else {
			v.before.insert(h, old)
			frozen = true
		}
	}
	return frozen
}

// dropAbsentMarks follows the removal of a key. If it was absent at a cut too,
// the live table tells that snapshot so; a mark kept for every short-lived key
// would grow the snapshot without end.
func (sh *shard[K, V]) dropAbsentMarks(key K) {
	h := sh.table.hasher.of(key)
	for _, v := range sh.views {
		if saved, p := v.saved(h, key); saved != nil && saved.dead(v.at) && v.following() {
			v.before.remove(p)
			v.before.shrink(p.segment)
		}
	}
}

// leaveToSnapshots follows a Clear: they go on reading the table that it detached.
func (sh *shard[K, V]) leaveToSnapshots(cleared *table[K, V]) {
	for _, v := range sh.views {
		if v.following() {
			v.live = cleared
		}
	}
}
