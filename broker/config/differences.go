package config

import (
	"reflect"
	"strings"
)

// Differences names the top-level keys whose values differ in other.
func (c *Config) Differences(other *Config) []string {
	return differences(reflect.ValueOf(*c), reflect.ValueOf(*other))
}

func differences(a, b reflect.Value) (keys []string) {
	for field := range a.Type().Fields() {
		ours, theirs := a.FieldByIndex(field.Index), b.FieldByIndex(field.Index)
		if field.Anonymous {
			keys = append(keys, differences(ours, theirs)...)
		} else if !same(ours, theirs) {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			keys = append(keys, key)
		}
	}
	return keys
}

// same takes a list or a map that is written as empty for one that is left out.
func same(a, b reflect.Value) bool {
	switch kind := a.Kind(); {
	case kind == reflect.Struct:
		return differences(a, b) == nil
	case (kind == reflect.Slice || kind == reflect.Map) && a.Len()+b.Len() == 0:
		return true
	}
	return reflect.DeepEqual(a.Interface(), b.Interface())
}
