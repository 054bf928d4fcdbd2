package event

import (
	"errors"
	"fmt"
	"strings"
)

// MaxTopicLength is Kafka's limit, so that any topic can be made durable.
const MaxTopicLength = 249

// AllTopics is the pattern that every topic matches.
const AllTopics = ">"

// ErrTopic is wrapped by every error about a topic or a topic pattern.
var ErrTopic = errors.New("bad topic")

// CheckTopic reports why events cannot be published on topic.
// A topic is words of letters, digits, _ and -, joined by dots.
func CheckTopic(topic string) error {
	if err := CheckPattern(topic); err != nil {
		return err
	}
	if HasWildcard(topic) {
		return fmt.Errorf("%w %q: wildcards are for subscribing only", ErrTopic, topic)
	}
	return nil
}

// CheckPattern reports why pattern cannot be subscribed to.
// A pattern is a topic in which * stands for one word and a final > for one or more.
func CheckPattern(pattern string) error {
	if pattern == "" {
		return fmt.Errorf("%w: it is empty", ErrTopic)
	}
	if len(pattern) > MaxTopicLength {
		return fmt.Errorf("%w: %d bytes is over the limit of %d", ErrTopic, len(pattern), MaxTopicLength)
	}
	for rest, more := pattern, true; more; {
		var word string
		word, rest, more = strings.Cut(rest, ".")
		if cause := checkWord(word, !more); cause != "" {
			return fmt.Errorf("%w %q: %s", ErrTopic, pattern, cause)
		}
	}
	return nil
}

func checkWord(word string, last bool) (cause string) {
	switch {
	case word == "":
		return "a dot needs a word on each side"
	case word == "*", word == ">" && last:
		return ""
	case word == ">":
		return "> must be the last word"
	}
	for _, c := range word {
		switch {
		case 'a' <= c && c <= 'z', 'A' <= c && c <= 'Z', '0' <= c && c <= '9', c == '_', c == '-':
		case c == '*', c == '>':
			return fmt.Sprintf("%c must be a whole word", c)
		default:
			return fmt.Sprintf("%q is not an ASCII letter, a digit, _ or -", c)
		}
	}
	return ""
}

// HasWildcard reports whether pattern matches more than one topic.
func HasWildcard(pattern string) bool {
	return strings.ContainsAny(pattern, "*>")
}

// PatternCovers reports whether wide matches every topic that narrow does.
// A topic is a pattern too, so this also tells whether a pattern matches a topic.
func PatternCovers(wide, narrow string) bool {
	return comparePatterns(wide, narrow, false)
}

// PatternsOverlap reports whether some topic matches both patterns.
func PatternsOverlap(a, b string) bool {
	return comparePatterns(a, b, true)
}

// comparePatterns walks both patterns word by word. The wildcards of b count only if mutual.
func comparePatterns(a, b string, mutual bool) bool {
	for a != b {
		if a == "" || b == "" {
			return false
		}
		var wordA, wordB string
		wordA, a, _ = strings.Cut(a, ".")
		wordB, b, _ = strings.Cut(b, ".")
		switch {
		case wordA == ">":
			return true
		case wordB == ">":
			return mutual
		case wordA != wordB && wordA != "*" && (wordB != "*" || !mutual):
			return false
		}
	}
	return true
}
