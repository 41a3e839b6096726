package contender

import "github.com/phuslu/lru"

// phusluCache reads a clock that ticks once a second, and rounds TTLs down to whole seconds.
type phusluCache[K Key, V any] struct {
	cache *lru.TTLCache[K, V]
	cfg   Config[V]
}

//nolint:unparam // the signature of Contender.New
func newPhuslu[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	return &phusluCache[K, V]{lru.NewTTLCache(cfg.capacity(), lru.WithSliding[K, V](cfg.Sliding)), cfg}, nil
}

func (c *phusluCache[K, V]) Get(key K) (V, bool) { return c.cache.Get(key) }
func (c *phusluCache[K, V]) Set(key K, value V)  { c.cache.Set(key, value, c.cfg.ttl(value)) }
func (c *phusluCache[K, V]) Settle()             {}
func (c *phusluCache[K, V]) Resident() int       { return c.cache.Len() }
func (c *phusluCache[K, V]) Close()              {}
