package ttlstore

import (
	"context"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// A model is the contract with no thought for speed: a map of the live entries.
// Every value is written once, so it identifies its write.
type model struct {
	opts    Options[int, int]
	now     time.Time
	entries map[int]modelEntry
	uses    int
	owed    map[int]Cause // by value: what OnRemove has yet to be told
}

type modelEntry struct {
	value           int
	ttlEnd, idleEnd time.Time
	lastUse         int
}

var endOfTime = epoch.AddDate(1000, 0, 0)

func (m *model) after(ttl time.Duration) time.Time {
	if ttl == NoExpiry || ttl == 0 {
		return endOfTime
	}
	return m.now.Add(ttl)
}

func (m *model) entry(key int) (Entry[int, int], bool) {
	e, ok := m.entries[key]
	if !ok {
		return Entry[int, int]{}, false
	}
	deadline := slices.MinFunc([]time.Time{e.ttlEnd, e.idleEnd}, time.Time.Compare)
	if deadline.Equal(endOfTime) {
		deadline = time.Time{}
	}
	return Entry[int, int]{key, e.value, deadline}, true
}

func (m *model) all() map[int]Entry[int, int] {
	all := map[int]Entry[int, int]{}
	for key := range m.entries {
		all[key], _ = m.entry(key)
	}
	return all
}

func (m *model) advance(d time.Duration) {
	m.now = m.now.Add(d)
	for key, e := range m.entries {
		if !e.ttlEnd.After(m.now) || !e.idleEnd.After(m.now) {
			m.remove(key, Expired)
		}
	}
}

func (m *model) remove(key int, cause Cause) {
	if e, ok := m.entries[key]; ok {
		m.owed[e.value] = cause
		delete(m.entries, key)
	}
}

func (m *model) use(key int, ttlEnd time.Time) {
	if e, ok := m.entries[key]; ok {
		m.uses++
		m.entries[key] = modelEntry{e.value, ttlEnd, m.after(m.opts.IdleTimeout), m.uses}
	}
}

func (m *model) cost() (total int64) {
	for key, e := range m.entries {
		total += m.opts.Cost(key, e.value)
	}
	return total
}

func (m *model) write(key, value int, ttlEnd time.Time) error {
	if m.opts.MaxCost > 0 && m.opts.Cost(key, value) > m.opts.MaxCost {
		return ErrTooLarge
	}
	m.remove(key, Replaced)
	m.entries[key] = modelEntry{value: value}
	m.use(key, ttlEnd)
	for m.opts.MaxEntries > 0 && len(m.entries) > m.opts.MaxEntries || m.opts.MaxCost > 0 && m.cost() > m.opts.MaxCost {
		m.remove(slices.MinFunc(slices.Collect(maps.Keys(m.entries)), func(a, b int) int {
			return m.entries[a].lastUse - m.entries[b].lastUse
		}), Evicted)
	}
	return nil
}

// A modelRun drives a store and a model through the same random calls.
type modelRun struct {
	*testing.T
	random    *rand.Rand
	store     *Store[int, int]
	clock     *fakeClock
	model     model
	removals  removalLog[int, int]
	snapshots []modelSnapshot
	keys      int
	values    int
}

type modelSnapshot struct {
	snapshot *Snapshot[int, int]
	at       time.Time
	want     map[int]Entry[int, int]
}

func TestStoreAgreesWithModel(t *testing.T) {
	lumpyCost := func(_, value int) int64 { return int64(value%23) * int64(1+value%101/100*20) }
	for name, c := range map[string]struct {
		opts        Options[int, int]
		keys, steps int
	}{
		"default":           {Options[int, int]{}, 200, 30_000},
		"one shard":         {Options[int, int]{Shards: 1}, 8000, 60_000},
		"identity hash":     {Options[int, int]{Hash: identityHash, Shards: 3}, 8000, 30_000},
		"constant hash":     {Options[int, int]{Hash: constantHash}, 300, 10_000},
		"small samples":     {Options[int, int]{Reaper: ReaperOptions{SampleSize: 3, Threshold: 0.25, MaxExamined: 10}}, 500, 20_000},
		"idle timeout":      {Options[int, int]{IdleTimeout: 40 * time.Second}, 200, 20_000},
		"jitter":            {Options[int, int]{Jitter: 0.3}, 200, 20_000},
		"max entries":       {Options[int, int]{Shards: 1, MaxEntries: 30}, 100, 20_000},
		"max cost":          {Options[int, int]{Shards: 1, MaxCost: 300, Cost: lumpyCost}, 100, 20_000},
		"bound over shards": {Options[int, int]{Shards: 64, MaxEntries: 7}, 20, 20_000}, // too small to skip a use
		"everything": {Options[int, int]{
			Shards: 1, MaxEntries: 30, MaxCost: 300, Cost: lumpyCost, IdleTimeout: 40 * time.Second,
			Load: LoadOptions{EarlyRefresh: 1}, // loads take no time, so none refreshes early
		}, 100, 20_000},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := &modelRun{T: t, random: rand.New(rand.NewPCG(testSeed(t), 0)), keys: c.keys}
			r.model = model{opts: c.opts, now: epoch, entries: map[int]modelEntry{}, owed: map[int]Cause{}}
			c.opts.OnRemove = r.removals.add
			r.store, r.clock = manualStore(t, c.opts)
			for range fewerIfShort(c.steps) {
				if r.random.IntN(c.keys/10+10) == 0 {
					r.stepWhole()
				} else {
					r.stepKey(r.random.IntN(c.keys))
				}
				r.checkRemovals()
			}
			for _, sn := range r.snapshots {
				r.checkSnapshot(sn)
			}
			r.clear()
			r.checkRemovals()
			require.Empty(t, r.model.owed)
		})
	}
}

