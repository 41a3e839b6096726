package ttlstore

import (
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"time"

	"github.com/benbjohnson/clock"
)

// NoExpiry is the ttl of an entry that stays until it is removed. So is any
// ttl that reaches more than 292 years past the store's creation.
const NoExpiry time.Duration = math.MaxInt64

// An instant is a monotonic time: nanoseconds since the store was made.
type instant int64

const (
	never   instant = math.MaxInt64
	longAgo instant = math.MinInt64
)

// passed is the one liveness test: an entry is dead at its deadline, not after it.
func (t instant) passed(now instant) bool { return t <= now }

// plus saturates instead of wrapping.
func (t instant) plus(d time.Duration) instant {
	switch sum := t + instant(d); {
	case d == NoExpiry, d > 0 && sum < t:
		return never
	case d < 0 && sum > t:
		return longAgo
	default:
		return sum
	}
}

// until is the inverse of plus, for a deadline that has not passed.
func (t instant) until(deadline instant) time.Duration {
	if deadline == never || deadline-t < 0 {
		return NoExpiry
	}
	return time.Duration(deadline - t)
}

func checkTTL(ttl time.Duration) error {
	if ttl <= 0 {
		return fmt.Errorf("%w: %v is not positive (NoExpiry keeps an entry for good)", ErrInvalidTTL, ttl)
	}
	return nil
}

// jittered returns the deadline ttl after now, with up to the given share of ttl taken off.
func jittered(now instant, ttl time.Duration, share float64, random *rand.PCG) instant {
	if share == 0 || now.plus(ttl) == never {
		return now.plus(ttl)
	}
	cut := time.Duration(float64(ttl) * share * uniform(random.Uint64()))
	return now.plus(max(ttl-cut, 1))
}

// uniform maps random bits to [0, 1).
func uniform(bits uint64) float64 { return float64(bits>>11) / (1 << 53) }

// A timeline turns readings of the injected clock into instants.
type timeline struct {
	clock  clock.Clock
	base   time.Time // instant zero; per store, because each synctest bubble has its own time
	system bool      // clock is the real one
}

func newTimeline(c clock.Clock) timeline {
	return timeline{clock: c, base: c.Now(), system: reflect.TypeOf(c) == reflect.TypeOf(clock.New())}
}

// now reads the monotonic clock alone, at half the price of a time.Now.
func (t *timeline) now() instant {
	if t.system {
		return instant(time.Since(t.base))
	}
	return min(instant(t.clock.Since(t.base)), never-1)
}

// A moment ties an instant to the wall time, to convert deadlines between the two.
type moment struct {
	at   instant
	time time.Time
}

// wallSlack is how far the wall clock may be from the monotonic one before it
// counts as stepped. The two are not read at once, so they never quite agree.
const wallSlack = time.Millisecond

// read returns the current moment. While the wall clock has not been stepped
// all moments lie on one line through base, so a deadline converts to the same
// time.Time on every call, and back without loss.
func (t *timeline) read() moment {
	var earliest, at instant
	var wall time.Time
	if t.system {
		wall = time.Now()
		at = instant(wall.Sub(t.base))
		earliest = at
	} else {
		earliest, wall, at = t.now(), t.clock.Now(), t.now()
	}
	elapsed := instant(wall.Round(0).Sub(t.base))
	if earliest.plus(-wallSlack) <= elapsed && elapsed <= at.plus(wallSlack) {
		wall = t.base.Add(time.Duration(at))
	}
	return moment{at: at, time: wall}
}

// timeOf converts a deadline that has not passed; never is the zero time.
func (m moment) timeOf(deadline instant) time.Time {
	if deadline == never {
		return time.Time{}
	}
	return m.time.Add(m.at.until(deadline))
}

// instantOf is the inverse of timeOf.
func (m moment) instantOf(deadline time.Time) instant {
	if deadline.IsZero() {
		return never
	}
	return m.at.plus(deadline.Sub(m.time))
}
