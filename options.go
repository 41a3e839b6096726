package ttlstore

import (
	"cmp"
	"fmt"
	"log/slog"
	"math"
	"math/rand/v2"
	"runtime"
	"time"

	"github.com/benbjohnson/clock"
)

// Options configure a [Store]. The zero value is a good store: unbounded, on
// the real clock, with a background reaper. An option that is off costs no
// memory, and no more time than a branch.
type Options[K comparable, V any] struct {
	// Clock is the source of all time: deadlines, budgets, timeouts and
	// periodic work. Nil means the real clock.
	Clock clock.Clock
	// Rand seeds all sampling and jitter, and is read only while the store is
	// made. Nil means a random seed.
	Rand rand.Source
	// Hash hashes a key; nil means [hash/maphash]. Together with Clock, Rand
	// and Shards it makes a run repeat exactly. It may run under a lock, so it
	// must be short and must not call the store. A poor one is slow but right.
	Hash func(K) uint64
	// Shards is the number of write locks, at most 65,536. Zero means 16 for
	// each of GOMAXPROCS, and no more than 256.
	Shards int
	// Reaper tunes the removal of dead entries that nobody reads.
	Reaper ReaperOptions

	// Jitter, in [0, 1), scales each ttl by a uniform factor in [1-Jitter, 1],
	// so that entries written together do not die together. It only shortens,
	// leaves at least 1 ns, and spares [NoExpiry] and [Store.SetUntil].
	Jitter float64
	// IdleTimeout makes an entry also die this long after its last use: a hit
	// or a write. Use never extends the ttl. Zero means no such limit.
	IdleTimeout time.Duration
	// CachedClock lets Get skip the clock when a deadline lies seconds beyond
	// the reaper's last tick. That is still exact unless the whole process is
	// frozen for seconds, as a paused VM or a serverless function is. It has no
	// effect with a Clock, a Manual reaper or an IdleTimeout.
	CachedClock bool

	// MaxEntries bounds the number of entries in the whole store. A write that
	// exceeds it evicts before it returns: dead entries first, then the least
	// recently used. The order is exact with one shard, and close to it
	// otherwise. Zero means no bound.
	MaxEntries int
	// MaxCost bounds the sum of Cost in the same way. An entry that alone costs
	// more is [ErrTooLarge], and evicts nothing. Zero means no bound.
	MaxCost int64
	// Cost weighs an entry when it is written; a negative cost counts as zero,
	// and the sum must fit an int64. It runs under a lock, so it must be short
	// and must not call the store.
	Cost func(K, V) int64

	// OnRemove is told once of each value that leaves the store, on the
	// goroutine that removed it and before that call returns. It runs under no
	// shard's lock, may call the store, and may be called concurrently. Close
	// reports nothing.
	OnRemove func(key K, value V, cause Cause)
	// OnError gets the failures that no caller waits for: a periodic save, a
	// background refresh, a panic in the background. Nil means [log/slog].
	OnError func(error)

	// Load tunes [Store.GetOrLoad].
	Load LoadOptions
	// Persist tunes snapshot files.
	Persist PersistOptions[K, V]
}

// ReaperOptions tune active expiry. They decide how soon a dead entry's memory
// is freed and OnRemove is told, never what a call sees.
type ReaperOptions struct {
	// Manual turns the background reaper off; the caller runs [Store.Reap].
	Manual bool
	// Interval is the time between cycles. Zero means 100 ms.
	Interval time.Duration
	// SampleSize is the number of keys in a sample, and so the most that are
	// examined under one hold of a lock. Zero means 20.
	SampleSize int
	// Threshold, in [0, 1], ends a cycle at a sample in which at most this share
	// was dead; 0.25 is Redis's classic rule. Zero means that a cycle goes on
	// until nothing is due.
	Threshold float64
	// Budget is the time that a cycle may take on the store's clock. Zero means
	// a quarter of Interval.
	Budget time.Duration
	// MaxExamined is the number of keys that a cycle may examine: a budget that
	// also holds under a fake clock. Zero means no cap.
	MaxExamined int
}

// LoadOptions tune [Store.GetOrLoad].
type LoadOptions struct {
	// RefreshBefore is a soft TTL: a hit this close to the end of its ttl is
	// served at once, and starts a refresh in the background. Zero means never.
	RefreshBefore time.Duration
	// EarlyRefresh is the beta of probabilistic early refresh (XFetch): a hit on
	// a loaded entry starts a refresh with a chance that grows as its ttl runs
	// out, and with the time that its load took. 1 is usual; zero means off.
	EarlyRefresh float64
	// ErrorTTL says how long to answer with a loader's error instead of loading
	// again. Nil, or a result that is not positive, means not at all. The 10,000
	// most recently used errors are kept.
	ErrorTTL func(error) time.Duration
	// Timeout, on the store's clock, cancels a load and fails its waiters with
	// [context.DeadlineExceeded]. Zero means no limit.
	Timeout time.Duration
}

