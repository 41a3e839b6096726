package ttlstore

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"
	"weak"
)

const (
	// A worker arms no timer on an injected clock, because clock.Mock sleeps a
	// real millisecond per firing: a 12-hour jump would take minutes. It looks
	// at that clock this often in real time instead.
	pollInjectedClock = 2 * time.Millisecond

	// On the real clock a worker wakes at least this often, to notice that its
	// store was dropped and to move the horizon.
	longestSleep = time.Second

	// With CachedClock the horizon lies this far beyond the last tick. A tick
	// would have to be four seconds late for a Get to be wrong.
	horizonMargin = 5 * time.Second
)

// A job is background work that runs at ticks of the store's clock. Its
// functions must not capture the store, or a dropped one is never collected.
type job[K comparable, V any] struct {
	period time.Duration
	run    func(*Store[K, V])

	// due says from when there is work, and nudge that this time has moved back.
	// Ticks before it are slept through: ten wake-ups a second cost 0.17% of a
	// core, and each use of a weak pointer can save the store from a collection.
	due   func() instant
	nudge <-chan struct{}

	horizon *atomic.Int64 // if not nil, kept ahead of the clock while the worker sleeps
}

// A worker is the goroutine of one job.
type worker[K comparable, V any] struct {
	job[K, V]
	store   weak.Pointer[Store[K, V]]
	time    timeline
	closed  <-chan struct{}
	dropped atomic.Bool // no channel: a cleanup runs outside any synctest bubble
	busy    atomic.Bool // it may be running user code
	exited  chan struct{}
}

// start begins the background reaper.
func (s *Store[K, V]) start() {
	if s.opts.Reaper.Manual {
		return
	}
	j := job[K, V]{period: s.opts.Reaper.Interval, run: (*Store[K, V]).reapInBackground, due: s.reaper.earliest, nudge: s.reaper.nudge}
	if s.opts.CachedClock {
		j.horizon = &s.reaper.horizon
	}
	s.startWorker(j)
}

// every calls run each time the store's clock has moved on by period, until Close.
func (s *Store[K, V]) every(period time.Duration, run func(*Store[K, V])) {
	s.startWorker(job[K, V]{period: period, run: run, due: func() instant { return longAgo }})
}

func (s *Store[K, V]) startWorker(j job[K, V]) {
	w := &worker[K, V]{job: j, store: weak.Make(s), time: s.time, closed: s.life.Done(), exited: make(chan struct{})}
	s.workers = append(s.workers, w)
	runtime.AddCleanup(s, func(dropped *atomic.Bool) { dropped.Store(true) }, &w.dropped)
	go w.work(s.time.now().plus(j.period))
}

func (w *worker[K, V]) work(tick instant) {
	defer close(w.exited)
	defer w.setHorizon(noHorizon)
	timer := time.NewTimer(longestSleep)
	defer timer.Stop()
	for nudged := false; !w.dropped.Load(); {
		now := w.time.now()
		if tick.passed(now) {
			// Ticks that were missed are not made up for: one run sees the whole jump.
			tick = w.tickAfter(tick, now)
			if !nudged && w.due().passed(now) {
				w.runOnce()
				now = w.time.now()
			}
		}
		w.setHorizon(min(now.plus(horizonMargin), noHorizon))

		sleep, nudge := pollInjectedClock, (<-chan struct{})(nil)
		if w.time.system {
			wake := tick
			if due := w.due(); due > tick && !nudged { // one nudge a tick is enough
				wake, nudge = w.tickAfter(tick, due-1), w.nudge
			}
			sleep = min(time.Duration(wake-now), longestSleep)
		}
		timer.Reset(sleep)
		select {
		case <-w.closed:
			return
		case <-timer.C:
			nudged = false
		case <-nudge:
			nudged = true
		}
	}
}

// tickAfter returns the first tick after t, counting on from an earlier one.
func (w *worker[K, V]) tickAfter(tick, t instant) instant {
	return (t - (t-tick)%instant(w.period)).plus(w.period)
}

func (w *worker[K, V]) runOnce() {
	w.setHorizon(noHorizon) // a callback may block for any time
	w.busy.Store(true)
	defer w.busy.Store(false)
	if s := w.store.Value(); s != nil && !s.closed.Load() {
		// On a goroutine of its own, which a callback may end, as t.Fatal does.
		var wg sync.WaitGroup
		wg.Go(func() { s.guard(func() { w.run(s) }) })
		wg.Wait()
	}
}

func (w *worker[K, V]) setHorizon(t instant) {
	if w.horizon != nil {
		w.horizon.Store(int64(t))
	}
}

// awaitUnlessBusy follows the closing of the store. A worker that is not busy
// now will see that before it runs anything, and exit at once. A busy one may be
// waiting for the very callback that called Close.
func (w *worker[K, V]) awaitUnlessBusy() {
	if !w.busy.Load() {
		<-w.exited
	}
}
