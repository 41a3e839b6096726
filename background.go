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

// A job is periodic background work. Its functions must not capture the store:
// the worker holds that weakly, so that a dropped store is collected.
type job[K comparable, V any] struct {
	period time.Duration
	run    func(*Store[K, V])

	// skip, if set, is asked first when the job falls due. Making a weak pointer
	// strong during a garbage collection saves the store from it, so a frequent
	// job must not do that for nothing.
	skip func(now instant) bool

	// horizon, if set, is kept ahead of the clock while the worker sleeps.
	horizon *atomic.Int64
}

// A worker is the goroutine of one job.
type worker struct {
	busy   atomic.Bool // it may be running user code
	exited chan struct{}
}

// start begins the background reaper.
func (s *Store[K, V]) start() {
	if s.opts.Reaper.Manual {
		return
	}
	r := s.reaper
	j := job[K, V]{
		period: s.opts.Reaper.Interval,
		run:    (*Store[K, V]).reapInBackground,
		skip: func(now instant) bool {
			idle := r.dueShard(0, now) < 0
			if idle {
				r.note(ReapResult{}, 0)
			}
			return idle
		},
	}
	if s.opts.CachedClock {
		j.horizon = &r.horizon
	}
	s.startWorker(j)
}

// every calls run each time the store's clock has moved on by period, until Close.
func (s *Store[K, V]) every(period time.Duration, run func(*Store[K, V])) {
	s.startWorker(job[K, V]{period: period, run: run})
}

func (s *Store[K, V]) startWorker(j job[K, V]) {
	w := &worker{exited: make(chan struct{})}
	s.workers = append(s.workers, w)
	dropped := new(atomic.Bool) // a cleanup runs outside any synctest bubble, so it may touch no channel
	runtime.AddCleanup(s, func(b *atomic.Bool) { b.Store(true) }, dropped)
	go j.work(w, weak.Make(s), s.time, s.time.now().plus(j.period), s.life.Done(), dropped)
}

func (j job[K, V]) work(w *worker, store weak.Pointer[Store[K, V]], clock timeline, next instant, closed <-chan struct{}, dropped *atomic.Bool) {
	defer close(w.exited)
	defer j.setHorizon(never - 1)
	timer := time.NewTimer(longestSleep)
	defer timer.Stop()
	for !dropped.Load() {
		now := clock.now()
		if next.passed(now) {
			// Work that was missed is not made up for: one run sees the whole jump.
			next = now.plus(j.period)
			if j.skip == nil || !j.skip(now) {
				j.runOnce(w, store)
				now = clock.now()
			}
		}
		j.setHorizon(min(now.plus(horizonMargin), never-1))
		if clock.system {
			timer.Reset(min(time.Duration(next-now), longestSleep))
		} else {
			timer.Reset(pollInjectedClock)
		}
		select {
		case <-closed:
			return
		case <-timer.C:
		}
	}
}

func (j job[K, V]) runOnce(w *worker, store weak.Pointer[Store[K, V]]) {
	j.setHorizon(never - 1) // a callback may block for any time
	w.busy.Store(true)
	defer w.busy.Store(false)
	if s := store.Value(); s != nil && !s.closed.Load() {
		// On a goroutine of its own, which a callback may end, as t.Fatal does.
		var wg sync.WaitGroup
		wg.Go(func() { s.guard(func() { j.run(s) }) })
		wg.Wait()
	}
}

func (j job[K, V]) setHorizon(t instant) {
	if j.horizon != nil {
		j.horizon.Store(int64(t))
	}
}

// awaitUnlessBusy follows the closing of the store. A worker that is not busy
// now will see that before it runs anything, and exit at once. A busy one may be
// the very goroutine that called Close.
func (w *worker) awaitUnlessBusy() {
	if !w.busy.Load() {
		<-w.exited
	}
}
