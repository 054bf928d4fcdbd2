package demo

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/siftbus/siftbus/broker/brokertest"
)

// audience ends the demo at its second alert.
type audience struct {
	strings.Builder
	leave context.CancelFunc
}

func (a *audience) Write(line []byte) (int, error) {
	if a.Builder.Write(line); strings.Count(a.String(), `{"sensor"`) >= 2 {
		a.leave()
	}
	return len(line), nil
}

func TestTheStoryIsTrue(t *testing.T) {
	ctx, cancel := context.WithCancel(brokertest.Context(t))
	defer cancel()
	told := &audience{leave: cancel}
	if err := Run(ctx, told, 0); err != nil {
		t.Fatal(err)
	}
	story := told.String()
	total := regexp.MustCompile(`([\d,]+) readings raised`).FindStringSubmatch(story)
	if total == nil {
		t.Fatalf("no conclusion:\n%s", story)
	}
	published, _ := strconv.Atoi(strings.ReplaceAll(total[1], ",", ""))

	if replayed := regexp.MustCompile(`replayed s\d+ in (\w+) read ([\d.]+)`).FindAllStringSubmatch(story, -1); len(replayed) == 0 ||
		slices.ContainsFunc(replayed, func(m []string) bool { pm25, _ := strconv.ParseFloat(m[2], 64); return m[1] != "Delhi" || pm25 <= 150 }) {
		t.Errorf("want a replay of Delhi's smog:\n%s", story)
	}

	var want []string
	random := rand.New(rand.NewPCG(1, 2))
	for i := range published {
		if r := measure(random, i%sensors); r.PM25 > 150 || r.Battery < 5 || r.City == "Oslo" && r.Temp < 0 {
			body, _ := json.Marshal(r)
			want = append(want, string(body))
		}
	}
	got := regexp.MustCompile(`\{"sensor".*`).FindAllString(story, -1)
	slices.Sort(got)
	slices.Sort(want)
	if len(want) < 2 || !slices.Equal(got, want) || !strings.Contains(story, fmt.Sprintf("it took %d:", len(want))) {
		t.Fatalf("want the alerts %q:\n%s", want, story)
	}
}
