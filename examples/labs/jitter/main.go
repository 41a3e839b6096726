// Jitter writes two million sessions in five minutes, and counts how many of
// them expire in each second half a day later, with and without Options.Jitter.
package main

import (
	"time"

	"github.com/ttlstore/ttlstore"
	"github.com/ttlstore/ttlstore/examples/labs/internal/lab"
)

const (
	fullScale = 2_000_000 // sessions
	loginRush = 5 * time.Minute
)

type policy struct {
	name   string
	ttl    time.Duration
	jitter float64
}

var policies = []policy{
	{"fixed 12 h", 12 * time.Hour, 0},
	// Jitter only shortens, so a spread around 12 h starts from its far end.
	{"11.5 to 12.5 h", 12*time.Hour + 30*time.Minute, 0.08},
}

// A wave is the expiries under one policy.
type wave struct {
	policy
	start     time.Duration // of the first second with an expiry, after the first write
	perSecond []int         // from then until the store is empty
}

func main() { lab.Main(runInFull) }

func runInFull() (report, error) { return run(fullScale) }

func run(sessions int) (report, error) {
	return lab.Each(policies, func(p policy) (wave, error) { return p.expire(sessions) })
}

func (p policy) expire(sessions int) (wave, error) {
	store, clock, err := lab.NewStore(ttlstore.Options[uint64, struct{}]{Jitter: p.jitter})
	if err != nil {
		return wave{}, err
	}
	defer store.Close()

	for id := range sessions {
		clock.Set(loginRush * time.Duration(id+1) / time.Duration(sessions))
		if err := store.Set(uint64(id), struct{}{}, p.ttl); err != nil {
			return wave{}, err
		}
	}

	w := wave{policy: p}
	for second := loginRush; store.Len() > 0; second += time.Second {
		clock.Set(second + time.Second)
		expired := store.Reap().Removed
		if expired == 0 && w.perSecond == nil {
			w.start = clock.Elapsed()
		} else {
			w.perSecond = append(w.perSecond, expired)
		}
	}
	return w, nil
}

func (w wave) length() time.Duration { return time.Duration(len(w.perSecond)) * time.Second }

func mean(counts []int) float64 {
	sum := 0
	for _, n := range counts {
		sum += n
	}
	return float64(sum) / float64(len(counts))
}
