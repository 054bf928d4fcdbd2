package routing

import (
	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

// width is the form in which a filter was sent to a peer. Past the budget, filters share coarser
// ones; past a quarter as many of those, whole topics; past half, everything.
type width uint8

const (
	unsent width = iota
	exact
	coarse
	wholeTopic
	everything
)

type wideFilters struct {
	byText map[wideKey]*wideFilter
	added  uint64
}

type wideKey struct{ topic, text string }

type wideFilter struct {
	id     uint64
	filter *filter.Filter
	users  int
}

// add finds the narrowest form of f that there is room for, and returns it if it is new.
func (w *wideFilters) add(f *filter.Filter, budget int) (width, *wideFilter) {
	for to := coarse; ; to++ {
		key := keyAt(f, to)
		if held := w.byText[key]; held != nil {
			held.users++
			return to, nil
		}
		if to == everything || len(w.byText) < budget*int(to-exact)/4 {
			if w.byText == nil {
				w.byText = map[wideKey]*wideFilter{}
			}
			wide := allOn(key.topic)
			if to == coarse {
				wide = f.Widen()
			}
			w.added++
			// Exact filters go by their 32-bit ids.
			w.byText[key] = &wideFilter{id: 1<<32 + w.added, filter: wide, users: 1}
			return to, w.byText[key]
		}
	}
}

// remove returns the wide filter if f was its last user.
func (w *wideFilters) remove(f *filter.Filter, from width) *wideFilter {
	key := keyAt(f, from)
	held := w.byText[key]
	if held.users--; held.users > 0 {
		return nil
	}
	delete(w.byText, key)
	return held
}

func keyAt(f *filter.Filter, to width) wideKey {
	switch to {
	case coarse:
		return wideKey{f.Topic(), f.WidenedText()}
	case wholeTopic:
		return wideKey{topic: f.Topic()}
	default:
		return wideKey{topic: event.AllTopics}
	}
}
