package event

// knownKey is the bytes `"name":` that stood at some place among an earlier event's keys. The
// events of a stream mostly have the same keys in the same order, and bytes that have been checked
// once need only be recognised.
type knownKey struct {
	words, masks [2]uint64
	length       int // 0 if none is known
}

func (k *knownKey) isAt(s string, i int) bool {
	return i+16 <= len(s) && (word(s, i)&k.masks[0]^k.words[0])|(word(s, i+8)&k.masks[1]^k.words[1]) == 0 && k.length > 0
}

func (k *knownKey) learn(s string, i, length int) {
	if length <= 16 && i+16 <= len(s) {
		k.length, k.masks = length, [2]uint64{1<<(8*uint(length)) - 1, 1<<(8*uint(max(length-8, 0))) - 1}
		k.words = [2]uint64{word(s, i) & k.masks[0], word(s, i+8) & k.masks[1]}
	}
}
