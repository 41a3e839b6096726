package contender

import "github.com/dgraph-io/ristretto/v2"

type ristrettoCache[K Key, V any] struct {
	cache *ristretto.Cache[K, V]
	cfg   Config[V]
}

func newRistretto[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	cache, err := ristretto.NewCache(&ristretto.Config[K, V]{
		NumCounters:        10 * int64(cfg.Entries),
		MaxCost:            int64(cfg.capacity()),
		BufferItems:        64,
		IgnoreInternalCost: true, // so that cost counts entries
	})
	return &ristrettoCache[K, V]{cache, cfg}, err
}

func (c *ristrettoCache[K, V]) Get(key K) (V, bool) { return c.cache.Get(key) }
func (c *ristrettoCache[K, V]) Set(key K, value V) {
	c.cache.SetWithTTL(key, value, 1, c.cfg.ttl(value))
}
func (c *ristrettoCache[K, V]) Settle() { c.cache.Wait() }
func (c *ristrettoCache[K, V]) Resident() int {
	return int(c.cache.MaxCost() - c.cache.RemainingCost())
}
func (c *ristrettoCache[K, V]) Close() { c.cache.Close() }
