package ttlstore

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// WriteTo writes the snapshot to w in the format that [Restore] and [Open] read, with the codecs in
// [Options.Persist], and returns the number of bytes written. It streams in blocks of about 64 KiB, so w needs no
// buffer, and holds no lock while it calls w or a codec: a slow w delays no write to the store.
//
// It fails for a type that the default codec cannot carry whole, and with [ErrTooLarge] for an entry of more than
// 1 GiB. What a failed call has written lacks its end mark, and is never restored.
func (sn *Snapshot[K, V]) WriteTo(w io.Writer) (int64, error) {
	codec, err := newEntryCodec(sn.store.opts.Persist)
	if err != nil {
		return 0, err
	}
	types, err := json.Marshal(fileTypes{Key: codec.keys.shapes, Value: codec.values.shapes})
	if err != nil {
		return 0, fmt.Errorf("ttlstore: describing the store's types: %w", err)
	}
	if len(types) > maxTypesBytes {
		return 0, fmt.Errorf("%w: the description of the store's types exceeds 1 MiB", ErrTooLarge)
	}

	cut := sn.At()
	out := newBlockWriter(w)
	out.wallTime(cut)
	out.raw(types)
	out.sendBlock(headerBlock)

	var count uint64
	encodeKey, encodeValue := codec.keys.encoder(), codec.values.encoder()
	for r := range sn.records() {
		if out.payloadBytes() >= blockTargetBytes {
			out.sendBlock(entriesBlock)
		}
		if out.err != nil {
			return out.written, out.err
		}
		out.entryStart = len(out.buf)
		out.life(r.ttl)
		out.life(r.idle)
		if encodeKey(&out.wireWriter, r.key); !out.fits(0) {
			return out.written, fmt.Errorf("ttlstore: encoding a key: %w", out.err)
		}
		// The key stays out of the error, which ends up in logs: it may be a secret, such as a session token.
		if encodeValue(&out.wireWriter, r.value); !out.fits(0) {
			return out.written, fmt.Errorf("ttlstore: encoding a value: %w", out.err)
		}
		count++
	}
	if out.payloadBytes() > 0 {
		out.sendBlock(entriesBlock)
	}
	out.uvarint(count)
	out.sendBlock(endBlock)
	return out.written, out.err
}

// life writes how long an entry had left at the cut. That is positive, so zero is free to mean no limit.
func (w *wireWriter) life(left time.Duration) {
	if left == NoExpiry {
		left = 0
	}
	w.uvarint(uint64(left))
}

// life reads what is left of a life after the downtime: NoExpiry if it has no limit, zero or less if it is over.
func (r *wireReader) life(downtime time.Duration) time.Duration {
	left := r.uvarint()
	if left >= uint64(NoExpiry) {
		r.malformed("an entry's life is out of range")
	}
	if left == 0 {
		return NoExpiry
	}
	return time.Duration(left) - downtime
}
