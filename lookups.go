package ttlstore

import (
	"math/bits"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"unsafe"
)

// lookupCounts counts hits and misses so that cores do not share a cache line.
//
// A goroutine's stripe follows from the address of its stack and a salt. If two
// that run at once do share a stripe, one soon loses a compare-and-swap, and
// changes its salt to move away. A sync.Pool would give each processor its own
// stripe outright, but made reads a fifth slower.
type lookupCounts struct {
	stripes []stripe
	shift   uint8 // 1<<(32-shift) is len(stripes)
	salts   [64]atomic.Uint32
}

type stripe struct {
	hits, misses atomic.Uint64
	_            [cacheLine - 16]byte
}

func newLookupCounts() *lookupCounts {
	stripeBits := bits.Len(uint(4*runtime.GOMAXPROCS(0) - 1))
	return &lookupCounts{stripes: make([]stripe, 1<<stripeBits), shift: uint8(32 - stripeBits)}
}

func (l *lookupCounts) count(hit bool) {
	const golden = 0x9e3779b1
	goroutine := uint32(uintptr(unsafe.Pointer(&hit))>>11) * golden // a stack has 2 KiB or more
	salt := &l.salts[goroutine>>26]
	st := &l.stripes[goroutine*(salt.Load()^golden)>>(l.shift&31)]
	n := &st.misses
	if hit {
		n = &st.hits
	}
	if old := n.Load(); !n.CompareAndSwap(old, old+1) {
		n.Add(1)
		salt.Store(rand.Uint32() &^ 1) // the multiplier stays odd
	}
}

func (l *lookupCounts) sum() (hits, misses uint64) {
	for i := range l.stripes {
		hits += l.stripes[i].hits.Load()
		misses += l.stripes[i].misses.Load()
	}
	return hits, misses
}
