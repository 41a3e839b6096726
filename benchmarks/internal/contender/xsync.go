package contender

import (
	"time"

	"github.com/puzpuzpuz/xsync/v4"
)

// xsyncMap is a yardstick and no peer: a fast concurrent map plus one clock read, which never frees
// a dead entry.
type xsyncMap[K Key, V any] struct {
	entries *xsync.Map[K, expiring[V]]
	cfg     Config[V]
	start   time.Time
}

type expiring[V any] struct {
	value    V
	deadline time.Duration // since start
}

//nolint:unparam // the signature of Contender.New
func newXsync[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	return &xsyncMap[K, V]{xsync.NewMap[K, expiring[V]](), cfg, time.Now()}, nil
}

func (c *xsyncMap[K, V]) Get(key K) (V, bool) {
	e, ok := c.entries.Load(key)
	return e.value, ok && time.Since(c.start) < e.deadline
}

func (c *xsyncMap[K, V]) Set(key K, value V) {
	c.entries.Store(key, expiring[V]{value, time.Since(c.start) + c.cfg.ttl(value)})
}

func (c *xsyncMap[K, V]) Settle()       {}
func (c *xsyncMap[K, V]) Resident() int { return c.entries.Size() }
func (c *xsyncMap[K, V]) Close()        {}
