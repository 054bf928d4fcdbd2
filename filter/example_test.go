package filter_test

import (
	"fmt"

	"github.com/siftbus/siftbus/event"
	"github.com/siftbus/siftbus/filter"
)

func Example() {
	f := filter.MustCompile(`city == "Oslo" && pm25 > 35`)
	fmt.Println(f.Match([]byte(`{"city": "Oslo", "pm25": 41.5}`)))
	fmt.Println(f.Match([]byte(`{"city": "Oslo"}`)))
	// Output:
	// true <nil>
	// false <nil>
}

func ExampleIndex() {
	ix := filter.NewIndex[string]()
	ix.Add(filter.MustCompile(`city in ["Oslo", "Bergen"]`), "norway")
	smog := ix.Add(filter.MustCompile(`pm25 > 35`), "smog")

	body := []byte(`{"city": "Oslo", "pm25": 41.5}`)
	fmt.Println(ix.Match(body))
	ix.Remove(smog)
	fmt.Println(ix.Match(body))
	// Output:
	// [norway smog] <nil>
	// [norway] <nil>
}

func ExampleIndex_AppendMatches() {
	f, _ := filter.MustCompile(`pm25 > 35`).On("air.*")
	ix := filter.NewIndex[string]()
	ix.Add(f, "smog")

	var r event.Reader
	var matches []string
	for _, topic := range []string{"air.oslo", "water.oslo"} {
		if err := r.Read(&event.Event{Topic: topic, Body: []byte(`{"pm25": 41.5}`)}); err != nil {
			fmt.Println(err)
			continue
		}
		matches = ix.AppendMatches(matches[:0], &r)
		fmt.Println(topic, matches)
	}
	// Output:
	// air.oslo [smog]
	// water.oslo []
}

func ExampleFrontier() {
	var fr filter.Frontier
	report := func(changes []filter.Change) {
		for _, c := range changes {
			fmt.Println(c.Filter.Text(), c.Shown)
		}
	}
	_, changes := fr.Add(filter.MustCompile("x > 20"))
	report(changes)
	wider, changes := fr.Add(filter.MustCompile("x > 10"))
	report(changes)
	report(fr.Remove(wider))
	// Output:
	// x > 20 true
	// x > 10 true
	// x > 20 false
	// x > 20 true
	// x > 10 false
}

func ExampleFilter_Widen() {
	fmt.Println(filter.MustCompile(`lat in 59.8..60.1 && lon in 10.6..10.9`).Widen().Text())
	fmt.Println(filter.MustCompile(`city == "Oslo"`).Widen().Text())
	// Output:
	// lat >= 32 && lat <= 64
	// city startsWith "Os"
}

func ExampleFilter_Plan() {
	fmt.Println(filter.MustCompile(`city != "Oslo" && 35 < pm25 <= 150 || note matches "smoke+"`).Plan())
	// Output:
	// indexed: city is anything but "Oslo", and pm25 is a number > 35 and <= 150
	// or indexed: note is a string, and note contains "smok"; the filter runs on what passes
}
