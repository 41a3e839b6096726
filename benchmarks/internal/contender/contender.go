// Package contender puts ttlstore and its peers behind one interface, each set up as its own
// documentation advises and with expiry on.
package contender

import (
	"io"
	"math"
	"slices"
	"time"
)

// Key is a key type that every generic contender accepts.
type Key interface{ string | int64 }

// Cache is what the benchmarks ask of every contender. Get and Set are one call into the library.
type Cache[K Key, V any] interface {
	Get(key K) (V, bool)
	// Set may drop the write, as some peers do under load. The benchmarks check what is held.
	Set(key K, value V)
	// Settle waits for writes that the cache applies in the background.
	Settle()
	// Resident counts the entries in memory, dead ones too.
	Resident() int
	Close()
}

// Scanner is a Cache that can visit all its entries, in the most consistent way that it offers.
type Scanner[K Key, V any] interface {
	Cache[K, V]
	Scan(visit func(K, V)) error
}

// Saver is a Cache that can be written to a stream and read back.
type Saver[K Key, V any] interface {
	Cache[K, V]
	Save(w io.Writer) error
	// Restore reads what Save wrote into a new cache that is set up like this one.
	Restore(r io.Reader) (Cache[K, V], error)
}

// Config describes the cache that a benchmark wants.
type Config[V any] struct {
	// Entries is how many entries the cache must hold.
	Entries int
	// Bounded makes Entries a limit. It needs a contender from [Bounded].
	Bounded bool
	// TTL is the life of every entry. With TTLOf, which then decides, it is the least life.
	TTL   time.Duration
	TTLOf func(V) time.Duration
	// Sliding restarts TTL at each hit. It needs a contender from [Sliding].
	Sliding bool
}

func (c *Config[V]) ttl(value V) time.Duration {
	if c.TTLOf != nil {
		return c.TTLOf(value)
	}
	return c.TTL
}

// limit is Entries for a bounded cache, and otherwise zero.
func (c *Config[V]) limit() int {
	if c.Bounded {
		return c.Entries
	}
	return 0
}

// capacity sizes the peers that cannot be unbounded. phuslu/lru divides it among up to 512 shards,
// so each shard gets five standard deviations to spare.
func (c *Config[V]) capacity() int {
	if c.Bounded {
		return c.Entries
	}
	return c.Entries + int(5*math.Sqrt(512*float64(c.Entries)))
}

// Contender is a named way to make a Cache.
type Contender[K Key, V any] struct {
	Name string
	New  func(Config[V]) (Cache[K, V], error)
}

// Generic lists the contenders that take any Key.
func Generic[K Key, V any]() []Contender[K, V] {
	return []Contender[K, V]{
		{"ttlstore", newStore[K, V]},
		{"otter", newOtter[K, V]},
		{"theine", newTheine[K, V]},
		{"ristretto", newRistretto[K, V]},
		{"ttlcache", newTTLCache[K, V]},
		{"phuslu", newPhuslu[K, V]},
		{"xsync", newXsync[K, V]},
	}
}

// All lists the contenders for string keys, on their default clocks.
func All[V any]() []Contender[string, V] {
	return append(Generic[string, V](), Contender[string, V]{"go-cache", newGoCache[V]})
}

// CachedClocks lists the contenders that have an option not to read the clock, with it on.
func CachedClocks[K Key, V any]() []Contender[K, V] {
	return []Contender[K, V]{
		{"cached-ttlstore", newCachedStore[K, V]},
		{"coarse-otter", newCoarseOtter[K, V]},
	}
}

// Bounded lists the contenders that can evict.
func Bounded[V any]() []Contender[string, V] {
	return Named[V]("ttlstore", "otter", "theine", "ristretto", "ttlcache", "phuslu")
}

// Sliding lists the contenders that have an idle timeout.
func Sliding[V any]() []Contender[string, V] {
	return Named[V]("ttlstore", "otter", "ttlcache", "phuslu")
}

// Reaping lists the contenders that free dead entries within a second or two. ristretto takes up to
// ten by design, and phuslu/lru and xsync never do.
func Reaping[V any]() []Contender[string, V] {
	return Named[V]("ttlstore", "otter", "theine", "ttlcache", "go-cache")
}

// Scanners lists the contenders that make a Scanner.
func Scanners() []Contender[string, int64] {
	return append(Named[int64]("ttlstore", "otter", "go-cache"), Contender[string, int64]{"buntdb", newBuntDB})
}

// Savers lists the contenders that make a Saver.
func Savers[V any]() []Contender[string, V] {
	return Named[V]("ttlstore", "go-cache")
}

// Named picks from [All].
func Named[V any](names ...string) []Contender[string, V] {
	return slices.DeleteFunc(All[V](), func(c Contender[string, V]) bool {
		return !slices.Contains(names, c.Name)
	})
}