func (r *modelRun) randomTTL() time.Duration {
	if r.random.IntN(10) == 0 {
		return NoExpiry
	}
	return time.Duration(1+r.random.IntN(60)) * time.Second // whole seconds, so that the clock lands on deadlines
}

// ttlEnd predicts the end of a ttl just given to key. With jitter it checks the
// range of the store's choice, and takes that.
func (r *modelRun) ttlEnd(key int, ttl time.Duration) time.Time {
	e, ok := r.store.Peek(key)
	if !ok || r.model.opts.Jitter == 0 || ttl == NoExpiry {
		return r.model.after(ttl)
	}
	require.WithinRange(r, e.Deadline, r.model.after(time.Duration(float64(ttl)*(1-r.model.opts.Jitter))), r.model.after(ttl))
	return e.Deadline
}

func (r *modelRun) stepKey(key int) {
	s, m := r.store, &r.model
	r.values++
	value, ttl := r.values, r.randomTTL()
	old, found := m.entry(key)
	oldEnd := m.entries[key].ttlEnd

	switch r.random.IntN(14) {
	default:
		err := s.Set(key, value, ttl)
		require.ErrorIs(r, err, m.write(key, value, r.ttlEnd(key, ttl)))
	case 0, 1:
		got, ok := s.Get(key)
		require.True(r, ok == found && got == old.Value, "Get(%d) = %d, %v", key, got, ok)
		m.use(key, oldEnd)
	case 2:
		deadline := m.now.Add(time.Duration(r.random.IntN(40)-5) * time.Second)
		if err := s.SetUntil(key, value, deadline); deadline.After(m.now) {
			require.ErrorIs(r, err, m.write(key, value, deadline))
		} else {
			require.NoError(r, err)
			m.remove(key, Deleted)
		}
	case 3:
		wrote, err := s.SetIfAbsent(key, value, ttl)
		require.Equal(r, !found && err == nil, wrote)
		if !found {
			require.ErrorIs(r, err, m.write(key, value, r.ttlEnd(key, ttl)))
		}
	case 4:
		ok, err := s.SetTTL(key, ttl)
		require.True(r, ok == found && err == nil)
		m.use(key, r.ttlEnd(key, ttl))
	case 5:
		got, ok := s.Take(key)
		require.True(r, ok == found && got == old.Value, "Take(%d) = %d, %v", key, got, ok)
		m.remove(key, Deleted)
	case 6:
		require.Equal(r, found, s.Delete(key))
		m.remove(key, Deleted)
	case 7, 8:
		r.update(key, value, ttl, Op(r.random.IntN(5)))
	case 9:
		got, err := s.GetOrLoad(r.Context(), key, func(context.Context, int) (int, time.Duration, error) { return value, ttl, nil })
		require.NoError(r, err)
		if found {
			value = old.Value
			m.use(key, oldEnd)
		} else if m.write(key, value, r.ttlEnd(key, ttl)) != nil {
			m.owed[value] = Discarded
		}
		require.Equal(r, value, got)
	}

	want, wantOK := m.entry(key)
	if got, ok := s.Peek(key); got != want || ok != wantOK {
		r.Fatalf("Peek(%d) = %v, %v; want %v, %v", key, got, ok, want, wantOK)
	}
}

