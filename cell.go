package ttlstore

import (
	"fmt"
	"time"
)

// A cell is one key's place in a shard whose write lock is held. Every call
// that changes a key locks its cell, decides, and unlocks it; apply does the
// change, and unlock does what must wait until the lock is gone.
type cell[K comparable, V any] struct {
	store *Store[K, V]
	shard *shard[K, V]
	key   K
	hash  hash    // set only by lock
	now   instant // for a caller's change read under the lock, so that no dead entry is revived

	held  *entry[K, V] // dead or alive; nil if there is none
	place place[K, V]  // of held

	badKey  bool
	removed removal[K, V] // what apply took out, if anything
	owed    debt          // what apply added beyond the bounds
}

// lock returns with the key's shard locked.
func (c *cell[K, V]) lock(s *Store[K, V], key K) {
	c.lockOnly(s, key)
	c.now = s.time.now()
}

// lockWithWallTime is lock for calls that take or return a time.Time.
func (c *cell[K, V]) lockWithWallTime(s *Store[K, V], key K) moment {
	c.lockOnly(s, key)
	m := s.time.read()
	c.now = m.at
	return m
}

func (c *cell[K, V]) lockOnly(s *Store[K, V], key K) {
	// Hashing and comparing a key can panic, so both happen before the lock.
	c.store, c.key, c.hash, c.badKey = s, key, s.hasher.of(key), unequalToItself(key)
	c.shard = s.shardOf(c.hash)
	// Searching first keeps the cache misses out of the time that the lock is held.
	t := &c.shard.table
	if before := c.shard.lastBefore.Load(); before != nil {
		t.warmWith(before, c.hash)
	}
	c.held, c.place = t.find(c.hash, key)
	c.shard.lock()
	if c.held == nil || !t.stillHolds(c.place, c.held) {
		c.held, c.place = t.find(c.hash, key)
	}
}

var errNaNKey = fmt.Errorf("%w: it is not equal to itself, as with NaN", ErrInvalidKey)

func unequalToItself[K comparable](key K) bool {
	same := key
	return key != same
}

// unlock releases the shard, evicts what no longer fits, and tells OnRemove.
func (c *cell[K, V]) unlock() {
	c.shard.mu.Unlock()
	if c.owed != (debt{}) || c.removed.cause != 0 {
		c.finish()
	}
}

// finish evicts first, so that OnRemove finds the store within its bounds and
// cannot leave it beyond them.
func (c *cell[K, V]) finish() {
	s := c.store
	var buffer [2]removal[K, V]
	batch := c.removed.appendTo(buffer[:0])
	if c.owed != (debt{}) {
		batch = s.evict(c.owed, c.hash.shard(len(s.shards)), c.now, batch)
	}
	s.announce(batch)
}

func (c *cell[K, V]) live() bool { return c.held != nil && !c.held.dead(c.now) }

// entry returns the public form of what the key holds, or the zero Entry.
func (c *cell[K, V]) entry(m moment) Entry[K, V] {
	if !c.live() {
		return Entry[K, V]{}
	}
	return Entry[K, V]{Key: c.key, Value: c.held.value, Deadline: m.timeOf(c.held.deadline())}
}

func (c *cell[K, V]) checkKey() error {
	if c.badKey {
		return errNaNKey
	}
	return nil
}

// checkWritable is asked under the lock, so that the last save holds every accepted write.
func (c *cell[K, V]) checkWritable() error {
	if c.store.closed.Load() {
		return ErrClosed
	}
	return c.checkKey()
}

// ttlEnd turns a valid ttl into a deadline.
func (c *cell[K, V]) ttlEnd(ttl time.Duration) instant {
	return jittered(c.now, ttl, c.store.opts.Jitter, &c.shard.random)
}

// idleEnd is the idle deadline of an entry that is used now.
func (c *cell[K, V]) idleEnd() instant {
	if c.store.opts.IdleTimeout == 0 {
		return never
	}
	return c.now.plus(c.store.opts.IdleTimeout)
}

// write is a caller's write of a value.
func (c *cell[K, V]) write(value V, ttlEnd instant) error {
	return c.put(&draft[V]{value: value, ttlEnd: ttlEnd, idleEnd: c.idleEnd()}, rewrite)
}

