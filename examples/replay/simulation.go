package main

import (
	"cmp"
	"strings"
	"time"

	"github.com/benbjohnson/clock"

	"github.com/ttlstore/ttlstore"
)

// reapInterval is the default interval of the background reaper, which the simulation stands in for.
const reapInterval = 100 * time.Millisecond

var origin = time.Unix(0, 0)

// simulatedClock is set by hand. A clock.Mock would sleep a real millisecond at every step.
type simulatedClock struct {
	clock.Clock // for timers, which a store with a manual reaper has no use for
	now         time.Time
}

func (c *simulatedClock) Now() time.Time                  { return c.now }
func (c *simulatedClock) Since(t time.Time) time.Duration { return c.now.Sub(t) }
func (c *simulatedClock) Until(t time.Time) time.Duration { return t.Sub(c.now) }

type report struct {
	span         time.Duration
	hits, misses int
	peakResident int // dead entries too
	peakExpired  int
}

type simulation struct {
	report
	store    *ttlstore.Store[string, struct{}]
	clock    *simulatedClock
	ttl      time.Duration
	resident int
	// cycles are the reaper's coming ticks that follow a deadline, in order. The others would find
	// nothing, so a quiet year takes no time.
	cycles []time.Time
}

func newSimulation(ttl time.Duration, maxEntries int) (sim *simulation, err error) {
	sim = &simulation{clock: &simulatedClock{clock.New(), origin}, ttl: cmp.Or(ttl, ttlstore.NoExpiry)}
	sim.store, err = ttlstore.New(ttlstore.Options[string, struct{}]{
		Clock:      sim.clock,
		Reaper:     ttlstore.ReaperOptions{Manual: true},
		MaxEntries: maxEntries,
		Shards:     1, // makes the eviction order exact
		OnRemove:   func(string, struct{}, ttlstore.Cause) { sim.resident-- },
	})
	return sim, err
}

// request serves a request made this long after the first.
func (s *simulation) request(at time.Duration, key string) error {
	s.advance(origin.Add(at))
	s.span = at
	if _, ok := s.store.Get(key); ok {
		s.hits++
		return nil
	}
	s.misses++
	// The clone lets go of the rest of the row.
	if err := s.store.Set(strings.Clone(key), struct{}{}, s.ttl); err != nil {
		return err
	}
	s.resident++
	s.peakResident = max(s.peakResident, s.resident)

	cycle := tickAfter(s.clock.now.Add(s.ttl))
	if n := len(s.cycles); s.ttl != ttlstore.NoExpiry && (n == 0 || cycle.After(s.cycles[n-1])) {
		s.cycles = append(s.cycles, cycle)
	}
	return nil
}

// advance moves the clock, and runs the reaper on the way. It counts the dead twice in each of the
// reaper's intervals: before the first request can remove any, and at the end.
func (s *simulation) advance(to time.Time) {
	newInterval := !to.Before(tickAfter(s.clock.now))
	for len(s.cycles) > 0 && !s.cycles[0].After(to) {
		// Just short of the tick, so that an entry that dies on it waits a whole interval. A real
		// reaper does not tick in time with a log's whole seconds.
		s.clock.now, s.cycles = s.cycles[0].Add(-time.Nanosecond), s.cycles[1:]
		s.peakExpired = max(s.peakExpired, s.store.Reap().Removed)
	}
	s.clock.now = to
	if newInterval {
		s.peakExpired = max(s.peakExpired, s.store.Stats().ExpiredResident)
	}
}

func tickAfter(t time.Time) time.Time { return t.Truncate(reapInterval).Add(reapInterval) }
