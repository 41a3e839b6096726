package contender

import "github.com/Yiling-J/theine-go"

// theineCache skips the clock for an entry with over 30 s to live. That cannot be turned off, and
// theine still counts as a peer with an exact clock.
type theineCache[K Key, V any] struct {
	cache *theine.Cache[K, V]
	cfg   Config[V]
}

func newTheine[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	cache, err := theine.NewBuilder[K, V](int64(cfg.capacity())).Build()
	return &theineCache[K, V]{cache, cfg}, err
}

func (c *theineCache[K, V]) Get(key K) (V, bool) { return c.cache.Get(key) }
func (c *theineCache[K, V]) Set(key K, value V)  { c.cache.SetWithTTL(key, value, 1, c.cfg.ttl(value)) }
func (c *theineCache[K, V]) Settle()             { c.cache.Wait() }
func (c *theineCache[K, V]) Resident() int       { return c.cache.Len() }
func (c *theineCache[K, V]) Close()              { c.cache.Close() }
