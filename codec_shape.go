package ttlstore

import (
	"encoding"
	"encoding/gob"
	"fmt"
	"reflect"
	"time"
)

// The kinds of shape that are more than a number, a bool or a string. Those go by their names in Go.
const (
	kindArray   = "array"
	kindSlice   = "slice"
	kindMap     = "map"
	kindPointer = "pointer"
	kindStruct  = "struct"
	kindTime    = "time"
	kindBinary  = "binary" // by MarshalBinary
	kindGob     = "gob"    // by GobEncode
	kindCustom  = "custom" // by the user's Codec
)

// A shape says how one type is written. Shapes refer to each other by their place in a list, so that a type can
// contain itself. They hold no type's name, except an embedded one's, which is also its field's.
type shape struct {
	Kind   string       `json:"kind"`
	Len    int          `json:"len,omitempty"`    // of an array
	Key    int          `json:"key,omitempty"`    // of a map
	Elem   int          `json:"elem,omitempty"`   // of an array, slice, map or pointer
	Fields []shapeField `json:"fields,omitempty"` // of a struct
}

type shapeField struct {
	Name  string `json:"name"`
	Shape int    `json:"shape"`

	index int // in the Go struct; unset in a shape that was read from a file
}

// of returns the field of the addressable struct v, open to reading and writing.
func (f *shapeField) of(v reflect.Value) reflect.Value {
	field := v.Field(f.index)
	if field.CanSet() {
		return field
	}
	// An embedded type with a lower-case name: reflection seals it, though its fields and methods are public.
	return reflect.NewAt(field.Type(), field.Addr().UnsafePointer()).Elem()
}

// shapesOf describes t, first, and the types within it. The error names the part of t that cannot be carried.
func shapesOf(t reflect.Type, isKey bool) ([]*shape, error) {
	b := shapeBuilder{places: map[typeUse]int{}}
	_, err := b.add(typeUse{t, isKey}, t.String())
	return b.shapes, err
}

type shapeBuilder struct {
	shapes []*shape
	places map[typeUse]int
}

type typeUse struct {
	reflect.Type
	inKey bool // of the store or of a map
}

// add returns the place of t's shape. The path leads from the store's type to t, for errors.
func (b *shapeBuilder) add(t typeUse, path string) (place int, err error) {
	if place, ok := b.places[t]; ok {
		return place, nil
	}
	s := &shape{Kind: selfEncodingKind(t.Type)}
	place = len(b.shapes)
	b.places[t], b.shapes = place, append(b.shapes, s)
	if s.Kind != "" {
		return place, nil
	}

	switch t.Kind() {
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		err = fmt.Errorf("%s, which is of kind %s", path, t.Kind())
	case reflect.Pointer:
		if t.inKey {
			return 0, fmt.Errorf("%s, a pointer in a key, which no restored key would equal", path)
		}
		s.Kind = kindPointer
		s.Elem, err = b.add(typeUse{Type: t.Elem()}, path)
	case reflect.Array:
		s.Kind, s.Len = kindArray, t.Len()
		s.Elem, err = b.add(typeUse{t.Elem(), t.inKey}, path+"[]")
	case reflect.Slice:
		s.Kind = kindSlice
		s.Elem, err = b.add(typeUse{Type: t.Elem()}, path+"[]")
	case reflect.Map:
		s.Kind = kindMap
		if s.Key, err = b.add(typeUse{t.Key(), true}, path+"[key]"); err == nil {
			s.Elem, err = b.add(typeUse{Type: t.Elem()}, path+"[]")
		}
	case reflect.Struct:
		s.Kind = kindStruct
		s.Fields, err = b.addFields(t, path)
	default:
		s.Kind = t.Kind().String()
	}
	return place, err
}

func (b *shapeBuilder) addFields(t typeUse, path string) ([]shapeField, error) {
	var fields []shapeField
	for f := range t.Fields() {
		if f.Name == "_" {
			continue
		}
		if !f.IsExported() && !f.Anonymous {
			return nil, fmt.Errorf("%s.%s, which is unexported", path, f.Name)
		}
		place, err := b.add(typeUse{f.Type, t.inKey}, path+"."+f.Name)
		if err != nil {
			return nil, err
		}
		fields = append(fields, shapeField{Name: f.Name, Shape: place, index: f.Index[0]})
	}
	return fields, nil
}

// selfEncodingKind returns the kind of a type that is written whole and not part by part, or "". Text and JSON
// marshalers do not count: they are for display, and often hide or round what they show.
func selfEncodingKind(t reflect.Type) string {
	switch {
	case t.Kind() == reflect.Struct && t.ConvertibleTo(reflect.TypeFor[time.Time]()):
		return kindTime
	case declares[encoding.BinaryMarshaler](t) && declares[encoding.BinaryUnmarshaler](t):
		return kindBinary
	case declares[gob.GobEncoder](t) && declares[gob.GobDecoder](t):
		return kindGob
	default:
		return ""
	}
}

// declares reports whether t has I's method, and no embedded field that it may come from. A promoted marshaler
// would drop the fields beside the embedded one, and reflection cannot tell it from one that overrides it.
func declares[I any](t reflect.Type) bool {
	has := func(t reflect.Type) bool {
		return t.Implements(reflect.TypeFor[I]()) || reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
	}
	if t.Kind() == reflect.Struct {
		for f := range t.Fields() {
			if f.Anonymous && has(f.Type) {
				return false
			}
		}
	}
	return reflect.PointerTo(t).Implements(reflect.TypeFor[I]())
}

// isByte reports whether a run of values of this shape can be copied in one piece.
func (s *shape) isByte() bool { return s.Kind == "uint8" }
