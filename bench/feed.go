package main

import (
	"fmt"
	"math/rand/v2"
	"strconv"
)

// The values of a reading's fields are uniform below these. Numbers with decimals are kept whole,
// in the unit of their last place, so that the expected answers involve no rounding.
const (
	cities     = 100
	values     = 100_000   // 0 to 1000, two decimals
	latitudes  = 1_800_000 // -90 to 90, four decimals
	longitudes = 3_600_000 // -180 to 180, four decimals
	magnitudes = 1000      // 0 to 10, two decimals
)

// reading is the fields of an event that filters ask about.
type reading struct{ city, kind, value, lat, lon, mag int32 }

// feed is events of about 190 bytes with a dozen fields, all different and the same in every run.
// It has almost no pointers, so it gives the garbage collector no work.
type feed struct {
	readings []reading
	lines    []byte // JSON Lines
	starts   []int  // of each line, and the end of the last
}

const (
	idStart = len(`{"id":"`)
	idEnd   = idStart + 8
)

// newFeed makes n events, with so many values of the field kind.
func newFeed(n int, kinds int32) *feed { return newFeedOf(n, cities, kinds) }

func newFeedOf(n int, cities, kinds int32) *feed {
	f := &feed{readings: make([]reading, n), lines: make([]byte, 0, 200*n), starts: make([]int, 1, n+1)}
	dice := seeded(1)
	for i := range f.readings {
		r := reading{dice.Int32N(cities), dice.Int32N(kinds), dice.Int32N(values),
			dice.Int32N(latitudes), dice.Int32N(longitudes), dice.Int32N(magnitudes)}
		f.readings[i] = r
		f.lines = fmt.Appendf(f.lines, `{"id":"%08d","at":%d,"station":"station-%d","city":"city-%d","kind":"kind-%d",`+
			`"value":%s,"unit":"metric","lat":%s,"lon":%s,"mag":%s,"ok":%t,"version":3}`+"\n",
			i, 1_800_000_000_000+i, dice.IntN(100_000), r.city, r.kind,
			hundredths(r.value), latitude(r.lat), longitude(r.lon), hundredths(r.mag), i%16 != 0)
		f.starts = append(f.starts, len(f.lines))
	}
	return f
}

func (f *feed) len() int { return len(f.readings) }

func (f *feed) body(i int) []byte { return f.lines[f.starts[i] : f.starts[i+1]-1] }

// first is the feed of the first n events.
func (f *feed) first(n int) *feed {
	return &feed{f.readings[:n], f.lines[:f.starts[n]], f.starts[:n+1]}
}

// groups returns, for each of n groups, the events that are in it.
func (f *feed) groups(n int, group func(reading) int32) [][]int32 {
	events := make([][]int32, n)
	for i, r := range f.readings {
		events[group(r)] = append(events[group(r)], int32(i))
	}
	return events
}

// all returns every event's number.
func (f *feed) all() []int32 { return f.groups(1, func(reading) int32 { return 0 })[0] }

// idOf returns the number of the event with this body, or -1.
func idOf(body []byte) int {
	if len(body) < idEnd {
		return -1
	}
	id, err := strconv.Atoi(string(body[idStart:idEnd]))
	if err != nil {
		return -1
	}
	return id
}

// valueRange is the filter for the ith of n equal parts of the field value.
func valueRange(i, n int) string {
	return fmt.Sprintf("value >= %d && value < %d", i*1000/n, (i+1)*1000/n)
}

// partOf returns which of n such parts a reading is in.
func partOf(n int32) func(reading) int32 {
	return func(r reading) int32 { return r.value / (values / n) }
}

func hundredths(n int32) string     { return decimal(n, 100) }
func tenThousandths(n int32) string { return decimal(n, 10_000) }
func latitude(n int32) string       { return tenThousandths(n - latitudes/2) }
func longitude(n int32) string      { return tenThousandths(n - longitudes/2) }

func decimal(n int32, scale float64) string {
	return strconv.FormatFloat(float64(n)/scale, 'f', -1, 64)
}

func seeded(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 0)) }
