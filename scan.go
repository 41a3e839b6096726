package ttlstore

import (
	"iter"
	"runtime"
	"slices"
)

// scan yields the snapshot's entries under no lock. They are safe to read: one
// that an open snapshot can see is replaced, never overwritten.
func (sn *Snapshot[K, V]) scan() iter.Seq[*entry[K, V]] {
	return func(yield func(*entry[K, V]) bool) {
		var b scanBatch[K, V]
		for i := range sn.views {
			for b.span = (span{}); b.span.end < positions; {
				sn.read(&sn.views[i], b.copyNext)
				for _, he := range b.atCut(sn.store.hasher, sn.cut.at) {
					sn.mustBeOpen()
					if !yield(he.entry) {
						return
					}
				}
			}
		}
		runtime.KeepAlive(sn)
	}
}

// A scanBatch is a span of one view. Only pointers are copied under the lock, in
// a few microseconds; the entries' cache misses come after it.
type scanBatch[K comparable, V any] struct {
	span        span
	live, saved []hashed[K, V] // of the segments that hold the span
	wider       bool           // the live segment reaches beyond the span
	savedKeys   *segment[K, V] // scratch
}

// copyNext moves on to the span that ends at the nearer end of a segment in either table.
func (b *scanBatch[K, V]) copyNext(v *view[K, V]) {
	b.span, b.live, b.saved = v.live.spanFrom(b.span.end), b.live[:0], b.saved[:0]
	if v.before != nil && v.before.count > 0 {
		s := v.before.segmentAt(b.span.start)
		b.span.end, b.saved = min(b.span.end, s.span.end), s.appendEntries(b.saved)
	}
	if v.live.count > 0 {
		s := v.live.segmentAt(b.span.start)
		b.wider, b.live = s.span != b.span, s.appendEntries(b.live)
	}
}

// atCut returns the span's entries at the cut: the saved ones, and the live ones
// whose key is not saved, without the dead.
func (b *scanBatch[K, V]) atCut(hs *hasher[K], cut instant) []hashed[K, V] {
	outside := func(he hashed[K, V]) bool { return !b.span.holds(he.hash) }
	b.saved = slices.DeleteFunc(hashAll(hs, b.saved), outside)
	if len(b.saved) > 0 || b.wider {
		if b.savedKeys == nil || len(b.saved) > capacity(len(b.savedKeys.groups)) {
			b.savedKeys = newSegment[K, V](everywhere, len(b.saved))
		}
		clear(b.savedKeys.groups)
		for _, he := range b.saved {
			b.savedKeys.insert(he.hash, he.entry)
		}
		b.live = slices.DeleteFunc(hashAll(hs, b.live), func(he hashed[K, V]) bool {
			saved, _ := b.savedKeys.find(hs, he.hash, he.entry.key(hs))
			return saved != nil || outside(he)
		})
		b.live = append(b.live, b.saved...)
	}
	return slices.DeleteFunc(b.live, func(he hashed[K, V]) bool { return he.entry.dead(cut) })
}
