package ttlstore

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
)

// DefaultCodec returns the codec of snapshot files for single values, to keep them somewhere else, such as on a
// server. It fails, with the field's name, for a type that it cannot carry whole.
//
// A string is written as it is. Any other value follows a description of its type, so that it can be read by a
// program whose struct has gained or lost a field; other types are [ErrIncompatible]. What it writes is read by
// every later release, and it is safe for concurrent use. In [PersistOptions], leave the codecs nil instead: a file
// describes its types only once.
func DefaultCodec[T any]() (Codec[T], error) {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.String {
		return textCodec[T]{}, nil
	}
	shapes, err := shapesOf(t, false)
	if err != nil {
		return nil, fmt.Errorf("ttlstore: the default codec cannot carry %w", err)
	}
	description, err := json.Marshal(shapes)
	return describedCodec[T]{typeCodec[T]{role: roleValues, shapes: shapes}, description}, err
}

type textCodec[T any] struct{}

func (textCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	return append(dst, reflect.ValueOf(v).String()...), nil
}

func (textCodec[T]) Decode(src []byte) (v T, err error) {
	reflect.ValueOf(&v).Elem().SetString(string(src))
	return v, nil
}

// A describedCodec writes its shapes as JSON, with their length first, and then the value.
type describedCodec[T any] struct {
	bare        typeCodec[T]
	description []byte
}

func (c describedCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	w := wireWriter{buf: dst, entryStart: len(dst)}
	w.bytes(c.description)
	if c.bare.encoder()(&w, v); !w.fits(0) {
		return dst, w.err
	}
	return w.buf, nil
}

func (c describedCodec[T]) Decode(src []byte) (zero T, err error) {
	r, saved := wireReader{buf: src}, c.bare.shapes
	if description := r.bytes(); !bytes.Equal(description, c.description) {
		saved = nil
		if len(description) > maxTypesBytes || json.Unmarshal(description, &saved) != nil || !wellFormed(saved) {
			return zero, fmt.Errorf("%w: the value does not start with a description of its type", ErrCorrupt)
		}
	}
	decode, err := c.bare.decoder(saved)
	if err != nil {
		return zero, err
	}
	v := decode(&r)
	if len(r.buf) > 0 {
		r.malformed("bytes follow the value")
	}
	if r.err != nil {
		return zero, r.err
	}
	return v, nil
}
