package ttlstore

import (
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"
)

const historyKeys = 3

// A historyState is the whole store, so that a snapshot is checked across keys.
type historyState [historyKeys]struct {
	value int64 // zero: absent
	ticks int   // until it dies
}

// A historyStep says whether a finished call could have happened in a state, and what it left.
type historyStep func(*historyState) bool

// historyCall makes one random call and returns its meaning. Every write has
// the same ttl: a shorter one may count from the start of the call although the
// write shows only at its end, which no order of whole calls describes.
func historyCall(s *Store[int, int64], clk *fakeClock, random *rand.Rand, value int64) historyStep {
	const ttl = 2
	k := random.IntN(historyKeys)
	write := func(st *historyState) { st[k].value, st[k].ticks = value, ttl }
	switch random.IntN(10) {
	case 0, 1:
		_ = s.Set(k, value, ttl)
		return func(st *historyState) bool { write(st); return true }
	case 2:
		wrote, _ := s.SetIfAbsent(k, value, ttl)
		return func(st *historyState) bool {
			absent := st[k].value == 0
			if absent {
				write(st)
			}
			return wrote == absent
		}
	case 3:
		got, _ := s.Take(k)
		return func(st *historyState) bool {
			held := st[k].value
			st[k].value, st[k].ticks = 0, 0
			return got == held
		}
	case 4:
		e, _ := Incr(s, k, value, ttl)
		return func(st *historyState) bool {
			if st[k].value == 0 {
				write(st)
			} else {
				st[k].value += value
			}
			return e.Value == st[k].value
		}
	case 5:
		sn := s.Snapshot()
		return func(st *historyState) bool {
			for k := range st { // read long after the cut
				if got, _ := sn.Get(k); got != st[k].value {
					return false
				}
			}
			return true
		}
	case 6:
		s.Reap()
		return func(*historyState) bool { return true }
	case 7:
		// Between writes, for the same reason; reads go on.
		s.cut(func() { clk.Add(1) })
		return func(st *historyState) bool {
			for k := range st {
				if st[k].ticks = max(st[k].ticks-1, 0); st[k].ticks == 0 {
					st[k].value = 0
				}
			}
			return true
		}
	default:
		got, _ := s.Get(k)
		return func(st *historyState) bool { return got == st[k].value }
	}
}

func TestConcurrentHistoriesAreLinearizable(t *testing.T) {
	model := porcupine.Model{
		Init: func() any { return historyState{} },
		Step: func(state, step, _ any) (bool, any) {
			st := state.(historyState)
			return step.(historyStep)(&st), st
		},
	}
	seed := testSeed(t)
	for round := range uint64(fewerIfShort(60)) {
		s, clk := manualStore(t, Options[int, int64]{Shards: 1 + int(round%4)})
		var order atomic.Int64
		histories := make([][]porcupine.Operation, 4)
		together(len(histories), func(worker int) {
			random := rand.New(rand.NewPCG(seed+round, uint64(worker)))
			for range 200 {
				start := order.Add(1)
				if random.IntN(4) == 0 {
					runtime.Gosched() // so that calls overlap on few cores too
				}
				step := historyCall(s, clk, random, start)
				histories[worker] = append(histories[worker], porcupine.Operation{Input: step, Call: start, Return: order.Add(1)})
			}
		})
		require.NotEqual(t, porcupine.Illegal, porcupine.CheckOperationsTimeout(model, slices.Concat(histories...), time.Minute), "round %d", round)
	}
}
