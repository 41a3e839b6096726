package ttlstore

import (
	"encoding/binary"
	"fmt"
	"math"
)

// maxEntryBytes bounds one entry in a file: its lives, key and value, encoded.
const maxEntryBytes = 1 << 30

var errEntryTooLarge = fmt.Errorf("%w: a snapshot file holds at most 1 GiB for one entry", ErrTooLarge)

// A wireWriter appends the format's primitives to buf. It keeps its first error, so callers check once.
type wireWriter struct {
	buf        []byte
	entryStart int // where in buf the entry being written begins
	err        error
}

func (w *wireWriter) fail(err error) {
	if w.err == nil {
		w.err = err
	}
}

// fits reports whether the entry has room for n more bytes, and fails if not.
func (w *wireWriter) fits(n int) bool {
	if n > maxEntryBytes-(len(w.buf)-w.entryStart) {
		w.fail(errEntryTooLarge)
	}
	return w.err == nil
}

func (w *wireWriter) byte(b byte)      { w.buf = append(w.buf, b) }
func (w *wireWriter) uvarint(n uint64) { w.buf = binary.AppendUvarint(w.buf, n) }
func (w *wireWriter) varint(n int64)   { w.buf = binary.AppendVarint(w.buf, n) }
func (w *wireWriter) count(n int)      { w.uvarint(uint64(n)) }

func (w *wireWriter) bool(b bool) {
	if b {
		w.byte(1)
	} else {
		w.byte(0)
	}
}

func (w *wireWriter) float(f float64, bits int) {
	if bits == 32 {
		w.buf = binary.LittleEndian.AppendUint32(w.buf, math.Float32bits(float32(f)))
	} else {
		w.buf = binary.LittleEndian.AppendUint64(w.buf, math.Float64bits(f))
	}
}

func (w *wireWriter) raw(b []byte) {
	if w.fits(len(b)) {
		w.buf = append(w.buf, b...)
	}
}

func (w *wireWriter) bytes(b []byte) {
	w.count(len(b))
	w.raw(b)
}

func (w *wireWriter) string(s string) {
	if w.count(len(s)); w.fits(len(s)) {
		w.buf = append(w.buf, s...)
	}
}

// A wireReader takes the format's primitives from the front of buf. After its first error it yields only zeros, so
// callers check once.
type wireReader struct {
	buf []byte
	err error
}

func (r *wireReader) fail(err error) {
	if r.err == nil {
		r.buf, r.err = nil, err
	}
}

// malformed fails for bytes that no writer produces.
func (r *wireReader) malformed(what string) {
	r.fail(fmt.Errorf("%w: %s", ErrCorrupt, what))
}

// mismatch fails for sound bytes that the store's type does not accept.
func (r *wireReader) mismatch(cause error) {
	r.fail(fmt.Errorf("%w: %w", ErrIncompatible, cause))
}

func (r *wireReader) byte() byte {
	if b := r.raw(1); len(b) == 1 {
		return b[0]
	}
	return 0
}

func (r *wireReader) uvarint() uint64 {
	n, size := binary.Uvarint(r.buf)
	r.passVarint(size)
	return n
}

func (r *wireReader) varint() int64 {
	n, size := binary.Varint(r.buf)
	r.passVarint(size)
	return n
}

func (r *wireReader) passVarint(size int) {
	if size <= 0 {
		r.malformed("a number is cut short or too long")
		return
	}
	r.buf = r.buf[size:]
}

// count reads how many values or bytes follow. Each takes a byte or more, which bounds what a count can claim.
func (r *wireReader) count() int {
	n := r.uvarint()
	if n > uint64(len(r.buf)) {
		r.malformed("a length runs past the end of its block")
		return 0
	}
	return int(n)
}

func (r *wireReader) bool() bool {
	b := r.byte()
	if b > 1 {
		r.malformed("a flag is neither 0 nor 1")
	}
	return b == 1
}

func (r *wireReader) float(bits int) float64 {
	switch b := r.raw(bits / 8); len(b) {
	case 4:
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(b)))
	case 8:
		return math.Float64frombits(binary.LittleEndian.Uint64(b))
	default:
		return 0
	}
}

// raw returns the next n bytes, which the next block overwrites.
func (r *wireReader) raw(n int) []byte {
	if n > len(r.buf) {
		r.malformed("a value runs past the end of its block")
		return nil
	}
	b := r.buf[:n:n]
	r.buf = r.buf[n:]
	return b
}

func (r *wireReader) bytes() []byte  { return r.raw(r.count()) }
func (r *wireReader) string() string { return string(r.bytes()) }
