package ttlstore

import (
	"bytes"
	"errors"
	"maps"
	"math/big"
	"net/netip"
	"testing"
	"time"

	"github.com/benbjohnson/clock"
	"github.com/stretchr/testify/require"
)

var (
	fileEpoch   = time.Date(2026, time.January, 2, 3, 4, 5, 6, time.UTC)
	errFileTest = errors.New("failure made by the test")
)

func fileClock(now time.Time) *clock.Mock {
	c := clock.NewMock()
	c.Set(now)
	return c
}

// fileOptions make a store that stands still at fileEpoch and runs nothing in the background.
func fileOptions[K comparable, V any]() Options[K, V] {
	return Options[K, V]{Clock: fileClock(fileEpoch), Shards: 2, Reaper: ReaperOptions{Manual: true}}
}

func fileStoreOf[K comparable, V any](t testing.TB, opts Options[K, V], entries map[K]V) *Store[K, V] {
	t.Helper()
	s, err := New(opts)
	require.NoError(t, err)
	for key, value := range entries {
		require.NoError(t, s.Set(key, value, NoExpiry))
	}
	return s
}

func fileEntries[K comparable, V any](s *Store[K, V]) map[K]V { return maps.Collect(s.All()) }

func fileTryWrite[K comparable, V any](s *Store[K, V]) ([]byte, error) {
	sn := s.Snapshot()
	defer sn.Close()
	var file bytes.Buffer
	_, err := sn.WriteTo(&file)
	return file.Bytes(), err
}

func fileWrite[K comparable, V any](t testing.TB, s *Store[K, V]) []byte {
	t.Helper()
	file, err := fileTryWrite(s)
	require.NoError(t, err)
	return file
}

func fileOf[K comparable, V any](t testing.TB, entries map[K]V) []byte {
	t.Helper()
	return fileWrite(t, fileStoreOf(t, fileOptions[K, V](), entries))
}

func fileRestore[K comparable, V any](t testing.TB, file []byte, opts Options[K, V]) *Store[K, V] {
	t.Helper()
	s, err := Restore(bytes.NewReader(file), opts)
	require.NoError(t, err)
	return s
}

func fileContents[K comparable, V any](t testing.TB, file []byte) map[K]V {
	t.Helper()
	return fileEntries(fileRestore(t, file, fileOptions[K, V]()))
}

// fileNumbers is n entries, which fill several blocks from 20,000 up.
func fileNumbers(n int) map[int]int {
	entries := make(map[int]int, n)
	for i := range n {
		entries[i] = -i
	}
	return entries
}

// fileOfBlocks makes a file with sound checksums around any payloads. Each block starts with its type.
func fileOfBlocks(blocks ...[]byte) []byte {
	var file bytes.Buffer
	w := newBlockWriter(&file)
	for _, block := range blocks {
		w.raw(block[1:])
		w.sendBlock(block[0])
	}
	return file.Bytes()
}

// fileBlocks is the reverse of fileOfBlocks.
func fileBlocks(t testing.TB, file []byte) (blocks [][]byte) {
	t.Helper()
	r, err := newBlockReader(bytes.NewReader(file))
	require.NoError(t, err)
	for r.offset < int64(len(file)) {
		blockType, payload, err := r.next()
		require.NoError(t, err)
		blocks = append(blocks, append([]byte{blockType}, payload...))
	}
	return blocks
}

// fileForged makes a file of one entry, with a string key and a value of the given shapes and bytes.
func fileForged(valueShapes string, value func(*wireWriter)) []byte {
	entry := wireWriter{buf: []byte{entriesBlock, 0, 0, 1, 'k'}}
	value(&entry)
	header := "H\x00\x00" + `{"key":[{"kind":"string"}],"value":` + valueShapes + "}"
	return fileOfBlocks([]byte(header), entry.buf, []byte{endBlock, 1})
}

type fileCodec[T any] struct {
	append func([]byte, T) ([]byte, error)
	decode func([]byte) (T, error)
}

func (c fileCodec[T]) Append(dst []byte, v T) ([]byte, error) { return c.append(dst, v) }
func (c fileCodec[T]) Decode(src []byte) (T, error)           { return c.decode(src) }

// fileHookedCodec carries strings, and fails a save if hook does.
func fileHookedCodec(hook func() error) Codec[string] {
	return fileCodec[string]{
		append: func(dst []byte, v string) ([]byte, error) { return append(dst, v...), hook() },
		decode: func(src []byte) (string, error) { return string(src), nil },
	}
}

// A fileRecord has a field of every kind. The golden file holds it, so it must not change.
type fileRecord struct {
	Bool       bool
	Int        int
	Int8       int8
	Int16      int16
	Int32      int32
	Int64      int64
	Uint       uint
	Uint8      uint8
	Uint16     uint16
	Uint32     uint32
	Uint64     uint64
	Uintptr    uintptr
	Float32    float32
	Float64    float64
	Complex64  complex64
	Complex128 complex128
	String     string
	Bytes      []byte
	ID         [4]byte
	Array      [2]int16
	Slice      []string
	Map        map[string]float64
	Times      []time.Time
	Binary     netip.Addr
	Gob        *big.Int
	Next       *fileRecord
}

func fileSampleRecord() fileRecord {
	return fileRecord{
		true, -1, -128, -300, -70_000, -1 << 62, 1, 200, 300, 70_000, 1 << 63, 9, 0.5, -0.1, 1 + 2i, 3 - 4i,
		"text \xff", []byte{0, 255}, [4]byte{1, 2, 3, 200}, [2]int16{-1, 1}, []string{"a", ""},
		map[string]float64{"pi": 3.14}, []time.Time{{}, fileEpoch, fileEpoch.In(time.FixedZone("IST", 19800))},
		netip.MustParseAddr("192.0.2.1"), big.NewInt(-5), &fileRecord{Slice: []string{}},
	}
}
