package ttlstore

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strconv"
	"testing"
	"time"
)

// These benchmarks measure the store alone; benchmarks/ sets it beside its peers.

func benchKeys(n int) []string {
	keys := make([]string, n)
	for i := range keys {
		keys[i] = "session:" + strconv.Itoa(i)
	}
	return keys
}

// filledStore is closed by the caller, so that a benchmark's stores do not pile up.
func filledStore(b *testing.B, opts Options[string, int64], keys []string) *Store[string, int64] {
	s, err := New(opts)
	if err != nil {
		b.Fatal(err)
	}
	for i, key := range keys {
		if err := s.Set(key, int64(i), time.Hour); err != nil {
			b.Fatal(err)
		}
	}
	return s
}

// benchCalls times call over 100,000 resident keys, serially and in parallel.
func benchCalls(b *testing.B, call func(s *Store[string, int64], key string) bool) {
	keys := benchKeys(100_000)
	s := filledStore(b, Options[string, int64]{}, keys)
	defer s.Close()
	loop := func(b *testing.B, next func() bool) {
		for i := rand.IntN(len(keys)); next(); i = (i + 7919) % len(keys) {
			if !call(s, keys[i]) {
				b.Error("the call failed")
			}
		}
	}
	b.Run("serial", func(b *testing.B) {
		b.ReportAllocs()
		left := b.N
		loop(b, func() bool { left--; return left >= 0 })
	})
	b.Run("parallel", func(b *testing.B) {
		b.ReportAllocs()
		b.RunParallel(func(pb *testing.PB) { loop(b, pb.Next) })
	})
}

func BenchmarkGet(b *testing.B) {
	benchCalls(b, func(s *Store[string, int64], key string) bool { _, ok := s.Get(key); return ok })
}

func BenchmarkSet(b *testing.B) {
	benchCalls(b, func(s *Store[string, int64], key string) bool { return s.Set(key, 1, time.Hour) == nil })
}

func BenchmarkDeleteAndSet(b *testing.B) {
	benchCalls(b, func(s *Store[string, int64], key string) bool { s.Delete(key); return s.Set(key, 1, time.Hour) == nil })
}

func BenchmarkIncr(b *testing.B) {
	benchCalls(b, func(s *Store[string, int64], key string) bool {
		_, err := Incr(s, key, 1, time.Hour)
		return err == nil
	})
}

// BenchmarkHeapPerEntry covers one doubling, and so every fill of a segment.
// The keys' text is not counted.
func BenchmarkHeapPerEntry(b *testing.B) {
	keys := benchKeys(2_000_000)
	for b.Loop() {
		var sum, worst, sizes float64
		for n := 1_000_000; n <= len(keys); n += 100_000 {
			before := liveHeap()
			s := filledStore(b, Options[string, int64]{}, keys[:n])
			perEntry := float64(liveHeap()-before) / float64(n)
			sum, worst, sizes = sum+perEntry, max(worst, perEntry), sizes+1
			_ = s.Close()
		}
		b.ReportMetric(sum/sizes, "B/entry")
		b.ReportMetric(worst, "worst-B/entry")
	}
}

func BenchmarkSnapshot(b *testing.B) {
	for _, n := range []int{10_000, 10_000_000} {
		for _, shards := range []int{16, 256} {
			b.Run(fmt.Sprintf("keys=%d/shards=%d", n, shards), func(b *testing.B) {
				s := filledStore(b, Options[string, int64]{Shards: shards}, benchKeys(n))
				defer s.Close()
				runtime.GC()
				for b.Loop() {
					s.Snapshot().Close()
				}
			})
		}
	}
}

func BenchmarkMillionExpireUnread(b *testing.B) {
	keys := benchKeys(1_000_000)
	for b.Loop() {
		b.StopTimer()
		clk, before := new(fakeClock), liveHeap()
		s := filledStore(b, Options[string, int64]{Clock: clk, Reaper: ReaperOptions{Manual: true}}, keys)
		full := liveHeap() - before
		clk.Add(time.Hour)
		b.StartTimer()
		if removed := s.Reap().Removed; removed != len(keys) {
			b.Fatalf("removed %d keys", removed)
		}
		b.StopTimer()
		b.ReportMetric(100*float64(liveHeap()-before)/float64(full), "%-heap-left")
		_ = s.Close()
		b.StartTimer()
	}
}
