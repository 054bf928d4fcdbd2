package event

// knownKey is the bytes `"name":`, with any spaces, that stood at some place among an earlier
// event's keys. The events of a stream mostly have the same keys in the same order, and bytes that
// have been checked once need only be recognised. The zero knownKey recognises only the padding.
type knownKey struct {
	words, beyond [2]uint64 // the bits beyond its length are set in both
	start, end    uint32    // of the name
	length        int
}

func (k *knownKey) isAt(t text, i int) bool {
	return t.word(i)|k.beyond[0] == k.words[0] && t.word(i+8)|k.beyond[1] == k.words[1]
}

// learn takes the bytes from begin to end, among which is the key of n.
func (k *knownKey) learn(t text, begin, end int, n *node) {
	if length := uint(end - begin); length <= padding {
		k.beyond = [2]uint64{^uint64(0) << (8 * length), ^uint64(0) << (8 * (max(length, 8) - 8))}
		k.words = [2]uint64{t.word(begin) | k.beyond[0], t.word(begin+8) | k.beyond[1]}
		k.start, k.end, k.length = n.keyStart-uint32(begin), n.keyEnd-uint32(begin), int(length)
	}
}
