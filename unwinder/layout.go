package unwinder

import (
	"fmt"
	"reflect"
	"strings"
)

// fill copies each field of a Go struct to the field of the same name in a C struct, so that an offset is named only
// where package hotspot reads it and where the walker uses it. It fails if a value does not fit.
func fill(to, from reflect.Value, path string) error {
	switch {
	case !from.IsValid():
		panic("the BPF programs need " + path + ", which package hotspot does not have")
	case to.Kind() == reflect.Struct:
		for field, value := range to.Fields() {
			if !field.IsExported() {
				continue
			}
			source := from.FieldByNameFunc(func(name string) bool { return strings.EqualFold(name, field.Name) })
			if err := fill(value, source, path+"."+field.Name); err != nil {
				return err
			}
		}
	case to.Kind() == reflect.Array:
		if from.Len() > to.Len() {
			return fmt.Errorf("%s has %d elements, and the limit is %d", path, from.Len(), to.Len())
		}
		for i := range from.Len() {
			if err := fill(to.Index(i), from.Index(i), path); err != nil {
				return err
			}
		}
	case to.Kind() == reflect.Bool:
		to.Set(from)
	default:
		to.Set(from.Convert(to.Type()))
		if !to.Convert(from.Type()).Equal(from) {
			return fmt.Errorf("%s is %v, which is out of range", path, from)
		}
	}
	return nil
}
