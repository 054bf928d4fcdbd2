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
		} else if !bothEmpty(ours, theirs) && !reflect.DeepEqual(ours.Interface(), theirs.Interface()) {
			key, _, _ := strings.Cut(field.Tag.Get("yaml"), ",")
			keys = append(keys, key)
		}
	}
	return keys
}

// bothEmpty takes a list that is written as [] for one that is left out.
func bothEmpty(a, b reflect.Value) bool {
	return (a.Kind() == reflect.Slice || a.Kind() == reflect.Map) && a.Len()+b.Len() == 0
}
