package ttlstore

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fileGolden was written by the first release, at fileEpoch. It is never written again.
func fileGolden(t testing.TB) []byte {
	t.Helper()
	file, err := os.ReadFile("testdata/v1.snapshot")
	require.NoError(t, err)
	return file
}

func fileRestoreError(file []byte) error {
	_, err := Restore(bytes.NewReader(file), Options[string, fileRecord]{Shards: 1, Reaper: ReaperOptions{Manual: true}})
	return err
}

func fileBytesAllocated(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

type fileWriterFunc func([]byte) (int, error)

func (f fileWriterFunc) Write(b []byte) (int, error) { return f(b) }

func TestGoldenFileStillRestores(t *testing.T) {
	opts := fileOptions[string, fileRecord]()
	opts.IdleTimeout = 24 * time.Hour
	sn := fileRestore(t, fileGolden(t), opts).Snapshot()
	defer sn.Close()
	assert.ElementsMatch(t, []Entry[string, fileRecord]{
		{"every kind", fileSampleRecord(), fileEpoch.Add(time.Hour)},
		{"zero", fileRecord{}, fileEpoch.Add(time.Minute)},
	}, slices.Collect(sn.Entries()))
}

func TestWriteToMatchesTheSpecifiedExample(t *testing.T) {
	page, err := os.ReadFile("docs/format.md")
	require.NoError(t, err)
	_, dump, _ := strings.Cut(string(page), "```text")
	dump, _, _ = strings.Cut(dump, "```")
	var digits string
	for line := range strings.Lines(dump) {
		line, _, _ = strings.Cut(line, "#")
		digits += strings.Join(strings.Fields(line), "")
	}

	s := fileStoreOf(t, fileOptions[string, int64](), nil)
	require.NoError(t, s.Set("hits", 42, time.Minute))
	assert.Equal(t, digits, hex.EncodeToString(fileWrite(t, s)))
}

func TestEveryTruncationIsCorrupt(t *testing.T) {
	file := fileGolden(t)
	for n := range file {
		require.ErrorIs(t, fileRestoreError(file[:n]), ErrCorrupt, "cut to %d bytes", n)
	}
}

func TestEveryFlippedBitIsCorrupt(t *testing.T) {
	file := fileOf(t, map[string]int64{"a": 1, "b": -2, "c": 1 << 40})
	opts := fileOptions[string, int64]()
	for bit := range 8 * len(file) {
		damaged := bytes.Clone(file)
		damaged[bit/8] ^= 1 << (bit % 8)
		_, err := Restore(bytes.NewReader(damaged), opts)
		require.ErrorIs(t, err, ErrCorrupt, "bit %d", bit)
	}
}

func TestBlocksCannotBeDroppedRepeatedOrSwapped(t *testing.T) {
	file := fileOf(t, fileNumbers(30_000))
	parts := [][]byte{file[:16]}
	offset := len(parts[0])
	for _, block := range fileBlocks(t, file) {
		size := blockPrefixBytes + len(block[1:]) + checksumBytes
		parts, offset = append(parts, file[offset:offset+size]), offset+size
	}
	require.Greater(t, len(parts), 5)

	for name, damaged := range map[string][][]byte{
		"dropped":  slices.Concat(parts[:2], parts[3:]),
		"repeated": slices.Concat(parts[:3], parts[2:]),
		"swapped":  slices.Concat(parts[:2], parts[3:4], parts[2:3], parts[4:]),
		"no end":   parts[:len(parts)-1],
	} {
		_, err := Restore(bytes.NewReader(slices.Concat(damaged...)), fileOptions[int, int]())
		assert.ErrorIs(t, err, ErrCorrupt, name)
	}
}

func TestUnreadableInputSaysWhy(t *testing.T) {
	golden := fileGolden(t)
	blocks := fileBlocks(t, golden)
	for want, file := range map[string][]byte{
		"it is empty":                  nil,
		"not a ttlstore snapshot":      []byte("{}"),
		`starts with "\x89TTL\n\x1a\n`: bytes.ReplaceAll(golden, []byte("\r\n"), []byte("\n")),
		"truncated after 100 bytes":    golden[:100],
		"more data follows its end":    append(bytes.Clone(golden), '\n'),
		"does not count the 2 entries": fileOfBlocks(blocks[0], blocks[1], []byte{endBlock, 3}),
		"stray block of type 'H'":      fileOfBlocks(blocks[0], blocks[0]),
		"header is malformed":          fileOfBlocks(blocks[1]),
	} {
		err := fileRestoreError(file)
		assert.ErrorIs(t, err, ErrCorrupt, want)
		assert.ErrorContains(t, err, want)
	}
}

func TestLaterFormatIsIncompatible(t *testing.T) {
	file := binary.LittleEndian.AppendUint32([]byte(fileMagic), fileVersion+1)
	var sum fileChecksum
	sum.add(file)
	err := fileRestoreError(binary.LittleEndian.AppendUint32(file, uint32(sum)))
	assert.ErrorIs(t, err, ErrIncompatible)
	assert.ErrorContains(t, err, "format version 2")
}

func TestMalformedContentUnderSoundChecksumsIsCorrupt(t *testing.T) {
	const lost = `[{"kind":"struct","fields":[{"name":"Lost","shape":1},{"name":"Bool","shape":2}]},`
	for name, c := range map[string]struct{ shapes, value string }{
		"no shapes":          {`[]`, ""},
		"null shape":         {`[null]`, ""},
		"shape out of range": {`[{"kind":"slice","elem":1}]`, ""},
		"field out of range": {`[{"kind":"struct","fields":[{"name":"Int","shape":-1}]}]`, ""},
		"field count":        {lost + `{"kind":"int"},{"kind":"bool"}]`, "\x01\x00\x00"},
		"flag":               {lost + `{"kind":"int"},{"kind":"bool"}]`, "\x02\x00\x02"},
		"unknown kind":       {lost + `{"kind":"func"},{"kind":"bool"}]`, "\x02\x00\x00"},
		"nanoseconds":        {lost + `{"kind":"time"},{"kind":"bool"}]`, "\x02\x00\xff\xff\xff\xff\x0f\x00\x00"},
		"location":           {lost + `{"kind":"time"},{"kind":"bool"}]`, "\x02\x00\x00\x09\x00"},
		"life":               {`[{"kind":"struct"}]`, "\x00" + strings.Repeat("\xff", 9) + "\x01\x00\x00\x00"},
		"endless nesting": {
			lost + `{"kind":"pointer","elem":1},{"kind":"bool"}]`,
			"\x02" + strings.Repeat("\x01", maxValueDepth) + "\x00\x00",
		},
	} {
		file := fileForged(c.shapes, func(w *wireWriter) { w.raw([]byte(c.value)) })
		assert.ErrorIs(t, fileRestoreError(file), ErrCorrupt, name)
	}
}

func TestLengthFieldsAllocateNothingOnTheirWord(t *testing.T) {
	hugeBlock := binary.LittleEndian.AppendUint32(append(fileOfBlocks(), headerBlock), maxBlockBytes)
	hugeString := fileForged(`[{"kind":"struct","fields":[{"name":"String","shape":1}]},{"kind":"string"}]`,
		func(w *wireWriter) { w.count(1); w.count(1 << 30) })
	hugeSlice := fileForged(`[{"kind":"struct","fields":[{"name":"Times","shape":1}]},{"kind":"slice","elem":2},{"kind":"time"}]`,
		func(w *wireWriter) {
			w.count(1)
			w.bool(true)
			w.bytes(bytes.Repeat([]byte{0xff}, 100_000))
		})
	for _, file := range [][]byte{hugeBlock, hugeString, hugeSlice} {
		var err error
		assert.Less(t, fileBytesAllocated(func() { err = fileRestoreError(file) }), uint64(1<<20))
		assert.ErrorIs(t, err, ErrCorrupt)
	}
}

func TestOversizedEntryIsRefusedWhenSaving(t *testing.T) {
	huge := make([]byte, maxEntryBytes)
	opts := fileOptions[string, int]()
	opts.Persist.Values = fileCodec[int]{append: func([]byte, int) ([]byte, error) { return huge, nil }}
	_, custom := fileTryWrite(fileStoreOf(t, opts, map[string]int{"k": 1}))

	for _, err := range []error{custom, codecError(roleValues, huge), codecError(roleValues, make([]struct{}, 1<<30))} {
		assert.ErrorIs(t, err, ErrTooLarge)
		assert.ErrorContains(t, err, "1 GiB")
	}
}

func TestWriteToStreamsWithoutAllocatingPerEntry(t *testing.T) {
	const n = 100_000
	s := fileStoreOf(t, fileOptions[string, int64](), nil)
	for i := range n {
		require.NoError(t, s.Set(strconv.Itoa(i), int64(i), time.Hour))
	}
	sn := s.Snapshot()
	defer sn.Close()

	var total, largest int
	written, err := sn.WriteTo(fileWriterFunc(func(b []byte) (int, error) {
		total, largest = total+len(b), max(largest, len(b))
		return len(b), nil
	}))
	require.NoError(t, err)
	assert.EqualValues(t, total, written)
	assert.Less(t, largest, blockTargetBytes+100)
	assert.Less(t, testing.AllocsPerRun(1, func() { _, _ = sn.WriteTo(io.Discard) }), n/500.0)
}

func TestWriteToStopsAtTheWritersFirstFailure(t *testing.T) {
	s := fileStoreOf(t, fileOptions[int, int](), fileNumbers(20_000))
	writes := 1 + len(fileBlocks(t, fileWrite(t, s)))
	sn := s.Snapshot()
	defer sn.Close()

	for failing := range writes {
		for reported, want := range map[error]error{errFileTest: errFileTest, nil: io.ErrShortWrite} {
			var calls, total int
			written, err := sn.WriteTo(fileWriterFunc(func(b []byte) (int, error) {
				if calls++; calls > failing {
					total++
					return 1, reported
				}
				total += len(b)
				return len(b), nil
			}))
			assert.ErrorIs(t, err, want)
			assert.Equal(t, failing+1, calls)
			assert.EqualValues(t, total, written)
		}
	}
}

func TestWriterHoldsUpNoWriteAndSeesNone(t *testing.T) {
	want := fileNumbers(20_000)
	s := fileStoreOf(t, fileOptions[int, int](), want)
	sn := s.Snapshot()
	defer sn.Close()

	var file bytes.Buffer
	_, err := sn.WriteTo(fileWriterFunc(func(b []byte) (int, error) {
		for key := range 1000 { // would deadlock if WriteTo held a shard's lock
			require.NoError(t, s.Set(key, file.Len(), NoExpiry))
			s.Delete(file.Len() % len(want))
		}
		return file.Write(b)
	}))
	require.NoError(t, err)
	assert.Equal(t, want, fileContents[int, int](t, file.Bytes()))
}

// FuzzRestore reads a file as it is, and reads blocks under sound checksums, which mutation alone never gets past.
func FuzzRestore(f *testing.F) {
	type other struct{ Int, Unknown int }
	for _, file := range [][]byte{
		fileGolden(f),
		fileOf(f, map[string]other{"a": {1, 2}}),
		fileOf(f, map[string]fileRecord{"a": {Times: []time.Time{fileEpoch.Local()}}}),
	} {
		blocks := fileBlocks(f, file)
		f.Add(file, blocks[0], blocks[1], blocks[2])
	}

	records, others := fileOptions[string, fileRecord](), fileOptions[string, other]()
	f.Fuzz(func(t *testing.T, raw, header, entries, end []byte) {
		blocks := slices.DeleteFunc([][]byte{header, entries, end}, func(b []byte) bool { return len(b) == 0 })
		for _, file := range [][]byte{raw, fileOfBlocks(blocks...)} {
			fileFuzzOne(t, file, records)
			fileFuzzOne(t, file, others) // skips most fields
		}
	})
}

// fileFuzzOne wants the file refused with a sentinel, or restored to a store that can be saved and restored again.
func fileFuzzOne[V any](t *testing.T, file []byte, opts Options[string, V]) {
	s, err := Restore(bytes.NewReader(file), opts)
	if err != nil {
		require.Nil(t, s)
		require.True(t, errors.Is(err, ErrCorrupt) != errors.Is(err, ErrIncompatible), "%v", err)
		return
	}
	require.Equal(t, s.Len(), fileRestore(t, fileWrite(t, s), opts).Len())
}
