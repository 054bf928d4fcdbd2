package lang

// A loop that searches one array or one text for each of its items would cost the product of two
// sizes. So what it searches is indexed, once in an evaluation.

import (
	"index/suffixarray"
	"reflect"
	"strings"

	"github.com/zeebo/xxh3"

	"github.com/siftbus/siftbus/event"
)

const (
	longText               = 128 // a shorter one is as quick to search as to look up
	searchesBeforeIndexing = 64  // about when plain searches of a text have cost as much as its index
	suffixWeight           = 5   // the size of that index, for each byte of the text
)

// search is text contains part.
func (s *scope) search(text, part string) Truth {
	if !s.spend(len(text)) {
		return Unknown
	}
	return truthOf(strings.Contains(text, part))
}

// inSameText is search for a loop such as any(keywords, text contains #).
func inSameText() func(s *scope, text, part string) Truth {
	counted, indexed := new(memo), new(memo)
	return func(s *scope, text, part string) Truth {
		if part == "" || len(text) < longText {
			return s.search(text, part)
		}
		count := s.recall(counted, func() remembered { return remembered{} })
		if count.searches++; count.searches <= searchesBeforeIndexing {
			return s.search(text, part)
		}
		suffixes := s.recall(indexed, func() (made remembered) {
			if s.hold(suffixWeight * len(text)) {
				made.suffixes = suffixarray.New([]byte(text))
			}
			return made
		}).suffixes
		if suffixes == nil {
			return Unknown
		}
		return truthOf(len(suffixes.Lookup([]byte(part), 1)) > 0)
	}
}

// valueSet holds values, as expr's functions take them, by their hash.
type valueSet map[uint64][]any

// inSameArray is in for a loop such as any(tags, # in allowed).
func inSameArray(needle, haystack *term) func(*scope) Truth {
	m := new(memo)
	return func(s *scope) Truth {
		v, array := needle.eval(s), haystack.eval(s)
		length, isArray := array.arrayLength()
		if !isArray || length <= shortList || v.isUnknown() {
			return s.contains(array, v)
		}
		set := s.recall(m, func() remembered { return remembered{set: s.setOf(array, length)} }).set
		if set == nil {
			return Unknown
		}
		return s.contains(value{other: set[s.hash(v)]}, v)
	}
}

// setOf returns the items of an array, or nil if that is over the budget.
func (s *scope) setOf(array value, length int) valueSet {
	set := valueSet{}
	for i := range length {
		item := s.item(array, i)
		x, ok := s.box(item)
		if !ok {
			return nil
		}
		if hash := s.hash(item); s.contains(value{other: set[hash]}, item) != True {
			set[hash] = append(set[hash], x)
		}
	}
	return set
}

// hash is the same for any two values that are equal. The caller learns of an overrun when it next spends.
func (s *scope) hash(v value) (hash uint64) {
	if length, isArray := v.arrayLength(); isArray {
		for i := 0; i < length && s.spend(itemWeight); i++ {
			hash = xxh3.HashStringSeed("[", hash+s.hash(s.item(v, i)))
		}
		return hash
	}
	switch {
	case v.isObject():
		defer func(held int) { s.held = held }(s.held)
		object, ok := s.box(v)
		if !ok {
			s.work = -1
			return 0
		}
		for name, member := range reflect.ValueOf(object).Seq2() {
			hash += xxh3.HashStringSeed(wrap(name.Interface()).Text(), s.hash(wrap(member.Interface())))
		}
	case v.Kind() == event.Time:
		hash = uint64(v.Time().UnixNano())
	case reflect.ValueOf(v.other).CanInt(): // a duration, a month or a weekday
		hash = uint64(reflect.ValueOf(v.other).Int())
	case v.Kind() == event.String && s.spend(len(v.Text())):
		hash = xxh3.HashString(v.Text())
	case v.Kind() != event.Nil: // nil stays 0, like the empty array that it may equal
		hash = uint64(v.Int())
	}
	return hash
}
