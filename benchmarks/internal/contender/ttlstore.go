package contender

import (
	"io"

	"github.com/ttlstore/ttlstore"
)

type store[K Key, V any] struct {
	store *ttlstore.Store[K, V]
	cfg   Config[V]
	opts  ttlstore.Options[K, V]
}

func newStore[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	return newStoreWith(cfg, ttlstore.Options[K, V]{})
}

func newCachedStore[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	return newStoreWith(cfg, ttlstore.Options[K, V]{CachedClock: true})
}

func newStoreWith[K Key, V any](cfg Config[V], opts ttlstore.Options[K, V]) (Cache[K, V], error) {
	opts.MaxEntries = cfg.limit()
	if cfg.Sliding {
		opts.IdleTimeout, cfg.TTL = cfg.TTL, ttlstore.NoExpiry
	}
	s, err := ttlstore.New(opts)
	return &store[K, V]{s, cfg, opts}, err
}

func (c *store[K, V]) Get(key K) (V, bool) { return c.store.Get(key) }
func (c *store[K, V]) Set(key K, value V)  { _ = c.store.Set(key, value, c.cfg.ttl(value)) }
func (c *store[K, V]) Settle()             {}
func (c *store[K, V]) Resident() int       { return c.store.Stats().Resident }
func (c *store[K, V]) Close()              { c.store.Close() }

func (c *store[K, V]) Scan(visit func(K, V)) error {
	for key, value := range c.store.All() {
		visit(key, value)
	}
	return nil
}

func (c *store[K, V]) Save(w io.Writer) error {
	snapshot := c.store.Snapshot()
	defer snapshot.Close()
	_, err := snapshot.WriteTo(w)
	return err
}

func (c *store[K, V]) Restore(r io.Reader) (Cache[K, V], error) {
	s, err := ttlstore.Restore(r, c.opts)
	return &store[K, V]{s, c.cfg, c.opts}, err
}
