package ttlstore

import (
	"fmt"
	"runtime/debug"
)

// A Cause tells [Options.OnRemove] why a value left the store.
type Cause uint8

// The zero Cause is none of these.
const (
	Expired   Cause = iota + 1 // its deadline had passed, whichever call removed it
	Deleted                    // by Delete, Take, DeleteFunc, Clear, OpRemove or a past SetUntil
	Replaced                   // by a write of its key
	Evicted                    // to keep within MaxEntries or MaxCost
	Discarded                  // a loader returned it, but it was never stored
)

// String returns the cause in lower case, such as "expired".
func (c Cause) String() string {
	if c < Expired || c > Discarded {
		return fmt.Sprintf("Cause(%d)", uint8(c))
	}
	return [...]string{"expired", "deleted", "replaced", "evicted", "discarded"}[c-Expired]
}

// A removal is a call of OnRemove that waits for the locks to be released.
type removal[K comparable, V any] struct {
	key   K
	value V
	cause Cause // zero: there is nothing to report
}

func (r removal[K, V]) appendTo(batch []removal[K, V]) []removal[K, V] {
	if r.cause == 0 {
		return batch
	}
	return append(batch, r)
}

type removalCounts struct{ expiredLazy, expiredActive, evicted uint64 }

// count notes that a change took a value out, and returns the cause.
func (n *removalCounts) count(how change, dead bool) Cause {
	switch {
	case how == reap:
		n.expiredActive++
		return Expired
	case dead:
		n.expiredLazy++
		return Expired
	case how == evict:
		n.evicted++
		return Evicted
	case how == erase:
		return Deleted
	default:
		return Replaced
	}
}

// announce hands a batch to OnRemove. No lock of a shard may be held.
func (s *Store[K, V]) announce(batch []removal[K, V]) {
	if len(batch) > 0 {
		s.despitePanics(len(batch), func(i int) { s.opts.OnRemove(batch[i].key, batch[i].value, batch[i].cause) })
	}
}

// despitePanics makes all n calls, since each value is owed its report. The
// first panic then goes on to the caller; later ones go to OnError.
func (s *Store[K, V]) despitePanics(n int, call func(i int)) {
	i := 0
	defer func() {
		for i++; i < n; i++ {
			s.guard(func() { call(i) })
		}
	}()
	for ; i < n; i++ {
		call(i)
	}
}

// guard runs user code that has no caller to panic to.
func (s *Store[K, V]) guard(f func()) {
	defer func() {
		if p := recover(); p != nil {
			s.report(panicError(p))
		}
	}()
	f()
}

// report hands err to OnError. If that panics too, only the log is left.
func (s *Store[K, V]) report(err error) {
	defer func() {
		if p := recover(); p != nil {
			logError(fmt.Errorf("%w; and in OnError: %w", err, panicError(p)))
		}
	}()
	s.opts.OnError(err)
}

// panicError is called while recovering, so that the stack is the panic's.
func panicError(p any) error {
	err, ok := p.(error)
	if !ok {
		err = fmt.Errorf("%v", p)
	}
	return fmt.Errorf("ttlstore: panic: %w\n%s", err, debug.Stack())
}
