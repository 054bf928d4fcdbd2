package event

import (
	"cmp"
	"slices"
)

// Seen is a set of one publisher's sequence numbers. They come nearly in order, so it is a sorted
// list of 64-bit words, of which the last is nearly always the one wanted.
type Seen struct {
	words     []seenWord
	forgotten uint64
}

type seenWord struct{ index, bits uint64 }

// Add notes a number, and reports whether it was new.
func (s *Seen) Add(sequence uint64) bool {
	i, found := s.find(sequence)
	if !found {
		s.words = slices.Insert(s.words, i, seenWord{index: sequence / 64})
	}
	word, bit := &s.words[i], uint64(1)<<(sequence%64)
	isNew := word.bits&bit == 0
	word.bits |= bit
	return isNew
}

// Has reports whether a number was added and is not forgotten.
func (s *Seen) Has(sequence uint64) bool {
	i, found := s.find(sequence)
	return found && s.words[i].bits&(1<<(sequence%64)) != 0
}

func (s *Seen) find(sequence uint64) (int, bool) {
	index, last := sequence/64, len(s.words)-1
	switch {
	case last < 0 || s.words[last].index < index:
		return last + 1, false
	case s.words[last].index == index:
		return last, true
	}
	return slices.BinarySearchFunc(s.words, index, func(w seenWord, index uint64) int {
		return cmp.Compare(w.index, index)
	})
}

// Forget frees the memory of the numbers below the given one.
func (s *Seen) Forget(below uint64) {
	for len(s.words) > 0 && s.words[0].index < below/64 {
		s.forgotten = max(s.forgotten, s.words[0].index*64+63)
		s.words = s.words[1:]
	}
}

// Forgotten is the highest number of which Has cannot tell.
func (s *Seen) Forgotten() uint64 { return s.forgotten }
