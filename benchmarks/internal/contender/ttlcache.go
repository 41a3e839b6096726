package contender

import (
	"runtime"

	"github.com/jellydator/ttlcache/v3"
)

type ttlCache[K Key, V any] struct {
	cache   *ttlcache.Cache[K, V]
	cfg     Config[V]
	stopped chan struct{}
}

//nolint:unparam // the signature of Contender.New
func newTTLCache[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	opts := []ttlcache.Option[K, V]{ttlcache.WithCapacity[K, V](uint64(cfg.limit()))}
	if !cfg.Sliding {
		opts = append(opts, ttlcache.WithDisableTouchOnHit[K, V]())
	}
	c := &ttlCache[K, V]{ttlcache.New(opts...), cfg, make(chan struct{})}
	go func() {
		c.cache.Start()
		close(c.stopped)
	}()
	return c, nil
}

func (c *ttlCache[K, V]) Get(key K) (value V, ok bool) {
	if item := c.cache.Get(key); item != nil {
		return item.Value(), true
	}
	return value, false
}

func (c *ttlCache[K, V]) Set(key K, value V) { c.cache.Set(key, value, c.cfg.ttl(value)) }
func (c *ttlCache[K, V]) Settle()            {}

// Resident goes by the metrics because Len leaves dead entries out.
func (c *ttlCache[K, V]) Resident() int {
	m := c.cache.Metrics()
	return int(m.Insertions - m.Evictions)
}

// Close repeats Stop, which does nothing until Start has begun.
func (c *ttlCache[K, V]) Close() {
	for {
		c.cache.Stop()
		select {
		case <-c.stopped:
			return
		default:
			runtime.Gosched()
		}
	}
}
