package ttlstore

import (
	"sync/atomic"
	"time"
)

// An Entry is a key with its value and the time at which it dies.
type Entry[K comparable, V any] struct {
	Key   K
	Value V
	// Deadline is the first moment at which the entry is gone, or the zero time
	// for never. With [Options.IdleTimeout] it is the earlier of the two limits.
	Deadline time.Time
}

// An entry is what a table slot points to. Readers use it without a lock, so a
// write normally puts a new entry in the slot; see overwrite for the exception.
type entry[K comparable, V any] struct {
	dies   atomic.Int64 // the deadline
	value  V
	rawKey K // read it through key
}

func (e *entry[K, V]) deadline() instant { return instant(e.dies.Load()) }

func (e *entry[K, V]) dead(now instant) bool { return e.deadline().passed(now) }

// A draft is the content of an entry, with the fields of every option.
type draft[V any] struct {
	value    V
	ttlEnd   instant
	idleEnd  instant
	cost     int64
	loadTime time.Duration // how long its loader took
}

func (d *draft[V]) deadline() instant { return min(d.ttlEnd, d.idleEnd) }
