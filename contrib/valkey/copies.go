package ttlvalkey

import (
	"sync"
	"time"

	"github.com/ttlstore/ttlstore"
)

// copies is a node's local store, with the rule that keeps it true.
//
// A reply takes time to be decoded and stored, and the key's invalidation can arrive in between. The server sends
// only one, so a copy stored after it would stay stale. A reader therefore starts a watch before it sends its
// request. Dropping a key voids its watch, and a void watch stores nothing. Both happen under mu, so a copy is either
// stored before the drop, and removed by it, or not at all.
type copies[V any] struct {
	store *ttlstore.Store[string, V] // read with no lock, changed under mu

	mu      sync.Mutex
	watches map[string]*watch // those that are in use and not void
}

// A watch is shared by all who began to read a key since it was last dropped.
type watch struct {
	key    string
	users  int           // guarded by copies.mu
	voided chan struct{} // closed when the key is dropped
}

// watch must be paired with unwatch.
func (c *copies[V]) watch(key string) *watch {
	c.mu.Lock()
	defer c.mu.Unlock()
	w := c.watches[key]
	if w == nil {
		w = &watch{key: key, voided: make(chan struct{})}
		c.watches[key] = w
	}
	w.users++
	return w
}

func (c *copies[V]) unwatch(w *watch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if w.users--; w.users == 0 && c.watches[w.key] == w {
		delete(c.watches, w.key)
	}
}

// fill stores a copy, unless the key was dropped since w began.
func (c *copies[V]) fill(w *watch, value V, deadline time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.watches[w.key] == w {
		_ = c.store.SetUntil(w.key, value, deadline) // too large, or closed: the next read asks the server again
	}
}

func (c *copies[V]) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.Delete(key)
	if w := c.watches[key]; w != nil {
		close(w.voided)
		delete(c.watches, key)
	}
}

func (c *copies[V]) dropAll() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.store.Clear()
	for _, w := range c.watches {
		close(w.voided)
	}
	clear(c.watches)
}
