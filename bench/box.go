package main

import (
	"fmt"
	"math"
)

// box is a filter: a lat/lon box and a threshold, in the units of a reading.
type box struct{ south, north, west, east, mag int32 }

// randomBoxes returns n boxes, so large that among any `among` of them an event matches about one.
func randomBoxes(n, among int) []box {
	side := math.Sqrt(2 / float64(among)) // the threshold halves the matches
	height, width := int32(side*latitudes), int32(side*longitudes)
	boxes, dice := make([]box, n), seeded(2)
	for i := range boxes {
		south, west := dice.Int32N(latitudes-height), dice.Int32N(longitudes-width)
		boxes[i] = box{south, south + height, west, west + width, dice.Int32N(magnitudes)}
	}
	return boxes
}

func (b box) String() string {
	return fmt.Sprintf("lat >= %s && lat <= %s && lon >= %s && lon <= %s && mag > %s",
		latitude(b.south), latitude(b.north), longitude(b.west), longitude(b.east), hundredths(b.mag))
}

func (b box) contains(r reading) bool {
	return r.lat >= b.south && r.lat <= b.north && r.lon >= b.west && r.lon <= b.east && r.mag > b.mag
}

// eachMatch finds the right answers, event by event, with a grid whose cells are as large as a box.
func eachMatch(f *feed, boxes []box, match func(event, box int)) {
	height, width := boxes[0].north-boxes[0].south, boxes[0].east-boxes[0].west
	byCorner := map[[2]int32][]int{}
	for i, b := range boxes {
		cell := [2]int32{b.south / height, b.west / width}
		byCorner[cell] = append(byCorner[cell], i)
	}
	for event, r := range f.readings {
		row, column := r.lat/height, r.lon/width
		for _, cell := range [][2]int32{{row, column}, {row - 1, column}, {row, column - 1}, {row - 1, column - 1}} {
			for _, i := range byCorner[cell] {
				if boxes[i].contains(r) {
					match(event, i)
				}
			}
		}
	}
}