// put stores d unless the store refuses it.
func (c *cell[K, V]) put(d *draft[V], how change) error {
	if err := c.checkWritable(); err != nil {
		return err
	}
	if opts := &c.store.opts; opts.Cost != nil {
		d.cost = max(opts.Cost(c.key, d.value), 0)
		if opts.MaxCost > 0 && d.cost > opts.MaxCost {
			return fmt.Errorf("%w: it costs %d, and MaxCost is %d", ErrTooLarge, d.cost, opts.MaxCost)
		}
	}
	c.voidLoad()
	c.apply(d, how)
	return nil
}

// retime is a caller's new ttl for a live entry.
func (c *cell[K, V]) retime(ttl time.Duration) {
	d := c.store.layout.draftOf(c.held)
	d.ttlEnd, d.idleEnd = c.ttlEnd(ttl), c.idleEnd()
	c.voidLoad()
	c.apply(&d, touch)
}

// hit is Get under the lock: it notes the use of a live entry, and removes a dead one.
func (c *cell[K, V]) hit() (value V, ok bool) {
	if !c.live() {
		c.remove(expire)
		return value, false
	}
	switch s := c.store; {
	case s.opts.IdleTimeout > 0:
		d := s.layout.draftOf(c.held)
		d.idleEnd = c.idleEnd()
		c.apply(&d, touch)
	case s.bounds != nil: // the entry itself stays as it is, so no snapshot need save it
		s.bounds.promote(&c.shard.recency, c.held, c.held)
	}
	return c.held.value, true
}

// delete is a caller's removal, which counts even if the key is absent.
func (c *cell[K, V]) delete() {
	c.voidLoad()
	c.remove(erase)
}

func (c *cell[K, V]) remove(how change) {
	if c.held != nil {
		c.apply(nil, how)
		c.shard.table.shrink(c.place.segment)
	}
}

// A change says why apply is called.
type change uint8

const (
	touch   change = iota // the same value with other deadlines; a use
	rewrite               // a new value; a use
	refresh               // a new value from the background; no use
	erase                 // a caller's removal
	expire                // a call met a dead entry
	reap                  // a sweep found a dead entry
	evict                 // a bound needs the room
)

// apply is the one way to change an entry: it makes the key hold next, or
// nothing if next is nil. It saves the old entry for open snapshots, keeps the
// deadline bounds, the recency list and the counts, and leaves the value that
// went out in c.removed. Only a cell that held nothing loses its place.
func (c *cell[K, V]) apply(next *draft[V], how change) {
	s, sh, old := c.store, c.shard, c.held
	frozen := len(sh.views) > 0 && sh.saveForSnapshots(c.key, old)

	var oldCost int64
	oldDeadline := never
	if old != nil {
		oldCost, oldDeadline = old.get(s.layout.cost, 0), old.deadline()
		if how != touch {
			c.noteRemoval(old.value, how, oldDeadline.passed(c.now))
		}
	}

	switch {
	case next == nil:
		sh.table.remove(c.place)
		c.held = nil
	case old == nil:
		c.held = s.layout.newEntry(c.key, next)
		sh.table.insert(c.hash, c.held)
	default:
		if frozen || !s.layout.overwrite(old, next, how != touch) {
			c.held = s.layout.newEntry(c.key, next)
			c.place.pointer().Store(c.held)
		}
		if next.deadline() < oldDeadline {
			sh.table.lowerDue(c.place, next.deadline())
		}
	}

	if s.bounds != nil {
		c.owed = s.bounds.account(&sh.recency, old, c.held, oldCost, how != refresh)
	}
	if next == nil && len(sh.views) > 0 {
		sh.dropAbsentMarks(c.key)
	}
	if checkInvariants {
		c.verify()
	}
}

func (c *cell[K, V]) noteRemoval(value V, how change, dead bool) {
	cause := c.shard.removed.count(how, dead)
	if c.store.opts.OnRemove == nil {
		return
	}
	c.removed = removal[K, V]{c.key, value, cause}
	if how == reap || how == evict { // the key came from the entry, not from a caller
		c.removed.key = c.store.hasher.forUser(c.key)
	}
}
