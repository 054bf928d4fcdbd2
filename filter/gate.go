package filter

// A gate is a fork for what an ordinary one cannot see. The rows that have a use for its field go
// behind it, and the others beside it. An event goes through once for each value of the field:
//
//   - for each item of an array or suffix of a string, if the rows have needles (see needle.go);
//   - for each member of an object, if they test so many different ones that most must be missing;
//   - once or not at all, if they share a negation, which no hull can tell from true.

import (
	"slices"
	"strconv"
	"strings"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter/internal/lang"
	"github.com/siftbus/siftbus/filter/internal/order"
)

// The branches of a gate.
const (
	besideGate = 0
	behindGate = 2
)

const (
	manyMembers = 16 // with more, going through an object's members beats looking each one up
	maxGates    = 16 // how many possible gates are weighed at a time
)

// openGates returns the fields of the gates that the end of path is behind.
func openGates(path []step) (open []*field) {
	for _, at := range path {
		if at.fork.place == gatePlace && at.branch == &at.fork.branches[behindGate] {
			open = append(open, at.fork.field)
		}
	}
	return open
}

// uses reports whether the box belongs behind a gate on f.
func (b *box) uses(f *field) bool {
	switch f.view {
	case eachName:
		_, ok := b.member(f)
		return ok
	case sharedTest:
		return slices.ContainsFunc(b.indexed(), f.gate.test.equals)
	}
	return b.needle != nil && b.needle.field == f
}

// each takes the probe through a gate on f: it gives f each of its values in turn, and calls visit.
func (p *probe) each(f *field, visit func()) {
	if f.view == sharedTest {
		if t := f.gate.test; t.passes(*p.key(t.field)) {
			visit()
		}
		return
	}
	p.gates++
	s, whole := &p.slots[f.slot], p.reader.Body()
	if s.field = f; f.path != nil {
		whole = p.reader.Get(f.path)
	}
	try := func(key order.Key) {
		s.key = key
		visit()
	}
	switch {
	case f.view != eachSuffix && whole.Kind() == event.Object:
		for name := range p.reader.Members(whole) {
			try(order.String(name))
		}
	case f.view == eachItem:
		for v := range p.reader.Items(whole) {
			try(order.Of(v))
		}
	case f.view == eachSuffix && whole.Kind() == event.String:
		for i := range len(whole.Text()) {
			try(order.String(whole.Text()[i:]))
		}
	}
	s.field = nil
	p.gates--
}

// commonestGate returns a gate for the needle field or the negation that most of the boxes share.
func commonestGate(boxes []box, open []*field) (best *field, rows int) {
	var candidates []*field
	propose := func(f *field) {
		isSame := func(g *field) bool {
			return g == f || g.view == sharedTest && f.view == sharedTest && g.gate.test.equals(f.gate.test)
		}
		if len(candidates) < maxGates && !slices.ContainsFunc(open, isSame) && !slices.ContainsFunc(candidates, isSame) {
			candidates = append(candidates, f)
		}
	}
	for _, b := range boxes {
		if b.needle != nil {
			propose(b.needle.field)
		}
		for _, t := range b.indexed() {
			if t.isNegation() {
				propose(&field{view: sharedTest, gate: &gate{test: t}})
			}
		}
	}
	for _, f := range candidates {
		users := 0
		for i := range boxes {
			if boxes[i].uses(f) {
				users++
			}
		}
		if users > rows {
			best, rows = f, users
		}
	}
	return best, rows
}

// gate is what the field of one particular gate knows.
type gate struct {
	test   test     // of a sharedTest
	object string   // of eachName: the path whose members it goes through, or "" for the body
	common []string // and the names that are too common to file a row under
}

// naming says that a field is, or is inside, a member of an object.
type naming struct{ object, name string }

// namingsOf returns the top-level member on the way to a path, and the last one if that is another.
func namingsOf(path *event.Path) []naming {
	top, inBody := path.Top()
	if !inBody {
		return nil
	}
	namings, text := []naming{{"", top}}, path.String()
	if dot := strings.LastIndex(text, "."); dot > 0 && !strings.HasSuffix(text, "]") {
		return append(namings, naming{text[:dot], text[dot+1:]})
	}
	if bracket := strings.LastIndex(text, `["`); bracket > 0 && text[:bracket] != "$env" {
		if name, err := strconv.Unquote(text[bracket+1 : len(text)-1]); err == nil {
			return append(namings, naming{text[:bracket], name})
		}
	}
	return namings
}

// needs returns the members without which the test fails.
func (t test) needs() []naming {
	if t.heads.Lo == order.Nil.Head {
		return nil
	}
	return t.field.namings
}

// member returns a name under which a gate of names can file a row with this test.
func (t test) member(names *field) (string, bool) {
	for _, n := range t.needs() {
		if n.object == names.gate.object && !slices.Contains(names.gate.common, n.name) {
			return n.name, true
		}
	}
	return "", false
}

func (b *box) member(names *field) (string, bool) {
	for _, t := range b.indexed() {
		if name, ok := t.member(names); ok {
			return name, true
		}
	}
	return "", false
}

// nameGate returns a gate for an object of which the boxes need many different members, if any.
func nameGate(boxes []box) *field {
	var namings []naming
	users := map[naming]int{}
	for _, b := range boxes {
		for _, t := range b.indexed() {
			for _, n := range t.needs() {
				if users[n]++; users[n] == 1 {
					namings = append(namings, n)
				}
			}
		}
	}
	rare, common := map[string]int{}, map[string][]string{}
	for _, n := range namings {
		if isCommon(users[n], len(boxes)) {
			common[n.object] = append(common[n.object], n.name)
		} else {
			rare[n.object]++
		}
	}
	for _, n := range namings {
		if rare[n.object] > manyMembers {
			f := &field{view: eachName, slot: nameSlot, gate: &gate{object: n.object, common: common[n.object]}}
			if f.path, _ = lang.ParsePath(n.object); f.path != nil || n.object == "" {
				return f
			}
		}
	}
	return nil
}
