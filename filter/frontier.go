package filter

// The entries of a Frontier form a forest in which each covers all those below it. The roots are
// shown, and only they are in the tree. When a root leaves, its children are first paired off
// against each other, as in a pairing heap. So a million thresholds sort themselves out over
// successive removals, and are not all looked at again for each.
//
// The forest is kept as matching brackets in linked lists: an entry's opening bracket, then its
// descendants, then its closing one. Moving an entry with all below it, or dropping it so that its
// children pass to its parent, is a few links.

import (
	"cmp"
	"slices"
)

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
	orphan   bool // the running Remove is finding it a place
}

// bracket is twice an entry's id for its opening one, and one more for its closing one.
type bracket uint32

type link struct{ prev, next bracket }

func opening(id uint32) bracket { return bracket(2 * id) }
func closing(id uint32) bracket { return bracket(2*id + 1) }

// NewFrontier returns an empty Frontier.
func NewFrontier() *Frontier { return new(Frontier) }

// Add makes an entry for f. If that is shown, hidden lists the entries which were and now are not.
func (fr *Frontier) Add(f *Filter) (id uint32, shown bool, hidden []uint32) {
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
		hidden = fr.place(id)
	}
	return id, fr.at(id).shown, hidden
}

// Remove frees an id, unless it is free. If its entry was shown, revealed lists those shown in its place.
func (fr *Frontier) Remove(id uint32) (wasShown bool, revealed []uint32) {
	f := fr.Filter(id)
	if f == nil {
		return false, nil
	}
	if wasShown = fr.at(id).shown; wasShown {
		fr.hide(id)
		revealed = fr.rehome(id)
	} else if f.rows() > 0 {
		for _, b := range []bracket{opening(id), closing(id)} {
			fr.connect(fr.link(b).prev, fr.link(b).next)
		}
	}
	*fr.at(id) = member{}
	fr.vacated = append(fr.vacated, id)
	return wasShown, revealed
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
func (fr *Frontier) place(id uint32) (hidden []uint32) {
	f := fr.at(id).filter
	if parent, found := fr.findCover(f); found {
		fr.adopt(parent, id)
		return nil
	}
	outline := f.outline()
	fr.eachCovered(f, outline, func(child uint32) {
		if fr.at(id).orphan && !fr.at(child).orphan {
			return // Remove has no way to report that an entry was hidden
		}
		fr.hide(child)
		fr.adopt(id, child)
		hidden = append(hidden, child)
	})
	if outline != f {
		if fr.outlines == nil {
			fr.outlines = map[uint32]*Filter{}
		}
		fr.outlines[id] = outline
	}
	fr.shown.add(outline, uint64(id), struct{}{})
	fr.at(id).shown = true
	return hidden
}

// hide takes a shown entry out of the tree.
func (fr *Frontier) hide(id uint32) {
	fr.shown.remove(cmp.Or(fr.outlines[id], fr.at(id).filter), uint64(id))
	delete(fr.outlines, id)
	fr.at(id).shown = false
}

// outline returns f, or if it has long lists a copy with one row for each term.
func (f *Filter) outline() *Filter {
	if f.rows() <= longList {
		return f
	}
	rest := *f.rest.Load()
	rest.terms = slices.Clone(rest.terms)
	for i := range rest.terms {
		rest.terms[i].pieces, rest.terms[i].firstRow = nil, int32(i)
	}
	return pack(f.Text(), f.topic, nil, &rest)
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

// rehome finds places for the children of a root that is leaving, and returns those now shown.
func (fr *Frontier) rehome(root uint32) (revealed []uint32) {
	var orphans []uint32
	for b := fr.link(opening(root)).next; b != closing(root); b = fr.link(b + 1).next {
		child := uint32(b / 2)
		orphans = append(orphans, child)
		if len(orphans) == 1 && Covers(fr.at(child).filter, fr.at(root).filter) {
			// An equal inherits all its siblings, unexamined.
			if first, last := fr.link(b+1).next, fr.link(closing(root)).prev; last != b+1 {
				fr.connect(fr.link(b+1).prev, first)
				fr.connect(last, b+1)
			}
			break
		}
	}
	orphans = fr.pairOff(orphans)
	for _, id := range orphans {
		fr.at(id).orphan = true
		fr.place(id)
	}
	for _, id := range orphans {
		if fr.at(id).orphan = false; fr.at(id).shown {
			revealed = append(revealed, id)
		}
	}
	return revealed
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

func (fr *Frontier) connect(a, b bracket) { fr.link(a).next, fr.link(b).prev = b, a }
