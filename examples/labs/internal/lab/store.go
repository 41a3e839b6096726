package lab

import (
	"cmp"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/ttlstore/ttlstore"
)

const seed = 1

// NewStore makes a store that does the same on every run and every machine. It
// fixes all that opts would leave to chance, and leaves Reap to the caller.
func NewStore[V any](opts ttlstore.Options[uint64, V]) (*ttlstore.Store[uint64, V], *Clock, error) {
	now := new(Clock)
	opts.Clock = now
	opts.Rand = rand.NewPCG(seed, 0)
	opts.Hash = func(key uint64) uint64 { return key } // the store remixes it
	opts.Shards = cmp.Or(opts.Shards, 16)
	opts.Reaper.Manual = true
	store, err := ttlstore.New(opts)
	return store, now, err
}

// NewRand returns the same numbers on every call, and not those that the store draws.
func NewRand() *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// A Clock stands still until it is set. A lab sets it millions of times, and
// [clock.Mock] sleeps a real millisecond for each.
type Clock struct {
	clock.Clock // nil: a store needs timers only for Load.Timeout
	elapsed     atomic.Int64
}

// Set moves the clock to this long after its start.
func (c *Clock) Set(elapsed time.Duration) { c.elapsed.Store(int64(elapsed)) }

// Elapsed returns what was last set.
func (c *Clock) Elapsed() time.Duration { return time.Duration(c.elapsed.Load()) }

// Now counts from the Unix epoch.
func (c *Clock) Now() time.Time { return time.Unix(0, c.elapsed.Load()) }

// Since returns the time from t to Now.
func (c *Clock) Since(t time.Time) time.Duration {
	return c.Elapsed() - time.Duration(t.UnixNano())
}
