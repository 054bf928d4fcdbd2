package event_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/event"
)

func TestCheckTopicNamesTheCause(t *testing.T) {
	for topic, cause := range map[string]string{
		"": "empty", "a..b": "a dot needs", "a.": "a dot needs", "a b": `' '`, "tromsø": `'ø'`, "a/b": `'/'`,
		"a.>.b": "last word", "a*": "whole word", "a.*": "for subscribing", strings.Repeat("a", 250): "limit of 249",
	} {
		if err := event.CheckTopic(topic); !errors.Is(err, event.ErrTopic) || !strings.Contains(err.Error(), cause) {
			t.Errorf("%q: got %v, want %s", topic, err, cause)
		}
	}
	if err := errors.Join(event.CheckTopic("Air_2.no-oslo"), event.CheckPattern("*.a.>")); err != nil {
		t.Error(err)
	}
}

// sequences returns all the ways of joining up to length words.
func sequences(words []string, length int) (all []string) {
	for level := []string{""}; length > 0; length-- {
		var next []string
		for _, prefix := range level {
			for _, word := range words {
				next = append(next, strings.TrimPrefix(prefix+"."+word, "."))
			}
		}
		all, level = append(all, next...), next
	}
	return all
}

func TestPatternsAgreeWithTheSetsOfTheirTopics(t *testing.T) {
	topics := sequences([]string{"a", "b", "c"}, 4)
	matches := map[string][]bool{}
	for _, pattern := range sequences([]string{"a", "b", "*", ">"}, 3) {
		if event.CheckPattern(pattern) != nil {
			continue
		}
		oracle := regexp.MustCompile("^" + strings.NewReplacer(".", `\.`, "*", `\w+`, ">", ".+").Replace(pattern) + "$")
		for _, topic := range topics {
			matches[pattern] = append(matches[pattern], oracle.MatchString(topic))
			if event.PatternCovers(pattern, topic) != oracle.MatchString(topic) {
				t.Errorf("%s on %s", pattern, topic)
			}
		}
	}
	for a, inA := range matches {
		for b, inB := range matches {
			covers, overlap := true, false
			for i := range topics {
				covers, overlap = covers && (inA[i] || !inB[i]), overlap || inA[i] && inB[i]
			}
			if event.PatternCovers(a, b) != covers || event.PatternsOverlap(a, b) != overlap {
				t.Errorf("%s and %s: want covers %v, overlap %v", a, b, covers, overlap)
			}
		}
	}
}
