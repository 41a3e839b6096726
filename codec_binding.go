package ttlstore

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A binding says how a shape in a file is read into the type that the program has today.
type binding struct {
	*shape    // the saved one
	key, elem *binding
	fields    []fieldBinding // one for each saved field
}

// A fieldBinding is zero for a field that the struct has lost.
type fieldBinding struct {
	own *shapeField
	*binding
}

// bindShapes matches the saved shapes, which are wellFormed, with the program's own. Struct fields match by name,
// and all else must be the same. The error names the first difference, by a path that starts with name.
func bindShapes(saved, own []*shape, name string) (*binding, error) {
	b := binder{saved: saved, own: own, bound: map[[2]int]*binding{}}
	return b.bind(0, 0, &shapePath{step: name})
}

type binder struct {
	saved, own []*shape
	bound      map[[2]int]*binding // by the places of the saved and the own shape
}

// A shapePath is spelled out only for an error, since a file decides how long it gets.
type shapePath struct {
	parent *shapePath
	step   string
}

func (p *shapePath) String() string {
	var steps []string
	for ; p != nil; p = p.parent {
		steps = append(steps, p.step)
	}
	slices.Reverse(steps)
	return strings.Join(steps, "")
}

func (b *binder) bind(savedPlace, ownPlace int, path *shapePath) (bound *binding, err error) {
	pair := [2]int{savedPlace, ownPlace}
	if bound, ok := b.bound[pair]; ok {
		return bound, nil
	}
	saved, own := b.saved[savedPlace], b.own[ownPlace]
	if saved.Kind != own.Kind || saved.Len != own.Len {
		return nil, fmt.Errorf("%s was saved as %s and is now %s", path, saved, own)
	}
	bound = &binding{shape: saved}
	b.bound[pair] = bound

	switch own.Kind {
	case kindMap:
		if bound.key, err = b.bind(saved.Key, own.Key, &shapePath{path, "[key]"}); err == nil {
			bound.elem, err = b.bind(saved.Elem, own.Elem, &shapePath{path, "[]"})
		}
	case kindArray, kindSlice:
		bound.elem, err = b.bind(saved.Elem, own.Elem, &shapePath{path, "[]"})
	case kindPointer:
		bound.elem, err = b.bind(saved.Elem, own.Elem, path)
	case kindStruct:
		bound.fields, err = b.bindFields(saved.Fields, own.Fields, path)
	}
	return bound, err
}

func (b *binder) bindFields(saved, own []shapeField, path *shapePath) ([]fieldBinding, error) {
	fields := make([]fieldBinding, len(saved))
	related := len(saved) == 0 || len(own) == 0
	for i, f := range saved {
		at := slices.IndexFunc(own, func(o shapeField) bool { return o.Name == f.Name })
		if at < 0 {
			continue
		}
		bound, err := b.bind(f.Shape, own[at].Shape, &shapePath{path, "." + f.Name})
		if err != nil {
			return nil, err
		}
		fields[i], related = fieldBinding{&own[at], bound}, true
	}
	if !related {
		// Every value would come back empty, and the next save would make that final.
		return nil, fmt.Errorf("%s has none of the saved struct's fields, such as %q", path, saved[0].Name)
	}
	return fields, nil
}

// String names the shape in an error.
func (s *shape) String() string {
	switch s.Kind {
	case kindArray:
		return fmt.Sprintf("an array of %d", s.Len)
	case kindCustom:
		return "the bytes of a Codec"
	default:
		return strconv.Quote(s.Kind)
	}
}

// wellFormed reports whether shapes from a file refer only to each other.
func wellFormed(shapes []*shape) bool {
	outside := func(place int) bool { return place < 0 || place >= len(shapes) }
	return len(shapes) > 0 && !slices.ContainsFunc(shapes, func(s *shape) bool {
		return s == nil || outside(s.Key) || outside(s.Elem) ||
			slices.ContainsFunc(s.Fields, func(f shapeField) bool { return outside(f.Shape) })
	})
}
