package ttlstore

import (
	"fmt"
	"time"

	"golang.org/x/exp/constraints"
)

// An Op is what the function given to [Store.Update] wants done with the value
// and the ttl that it returns.
type Op uint8

const (
	// OpKeep changes nothing, and does not count as use.
	OpKeep Op = iota
	// OpWrite stores the value with the ttl.
	OpWrite
	// OpWriteKeepTTL stores the value. A live key keeps its deadline; a new one gets the ttl.
	OpWriteKeepTTL
	// OpTouch gives a live key the ttl and keeps its value. It does nothing to an absent key.
	OpTouch
	// OpRemove deletes the key.
	OpRemove
)

// Update reads and changes a key in one atomic step. It calls fn once, with the
// live entry or with the zero Entry and false, and carries out the [Op] that fn
// returns. fn runs under a lock: it must be short and must not call the store.
//
// Update returns the entry that the key then holds, or the zero Entry. Its
// errors are those of [Store.Set]; the ttl is checked only if the Op uses it.
func (s *Store[K, V]) Update(key K, fn func(old Entry[K, V], found bool) (V, time.Duration, Op)) (Entry[K, V], error) {
	var c cell[K, V]
	m := c.lockWithWallTime(s, key)
	defer c.unlock()
	if err := c.checkKey(); err != nil {
		return Entry[K, V]{}, err
	}
	err := c.carryOut(fn(c.entry(m), c.live()))
	return c.entry(m), err
}

// Incr adds delta to a key's number and returns the new entry. An absent key
// counts from zero and gets the ttl; a live one keeps its deadline, which makes
// a fixed window. An integer sum that would wrap is [ErrOverflow] and changes
// nothing. Other errors are those of [Store.Update].
func Incr[K comparable, N constraints.Integer | constraints.Float](s *Store[K, N], key K, delta N, ttl time.Duration) (Entry[K, N], error) {
	var c cell[K, N]
	m := c.lockWithWallTime(s, key)
	defer c.unlock()
	var old N
	if c.live() {
		old = c.held.value
	}
	sum := old + delta
	if delta > 0 && sum < old || delta < 0 && sum > old {
		return c.entry(m), fmt.Errorf("%w: %v + %v", ErrOverflow, old, delta)
	}
	err := c.carryOut(sum, ttl, OpWriteKeepTTL)
	return c.entry(m), err
}

func (c *cell[K, V]) carryOut(value V, ttl time.Duration, op Op) error {
	switch {
	case op == OpKeep, op == OpTouch && !c.live():
		return nil
	case op == OpRemove:
		c.delete()
		return nil
	case op == OpWriteKeepTTL && c.live():
		return c.write(value, c.store.layout.draftOf(c.held).ttlEnd)
	case op > OpRemove:
		return fmt.Errorf("ttlstore: Update's function returned the unknown Op %d", op)
	}
	if err := checkTTL(ttl); err != nil {
		return err
	}
	if op != OpTouch {
		return c.write(value, c.ttlEnd(ttl))
	}
	if err := c.checkWritable(); err != nil {
		return err
	}
	c.retime(ttl)
	return nil
}
