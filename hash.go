package ttlstore

import "hash/maphash"

// A hash is read in four parts, from the top:
//
//	24 bits  position: the segment within the table, and the order of scans
//	16 bits  the shard
//	16 bits  the home group within the segment
//	 8 bits  the tag
type hash uint64

const (
	positionBits = 24
	positions    = 1 << positionBits
	maxShards    = 1 << 16
)

func (h hash) position() uint32     { return uint32(h >> (64 - positionBits)) }
func (h hash) shard(shards int) int { return int(uint64(uint16(h>>24)) * uint64(shards) >> 16) }
func (h hash) home(groups int) int  { return int(uint64(uint16(h>>8)) * uint64(groups) >> 16) }
func (h hash) tag() uint64          { return uint64(h)&0x7f | 0x80 }

// A span is the positions from start up to, and without, end.
type span struct{ start, end uint32 }

var everywhere = span{0, positions}

func (s span) width() uint32     { return s.end - s.start }
func (s span) holds(h hash) bool { return s.start <= h.position() && h.position() < s.end }

type hasher[K comparable] struct {
	seed   maphash.Seed
	custom func(K) uint64
	packs  bool // short keys lie in their entries; see key.go
}

func (hs *hasher[K]) of(key K) hash {
	if hs.custom == nil {
		return hash(maphash.Comparable(hs.seed, key))
	}
	// SplitMix64's finaliser spreads a weak hash, such as the identity, over all four parts.
	h := hs.custom(key)
	h = (h ^ h>>30) * 0xbf58476d1ce4e5b9
	h = (h ^ h>>27) * 0x94d049bb133111eb
	return hash(h ^ h>>31)
}
