package contender

import (
	"time"

	"github.com/maypok86/otter/v2"
)

type otterCache[K Key, V any] struct {
	cache *otter.Cache[K, V]
	clock *otter.CoarseClock // nil with the exact clock
}

func newOtter[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	cache, err := otter.New(otterOptions[K](cfg))
	return &otterCache[K, V]{cache: cache}, err
}

func newCoarseOtter[K Key, V any](cfg Config[V]) (Cache[K, V], error) {
	clock := otter.NewCoarseClock(100 * time.Millisecond) // as often as ttlstore's cached clock ticks
	opts := otterOptions[K](cfg)
	opts.Clock = clock
	cache, err := otter.New(opts)
	return &otterCache[K, V]{cache, clock}, err
}

// otterOptions leaves statistics off, as otter does by default. ttlstore always counts.
func otterOptions[K Key, V any](cfg Config[V]) *otter.Options[K, V] {
	opts := &otter.Options[K, V]{MaximumSize: cfg.limit()}
	switch {
	case cfg.Sliding:
		opts.ExpiryCalculator = otter.ExpiryAccessing[K, V](cfg.TTL)
	case cfg.TTLOf != nil:
		opts.ExpiryCalculator = otter.ExpiryWritingFunc(func(e otter.Entry[K, V]) time.Duration {
			return cfg.TTLOf(e.Value)
		})
	default:
		opts.ExpiryCalculator = otter.ExpiryWriting[K, V](cfg.TTL)
	}
	return opts
}

func (c *otterCache[K, V]) Get(key K) (V, bool) { return c.cache.GetIfPresent(key) }
func (c *otterCache[K, V]) Set(key K, value V)  { c.cache.Set(key, value) }
func (c *otterCache[K, V]) Settle()             { c.cache.CleanUp() }
func (c *otterCache[K, V]) Resident() int       { return c.cache.EstimatedSize() }

func (c *otterCache[K, V]) Close() {
	c.cache.StopAllGoroutines()
	if c.clock != nil {
		c.clock.Stop()
	}
}

func (c *otterCache[K, V]) Scan(visit func(K, V)) error {
	for key, value := range c.cache.All() {
		visit(key, value)
	}
	return nil
}