// PersistOptions tune snapshot files.
type PersistOptions[K comparable, V any] struct {
	// Every is how often a store made by [Open] saves itself. Zero means a minute.
	Every time.Duration
	// Keys encodes keys. Nil means the default codec.
	Keys Codec[K]
	// Values encodes values. Nil means the default codec.
	Values Codec[V]
}

// A Codec turns keys or values into bytes and back. It runs under no shard's
// lock and may call the store, but not to save or close it; nor may an OnRemove
// that those calls set off.
type Codec[T any] interface {
	// Append appends the encoding of v to dst, and returns the extended slice.
	Append(dst []byte, v T) ([]byte, error)
	// Decode reads what one Append wrote. It must not keep src.
	Decode(src []byte) (T, error)
}

// check is written so that NaN fails every range.
func (o *Options[K, V]) check() error {
	const notNegative = "must not be negative"
	return cmp.Or(
		demand(0 <= o.Shards && o.Shards <= maxShards, "Shards", o.Shards, "must be from 0 to 65536"),
		demand(0 <= o.Jitter && o.Jitter < 1, "Jitter", o.Jitter, "must be at least 0 and below 1"),
		demand(o.IdleTimeout >= 0, "IdleTimeout", o.IdleTimeout, notNegative),
		demand(o.MaxEntries >= 0, "MaxEntries", o.MaxEntries, notNegative),
		demand(o.MaxCost >= 0, "MaxCost", o.MaxCost, notNegative),
		demand(o.MaxCost == 0 || o.Cost != nil, "MaxCost", o.MaxCost, "needs a Cost function"),
		demand(o.Reaper.Interval >= 0, "Reaper.Interval", o.Reaper.Interval, notNegative),
		demand(o.Reaper.SampleSize >= 0, "Reaper.SampleSize", o.Reaper.SampleSize, notNegative),
		demand(0 <= o.Reaper.Threshold && o.Reaper.Threshold <= 1, "Reaper.Threshold", o.Reaper.Threshold, "must be from 0 to 1"),
		demand(o.Reaper.Budget >= 0, "Reaper.Budget", o.Reaper.Budget, notNegative),
		demand(o.Reaper.MaxExamined >= 0, "Reaper.MaxExamined", o.Reaper.MaxExamined, notNegative),
		demand(o.Load.RefreshBefore >= 0, "Load.RefreshBefore", o.Load.RefreshBefore, notNegative),
		demand(0 <= o.Load.EarlyRefresh && o.Load.EarlyRefresh <= math.MaxFloat64, "Load.EarlyRefresh", o.Load.EarlyRefresh, "must be finite and not negative"),
		demand(o.Load.Timeout >= 0, "Load.Timeout", o.Load.Timeout, notNegative),
		demand(o.Persist.Every >= 0, "Persist.Every", o.Persist.Every, notNegative),
	)
}

func demand[T int | int64 | float64 | time.Duration](ok bool, option string, value T, rule string) error {
	if ok {
		return nil
	}
	return fmt.Errorf("ttlstore: option %s is %v, but %s", option, value, rule)
}

func (o *Options[K, V]) fillDefaults() {
	o.CachedClock = o.CachedClock && o.Clock == nil && !o.Reaper.Manual && o.IdleTimeout == 0
	if o.Clock == nil {
		o.Clock = clock.New()
	}
	if o.Rand == nil {
		o.Rand = rand.NewPCG(rand.Uint64(), rand.Uint64())
	}
	if o.OnError == nil {
		o.OnError = logError
	}
	o.Shards = cmp.Or(o.Shards, min(16*runtime.GOMAXPROCS(0), 256))
	o.Reaper.Interval = cmp.Or(o.Reaper.Interval, 100*time.Millisecond)
	o.Reaper.SampleSize = cmp.Or(o.Reaper.SampleSize, 20)
	o.Reaper.Budget = cmp.Or(o.Reaper.Budget, max(o.Reaper.Interval/4, 1))
	o.Reaper.MaxExamined = cmp.Or(o.Reaper.MaxExamined, math.MaxInt)
	o.Persist.Every = cmp.Or(o.Persist.Every, time.Minute)
}

// bounded is also true with Cost alone, which is summed for Stats.
func (o *Options[K, V]) bounded() bool { return o.MaxEntries > 0 || o.Cost != nil }

func logError(err error) { slog.Error("ttlstore: background work failed", "error", err) }
