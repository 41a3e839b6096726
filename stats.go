package ttlstore

import (
	"math"
	"sync"
	"time"
)

// Stats describe a store. Counts of events run from its creation; times are on
// its clock. Beside concurrent calls the fields are not all from one instant.
type Stats struct {
	Hits   uint64 // calls of Get and GetOrLoad that found a live entry
	Misses uint64 // and those that did not

	ExpiredLazy   uint64 // dead entries removed by a call on their key
	ExpiredActive uint64 // dead entries removed by the reaper, or to make room
	Evicted       uint64 // live entries removed to keep a bound

	Loads      uint64 // calls of a loader, refreshes too
	LoadErrors uint64 // those that failed, panicked or timed out

	Resident        int   // entries in memory, dead ones too
	ExpiredResident int   // the dead among them
	Cost            int64 // the sum of Options.Cost over resident entries

	OpenSnapshots int // snapshots that are not closed, those of running saves too
	SnapshotSaved int // old entries kept for them, summed over the snapshots

	ReapCycles       uint64        // cycles of the reaper; in the background none runs while nothing is due
	ReapsOutOfBudget uint64        // those that ended with keys still due
	ReapTime         time.Duration // spent in all cycles, with their callbacks
	LongestReap      time.Duration // spent in the longest

	Saves         uint64    // attempts to save to a file
	SaveErrors    uint64    // those that failed
	LastSave      time.Time // when the last attempt was made; zero if there was none
	LastSaveError string    // why it failed; empty if it did not
	LastGoodSave  time.Time // when the last one that succeeded was made
}

// Stats returns the store's counts. Like [Store.Len] it looks only at entries
// that may have died since the reaper last ran, a few hundred under a lock at a time.
func (s *Store[K, V]) Stats() Stats {
	st := Stats{Loads: s.loader.loads.Load(), LoadErrors: s.loader.failed.Load()}
	st.Hits, st.Misses = s.lookups.sum()
	now := s.time.now()
	for i := range s.shards {
		sh := &s.shards[i]
		resident, dead := sh.census(now)
		st.Resident += resident
		st.ExpiredResident += dead
		locked(sh.mu.RLocker(), func() {
			st.ExpiredLazy += sh.removed.expiredLazy
			st.ExpiredActive += sh.removed.expiredActive
			st.Evicted += sh.removed.evicted
			st.OpenSnapshots = len(sh.views)
			for _, v := range sh.views {
				st.SnapshotSaved += v.held()
			}
		})
	}
	if s.bounds != nil {
		st.Cost = int64(min(s.bounds.totalCost.Load(), math.MaxInt64))
	}
	r, l := s.reaper, s.saves
	locked(&r.mu, func() {
		st.ReapCycles, st.ReapsOutOfBudget, st.ReapTime, st.LongestReap = r.cycles, r.outOfBudget, r.spent, r.longest
	})
	locked(&l.mu, func() {
		st.Saves, st.SaveErrors, st.LastSave, st.LastSaveError, st.LastGoodSave = l.saves, l.failed, l.last, l.lastError, l.lastGood
	})
	return st
}

type saveLog struct {
	mu             sync.Mutex // guards the rest
	saves, failed  uint64
	last, lastGood time.Time
	lastError      string
}

func (l *saveLog) note(at time.Time, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.saves++
	l.last, l.lastError = at, ""
	if err != nil {
		l.failed++
		l.lastError = err.Error()
	} else {
		l.lastGood = at
	}
}
