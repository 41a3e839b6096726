package benchmarks

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

// yieldEvery is rare enough that the cold calls after a yield stay above the 99.9th percentile.
const yieldEvery = 4096

// latencies times calls that one goroutine makes back to back.
type latencies struct {
	histogram *hdrhistogram.Histogram
	start     time.Time
	calls     int
}

func newLatencies() *latencies {
	return &latencies{histogram: hdrhistogram.New(1, int64(time.Hour), 2), start: time.Now()}
}

// time makes the next call. It yields now and then, so that other goroutines get their turn
// between calls: otherwise the longest call of any cache would be the scheduler's 10 ms time slice.
func (l *latencies) time(call func(i int)) {
	if l.calls%yieldEvery == 0 {
		runtime.Gosched()
	}
	before := time.Since(l.start)
	call(l.calls)
	_ = l.histogram.RecordValue(int64(time.Since(l.start) - before)) // fails only beyond an hour
	l.calls++
}

func (l *latencies) longest() float64 { return float64(l.histogram.Max()) }
func (l *latencies) p999() float64    { return float64(l.histogram.ValueAtQuantile(99.9)) }

// beside times call over and over on another goroutine, from before task starts until it ends.
func beside(call func(i int), task func()) *latencies {
	l := newLatencies()
	var stop atomic.Bool
	var caller sync.WaitGroup
	started := make(chan struct{})
	caller.Go(func() {
		l.time(call)
		close(started)
		for !stop.Load() {
			l.time(call)
		}
	})
	defer caller.Wait()
	defer stop.Store(true)
	<-started
	task()
	return l
}

func nanoseconds(task func()) float64 {
	start := time.Now()
	task()
	return float64(time.Since(start))
}
