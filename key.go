package ttlstore

import (
	"encoding/binary"
	"reflect"
	"strings"
	"unsafe"
)

// A lookup is three cache misses in a row: the group, the entry and the key's
// text. A string of up to 16 bytes saves the third, and an object, by lying in
// the entry where its header would be. Among a million keys, reads and writes are
// then 30 to 50% faster.
//
// The last of those 16 bytes tells the two apart. In a header it is the top byte
// of the length, and so zero. In a packed key it is the length plus one, or, if
// larger than that can be, the last byte of a key that fills all 16.
//
// An entry with a packed key is allocated as an entry[packedKey, V], so that the
// collector sees no pointer there. Its key must never be read as a K.
type packedKey [2]uint64

const packedBytes = 16

// canPack reports whether K is a string whose header is laid out as above.
func canPack[K comparable]() bool {
	t := reflect.TypeFor[K]()
	return t.Kind() == reflect.String && t.Size() == packedBytes && binary.NativeEndian.Uint16([]byte{1, 0}) == 1
}

func textOf[K comparable](key *K) *string { return (*string)(unsafe.Pointer(key)) }

func (e *entry[K, V]) keyBytes() *[packedBytes]byte {
	return (*[packedBytes]byte)(unsafe.Pointer(&e.rawKey))
}

func fitsPacked(text string) bool {
	return len(text) < packedBytes || len(text) == packedBytes && text[packedBytes-1] > packedBytes
}

func (e *entry[K, V]) pack(text string) {
	e.keyBytes()[packedBytes-1] = byte(len(text) + 1)
	copy(e.keyBytes()[:], text)
}

// key returns e's key, whose text may lie inside e.
func (e *entry[K, V]) key(hs *hasher[K]) (key K) {
	if !hs.packs || e.keyBytes()[packedBytes-1] == 0 {
		return e.rawKey
	}
	*textOf(&key) = unsafe.String(&e.keyBytes()[0], min(e.keyBytes()[packedBytes-1]-1, packedBytes))
	return key
}

// forUser copies a key that may lie inside an entry, so that a user who keeps it
// does not keep the entry's value too.
func (hs *hasher[K]) forUser(key K) K {
	if hs.packs && len(*textOf(&key)) <= packedBytes {
		*textOf(&key) = strings.Clone(*textOf(&key))
	}
	return key
}

func (s *Store[K, V]) userKey(e *entry[K, V]) K { return s.hasher.forUser(e.key(s.hasher)) }
