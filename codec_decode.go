package ttlstore

import (
	"bytes"
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
)

// A valueDecoder reads Go values by their bindings. It is of no further use after an error.
type valueDecoder struct {
	*wireReader
	saved []*shape
	depth int
	zones zoneCache
}

// descend enters a value, and reports whether to read it.
func (d *valueDecoder) descend() bool {
	if d.depth++; d.depth > maxValueDepth {
		d.malformed("a value is nested too deep")
	}
	return d.err == nil
}

// value reads into v, which is addressable and zero.
func (d *valueDecoder) value(b *binding, v reflect.Value) {
	if !d.descend() {
		return
	}
	switch b.Kind {
	case kindStruct:
		d.fields(b, v)
	case kindArray:
		d.array(b, v)
	case kindPointer:
		if d.bool() {
			v.Set(reflect.New(v.Type().Elem()))
			d.value(b.elem, v.Elem())
		}
	case kindSlice:
		if d.bool() {
			d.slice(b, v)
		}
	case kindMap:
		if d.bool() {
			d.pairs(b, v)
		}
	case kindTime:
		*timeIn(v) = d.time().in(d.zones)
	case kindBinary, kindGob:
		if d.bool() {
			d.unmarshal(b, v)
		}
	default:
		d.scalar(v)
	}
	d.depth--
}

func (d *valueDecoder) scalar(v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		v.SetString(d.string())
	case v.Kind() == reflect.Bool:
		v.SetBool(d.bool())
	case v.Kind() == reflect.Uint8:
		v.SetUint(uint64(d.byte()))
	case v.CanInt():
		n := d.varint()
		if v.SetInt(n); v.Int() != n {
			d.mismatch(fmt.Errorf("%d overflows %s on this platform", n, v.Type()))
		}
	case v.CanUint():
		n := d.uvarint()
		if v.SetUint(n); v.Uint() != n {
			d.mismatch(fmt.Errorf("%d overflows %s on this platform", n, v.Type()))
		}
	case v.CanFloat():
		v.SetFloat(d.float(v.Type().Bits()))
	default:
		v.SetComplex(complex(d.float(v.Type().Bits()/2), d.float(v.Type().Bits()/2)))
	}
}

// fixedCount reads the count that opens an array or a struct. It repeats the shape's, so that no value is empty.
func (d *valueDecoder) fixedCount(want int) int {
	if d.count() != want {
		d.malformed("a value differs in length from its type")
		return 0
	}
	return want
}

func (d *valueDecoder) fields(b *binding, v reflect.Value) {
	for i := range d.fixedCount(len(b.fields)) {
		if f := b.fields[i]; f.own != nil {
			d.value(f.binding, f.own.of(v))
		} else {
			d.skip(b.Fields[i].Shape)
		}
	}
}

func (d *valueDecoder) array(b *binding, v reflect.Value) {
	n := d.fixedCount(b.Len)
	if b.elem.isByte() {
		copy(v.Bytes(), d.raw(n))
		return
	}
	for i := range n {
		d.value(b.elem, v.Index(i))
	}
}

// firstGrowth is how many elements a slice gets on the word of its count. Beyond that it doubles as they arrive.
const firstGrowth = 8

func (d *valueDecoder) slice(b *binding, v reflect.Value) {
	n := d.count()
	switch {
	case n == 0:
		v.Set(reflect.MakeSlice(v.Type(), 0, 0))
	case b.elem.isByte():
		v.SetBytes(bytes.Clone(d.raw(n)))
	default:
		for i := 0; i < n && d.err == nil; i++ {
			if i == v.Cap() {
				v.Grow(min(n-i, max(i, firstGrowth)))
			}
			v.SetLen(i + 1)
			d.value(b.elem, v.Index(i))
		}
	}
}

func (d *valueDecoder) pairs(b *binding, v reflect.Value) {
	v.Set(reflect.MakeMap(v.Type()))
	key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for n := d.count(); n > 0 && d.err == nil; n-- {
		key.SetZero()
		elem.SetZero()
		d.value(b.key, key)
		if d.value(b.elem, elem); d.err == nil {
			v.SetMapIndex(key, elem)
		}
	}
}

func (d *valueDecoder) unmarshal(b *binding, v reflect.Value) {
	data := bytes.Clone(d.bytes()) // many unmarshalers keep their argument, though they should not
	if d.err != nil {
		return
	}
	var err error
	if b.Kind == kindBinary {
		err = v.Addr().Interface().(encoding.BinaryUnmarshaler).UnmarshalBinary(data)
	} else {
		err = v.Addr().Interface().(gob.GobDecoder).GobDecode(data)
	}
	if err != nil {
		d.mismatch(fmt.Errorf("%s: %w", v.Type(), err))
	}
}

// skip passes over a value of the saved shape at place, which the program's type no longer has a field for.
func (d *valueDecoder) skip(place int) {
	if !d.descend() {
		return
	}
	switch s := d.saved[place]; s.Kind {
	case kindStruct:
		for i := range d.fixedCount(len(s.Fields)) {
			d.skip(s.Fields[i].Shape)
		}
	case kindArray:
		d.skipRun(d.fixedCount(s.Len), s.Elem)
	case kindPointer:
		if d.bool() {
			d.skip(s.Elem)
		}
	case kindSlice:
		if d.bool() {
			d.skipRun(d.count(), s.Elem)
		}
	case kindMap:
		if d.bool() {
			d.skipRun(d.count(), s.Key, s.Elem)
		}
	case kindTime:
		d.time()
	case kindBinary, kindGob:
		if d.bool() {
			d.bytes()
		}
	default:
		d.skipScalar(s)
	}
	d.depth--
}

func (d *valueDecoder) skipRun(n int, places ...int) {
	for ; n > 0 && d.err == nil; n-- {
		for _, place := range places {
			d.skip(place)
		}
	}
}

func (d *valueDecoder) skipScalar(s *shape) {
	switch s.Kind {
	case "string":
		d.bytes()
	case "bool", "uint8":
		d.byte()
	case "int", "int8", "int16", "int32", "int64", "uint", "uint16", "uint32", "uint64", "uintptr":
		d.uvarint()
	case "float32":
		d.raw(4)
	case "float64", "complex64":
		d.raw(8)
	case "complex128":
		d.raw(16)
	default:
		d.malformed("a field is of the unknown kind " + s.String())
	}
}
