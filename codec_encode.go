package ttlstore

import (
	"encoding"
	"encoding/gob"
	"errors"
	"fmt"
	"reflect"
)

const (
	// maxValueDepth bounds the nesting of a value, and with it the stack that a save or a restore takes.
	maxValueDepth = 100_000
	// cycleWatchDepth is deeper than ordinary values go, so that they do not pay for the search for cycles.
	cycleWatchDepth = 32
)

var (
	errValueCyclic  = errors.New("the value is cyclic: it refers to itself")
	errValueTooDeep = fmt.Errorf("%w: the value is nested more than %d deep", ErrTooLarge, maxValueDepth)
)

// A valueEncoder writes Go values by their shapes. It is of no further use after an error.
type valueEncoder struct {
	*wireWriter
	shapes []*shape
	depth  int
	within map[referent]bool // what the walk is inside of, below cycleWatchDepth
	named  bool              // err already names its field
}

// A referent identifies what a pointer, slice or map refers to.
type referent struct {
	shape   *shape
	address uintptr
	len     int
}

// value writes v, which is addressable.
func (e *valueEncoder) value(s *shape, v reflect.Value) {
	if e.depth++; e.depth > maxValueDepth {
		e.fail(errValueTooDeep)
	}
	if !e.fits(0) {
		return
	}
	switch s.Kind {
	case kindStruct:
		e.fields(s, v)
	case kindArray:
		e.elements(s, v)
	case kindPointer, kindSlice, kindMap:
		if e.bool(!v.IsNil()); !v.IsNil() {
			e.follow(s, v)
		}
	case kindTime:
		e.time(*timeIn(v))
	case kindBinary, kindGob:
		e.marshal(s, v)
	default:
		e.scalar(v)
	}
	e.depth--
}

func (e *valueEncoder) scalar(v reflect.Value) {
	switch {
	case v.Kind() == reflect.String:
		e.string(v.String())
	case v.Kind() == reflect.Bool:
		e.bool(v.Bool())
	case v.Kind() == reflect.Uint8:
		e.byte(byte(v.Uint()))
	case v.CanInt():
		e.varint(v.Int())
	case v.CanUint():
		e.uvarint(v.Uint())
	case v.CanFloat():
		e.float(v.Float(), v.Type().Bits())
	default:
		e.float(real(v.Complex()), v.Type().Bits()/2)
		e.float(imag(v.Complex()), v.Type().Bits()/2)
	}
}

func (e *valueEncoder) fields(s *shape, v reflect.Value) {
	e.count(len(s.Fields))
	for i := range s.Fields {
		f := &s.Fields[i]
		if e.value(e.shapes[f.Shape], f.of(v)); e.err != nil {
			if !e.named {
				e.err, e.named = fmt.Errorf("field %s.%s: %w", v.Type(), f.Name, e.err), true
			}
			return
		}
	}
}

// follow writes what a pointer, slice or map refers to.
func (e *valueEncoder) follow(s *shape, v reflect.Value) {
	if e.depth > cycleWatchDepth {
		at := referent{shape: s, address: v.Pointer()}
		if s.Kind == kindSlice {
			at.len = v.Len()
		}
		if e.within[at] {
			e.fail(errValueCyclic)
			return
		}
		e.within[at] = true
		defer delete(e.within, at)
	}
	switch s.Kind {
	case kindPointer:
		e.value(e.shapes[s.Elem], v.Elem())
	case kindSlice:
		e.elements(s, v)
	default:
		e.pairs(s, v)
	}
}

func (e *valueEncoder) elements(s *shape, v reflect.Value) {
	elem, n := e.shapes[s.Elem], v.Len()
	if elem.isByte() {
		e.bytes(v.Bytes())
		return
	}
	e.count(n)
	for i := 0; i < n && e.fits(n-i); i++ {
		e.value(elem, v.Index(i))
	}
}

func (e *valueEncoder) pairs(s *shape, v reflect.Value) {
	e.count(v.Len())
	key, elem := reflect.New(v.Type().Key()).Elem(), reflect.New(v.Type().Elem()).Elem()
	for pair := v.MapRange(); e.err == nil && pair.Next(); {
		key.SetIterKey(pair)
		elem.SetIterValue(pair)
		e.value(e.shapes[s.Key], key)
		e.value(e.shapes[s.Elem], elem)
	}
}

func (e *valueEncoder) marshal(s *shape, v reflect.Value) {
	zero := v.IsZero()
	if e.bool(!zero); zero {
		return // a marshaler may not expect its zero value, or may turn nil into empty
	}
	var b []byte
	var err error
	if s.Kind == kindBinary {
		b, err = v.Addr().Interface().(encoding.BinaryMarshaler).MarshalBinary()
	} else {
		b, err = v.Addr().Interface().(gob.GobEncoder).GobEncode()
	}
	if err != nil {
		e.fail(fmt.Errorf("%s: %w", v.Type(), err))
	}
	e.bytes(b)
}
