package contender

import (
	"io"
	"time"

	gocache "github.com/patrickmn/go-cache"
)

// janitorInterval has no default in go-cache. One second is the tick of otter and theine.
const janitorInterval = time.Second

type goCache[V any] struct {
	cache *gocache.Cache
	cfg   Config[V]
}

//nolint:unparam // the signature of Contender.New
func newGoCache[V any](cfg Config[V]) (Cache[string, V], error) { return openGoCache(cfg), nil }

func openGoCache[V any](cfg Config[V]) *goCache[V] {
	// The janitor scans every entry under the write lock. Where nothing expires during the run, it
	// is as rare as in go-cache's own example.
	interval := janitorInterval
	if cfg.TTL >= time.Minute {
		interval = 10 * time.Minute
	}
	return &goCache[V]{gocache.New(cfg.TTL, interval), cfg}
}

func (c *goCache[V]) Get(key string) (value V, ok bool) {
	if boxed, ok := c.cache.Get(key); ok {
		return boxed.(V), true
	}
	return value, false
}

func (c *goCache[V]) Set(key string, value V) { c.cache.Set(key, value, c.cfg.ttl(value)) }
func (c *goCache[V]) Settle()                 {}
func (c *goCache[V]) Resident() int           { return c.cache.ItemCount() }

// Close frees the entries now. Only a finalizer stops the janitor.
func (c *goCache[V]) Close() { c.cache.Flush() }

func (c *goCache[V]) Scan(visit func(string, V)) error {
	for key, item := range c.cache.Items() {
		visit(key, item.Object.(V))
	}
	return nil
}

func (c *goCache[V]) Save(w io.Writer) error { return c.cache.Save(w) }

func (c *goCache[V]) Restore(r io.Reader) (Cache[string, V], error) {
	restored := openGoCache(c.cfg)
	return restored, restored.cache.Load(r)
}
