package filter

// The entries of a Frontier form a forest in which each covers all those below it. The roots are
// shown, and only they are in the tree. When a root leaves, its children are first paired off
// against each other, as in a pairing heap. So a million thresholds sort themselves out over
// successive removals, and are not all looked at again for each.
//
// The forest is kept as matching brackets in linked lists: an entry's opening bracket, then its
// descendants, then its closing one. Moving an entry with all below it, or dropping it so that its
// children pass to its parent, is a few links.

import "cmp"

// Frontier is a set of filters that tells which of them no other covers. Those are shown, and
// between them match every event that any filter of the set does. It may show one that is covered,
// if finding that out would take long. A filter that can match nothing may be hidden from the start.
//
// Entries are named by small ids, which are reused. The zero Frontier is empty and ready to use.
// It is for one goroutine at a time.
type Frontier struct {
	shown   tree[struct{}] // an entry's serial number is its id
	pages   []*[pageSize]member
	size    uint32
	vacated []uint32

	unsettled []uint32 // entries with more to hide or to reveal
	changes   []Change

	outlines map[uint32]*Filter // what stands in the tree for the shown entries that have long lists
}

// longList is the number of rows past which a Frontier files a filter by the hulls of its lists.
// That brings up more candidates for Covers to judge, but spares thousands of insertions.
const longList = 256

// pageSize entries are allocated at a time, so that growing never copies the rest.
const pageSize = 32

type member struct {
	filter   *Filter // nil if the id is free
	brackets [2]link
	shown    bool
	leaving  bool // it has been removed, and is out of the tree, but still hides others
}

// bracket is twice an entry's id for its opening one, and one more for its closing one.
type bracket uint32

type link struct{ prev, next bracket }

func opening(id uint32) bracket { return bracket(2 * id) }
func closing(id uint32) bracket { return bracket(2*id + 1) }

// Change is an entry that is now shown, or no longer. Whoever follows the changes in their order
// has, after each, shown filters that match every event which any entry does. Those that a call
// returns are good until the next call.
type Change struct {
	ID     uint32
	Filter *Filter
	Shown  bool
}

// One filter can hide or reveal a million. Add and Remove move only a few, and Settle some more.
const (
	firstPiece = 24
	laterPiece = 64
)

// Add makes an entry for f.
func (fr *Frontier) Add(f *Filter) (id uint32, changes []Change) {
	fr.changes = fr.changes[:0]
	if last := len(fr.vacated) - 1; last >= 0 {
		id, fr.vacated = fr.vacated[last], fr.vacated[:last]
	} else {
		if id = fr.size; id%pageSize == 0 {
			fr.pages = append(fr.pages, new([pageSize]member))
		}
		fr.size++
	}
	*fr.at(id) = member{filter: f}
	fr.connect(opening(id), closing(id))
	if f.rows() > 0 {
		fr.place(id)
	}
	return id, fr.changes
}

// Remove takes out an entry. It stays shown, and keeps its id, until all that it hid have other places.
func (fr *Frontier) Remove(id uint32) []Change {
	fr.changes = fr.changes[:0]
	switch f := fr.Filter(id); {
	case f == nil || fr.at(id).leaving:
	case fr.at(id).shown:
		fr.unfile(id)
		fr.at(id).leaving = true
		fr.rehome(id, firstPiece)
	default:
		if f.rows() > 0 {
			fr.unlink(opening(id), opening(id))
			fr.unlink(closing(id), closing(id))
		}
		fr.vacate(id)
	}
	return fr.changes
}

// Settle goes on with what Add and Remove have left. It should be called until there is no more.
func (fr *Frontier) Settle() (changes []Change, more bool) {
	fr.changes = fr.changes[:0]
	if len(fr.unsettled) > 0 {
		id := fr.unsettled[0]
		if fr.unsettled = fr.unsettled[1:]; fr.at(id).leaving {
			fr.rehome(id, laterPiece)
		} else if fr.at(id).shown {
			fr.hideCovered(id, laterPiece)
		}
	}
	return fr.changes, len(fr.unsettled) > 0
}

func (fr *Frontier) vacate(id uint32) {
	*fr.at(id) = member{}
	fr.vacated = append(fr.vacated, id)
}

// Filter returns the filter of an entry, or nil if the id is free.
func (fr *Frontier) Filter(id uint32) *Filter {
	if id >= fr.size {
		return nil
	}
	return fr.at(id).filter
}

