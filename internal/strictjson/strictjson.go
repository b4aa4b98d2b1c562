// Package strictjson reads JSON without the guesses of encoding/json, any of
// which could turn a deny into an allow. Keys are case-sensitive and may not
// repeat, fields may not be missing or null, text is never altered, and every
// error names its place.
//
// A struct is read through the json tags of its fields, even if it has an
// UnmarshalJSON method, so that method can simply call [Unmarshal]. A field is
// required unless its tag has omitempty or omitzero, or it is also tagged
// strict:"optional". Only a pointer or a [json.Unmarshaler] accepts null.
// A struct with a "Validate() error" method must pass it once read.
package strictjson

import (
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"sync"

	"github.com/rulespool/rulespool/internal/limit"
	"github.com/rulespool/rulespool/internal/text"
)

// Unmarshal reads data, which must be exactly one JSON value, into *v. A key
// that names no field is an error. Every error is a *rulespool.JSONError, and leaves *v as it was.
func Unmarshal[T any](data []byte, v *T) error {
	return unmarshal(decoder{scanner: scanner{data: data}}, v)
}

// UnmarshalKnown is [Unmarshal] for other programs' formats: it passes over keys
// that name no field, unless one differs from a field only in case.
func UnmarshalKnown[T any](data []byte, v *T) error {
	return unmarshal(decoder{scanner: scanner{data: data}, skipUnknown: true}, v)
}

// Member returns the text of the last value that an object has for key. It returns
// nil if there is none, or if data is not a valid object.
func Member(data []byte, key string) (value []byte) {
	s := scanner{data: data}
	if !json.Valid(data) || s.expect('{') != nil {
		return nil
	}
	s.pos++
	for s.more() {
		name, err := s.text()
		raw := s.raw()
		if err == nil && string(name) == key {
			value = raw
		}
	}
	return value
}

func unmarshal[T any](d decoder, v *T) error {
	if !json.Valid(d.data) {
		return Under("", syntaxError(d.data))
	}
	d.room = limit.LoadBytes + roomPerByte*int64(len(d.data))
	var read T
	if err := d.value(reflect.ValueOf(&read).Elem()); err != nil {
		return Under("", err)
	}
	*v = read
	return nil
}

// roomPerByte keeps the memory of a document's arrays in line with its text. No type of this
// module needs more for what it writes, but "{}" can stand for a struct of any size.
const roomPerByte = 6

type decoder struct {
	scanner
	skipUnknown bool
	room        int64 // the bytes that further arrays may take
}

func (d *decoder) value(v reflect.Value) error {
	if v.Kind() == reflect.Struct {
		if fields := fieldsOf(v.Type()); len(fields) > 0 {
			return d.object(v, fields)
		}
	}
	switch target := v.Addr().Interface().(type) {
	case *string:
		s, err := d.text()
		*target = string(s)
		return err
	case json.Unmarshaler:
		return target.UnmarshalJSON(d.raw())
	case encoding.TextUnmarshaler:
		s, err := d.text()
		if err != nil {
			return err
		}
		return target.UnmarshalText(s)
	}
	switch null := d.peek() == 'n'; {
	case v.Kind() == reflect.Slice:
		return d.array(v)
	case v.Kind() == reflect.Pointer && !null:
		v.Set(reflect.New(v.Type().Elem()))
		return d.value(v.Elem())
	case v.Kind() != reflect.Pointer && null:
		return errors.New("got null, want a value")
	}
	return json.Unmarshal(d.raw(), v.Addr().Interface())
}

func (d *decoder) array(v reflect.Value) error {
	if err := d.expect('['); err != nil {
		return err
	}
	d.pos++
	n := d.remaining()
	d.room -= int64(n) * int64(v.Type().Elem().Size())
	if d.room < 0 {
		return fmt.Errorf("a list of %d nearly empty items is %w for a text of this size", n, ErrLimit)
	}
	v.Set(reflect.MakeSlice(v.Type(), n, n))
	for i := 0; d.more(); i++ {
		if err := d.value(v.Index(i)); err != nil {
			return Under(fmt.Sprintf("[%d]", i), err)
		}
	}
	return nil
}

func (d *decoder) object(v reflect.Value, fields []field) error {
	if err := d.expect('{'); err != nil {
		return err
	}
	d.pos++
	var seen uint64 // a bit for each field
	for d.more() {
		key, err := d.text()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(fields, func(f field) bool { return f.name == string(key) })
		switch {
		case i < 0:
			err = d.unknown(string(key), fields)
		case seen&(1<<i) != 0:
			err = errors.New("key is repeated")
		default:
			seen |= 1 << i
			err = d.value(v.FieldByIndex(fields[i].index))
		}
		if err != nil {
			return Under(text.Word(fmt.Sprintf("%.40s", key)), err)
		}
	}
	for i, f := range fields {
		if f.required && seen&(1<<i) == 0 {
			return Under(f.name, ErrMissing)
		}
	}
	if checked, ok := v.Addr().Interface().(interface{ Validate() error }); ok {
		return checked.Validate()
	}
	return nil
}

func (d *decoder) unknown(key string, fields []field) error {
	if d.skipUnknown && !slices.ContainsFunc(fields, func(f field) bool { return strings.EqualFold(f.name, key) }) {
		d.raw()
		return nil
	}
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = f.name
	}
	return fmt.Errorf("unknown key: want %s", text.List(names, "or"))
}

type field struct {
	name     string
	index    []int
	required bool
}

var fieldCache sync.Map // reflect.Type to []field

func fieldsOf(t reflect.Type) []field {
	if cached, ok := fieldCache.Load(t); ok {
		return cached.([]field)
	}
	var fields []field
	for _, f := range reflect.VisibleFields(t) {
		name, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name != "" && name != "-" {
			optional := strings.Contains(options, "omit") || f.Tag.Get("strict") == "optional"
			fields = append(fields, field{name, f.Index, !optional})
		}
	}
	fieldCache.Store(t, fields)
	return fields
}
