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
// A string is written as it is, and any bytes decode as one. Every other value follows a description of its type,
// so that a program whose struct has gained or lost a field can read it, and one with another type gets
// [ErrIncompatible]. What it writes is read by every later release, and it is safe for concurrent use. In
// [PersistOptions], leave the codecs nil instead: a file describes its types only once.
func DefaultCodec[T any]() (Codec[T], error) {
	t := reflect.TypeFor[T]()
	if t.Kind() == reflect.String {
		return textCodec[T]{}, nil
	}
	shapes, err := shapesOf(t, false)
	if err != nil {
		return nil, fmt.Errorf("ttlstore: the default codec cannot carry %w", err)
	}
	c := &describedCodec[T]{bare: typeCodec[T]{role: roleValues, shapes: shapes}}
	if c.description, err = json.Marshal(shapes); err != nil {
		return nil, err
	}
	if c.binding, err = bindShapes(shapes, shapes, t.String()); err != nil {
		return nil, err
	}
	return c, nil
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
	binding     *binding // of the type to itself, since most values are read by the type that wrote them
}

func (c *describedCodec[T]) Append(dst []byte, v T) ([]byte, error) {
	w := wireWriter{buf: dst, entryStart: len(dst)}
	w.bytes(c.description)
	if c.bare.encoder()(&w, v); !w.fits(0) {
		return dst, w.err
	}
	return w.buf, nil
}

func (c *describedCodec[T]) Decode(src []byte) (zero T, err error) {
	r := wireReader{buf: src}
	decode, err := c.decoderFor(r.bytes())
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

func (c *describedCodec[T]) decoderFor(description []byte) (decodeFunc[T], error) {
	if bytes.Equal(description, c.description) {
		return c.bare.boundDecoder(c.bare.shapes, c.binding), nil
	}
	var saved []*shape
	if len(description) > maxTypesBytes || json.Unmarshal(description, &saved) != nil || !wellFormed(saved) {
		return nil, fmt.Errorf("%w: the value does not start with a description of its type", ErrCorrupt)
	}
	return c.bare.decoder(saved)
}
