package filter

import (
	"slices"
	"strings"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
)

// And returns a filter with a's topic that matches only what both a and b do. The two are joined
// as trees, so nothing in the text of one can change the meaning of the other.
//
// Its Text spells both, unless they would together pass the limits of the language. Then it is
// a's text alone, which may match more than the filter does but never less.
func And(a, b *Filter) *Filter {
	if !event.PatternCovers(b.Topic(), a.Topic()) {
		a = join(a, topicCondition(b.Topic()))
	}
	return join(a, b)
}

// join ignores the topic of b.
func join(a, b *Filter) *Filter {
	switch {
	case b.isAlwaysTrue():
		return a
	case a.isAlwaysTrue():
		return b.on(a.topic)
	}
	// Each line break ends any comment that the text before it has left open.
	text, partial := "("+a.Text()+"\n) && ("+b.Text()+"\n)", a.isPartial() || b.isPartial()
	if _, err := lang.Parse(text); err != nil {
		text, partial = a.Text(), true
	}
	return newFilter(text, a.topic, slices.Concat(a.programs(), b.programs()), partial)
}

func (f *Filter) isAlwaysTrue() bool {
	terms := f.terms(new([1]term))
	return len(terms) == 1 && terms[0].exact && len(terms[0].tests) == 0
}

var patternToRegexp = strings.NewReplacer(".", "[.]", "*", "[^.]+", ">", ".+")

// topicCondition says in a filter's text what a topic pattern says.
func topicCondition(pattern string) *Filter {
	if !event.HasWildcard(pattern) {
		return MustCompile(`$topic == "` + pattern + `"`)
	}
	return MustCompile(`$topic matches "^` + patternToRegexp.Replace(pattern) + `$"`)
}
