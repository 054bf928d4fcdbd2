package main

import (
	"fmt"
	"runtime"
	"strings"

	"github.com/tidwall/gjson"
)

const (
	wideFields = 20
	wideTests  = 10
	wideWidth  = 3000 // ten-thousandths
)

// bounds is the ranges of all the filters, wideTests to each, in flat arrays.
type bounds struct {
	field     []uint8
	low, high []float64
}

// wide has a million filters, each 10 ranges of width 0.3 on 10 of 20 uniform fields.
func wide(l *lab) (ours, peer trial) {
	n, dice := l.size(1_000_000), seeded(3)
	var b bounds
	for range n {
		for _, field := range dice.Perm(wideFields)[:wideTests] {
			low := float64(dice.IntN(10_000 - wideWidth))
			b.field, b.low, b.high = append(b.field, uint8(field)), append(b.low, low/10_000), append(b.high, (low+wideWidth)/10_000)
		}
	}
	bodies := make([][]byte, 400)
	for i := range bodies {
		var members []string
		for field := range wideFields {
			members = append(members, fmt.Sprintf(`"f%d":%s`, field, tenThousandths(dice.Int32N(10_000))))
		}
		bodies[i] = []byte("{" + strings.Join(members, ",") + "}")
	}
	// The scan is both the peer and the right answer. It is slow, so as the peer it gets fewer events.
	body, answers := func(i int) []byte { return bodies[i] }, make([]digest, len(bodies))
	l.inParallel(len(bodies), runtime.GOMAXPROCS(0), func(i int) { answers[i] = b.scan(bodies[i]) })
	return l.matching(newIndex(l, n, b.text).match, body, answers), l.matching(b.scan, body, answers[:len(answers)/8])
}

func (b *bounds) text(filter int) string {
	var tests []string
	for i := filter * wideTests; i < (filter+1)*wideTests; i++ {
		tests = append(tests, fmt.Sprintf("f%d in %v..%v", b.field[i], b.low[i], b.high[i]))
	}
	return strings.Join(tests, " && ")
}

func (b *bounds) scan(body []byte) (d digest) {
	var values [256]float64 // as many as a uint8 can name, which spares a bounds check
	field := 0
	gjson.ParseBytes(body).ForEach(func(_, value gjson.Result) bool {
		values[field] = value.Num
		field++
		return true
	})
	fields, low, high := b.field, b.low[:len(b.field)], b.high[:len(b.field)]
filters:
	for first := 0; first < len(fields); first += wideTests {
		for i := first; i < first+wideTests; i++ {
			if v := values[fields[i]]; v < low[i] || v > high[i] {
				continue filters
			}
		}
		d.add(first / wideTests)
	}
	return d
}