// Shown reports whether an entry is shown. A free id is not.
func (fr *Frontier) Shown(id uint32) bool { return id < fr.size && fr.at(id).shown }

// Cap returns one more than the largest id given so far.
func (fr *Frontier) Cap() uint32 { return fr.size }

// place hides an entry below a shown one that covers it, or else shows it and hides those it covers.
func (fr *Frontier) place(id uint32) {
	f := fr.at(id).filter
	if parent, found := fr.findCover(f); found {
		fr.adopt(parent, id)
		return
	}
	outline := f.outline(longList)
	if outline != f {
		if fr.outlines == nil {
			fr.outlines = map[uint32]*Filter{}
		}
		fr.outlines[id] = outline
	}
	fr.show(id, true)
	fr.hideCovered(id, firstPiece)
	fr.shown.add(outline, uint64(id), struct{}{})
}

// hideCovered hides up to so many of the entries that a shown one covers.
func (fr *Frontier) hideCovered(id uint32, most int) {
	more := fr.eachCovered(id, most, func(child uint32) {
		fr.unfile(child)
		fr.show(child, false)
		fr.adopt(id, child)
	})
	if more {
		fr.unsettled = append(fr.unsettled, id)
	}
}

func (fr *Frontier) show(id uint32, shown bool) {
	fr.at(id).shown = shown
	fr.changes = append(fr.changes, Change{id, fr.at(id).filter, shown})
}

// filed returns what stands in the tree for a shown entry.
func (fr *Frontier) filed(id uint32) *Filter { return cmp.Or(fr.outlines[id], fr.at(id).filter) }

func (fr *Frontier) unfile(id uint32) {
	fr.shown.remove(fr.filed(id), uint64(id))
	delete(fr.outlines, id)
}

// adopt puts an entry, with all below it, below parent. An equal of the parent goes first.
func (fr *Frontier) adopt(parent, child uint32) {
	after := fr.link(closing(parent)).prev
	if Covers(fr.at(child).filter, fr.at(parent).filter) {
		after = opening(parent)
	}
	fr.connect(closing(child), fr.link(after).next)
	fr.connect(after, opening(child))
}

// rehome finds places for up to so many children of a root that is leaving, and lets it go after the last.
func (fr *Frontier) rehome(root uint32, most int) {
	var orphans []uint32
	for first := fr.link(opening(root)); first.next != closing(root) && len(orphans) < most; {
		child := uint32(first.next / 2)
		fr.unlink(opening(child), closing(child))
		orphans = append(orphans, child)
		if len(orphans) == 1 && first.next != closing(root) && Covers(fr.at(child).filter, fr.at(root).filter) {
			// An equal inherits all its siblings, unexamined.
			from, to := first.next, fr.link(closing(root)).prev
			fr.unlink(from, to)
			fr.connect(fr.link(closing(child)).prev, from)
			fr.connect(to, closing(child))
		}
	}
	for _, id := range fr.pairOff(orphans) {
		fr.place(id)
	}
	if fr.link(opening(root)).next != closing(root) {
		fr.unsettled = append(fr.unsettled, root)
		return
	}
	fr.show(root, false)
	fr.vacate(root)
}

// pairOff lets neighbours adopt each other, round after round, for as long as that thins them out.
func (fr *Frontier) pairOff(ids []uint32) []uint32 {
	for {
		kept := ids[:0]
		for i := 0; i < len(ids); i++ {
			id := ids[i]
			if i+1 < len(ids) {
				if next := ids[i+1]; Covers(fr.at(id).filter, fr.at(next).filter) {
					fr.adopt(id, next)
					i++
				} else if Covers(fr.at(next).filter, fr.at(id).filter) {
					fr.adopt(next, id)
					id = next
					i++
				}
			}
			kept = append(kept, id)
		}
		if len(ids)-len(kept) <= len(ids)/16 {
			return kept
		}
		ids = kept
	}
}

func (fr *Frontier) at(id uint32) *member { return &fr.pages[id/pageSize][id%pageSize] }

func (fr *Frontier) link(b bracket) *link { return &fr.at(uint32(b / 2)).brackets[b%2] }

// unlink takes a stretch of brackets out of its list.
func (fr *Frontier) unlink(from, to bracket) { fr.connect(fr.link(from).prev, fr.link(to).next) }

func (fr *Frontier) connect(a, b bracket) { fr.link(a).next, fr.link(b).prev = b, a }