func (r *modelRun) update(key, value int, ttl time.Duration, op Op) {
	m := &r.model
	old, found := m.entry(key)
	var seen Entry[int, int]
	var seenFound bool
	got, err := r.store.Update(key, func(e Entry[int, int], ok bool) (int, time.Duration, Op) {
		seen, seenFound = e, ok
		return value, ttl, op
	})
	require.True(r, seen == old && seenFound == found, "Update(%d) saw %v, not %v", key, seen, old)

	var wantErr error
	switch {
	case op == OpWriteKeepTTL && found:
		wantErr = m.write(key, value, m.entries[key].ttlEnd)
	case op == OpWrite, op == OpWriteKeepTTL:
		wantErr = m.write(key, value, r.ttlEnd(key, ttl))
	case op == OpTouch:
		m.use(key, r.ttlEnd(key, ttl))
	case op == OpRemove:
		m.remove(key, Deleted)
	}
	require.ErrorIs(r, err, wantErr)
	want, _ := m.entry(key)
	require.Equal(r, want, got)
}

func (r *modelRun) stepWhole() {
	s, m := r.store, &r.model
	switch n := r.random.IntN(100); {
	case n < 40:
		d := time.Duration(r.random.IntN(6)) * time.Second
		if n < 2 {
			d *= 20
		}
		r.clock.Add(d)
		m.advance(d)
	case n < 60:
		s.Reap()
		if r.checkRemovals(); m.opts.Reaper.MaxExamined == 0 {
			require.Empty(r, m.owed)
		}
	case n < 85:
		r.snapshots = append(r.snapshots, modelSnapshot{s.Snapshot(), m.now, m.all()})
		if len(r.snapshots) > 4 {
			i := r.random.IntN(len(r.snapshots))
			r.checkSnapshot(r.snapshots[i])
			r.snapshots = slices.Delete(r.snapshots, i, i+1)
		}
	case n < 88:
		before, keep := len(m.entries), r.random.IntN(10)
		doomed := func(key, value int) bool { return (key+value)%10 >= keep }
		for key, e := range m.entries {
			if doomed(key, e.value) {
				m.remove(key, Deleted)
			}
		}
		require.Equal(r, before-len(m.entries), s.DeleteFunc(doomed))
	case n < 90:
		r.clear()
	default:
		st := s.Stats()
		require.Equal(r, len(m.entries), s.Len())
		require.Equal(r, len(m.entries), st.Resident-st.ExpiredResident)
		require.Len(r, m.owed, st.ExpiredResident)
		require.Len(r, r.snapshots, st.OpenSnapshots)
		require.NoError(r, recount(s))
	}
}

func (r *modelRun) clear() {
	r.store.Clear()
	for key := range r.model.entries {
		r.model.remove(key, Deleted)
	}
}

// checkRemovals lets only expiries be reported late.
func (r *modelRun) checkRemovals() {
	for _, got := range r.removals.drain() {
		if want := r.model.owed[got.value]; got.cause != want {
			r.Fatalf("OnRemove got %v, want the cause %v", got, want)
		}
		delete(r.model.owed, got.value)
	}
	if len(r.model.owed) < 20 {
		for value, cause := range r.model.owed {
			if cause != Expired {
				r.Fatalf("OnRemove was not told that %d was %v", value, cause)
			}
		}
	}
}

func (r *modelRun) checkSnapshot(sn modelSnapshot) {
	defer sn.snapshot.Close()
	require.Equal(r, sn.at, sn.snapshot.At())
	got := map[int]Entry[int, int]{}
	for e := range sn.snapshot.Entries() {
		got[e.Key] = e
	}
	if !maps.Equal(sn.want, got) {
		require.Equal(r, sn.want, got)
	}
	require.Equal(r, len(sn.want), sn.snapshot.Len())
	for key := range r.keys {
		want, wantOK := sn.want[key]
		if value, ok := sn.snapshot.Get(key); value != want.Value || ok != wantOK {
			r.Fatalf("the snapshot's Get(%d) = %d, %v; want %v", key, value, ok, want)
		}
	}
}
