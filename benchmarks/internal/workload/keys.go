// Package workload makes the keys and request orders of the benchmarks, the same on every run.
package workload

import (
	"encoding/binary"
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
)

// KeyWidth is the usual and the least length of a string key, in bytes.
const KeyWidth = 16

// Int returns the integer key with the given id. Distinct ids give distinct, scattered keys.
func Int(id int) int64 { return int64(uint64(id+1) * 0x9e3779b97f4a7c15) }

// Ints returns the integer key of each id.
func Ints(ids []int) []int64 {
	keys := make([]int64, len(ids))
	for i, id := range ids {
		keys[i] = Int(id)
	}
	return keys
}

// Text holds string keys of one width end to end, so that the collector has one object to mark and
// a walk through them reads memory in order.
type Text struct {
	text  string
	width int
}

// NewText spells the key of each id in width bytes, at least KeyWidth.
func NewText(ids []int, width int) Text {
	var text strings.Builder
	text.Grow(len(ids) * width)
	key := []byte(strings.Repeat("k", width))
	var raw [8]byte
	for _, id := range ids {
		binary.BigEndian.PutUint64(raw[:], uint64(Int(id)))
		hex.Encode(key[width-KeyWidth:], raw[:])
		text.Write(key)
	}
	return Text{text.String(), width}
}

// Keys returns n distinct keys of the usual width.
func Keys(n int) Text { return NewText(InOrder(n), KeyWidth) }

// Len counts the keys.
func (t Text) Len() int { return len(t.text) / t.width }

// At returns key i without allocating.
func (t Text) At(i int) string { return t.text[i*t.width : (i+1)*t.width] }

// Strings returns every key.
func (t Text) Strings() []string {
	keys := make([]string, t.Len())
	for i := range keys {
		keys[i] = t.At(i)
	}
	return keys
}

// InOrder returns the ids below n.
func InOrder(n int) []int {
	ids := make([]int, n)
	for i := range ids {
		ids[i] = i
	}
	return ids
}

// Uniform returns each id below n once, shuffled.
func Uniform(n int) []int { return seeded().Perm(n) }

// Zipf draws a million ids below n, the one of rank r with a weight of 1/r^alpha. Unlike
// [rand.Zipf] it takes an alpha below 1. Ranks are shuffled, so hot keys are not neighbours in memory.
func Zipf(n int, alpha float64) []int {
	cumulative := make([]float64, n)
	total := 0.0
	for rank := range cumulative {
		total += math.Pow(float64(rank+1), -alpha)
		cumulative[rank] = total
	}
	rng := seeded()
	idOfRank := rng.Perm(n)
	ids := make([]int, 1_000_000)
	for i := range ids {
		rank, _ := slices.BinarySearch(cumulative, rng.Float64()*total)
		ids[i] = idOfRank[rank]
	}
	return ids
}

func seeded() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }
