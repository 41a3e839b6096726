package ttlstore

import (
	"reflect"
	"sync/atomic"
	"time"
	"unsafe"
)

// A layout says what follows each entry of one store in memory. An option's
// fields are allocated behind the entry only if the option is on, and are
// reached by offset.
type layout[K comparable, V any] struct {
	allocate       func() *entry[K, V]
	allocatePacked func() *entry[packedKey, V] // nil unless keys are strings
	plain          bool                        // nothing follows

	ttlEnd, idleEnd field // with IdleTimeout
	lastUse, cost   field // with a bound, which also puts links first; with Cost
	loadTime        field // with EarlyRefresh

	word wordKind
}

// A field is the offset of an optional int64 from its entry, or zero if the store has none.
type field uintptr

// links chain an entry into its shard's recency list.
type links[K comparable, V any] struct{ newer, older *entry[K, V] }

// A wordKind says whether one atomic store can replace a value, and which.
type wordKind uint8

const (
	notAWord wordKind = iota
	scalarWord
	pointerWord
)

func newLayout[K comparable, V any](opts *Options[K, V]) layout[K, V] {
	var l layout[K, V]
	start := unsafe.Sizeof(entry[K, V]{})
	if opts.bounded() {
		start += unsafe.Sizeof(links[K, V]{})
	}
	fields := 0
	add := func(f *field, needed bool) {
		if needed {
			*f = field(start) + field(8*fields)
			fields++
		}
	}
	add(&l.ttlEnd, opts.IdleTimeout > 0)
	add(&l.idleEnd, opts.IdleTimeout > 0)
	add(&l.lastUse, opts.bounded())
	add(&l.cost, opts.Cost != nil)
	add(&l.loadTime, opts.Load.EarlyRefresh > 0)
	l.allocate, l.plain = allocator[K, V](opts.bounded(), fields), fields == 0
	if canPack[K]() {
		l.allocatePacked = allocator[packedKey, V](opts.bounded(), fields)
	}

	switch t := reflect.TypeFor[V](); {
	case t.Kind() == reflect.Pointer:
		l.word = pointerWord
	case t.Size() == 8 && reflect.Int <= t.Kind() && t.Kind() <= reflect.Float64:
		l.word = scalarWord
	}
	return l
}

func allocator[K comparable, V any](linked bool, fields int) func() *entry[K, V] {
	if linked {
		return allocatorWith[K, V, links[K, V]](fields)
	}
	return allocatorWith[K, V, struct{}](fields)
}

func allocatorWith[K comparable, V, Links any](fields int) func() *entry[K, V] {
	return [...]func() *entry[K, V]{
		0: func() *entry[K, V] { return new(entry[K, V]) },
		1: allocateWith[K, V, Links, [1]atomic.Int64],
		2: allocateWith[K, V, Links, [2]atomic.Int64],
		3: allocateWith[K, V, Links, [3]atomic.Int64],
		4: allocateWith[K, V, Links, [4]atomic.Int64],
		5: allocateWith[K, V, Links, [5]atomic.Int64],
	}[fields]
}

// allocateWith has twenty instances for each type of store. Embedding the entry, or
// a comparable struct, would have the compiler write methods for them all.
func allocateWith[K comparable, V, Links, Fields any]() *entry[K, V] {
	return &new(struct {
		_     [0]func()
		entry entry[K, V]
		_     Links
		_     Fields
	}).entry
}

func (e *entry[K, V]) links() *links[K, V] {
	return (*links[K, V])(unsafe.Add(unsafe.Pointer(e), unsafe.Sizeof(*e)))
}

// get returns an optional field, or otherwise if the store has none.
func (e *entry[K, V]) get(f field, otherwise int64) int64 {
	if f == 0 {
		return otherwise
	}
	return (*atomic.Int64)(unsafe.Add(unsafe.Pointer(e), f)).Load()
}

func (e *entry[K, V]) set(f field, v int64) {
	// An atomic store is dear, and most writes leave most fields as they are.
	if e.get(f, v) != v {
		(*atomic.Int64)(unsafe.Add(unsafe.Pointer(e), f)).Store(v)
	}
}

func (l *layout[K, V]) newEntry(key K, d *draft[V]) *entry[K, V] {
	var e *entry[K, V]
	if l.allocatePacked != nil && fitsPacked(*textOf(&key)) {
		e = (*entry[K, V])(unsafe.Pointer(l.allocatePacked()))
		e.pack(*textOf(&key))
	} else {
		e = l.allocate()
		e.rawKey = key
	}
	e.value = d.value
	l.setLife(e, d)
	return e
}

// setLife writes all of d but the value.
func (l *layout[K, V]) setLife(e *entry[K, V], d *draft[V]) {
	if !l.plain {
		e.set(l.ttlEnd, int64(d.ttlEnd))
		e.set(l.idleEnd, int64(d.idleEnd))
		e.set(l.cost, d.cost)
		e.set(l.loadTime, int64(d.loadTime))
	}
	e.dies.Store(int64(d.deadline()))
}

// draftOf needs the shard's lock, or an entry that a snapshot has frozen.
func (l *layout[K, V]) draftOf(e *entry[K, V]) draft[V] {
	return draft[V]{
		value:    e.value,
		ttlEnd:   instant(e.get(l.ttlEnd, e.dies.Load())),
		idleEnd:  instant(e.get(l.idleEnd, int64(never))),
		cost:     e.get(l.cost, 0),
		loadTime: time.Duration(e.get(l.loadTime, 0)),
	}
}

// overwrite changes e in place if lock-free readers can bear it, which spares
// an allocation. They can if the deadline does not move back, and the value
// stays or is a single word. While both change the entry reads as dead, and
// that sends a reader to the lock.
func (l *layout[K, V]) overwrite(e *entry[K, V], d *draft[V], newValue bool) bool {
	if d.deadline() < e.deadline() || newValue && l.word == notAWord {
		return false
	}
	if newValue {
		if d.deadline() != e.deadline() {
			e.dies.Store(int64(longAgo))
		}
		if l.word == scalarWord {
			atomic.StoreUint64((*uint64)(unsafe.Pointer(&e.value)), *(*uint64)(unsafe.Pointer(&d.value)))
		} else {
			atomic.StorePointer((*unsafe.Pointer)(unsafe.Pointer(&e.value)), *(*unsafe.Pointer)(unsafe.Pointer(&d.value)))
		}
	}
	l.setLife(e, d)
	return true
}

// read returns a value and the deadline that goes with it, without a lock. If
// it met an overwrite, the deadline is longAgo.
func (l *layout[K, V]) read(e *entry[K, V]) (value V, deadline instant) {
	deadline = e.deadline()
	switch l.word {
	case notAWord:
		return e.value, deadline
	case scalarWord:
		*(*uint64)(unsafe.Pointer(&value)) = atomic.LoadUint64((*uint64)(unsafe.Pointer(&e.value)))
	case pointerWord:
		*(*unsafe.Pointer)(unsafe.Pointer(&value)) = atomic.LoadPointer((*unsafe.Pointer)(unsafe.Pointer(&e.value)))
	}
	if e.deadline() != deadline {
		deadline = longAgo
	}
	return value, deadline
}
