package ttlstore

import (
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// Restore makes a store from what [Snapshot.WriteTo] or [Store.SaveFile] wrote. It reads r to its end, and returns
// the whole store or an error: [ErrCorrupt] for input that is damaged, cut short or empty, [ErrIncompatible] for a
// later format or for other key or value types, or r's own. A struct that gained or lost a field is the same type.
//
// The time since the snapshot counts against each entry's ttl and idle limit, and entries that died meanwhile are
// skipped. No entry gets more life than it had left, even if the wall clock has gone back. A bound in opts evicts
// as usual, in no set order, since recency is not saved. The store is tied to no file; for that, see [Open].
func Restore[K comparable, V any](r io.Reader, opts Options[K, V]) (*Store[K, V], error) {
	s, codec, err := newStoreWithCodec(opts)
	if err != nil {
		return nil, err
	}
	if err := s.readSnapshot(r, codec); err != nil {
		return nil, err
	}
	s.start()
	return s, nil
}

// newStoreWithCodec starts no background work, so a failure after it leaves nothing to stop.
func newStoreWithCodec[K comparable, V any](opts Options[K, V]) (*Store[K, V], entryCodec[K, V], error) {
	s, err := newStore(opts)
	if err != nil {
		return nil, entryCodec[K, V]{}, err
	}
	codec, err := newEntryCodec(opts.Persist)
	return s, codec, err
}

// readSnapshot fills the store, which is not yet shared, from src.
func (s *Store[K, V]) readSnapshot(src io.Reader, codec entryCodec[K, V]) error {
	in, err := newBlockReader(src)
	if err != nil {
		return err
	}
	cut, types, err := in.header()
	if err != nil {
		return err
	}
	// One reading serves all entries, so the time spent reading them counts against their lives too.
	now := s.time.read()
	load := restorer[K, V]{intake: newIntake(s, now.at), downtime: max(0, now.time.Sub(cut))}
	defer load.intake.stop()
	if load.key, err = codec.keys.decoder(types.Key); err != nil {
		return err
	}
	if load.value, err = codec.values.decoder(types.Value); err != nil {
		return err
	}

	for {
		blockType, payload, err := in.next()
		if err != nil {
			return err
		}
		switch r := (&wireReader{buf: payload}); blockType {
		case entriesBlock:
			if err := load.entries(r); err != nil {
				return err
			}
		case endBlock:
			if count := r.uvarint(); r.err != nil || len(r.buf) > 0 || count != load.count {
				return fmt.Errorf("%w: its end mark does not count the %d entries before it", ErrCorrupt, load.count)
			}
			load.intake.flush()
			return in.expectEOF()
		default:
			return fmt.Errorf("%w: it has a stray block of type %q", ErrCorrupt, blockType)
		}
	}
}

// header reads the first block.
func (r *blockReader) header() (cut time.Time, types fileTypes, err error) {
	blockType, payload, err := r.next()
	if err != nil {
		return cut, types, err
	}
	h := wireReader{buf: payload}
	cut = h.wallTime()
	if blockType != headerBlock || h.err != nil || len(h.buf) > maxTypesBytes ||
		json.Unmarshal(h.buf, &types) != nil || !wellFormed(types.Key) || !wellFormed(types.Value) {
		return cut, types, fmt.Errorf("%w: its header is malformed", ErrCorrupt)
	}
	return cut, types, nil
}

// A restorer moves entries from a file's blocks into a store.
type restorer[K comparable, V any] struct {
	intake   *intake[K, V]
	key      decodeFunc[K]
	value    decodeFunc[V]
	downtime time.Duration // from the cut until the restore began; never negative
	count    uint64        // entries read, dead ones too
}

func (l *restorer[K, V]) entries(r *wireReader) error {
	for len(r.buf) > 0 {
		l.count++
		rec := record[K, V]{ttl: r.life(l.downtime), idle: r.life(l.downtime), key: l.key(r), value: l.value(r)}
		if r.err != nil {
			return fmt.Errorf("%w (entry %d)", r.err, l.count)
		}
		if unequalToItself(rec.key) {
			return fmt.Errorf("%w: %w (entry %d)", ErrIncompatible, errNaNKey, l.count)
		}
		l.intake.add(rec)
	}
	return nil
}
