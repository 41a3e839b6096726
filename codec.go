package ttlstore

import (
	"fmt"
	"reflect"
	"slices"
)

// A file describes its key type and its value type once, as shapes (codec_shape.go), and then holds bare values in
// the varints and fixed-width numbers of encoding/binary. JSON and gob would each hand some values back changed:
// invalid UTF-8, NaN, an empty slice, a pointer to zero. docs/format.md specifies the bytes.

// An encodeFunc writes one key or value. It keeps scratch space, so it serves one save.
type encodeFunc[T any] func(*wireWriter, T)

// A decodeFunc reads one key or value. It keeps scratch space, so it serves one restore.
type decodeFunc[T any] func(*wireReader) T

// A typeCodec carries a store's keys or its values, by the user's Codec or else by the default one.
type typeCodec[T any] struct {
	role   codecRole
	custom Codec[T]
	shapes []*shape // shapes[0] is T's
}

// A codecRole is the name of a field of PersistOptions.
type codecRole string

const (
	roleKeys   codecRole = "Keys"
	roleValues codecRole = "Values"
)

// entryCodec carries a store's entries.
type entryCodec[K comparable, V any] struct {
	keys   typeCodec[K]
	values typeCodec[V]
}

// newEntryCodec fails for a type that the default codec would have to carry and cannot carry whole.
func newEntryCodec[K comparable, V any](opts PersistOptions[K, V]) (c entryCodec[K, V], err error) {
	if c.keys, err = newTypeCodec(roleKeys, opts.Keys); err != nil {
		return c, err
	}
	c.values, err = newTypeCodec(roleValues, opts.Values)
	return c, err
}

func newTypeCodec[T any](role codecRole, custom Codec[T]) (typeCodec[T], error) {
	c := typeCodec[T]{role: role, custom: custom}
	if custom != nil {
		c.shapes = []*shape{{Kind: kindCustom}}
		return c, nil
	}
	var err error
	if c.shapes, err = shapesOf(reflect.TypeFor[T](), role == roleKeys); err != nil {
		return c, fmt.Errorf("ttlstore: the default codec cannot save %w; give a Codec in Persist.%s", err, role)
	}
	return c, nil
}

func (c typeCodec[T]) encoder() encodeFunc[T] {
	if c.custom != nil {
		return customEncoder(c.custom)
	}
	// The commonest types skip reflection, and write the same bytes.
	for _, direct := range []any{(*wireWriter).string, (*wireWriter).varint, (*wireWriter).uvarint} {
		if encode, ok := direct.(func(*wireWriter, T)); ok {
			return encode
		}
	}
	var held T // reflection needs an address, and this one costs no allocation per value
	v := reflect.ValueOf(&held).Elem()
	e := valueEncoder{shapes: c.shapes, within: map[referent]bool{}}
	return func(w *wireWriter, value T) {
		held, e.wireWriter = value, w
		e.value(c.shapes[0], v)
	}
}

func customEncoder[T any](codec Codec[T]) encodeFunc[T] {
	var scratch []byte
	return func(w *wireWriter, value T) {
		b, err := codec.Append(scratch, value)
		if err != nil {
			w.fail(err)
			return
		}
		if w.bytes(b); w.err == nil {
			scratch = slices.Grow(scratch, len(b)) // not b itself, which may be the value's own memory
		}
	}
}

// decoder reads what was written under the saved shapes. It is ErrIncompatible if they are not of the type T.
func (c typeCodec[T]) decoder(saved []*shape) (decodeFunc[T], error) {
	root, err := bindShapes(saved, c.shapes, reflect.TypeFor[T]().String())
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrIncompatible, c.role, err)
	}
	return c.boundDecoder(saved, root), nil
}

func (c typeCodec[T]) boundDecoder(saved []*shape, root *binding) decodeFunc[T] {
	if c.custom != nil {
		return customDecoder(c.custom)
	}
	for _, direct := range []any{(*wireReader).string, (*wireReader).varint, (*wireReader).uvarint} {
		if decode, ok := direct.(func(*wireReader) T); ok {
			return decode
		}
	}
	var held T
	v := reflect.ValueOf(&held).Elem()
	d := valueDecoder{saved: saved, zones: zoneCache{}}
	return func(r *wireReader) T {
		v.SetZero()
		d.wireReader = r
		d.value(root, v)
		return held
	}
}

func customDecoder[T any](codec Codec[T]) decodeFunc[T] {
	return func(r *wireReader) (value T) {
		b := r.bytes()
		if r.err != nil {
			return value
		}
		value, err := codec.Decode(b)
		if err != nil {
			r.mismatch(err)
		}
		return value
	}
}
